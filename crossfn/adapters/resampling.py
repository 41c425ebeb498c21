"""Making an estimator's own resampling follow the task's groups and time, or refusing it where it cannot."""

import numbers
from collections.abc import Iterator, Sequence
from typing import Self

import attrs
import numpy as np

from crossfn.adapters.anatomy import Part, settings_of, tried_by_searches
from crossfn.adapters.weights import weighted_scorer
from crossfn.core import rows
from crossfn.core.folds import Folds
from crossfn.core.leaks import LeakError
from crossfn.core.plans import Holdout
from crossfn.core.resolve import FoldsLike, resolve
from crossfn.core.values import Array
from crossfn.data.task import Task

# These predict each row once, which folds in time do not.
_NEED_A_PARTITION = ("StackingRegressor", "StackingClassifier", "TargetEncoder")
# These pass on samples of their rows, and cannot say which.
_DRAW_ROWS = ("BaseBagging", "AdaBoostRegressor", "RANSACRegressor", "OneVsOneClassifier", "SelfTrainingClassifier")
_IN_CROSSFN = {
    "StackingRegressor": "stack(learners, combiner)",
    "StackingClassifier": "stack(learners, combiner)",
    "TargetEncoder": "TargetEncoder() >> the later steps",
}
SQUARED_ERROR = "neg_mean_squared_error"
GROUPS = "crossfn_group"  # what crossfn's own wrappers ask for their groups by


@attrs.frozen(eq=False)
class RoleSplitter:
    """A scikit-learn splitter that makes the task's folds. Its `groups` say which of the task's rows it is given."""

    folds: FoldsLike
    roles: Task
    who: str

    def _folds(self, x: object, groups: Array | None) -> Folds:
        if groups is None and x is not None and rows.count(x) != len(self.roles):
            raise refusal(self.who, "is given some of the rows, and is not told which", "Make it the outermost step")
        task = self.roles if groups is None else rows.take(self.roles, np.asarray(groups))
        try:
            return resolve(self.folds, task)
        except LeakError as error:
            cause = f"has cv={self.folds!r}, under which {str(error).partition('. ')[0]}"
            raise refusal(self.who, cause, "Leave cv to its default, or pass a number") from None

    def split(self, X: object, y: object = None, groups: Array | None = None) -> Iterator[tuple[Array, Array]]:
        return ((fold.train, fold.apply) for fold in self._folds(X, groups))

    def get_n_splits(self, X: object = None, y: object = None, groups: Array | None = None) -> int:
        return len(self._folds(X, groups))

    def get_metadata_routing(self) -> object:
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request

    def __deepcopy__(self, memo: object) -> Self:
        return self  # `clone` copies it for each fit of a search

    def __repr__(self) -> str:
        return f"<the task's folds, from {self.folds!r}>"


def refusal(who: str, cause: str, remedy: str) -> LeakError:
    return LeakError(f"{who} {cause}, so it cannot keep the task's groups or times apart. {remedy}.")


def follow_roles(parts: Sequence[Part], task: Task, *, predicts: bool) -> dict[str, Array]:
    """Change the `parts` to resample by the task's roles. Returns what must be routed to them, if anything."""
    routed: dict[str, Array] = {}
    for part in [*parts, *tried_by_searches(parts)]:
        if part.settings.get("probability") is True and part.is_a("BaseLibSVM"):
            remedy = "Leave probability out, and put it in a CalibratedClassifierCV"
            raise refusal(part.name, "calibrates on shuffled folds", remedy)
    for part in tried_by_searches(parts):
        if part.settings.get("cv") is not settings_of(part.estimator).get("cv"):
            raise refusal(part.name, "gets its cv from a search", "Take cv out of the grid")
    for part in parts:
        if hasattr(part.estimator, "as_learner"):
            routed |= _ask_for_groups(part, task)
        elif _resamples(part, predicts):
            _give_folds(part, task)
            if any(_resamples(outer, predicts) for outer in part.within):
                routed["groups"] = np.arange(len(task))
    return routed


def _resamples(part: Part, predicts: bool) -> bool:
    # A transformer's output comes from `transform`, and a target encoder crosses only in `fit_transform`.
    is_idle = part.is_a("TargetEncoder") and not predicts
    return "cv" in part.settings and not isinstance(part.settings["cv"], str) and not is_idle


def _give_folds(part: Part, task: Task) -> None:
    _refuse_what_cannot_follow(part, task)
    cv = part.settings["cv"]
    if cv is None and part.is_a("RidgeCV") and part.settings["scoring"] is None:
        part.estimator.set_params(scoring=weighted_scorer(SQUARED_ERROR))  # as it has for leave-one-out, and not R²
    if part.is_a("StackingRegressor") and part.settings["final_estimator"] is None:
        from sklearn.linear_model import RidgeCV

        default = RidgeCV(cv=RoleSplitter(5, task.without_x(), "RidgeCV"), scoring=weighted_scorer(SQUARED_ERROR))
        part.estimator.set_params(final_estimator=default)
    if isinstance(cv, numbers.Real) and not isinstance(cv, numbers.Integral):
        cv = Holdout(float(cv))
    splitter = RoleSplitter(5 if cv is None else cv, task.without_x(), part.name)  # type: ignore[arg-type]
    splitter.get_n_splits()  # a search would swallow the error
    part.estimator.set_params(cv=splitter)


def _refuse_what_cannot_follow(part: Part, task: Task) -> None:
    for outer in part.within:
        if outer.is_a(*_DRAW_ROWS):
            raise refusal(part.name, f"gets a sample of the rows from {outer.name}", "Use bag(), or a fixed setting")
    predicts_each_row = part.is_a(*_NEED_A_PARTITION) or part.settings.get("ensemble") is False
    remedy = f"Use {_IN_CROSSFN.get(part.name, 'ensemble=True')}"
    if predicts_each_row and task.times is not None:
        raise refusal(part.name, "must predict every row, the earliest too", remedy)
    if part.is_a("TargetEncoder") and not _target_encoder_takes_splitters():
        raise refusal(part.name, "takes no splitter before scikit-learn 1.9", remedy)


def _target_encoder_takes_splitters() -> bool:
    import sklearn

    major, minor, *_ = sklearn.__version__.split(".")
    return (int(major), int(minor)) >= (1, 9)


def _ask_for_groups(part: Part, task: Task) -> dict[str, Array]:
    """For one of crossfn's own wrappers, inside another estimator."""
    from sklearn import config_context

    if task.times is not None or task.groups is None:
        raise refusal(f"crossfn's {part.name}", "takes no time", "Write the pipeline as a chain, with >>")
    with config_context(enable_metadata_routing=True):
        part.estimator.set_fit_request(groups=GROUPS)
    return {GROUPS: np.asarray(task.groups.codes)}
