"""Learners side by side."""

from collections.abc import Iterable, Sequence
from functools import partial

import attrs
import toolz

from crossfn.adapters.lifting import library, library_repr
from crossfn.compose.path import only_stages, stage_names
from crossfn.compose.side_by_side import SideBySide, by_owner, naming, side_by_side
from crossfn.core.running import Job, run
from crossfn.core.scheduling import Parts
from crossfn.data.tables import Table
from crossfn.data.task import Task
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.model import Model


@attrs.frozen(eq=False, repr=False)
class Beside(Learner):
    """Puts the outputs of `learners`, a dict or a list, side by side. A prediction's column is its learner's name.

    >>> task = cf.Task(pd.DataFrame({"x": np.arange(10.0)}), np.arange(10) > 4)
    >>> cf.cross_apply(cf.beside([cf.mean(), cf.tree()]), task).columns.tolist()
    ['mean', 'tree']
    """

    spelling = "beside"
    is_cached = False
    sees_weightless_rows = True  # each member deals with them
    learners: dict[str, Learner] = attrs.field(converter=library)

    @property
    def gives(self) -> Gives:
        # Plain columns are the same crossed or not, so they may ride along with anything.
        kinds = {learner.gives for learner in self.learners.values()} - {Gives.PLAIN}
        if not kinds:
            return Gives.PLAIN
        if len(kinds) == 1:
            return kinds.pop()
        return Gives.SELECTION if Gives.SELECTION in kinds else Gives.CODES

    @property
    def needs_no_past(self) -> bool:
        return all(learner.needs_no_past for learner in self.learners.values())

    def has_predictor(self) -> bool:
        return any(learner.gives is Gives.PREDICTION for learner in self.learners.values())

    def fit(self, task: Task) -> SideBySide:
        jobs = [Job(partial(self._fit_member, name)) for name in self.learners]
        return SideBySide(dict(run(task, jobs, len(jobs))))

    def _fit_member(self, name: str, train: Task, _: Task) -> tuple[str, Model]:
        with naming(name):
            return name, self.learners[name].fit(train)

    def settle(self, task: Task) -> "Beside":
        return Beside({name: learner.settle(task) for name, learner in self.learners.items()})

    @property
    def names(self) -> list[str]:
        """Of its outputs: one for each learner, or for each point of a path."""
        return [name + stage for name, learner in self.learners.items() for stage in stage_names(learner)]

    def only(self, names: Iterable[str]) -> "Beside":
        wanted = by_owner(names, self.learners)
        return Beside({name: only_stages(self.learners[name], stages) for name, stages in wanted.items()})

    def apart(self) -> list["Beside"]:
        return [Beside({name: learner}) for name, learner in self.learners.items()]

    def parts(self) -> Parts[Task, Table]:
        return Parts(self.apart(), self.join_outputs)

    def join_outputs(self, outputs: list[Table]) -> Table:
        return side_by_side(dict(zip(self.learners, outputs)))

    def join_models(self, models: Sequence[Model]) -> SideBySide:
        return SideBySide(toolz.merge(model.members for model in models))

    def __repr__(self) -> str:
        return f"beside({library_repr(self.learners)})"


beside = Beside
