"""Learners: frozen recipes that are also functions of two tables."""

import enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from crossfn.core.cross import cross_apply
from crossfn.core.folds import Folds
from crossfn.core.values import Recipe
from crossfn.data.tables import Table
from crossfn.data.task import Task
from crossfn.learning.contract import put_under_contract
from crossfn.learning.crossed import CrossFit, cross_and_average, output_for
from crossfn.learning.model import Model
from crossfn.scoring.losses import LossLike


class Gives(enum.Enum):
    """What a learner's output is, which decides what the next step of a chain may train on."""

    PREDICTION = enum.auto()
    CODES = enum.auto()  # variables that have seen the outcome
    PLAIN = enum.auto()  # variables that have not
    SELECTION = enum.auto()  # some of its input's columns, picked by the outcome
    UNKNOWN = enum.auto()  # codes or plain: only a fit can tell


class Learner(Recipe):
    """A frozen recipe. `learner.fit(task)` is a model, and `learner(a, b)` is `learner.fit(a)(b.x)`.

    To write one, subclass this with a `fit` that returns any function from `x` to a frame. It never gets a row of
    weight 0, and its callers get a `Model`.

    >>> class Median(cf.Learner):
    ...     def fit(self, task):
    ...         return lambda x: pd.DataFrame({"median": task.y.median()}, index=x.index)
    >>> task = cf.Task(pd.DataFrame({"x": [1, 2, 3]}), [1.0, 2.0, 6.0])
    >>> cf.cross_apply(Median(), task, cf.leave_one_out())["median"].tolist()
    [4.0, 3.5, 1.5]
    >>> Median().fit(task).predict({"x": 9}).tolist()
    [2.0]
    """

    is_cached: ClassVar[bool] = True  # False where its parts are, so that a new part refits nothing else
    sees_weightless_rows: ClassVar[bool] = False  # True where it gives them no influence by itself

    @property
    def gives(self) -> Gives:
        return Gives.PREDICTION  # which is safe for any step

    @property
    def needs_no_past(self) -> bool:
        """Whether it can be fitted to no rows at all, and so be crossed from the very first time."""
        return False

    @property
    def judged_by(self) -> LossLike:
        """The loss that it aims at. None is squared error or log loss."""
        return None

    @property
    def chooses(self) -> bool:
        """Whether its model may predict another class than the most probable one."""
        return False

    def fit(self, task: Task) -> Model | Any:
        """The model that this recipe learns from `task`."""
        raise NotImplementedError(f"{type(self).__name__} needs a fit(self, task) method.")

    def __call__(self, train: Task, apply: Task) -> Table:
        return output_for(self.fit(train), apply)

    @cached_property  # which a subclass's own attribute may replace
    def predict(self) -> Any:
        raise AttributeError("A learner is a recipe, and predicts nothing. Use learner.fit(task).predict(x).")

    def cross_fit(self, task: Task, folds: Folds, refit: bool) -> CrossFit:
        """The cross frame, and the model for new rows: a fit on everything, or else the mean of the fold models."""
        if refit:
            frame = cross_apply(self, task, folds)
            model = self.settle(task).fit(task)
        else:
            frame, model = cross_and_average(self, task, folds)
        return CrossFit.of(task, folds, frame, model)

    def settle(self, task: Task) -> "Learner":
        """This learner, with its output columns fixed from the predictors of `task`."""
        if self.gives is Gives.SELECTION:
            raise ValueError(
                f"{self!r} ends in a screener, which picks other columns in each fold, so it cannot be crossed. "
                "Add a learner after it, as in ... >> linear()."
            )
        return self

    def label(self) -> str:
        """Its name in a list of learners."""
        return self.spelling or type(self).__name__

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        if cls.fit is not Learner.fit:
            put_under_contract(cls)

    def __sklearn_clone__(self) -> Self:
        return self

    if TYPE_CHECKING:  # compose/grammar.py binds these

        def __rshift__(self, other: object) -> "Learner": ...
        def __rrshift__(self, other: object) -> "Learner": ...
