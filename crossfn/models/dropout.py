"""A network with one hidden layer, trained as an ensemble of its subnetworks."""

from typing import Any

import attrs
import numpy as np

from crossfn.core.values import Array, between
from crossfn.learning.learner import Learner
from crossfn.learning.losses import Loss, loss_for
from crossfn.learning.model import Model, Predictor
from crossfn.learning.tables import Numbers, as_frame
from crossfn.learning.task import Task
from crossfn.models.mean import Mean
from crossfn.models.ridge import standardised

Layers = tuple[Array, ...]  # weights into the hidden units, their biases, weights out of them, the output's biases


def forward(layers: Layers, x: Array, kept: Array | float) -> tuple[Array, Array]:
    """The hidden units, each multiplied by `kept`, and the score."""
    hidden = np.maximum(x @ layers[0] + layers[1], 0) * kept
    return hidden, hidden @ layers[2] + layers[3]


def gradients(layers: Layers, x: Array, y: Array, shares: Array, kept: Array, loss: Loss) -> Layers:
    """Of the weighted loss, in the subnetwork that each row's 0/1 `kept` picks."""
    hidden, score = forward(layers, x, kept)
    outer = shares[:, None] * loss.gradient(y, score)
    inner = (outer @ layers[2].T) * (hidden > 0)
    return x.T @ inner, inner.sum(axis=0), hidden.T @ outer, outer.sum(axis=0)


@attrs.frozen(eq=False, repr=False)
class DropoutNet(Learner):
    """`hidden` rectified units, each kept with probability `keep` in training and scaled by it afterwards.

    It standardises its input, and takes `steps` of Adam on batches of `batch` rows, as `rate` falls to 0.

    >>> x = np.linspace(-1, 1, 100)
    >>> cf.dropout_net().fit(cf.Task(x, abs(x) > 0.5)).predict(np.array([-0.9, 0.0, 0.9])).tolist()
    [True, False, True]
    """

    spelling = "dropout_net"
    hidden: int = attrs.field(default=64, validator=between(1, whole=True))
    keep: float = attrs.field(default=0.5, validator=between(0.001, 1))
    steps: int = attrs.field(default=1500, kw_only=True, validator=between(1, whole=True))
    batch: int = attrs.field(default=128, kw_only=True, validator=between(1, whole=True))
    rate: float = attrs.field(default=0.01, kw_only=True, validator=between(0, strict=True))
    seed: int = attrs.field(default=0, kw_only=True, validator=between(0, whole=True))

    def _fit(self, task: Task) -> Model:
        outcome, weights = task.need_outcome("dropout_net()"), task.unit_weights()
        read = Numbers.of(as_frame(task.x), task.categorical, "dropout_net").bounding_codes(task.x, task.notes)
        x, y, loss = read(task.x), task.target, loss_for(None, outcome, task.target)
        if not np.ptp(y):
            return Mean()._fit(task)
        x, centre, scale = standardised(x, weights / len(task))
        start = loss.start(y, weights, outcome.width)
        spread = 1.0 if task.classes else np.sqrt(np.average((y - start) ** 2, weights=weights))
        random = np.random.default_rng([self.seed, task.seed])
        first = random.normal(size=(x.shape[1], self.hidden)) / np.sqrt(max(x.shape[1], 1))
        layers = (first, np.zeros(self.hidden), np.zeros((self.hidden, len(start))), start * bool(task.classes))
        y = y if task.classes else (y - start) / spread
        first, bias, last, offset = self._trained(layers, x, y, weights, loss, random)
        # The standardisation is folded into the layers, which then work in the table's own units.
        first = scale[:, None] * first
        layers = (first, bias - centre @ first, spread * last, offset if task.classes else start + spread * offset)
        return Network(outcome, read, layers, self.keep, loss)

    def _trained(
        self, layers: Layers, x: Array, y: Array, weights: Array, loss: Loss, random: np.random.Generator
    ) -> Layers:
        moments = [np.zeros((2, *layer.shape)) for layer in layers]
        for step in range(1, self.steps + 1):
            at = random.integers(len(x), size=self.batch)
            kept = random.random((self.batch, self.hidden), dtype=np.float32) < self.keep
            rate = self.rate * (1 - (step - 1) / self.steps) * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
            slopes = gradients(layers, x[at], y[at], weights[at] / self.batch, kept, loss)
            for layer, (mean, square), slope in zip(layers, moments, slopes):
                mean += 0.1 * (slope - mean)
                square += 0.001 * (slope**2 - square)
                layer -= rate * mean / (np.sqrt(square) + 1e-8)
        return layers


dropout_net = DropoutNet


@attrs.frozen(eq=False, repr=False)
class Network(Predictor):
    layers: Layers
    keep: float
    loss: Loss

    def compute(self, x: Any) -> Array:
        return self.loss.predict(forward(self.layers, x, self.keep)[1])
