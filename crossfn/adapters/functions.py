"""Users' functions as learners."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import attrs

from crossfn.core.process import global_seed
from crossfn.data.tables import Table
from crossfn.data.task import Task
from crossfn.learning.learner import Learner

UserFunction: TypeAlias = Callable[..., object]


@attrs.frozen(eq=False, repr=False)
class Function(Learner):
    """`learn(train, x)` or, with an `apply`, `apply(learn(train), x)`."""

    learn: UserFunction
    apply: UserFunction | None

    def fit(self, task: Task) -> Callable[[Table], object]:
        if self.apply is None:
            return partial(_seeded, self.learn, task, task.seed)
        with global_seed(task.seed):
            state = self.learn(task.for_user())
        return partial(_seeded, self.apply, state, task.seed)

    def label(self) -> str:
        return getattr(self.learn, "__name__", "function").strip("<>")

    def __repr__(self) -> str:
        functions = [self.learn] if self.apply is None else [self.learn, self.apply]
        names = [getattr(function, "__name__", repr(function)) for function in functions]
        return f"learner({', '.join(names)})"


def _seeded(function: UserFunction, state: object, seed: int, x: Table) -> object:
    if isinstance(state, Task):
        state = state.for_user()
    with global_seed(seed):
        return function(state, x)
