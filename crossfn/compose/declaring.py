"""A learner that knows which of its columns are codes, as crossfn's scikit-learn wrappers do."""

from collections.abc import Hashable

import attrs

from crossfn.data.tables import as_frame
from crossfn.data.task import Task
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.model import Model


@attrs.frozen(eq=False, repr=False)
class Declaring(Learner):
    is_cached = False
    learner: Learner
    categorical: tuple[Hashable, ...]  # names, or positions

    @property
    def gives(self) -> Gives:
        return self.learner.gives

    @property
    def needs_no_past(self) -> bool:
        return self.learner.needs_no_past

    @property
    def chooses(self) -> bool:
        return self.learner.chooses

    def fit(self, task: Task) -> Model:
        return self.learner.fit(self._declared(task))

    def settle(self, task: Task) -> "Declaring":
        return Declaring(self.learner.settle(self._declared(task)), self.categorical)

    def label(self) -> str:
        return self.learner.label()

    def _declared(self, task: Task) -> Task:
        x = as_frame(task.x)
        codes = [
            name if name in x.columns or not isinstance(name, int) else x.columns[name] for name in self.categorical
        ]
        if absent := [name for name in codes if name not in x.columns]:
            raise ValueError(f"categorical= names {absent[0]!r}, which is not a predictor. Leave it out.")
        return task.replace(x=x, categorical=tuple(dict.fromkeys([*task.categorical, *codes])))
