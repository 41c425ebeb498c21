"""A network with one hidden layer, trained as an ensemble of its subnetworks."""

from typing import NamedTuple

import attrs
import numpy as np

from crossfn.core.values import Array, between
from crossfn.data.numbers import Numbers
from crossfn.data.tables import Table, dense
from crossfn.data.task import Task
from crossfn.learning.learner import Learner
from crossfn.learning.mean import Mean
from crossfn.learning.model import Model, Predictor
from crossfn.models.ridge import standardised
from crossfn.scoring.losses import Loss, loss_for


class Layers(NamedTuple):
    into_hidden: Array
    hidden_bias: Array
    out_of_hidden: Array
    output_bias: Array


def forward(layers: Layers, x: Array, kept: Array | float) -> tuple[Array, Array]:
    """The hidden units, each multiplied by `kept`, and the score."""
    into_hidden, hidden_bias, out_of_hidden, output_bias = layers
    hidden = np.maximum(x @ into_hidden + hidden_bias, 0) * kept
    return hidden, hidden @ out_of_hidden + output_bias


def gradients(layers: Layers, x: Array, y: Array, shares: Array, kept: Array, loss: Loss) -> Layers:
    """Of the weighted loss, in the subnetwork that each row's 0/1 `kept` picks."""
    hidden, score = forward(layers, x, kept)
    at_score = shares[:, None] * loss.gradient(y, score)
    at_hidden = (at_score @ layers.out_of_hidden.T) * (hidden > 0)
    return Layers(x.T @ at_hidden, at_hidden.sum(axis=0), hidden.T @ at_score, at_score.sum(axis=0))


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

    def fit(self, task: Task) -> Model:
        outcome = task.need_outcome("dropout_net()")
        read = Numbers.of(dense(task.x), task.categorical, "dropout_net").bounding_codes(task.x, task.notes)
        x, centre, scale = standardised(read(task.x), task.shares())
        if not np.ptp(task.target):
            return Mean().fit(task)
        y, weights = task.target, task.unit_weights()
        loss = loss_for(None, outcome, y)
        start = loss.start(y, weights, outcome.width)
        random = np.random.default_rng([self.seed, task.seed])
        if task.classes:
            layers = self._trained(x, y, weights, loss, start, random)
        else:
            spread = np.sqrt(np.average((y - start) ** 2, weights=weights))
            layers = self._trained(x, (y - start) / spread, weights, loss, np.zeros(1), random)
            layers = layers._replace(
                out_of_hidden=spread * layers.out_of_hidden, output_bias=start + spread * layers.output_bias
            )
        # The standardisation is folded into the layers, which then work in the table's own units.
        into_hidden = scale[:, None] * layers.into_hidden
        layers = layers._replace(into_hidden=into_hidden, hidden_bias=layers.hidden_bias - centre @ into_hidden)
        return Network(outcome, read, layers, self.keep, loss)

    def _trained(
        self, x: Array, y: Array, weights: Array, loss: Loss, start: Array, random: np.random.Generator
    ) -> Layers:
        """Adam (Kingma and Ba, 2015): each weight moves by its gradient's running mean over its running root square."""
        inputs = x.shape[1]
        layers = Layers(
            into_hidden=random.normal(size=(inputs, self.hidden)) / np.sqrt(max(inputs, 1)),
            hidden_bias=np.zeros(self.hidden),
            out_of_hidden=np.zeros((self.hidden, len(start))),
            output_bias=start.copy(),
        )
        means = [np.zeros_like(layer) for layer in layers]
        squares = [np.zeros_like(layer) for layer in layers]
        for step in range(1, self.steps + 1):
            batch = random.integers(len(x), size=self.batch)
            kept = random.random((self.batch, self.hidden), dtype=np.float32) < self.keep
            falling_rate = self.rate * (1 - (step - 1) / self.steps)
            rate = falling_rate * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)  # the running means started at 0
            slopes = gradients(layers, x[batch], y[batch], weights[batch] / self.batch, kept, loss)
            for layer, mean, square, slope in zip(layers, means, squares, slopes):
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

    def compute(self, x: Table) -> Array:
        _, score = forward(self.layers, x, self.keep)
        return self.loss.predict(score)
