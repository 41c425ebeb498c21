"""Combiners: ordinary learners, whose predictors are other learners' predictions."""

from collections.abc import Hashable
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core.values import Array, as_names, between, listing
from crossfn.learning.beside import Beside, member_predictions
from crossfn.learning.chain import Chain
from crossfn.learning.learner import Learner, Link
from crossfn.learning.lifting import library
from crossfn.learning.losses import LEAST_PROBABILITY, Log, Loss, LossLike, Quantile, Squared, loss_for
from crossfn.learning.metrics import scorer
from crossfn.learning.model import Model, Predictor
from crossfn.learning.picking import Columns
from crossfn.learning.steps import Steps
from crossfn.learning.tables import Inputs, Numbers, Table, as_frame, index_of, safe_names
from crossfn.learning.task import Task
from crossfn.models.linear import Linear


class Weighing(Learner):
    """A combiner that gives each learner a weight, at least 0 and summing to 1."""

    def weigh(self, predictions: Array, task: Task) -> Array:
        """The weights, from distinct predictions of shape (learners, rows, outputs)."""
        raise NotImplementedError

    def _fit(self, task: Task) -> "Blend":
        outcome, frame = task.need_outcome(f"{self.spelling}()"), as_frame(task.x).rename(columns=str)
        Numbers.of(frame, task.categorical, self.spelling)(frame)
        members = member_predictions(frame, outcome)
        if not members or len(members) * len(outcome.member_columns("")) != frame.shape[1]:
            raise ValueError(
                f"{self.spelling}() combines predictions. Put learners in front: beside([...]) >> {self!r}."
            )
        distinct: dict[str, Array] = {}  # a duplicate gets no weight, so adding one changes nothing
        for name, prediction in members.items():
            if not any(np.array_equal(prediction, other) for other in distinct.values()):
                distinct[name] = prediction
        weights = pd.Series(self.weigh(np.array([*distinct.values()]), task), list(distinct))
        weights = weights.where(weights > 1e-9, 0).reindex(list(members), fill_value=0.0)
        weights /= weights.sum()
        used = [column for name in weights.index[weights > 0] for column in outcome.member_columns(name)]
        return Blend(outcome, _ByText(Numbers(Inputs(pd.Index(used), True), self.spelling)), weights.rename("weight"))


@attrs.frozen(eq=False)
class _ByText:
    numbers: Numbers

    def __call__(self, x: Table) -> Any:
        return self.numbers(as_frame(x).rename(columns=str))


@attrs.frozen(eq=False, repr=False)
class Blend(Predictor):
    member_weights: pd.Series

    @property
    def weights(self) -> pd.Series:
        return self.member_weights.copy()

    def compute(self, x: Array) -> Array:
        weights = self.member_weights.to_numpy()
        parts = np.split(x, np.count_nonzero(weights), axis=1)
        return self.outcome.widen(np.asarray(sum(weight * part for weight, part in zip(weights[weights > 0], parts))))


@attrs.frozen(eq=False, repr=False)
class ByLoss(Weighing):
    loss: LossLike = attrs.field(default=None, metadata={"bare": True})

    @property
    def judged_by(self) -> LossLike:
        return self.loss

    def _loss(self, task: Task) -> Loss:
        return loss_for(self.loss, task.need_outcome(self.spelling), task.target)


@attrs.frozen(eq=False, repr=False)
class Best(ByLoss):
    """All the weight on the learner with the least `loss`.

    >>> cf.best().fit(cf.Task(pd.DataFrame({"a": [0.0, 9.0], "b": [1.0, 2.0]}), [1.5, 2.5])).weights.to_dict()
    {'a': 0.0, 'b': 1.0}
    """

    spelling = "best"

    def weigh(self, predictions: Array, task: Task) -> Array:
        losses = [task.unit_weights() @ self._loss(task)(task.target, prediction) for prediction in predictions]
        return np.asarray(np.eye(len(predictions))[np.argmin(losses)])


@attrs.frozen(eq=False, repr=False)
class Convex(ByLoss):
    """The weights, at least 0 and summing to 1, that minimise `loss`: by default squared error or log loss.

    >>> cf.convex().fit(cf.Task(pd.DataFrame({"a": [0.0, 4.0], "b": [4.0, 8.0]}), [1.0, 5.0])).weights.round(6).tolist()
    [0.75, 0.25]
    """

    spelling = "convex"

    def weigh(self, predictions: Array, task: Task) -> Array:
        loss, y, shares = self._loss(task), task.target, task.unit_weights() / len(task)
        if len(predictions) == 1:
            return np.ones(1)
        if isinstance(loss, Squared):
            errors = (predictions - task.need_outcome("convex()").as_columns(y)) * np.sqrt(shares)[:, None]
            return _least_norm(errors.reshape(len(predictions), -1).T)
        if type(loss) is Log:
            return _most_likely(predictions[:, np.arange(len(y)), y].T.clip(LEAST_PROBABILITY, 1), shares)
        if isinstance(loss, Quantile):  # which no shift or scale changes, and the search should not feel either
            predictions, y = predictions - y[:, None], np.zeros(len(y))
        return _search(lambda weights: shares @ loss(y, np.tensordot(weights, predictions, 1)), len(predictions))


def _least_norm(errors: Array) -> Array:
    """The point of the simplex that minimises |errors @ w|, exactly.

    It is u / sum(u) for the u >= 0 that minimises |errors @ u|² + (1 - sum(u))².
    """
    from scipy.optimize import nnls

    norms = np.linalg.norm(errors, axis=0)
    if not norms.all():
        return np.asarray(np.eye(len(norms))[norms.argmin()])
    # Each column is scaled to length 1, so that a wild learner cannot drown the others in rounding.
    system = np.vstack([np.linalg.qr(errors / norms, mode="r"), norms.min() / norms])
    found = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(norms))[0] / norms
    return np.asarray(found / found.sum())


def _most_likely(likelihoods: Array, shares: Array) -> Array:
    """Newton's method for the mixture weights: each step solves its quadratic exactly, on the simplex."""
    weights = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1])
    for _ in range(100):
        mixed = likelihoods @ weights
        move = _least_norm((likelihoods / mixed[:, None] - 2) * np.sqrt(shares)[:, None]) - weights
        change, size = likelihoods @ move / mixed, 1.0
        if np.abs(move).max() < 1e-8 or shares @ change < 1e-14:
            return np.asarray(weights + move if np.abs(move).max() < 1e-4 else weights)
        while shares @ np.log1p(size * change) < 0.1 * size * (shares @ change) and size > 1e-9:
            size /= 2
        weights = weights + size * move
    return weights


def _search(mean_loss: Any, count: int) -> Array:
    from scipy.optimize import LinearConstraint, minimize

    corners = np.eye(count)
    start = min(corners, key=mean_loss)
    unit = mean_loss(start) or 1.0
    found = minimize(
        lambda weights: mean_loss(weights) / unit,
        (start + 1 / count) / 2,
        method="SLSQP",
        bounds=[(0, 1)] * count,
        constraints=LinearConstraint(np.ones(count), 1, 1),
        options={"ftol": 1e-12, "maxiter": 300},
    ).x.clip(0)
    return np.asarray(min(start, found / found.sum(), key=mean_loss))


@attrs.frozen(eq=False, repr=False)
class Greedy(Weighing):
    """Caruana's ensemble selection, for any scikit-learn `metric`.

    Each of `rounds` adds the learner, with replacement, that most helps the average. The best round is kept.

    >>> members = pd.DataFrame({"low": [0.0, 4.0], "high": [4.0, 8.0]})
    >>> cf.greedy("neg_mean_absolute_error").fit(cf.Task(members, [1.0, 5.0])).weights.tolist()
    [0.75, 0.25]
    """

    spelling = "greedy"
    metric: Any
    rounds: int = attrs.field(default=50, kw_only=True, validator=between(1, whole=True))

    def weigh(self, predictions: Array, task: Task) -> Array:
        score, total, picks, scores = scorer(self.metric, task), np.zeros_like(predictions[0]), [], []
        for size in range(1, self.rounds + 1):
            tried = [score((total + prediction) / size) for prediction in predictions]
            if np.isnan(tried).all():
                raise ValueError(f"The metric {self.metric!r} is undefined on these rows. Choose another.")
            picks.append(int(np.nanargmax(tried)))
            scores.append(tried[picks[-1]])
            total += predictions[picks[-1]]
        kept = picks[: int(np.argmax(scores)) + 1]
        return np.bincount(kept, minlength=len(predictions)) / len(kept)


@attrs.frozen(eq=False, repr=False)
class FeatureWeighted(Learner):
    """Sill et al.'s stacking: each learner's weight is linear in the numeric predictors `columns`.

    >>> x = pd.DataFrame({"x": np.linspace(0, 1, 50)})
    >>> blend = cf.stack([cf.linear(), cf.tree()], cf.feature_weighted(["x"]))
    >>> blend.fit(cf.Task(x, x["x"].to_numpy() ** 2)).coef.index.tolist()
    ['linear', 'tree', 'linear_x_x', 'tree_x_x']
    """

    spelling = "feature_weighted"
    columns: tuple[Hashable, ...] = attrs.field(converter=as_names)

    def after(self, first: Learner, link: Link) -> Learner:
        return Chain(self._carrying(first), self, link)

    def _carrying(self, first: Learner) -> Learner:
        """`first`, with the named columns beside its predictions."""
        if isinstance(first, Chain):
            return Chain(first.first, self._carrying(first.last), first.link)
        members, carrier = first.learners if isinstance(first, Beside) else library([first]), Columns(self.columns)
        if clash := [name for name in self.columns if name in members]:
            raise ValueError(f"{listing(clash)} names both a column and a learner. Rename the learner.")
        name = safe_names([*members, "columns"])[-1]
        return Beside(members if carrier in members.values() else {**members, name: carrier})

    def _fit(self, task: Task) -> Model:
        frame, names = as_frame(task.x).rename(columns=str), pd.Index(map(str, self.columns))
        features = Numbers.of(Inputs(names, True)(frame), (), self.spelling)
        members = Numbers.of(frame.drop(columns=names), (), self.spelling)
        products = _Products(features, members, np.average(features(frame), axis=0, weights=task.weights))
        return Steps(products, Linear().fit(task.with_x(products.apply(frame))))


@attrs.frozen(eq=False, repr=False)
class _Products(Model):
    features: Numbers
    members: Numbers
    centre: Array

    def apply(self, x: Table) -> pd.DataFrame:
        frame, names = as_frame(x).rename(columns=str), self.members.inputs.names
        members = self.members(frame)
        products = [members * feature[:, None] for feature in (self.features(frame) - self.centre).T]
        labels = [*names, *(f"{name}_x_{feature}" for feature in self.features.inputs.names for name in names)]
        return pd.DataFrame(np.hstack([members, *products]), index_of(x), safe_names(labels))


best, convex, greedy, feature_weighted = Best, Convex, Greedy, FeatureWeighted
