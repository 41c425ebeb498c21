"""Newton boosting of symmetric trees, with a rehearsal beside it that tells when to end.

The rehearsal is the same boosting without the witness rows. It chooses each tree's questions, and its loss on the
witnesses is honest. The real model takes those questions, and sets the leaves from all the rows.
"""

import attrs
import numpy as np

from crossfn.core.progress import tick
from crossfn.core.values import Array
from crossfn.data.task import Task
from crossfn.models.questions import LARGEST
from crossfn.models.symmetric_trees import Trees, best_questions, leaves_of, ranked
from crossfn.scoring.losses import Log, Loss, Quantile

MOST_ROWS = 8000  # that choose one tree's questions
LONGEST_STEP = 10.0  # on the log scale, where a leaf with next to no curvature would overshoot
WINDOW = 10  # steps between looks at the witnesses


@attrs.frozen(eq=False)
class Booster:
    loss: Loss
    start: Array
    depth: int
    rate: float

    def grow(self, task: Task, is_witness: Array, steps: int) -> tuple[Trees, int]:
        """The trees, and how many of them did best on the witnesses. It goes on well past that, up to `steps`."""
        random = np.random.default_rng([task.seed, len(task)])
        # The witnesses come last, and any stretch of the rows before them is a random sample.
        order = np.append(random.permutation(np.flatnonzero(~is_witness)), np.flatnonzero(is_witness))
        known = int(np.sum(~is_witness))
        cuts, ranks = ranked(task.x[order])
        y, weights = task.target[order], task.unit_weights()[order]
        score = np.tile(self.start, (len(y), 1))
        rehearsed = score.copy()
        ridge = 1.0 if isinstance(self.loss, Log) else 3 * float(self._derivatives(y, weights, score)[1].mean())
        trees = []
        best, least = steps, np.inf
        for step in range(1, steps + 1):
            training = y[:known], weights[:known], rehearsed[:known]
            derivatives = self._derivatives(*training)
            first = int(random.integers(max(known - MOST_ROWS, 0) + 1))
            some = slice(first, min(first + MOST_ROWS, known))
            pulls = _pulls(derivatives[0][some], derivatives[1][some], random)
            columns, numbers = best_questions(ranks[:, some], pulls, self.depth, ridge, random)
            (leaf,) = leaves_of(ranks, columns[None], numbers[None]).astype(np.intp)
            values = self._leaves(*training, derivatives, leaf[:known], ridge)
            rehearsed += values.take(leaf, axis=0)
            if is_witness.any():
                values = self._leaves(y, weights, score, self._derivatives(y, weights, score), leaf, ridge)
                score += values.take(leaf, axis=0)
            trees.append((columns, cuts[columns, numbers].clip(None, LARGEST), _shortened(values)))
            tick()
            if is_witness.any() and step % WINDOW == 0:
                witnessed = float(weights[known:] @ self.loss(y[known:], self.loss.predict(rehearsed[known:])))
                if witnessed < least:
                    best, least = step, witnessed
                if step >= 1.5 * best + _slack(len(y) - known):
                    break
        return Trees(*map(np.array, zip(*trees))), best

    def _derivatives(self, y: Array, weights: Array, score: Array) -> tuple[Array, Array]:
        gradient, curvature = self.loss.derivatives(y, score)
        return gradient * weights[:, None], curvature * weights[:, None]

    def _leaves(
        self, y: Array, weights: Array, score: Array, derivatives: tuple[Array, Array], leaf: Array, ridge: float
    ) -> Array:
        """Newton's step in each leaf, -Σ gradient / (Σ curvature + ridge), times the rate."""
        width = score.shape[1]
        cell = leaf if width == 1 else np.ravel(leaf[:, None] * width + np.arange(width))
        gradient, curvature = (np.bincount(cell, part.ravel(), 2**self.depth * width) for part in derivatives)
        values = np.reshape(-gradient / (curvature + ridge), (-1, width))
        if isinstance(self.loss, Quantile):
            values *= self.loss.step(y, weights, score, values[leaf])
        if self.loss.has_link:
            values = values.clip(-LONGEST_STEP, LONGEST_STEP)
        return np.asarray(self.rate * values)


def _shortened(values: Array) -> Array:
    """With the seven digits of a 32-bit float, which more than halves a saved model, and any exponent."""
    digits, exponents = np.frexp(values)
    return np.asarray(np.ldexp(digits.astype(np.float32).astype(float), exponents))


def _slack(witnesses: int) -> float:
    """Further steps to wait for a better loss. Few witnesses can be wrong by chance, and their table is quick."""
    return 30 + 70 * min(100 / witnesses, 1.0)


def _pulls(gradient: Array, curvature: Array, random: np.random.Generator) -> Array:
    """Each row's gradient, plus i times its curvature. Several scores are seen along one random direction."""
    if gradient.shape[1] == 1:
        return np.asarray(gradient[:, 0] + 1j * curvature[:, 0])
    direction = random.normal(size=(gradient.shape[1],))
    direction -= direction.mean()
    direction /= np.linalg.norm(direction)
    return np.asarray(gradient @ direction + 1j * (curvature @ direction**2))
