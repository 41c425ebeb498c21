"""Combiners that blend: ordinary learners, whose predictors are other learners' predictions."""

import attrs
import numpy as np
import pandas as pd

from crossfn.compose.side_by_side import member_names, member_predictions
from crossfn.compose.stack import Combiner, Weighted
from crossfn.core.values import BARE, Array, between
from crossfn.data.names import Inputs
from crossfn.data.numbers import Numbers
from crossfn.data.outcome import Outcome
from crossfn.data.tables import Table, as_frame
from crossfn.data.task import Task
from crossfn.ensembles import simplex
from crossfn.learning.model import Predictor
from crossfn.learning.program import Program
from crossfn.scoring.losses import LEAST_PROBABILITY, Log, Loss, LossLike, Quantile, Squared, loss_for
from crossfn.scoring.metrics import Metric, is_about_one_class, scorer, warn_of_majority

LEAST_WEIGHT = 1e-9  # less is rounding


class Weighing(Combiner):
    """A combiner that gives each learner a weight, at least 0 and summing to 1."""

    def weigh(self, predictions: Array, task: Task) -> Array:
        """The weights, from distinct predictions of shape (learners, rows, outputs)."""
        raise NotImplementedError

    def fit(self, task: Task) -> "Blend":
        outcome = task.need_outcome(f"{self.spelling}()")
        members = self._members(task, outcome)
        least = loss_for(self.judged_by, outcome, task.target).least_prediction
        distinct = _without_duplicates({name: np.maximum(values, least) for name, values in members.items()})
        weights = pd.Series(self.weigh(np.array(list(distinct.values())), task), list(distinct), name="weight")
        weights = weights.where(weights > LEAST_WEIGHT, 0).reindex(list(members), fill_value=0.0)
        weights /= weights.sum()
        used = [column for name in weights.index[weights > 0] for column in outcome.member_columns(name)]
        read = Numbers(Inputs(pd.Index(used), named=True), self.spelling)
        return Blend(outcome, ByText(read), weights, least)

    def _members(self, task: Task, outcome: Outcome) -> dict[str, Array]:
        frame = as_frame(task.x)
        read = Numbers.of(frame, task.categorical, self.spelling)
        read(frame)  # which refuses text and gaps
        members = member_predictions(frame, outcome, member_names(frame, outcome))
        if not members or len(members) * len(outcome.member_columns("")) != frame.shape[1]:
            raise ValueError(
                f"{self.spelling}() combines predictions. Put learners in front: beside([...]) >> {self!r}."
            )
        return members


def _without_duplicates(members: dict[str, Array]) -> dict[str, Array]:
    """A duplicate gets no weight, so adding one changes nothing."""
    distinct: dict[str, Array] = {}
    for name, prediction in members.items():
        if not any(np.array_equal(prediction, other) for other in distinct.values()):
            distinct[name] = prediction
    return distinct


@attrs.frozen(eq=False)
class ByText:
    """Members' names are text, even where the columns that they came from are numbered."""

    numbers: Numbers

    def __call__(self, x: Table) -> Table:
        return self.numbers(as_frame(x).rename(columns=str))


@attrs.frozen(eq=False, repr=False)
class Blend(Weighted):
    least: float  # that a member's prediction counts as: a rate is never negative

    def compute(self, x: Table) -> Array:
        weights = [weight for weight in self._weights.tolist() if weight > 0]
        members = np.maximum(x, self.least).T.reshape(len(weights), -1, x.shape[0])
        total = sum(weight * member for weight, member in zip(weights, members))
        return self.outcome.widen(np.transpose(total))

    def program(self, names: pd.Index | None) -> Program | None:
        assert isinstance(self.read, ByText)
        return None if names is None else Predictor.program(attrs.evolve(self, read=self.read.numbers), names)


@attrs.frozen(eq=False, repr=False)
class ByLoss(Weighing):
    loss: LossLike = attrs.field(default=None, metadata=BARE)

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
    stack_name = "best_of"

    def weigh(self, predictions: Array, task: Task) -> Array:
        loss = self._loss(task)
        totals = [task.unit_weights() @ loss(task.target, prediction) for prediction in predictions]
        return simplex.corner(len(predictions), int(np.argmin(totals)))


@attrs.frozen(eq=False, repr=False)
class Convex(ByLoss):
    """The weights, at least 0 and summing to 1, that minimise `loss`: by default squared error or log loss.

    >>> cf.convex().fit(cf.Task(pd.DataFrame({"a": [0.0, 4.0], "b": [4.0, 8.0]}), [1.0, 5.0])).weights.round(6).tolist()
    [0.75, 0.25]
    """

    spelling = "convex"
    stack_name = "super_learner"

    def weigh(self, predictions: Array, task: Task) -> Array:
        loss = self._loss(task)
        y, shares = task.target, task.shares()
        if len(predictions) == 1:
            return np.ones(1)
        if isinstance(loss, Squared):
            # The weights sum to 1, so the blend's error is the same blend of the members' errors.
            truth = task.need_outcome("convex()").as_columns(y)
            errors = (predictions - truth) * np.sqrt(shares)[:, None]
            return simplex.least_norm(errors.reshape(len(predictions), -1).T)
        if type(loss) is Log:
            # Log loss looks only at the probability of the true class, which is a likelihood.
            likelihoods = predictions[:, np.arange(len(y)), y].T.clip(LEAST_PROBABILITY, 1)
            return simplex.most_likely(likelihoods, shares)
        if isinstance(loss, Quantile):  # which no shift or scale changes, and the search should not feel either
            predictions = predictions - y[:, None]
            y = np.zeros(len(y))

        def mean_loss(weights: Array) -> float:
            return float(shares @ loss(y, np.tensordot(weights, predictions, 1)))

        return simplex.search(mean_loss, len(predictions))


@attrs.frozen(eq=False, repr=False)
class Greedy(Weighing):
    """Caruana's ensemble selection, for any scikit-learn `metric`.

    Each of `rounds` adds the learner, with replacement, that most helps the average. The best round is kept.

    >>> members = pd.DataFrame({"low": [0.0, 4.0], "high": [4.0, 8.0]})
    >>> cf.greedy("neg_mean_absolute_error").fit(cf.Task(members, [1.0, 5.0])).weights.tolist()
    [0.75, 0.25]
    """

    spelling = "greedy"
    metric: Metric
    rounds: int = attrs.field(default=50, kw_only=True, validator=between(1, whole=True))

    @property
    def ranked_by(self) -> Metric:
        return self.metric

    def weigh(self, predictions: Array, task: Task) -> Array:
        score = scorer(self.metric, task)
        if is_about_one_class(self.metric):
            warn_of_majority(task)
        total = np.zeros_like(predictions[0])
        picks = []
        scores = []
        for size in range(1, self.rounds + 1):
            tried = [score((total + prediction) / size) for prediction in predictions]
            if np.isnan(tried).all():
                raise ValueError(f"The metric {self.metric!r} is undefined on these rows. Choose another.")
            pick = int(np.nanargmax(tried))
            picks.append(pick)
            scores.append(tried[pick])
            total += predictions[pick]
        kept = picks[: int(np.argmax(scores)) + 1]
        return np.bincount(kept, minlength=len(predictions)) / len(kept)


best = Best
convex = Convex
greedy = Greedy
