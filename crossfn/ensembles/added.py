"""A user's own members in `auto()`. Some need its treatment in front, and some read the table themselves."""

from collections.abc import Collection, Sized
from typing import Unpack

from crossfn.adapters.foreign import Foreign
from crossfn.adapters.lifting import Library, library
from crossfn.adapters.readers import takes_raw_columns
from crossfn.compose.beside import Beside
from crossfn.compose.declaring import Declaring
from crossfn.compose.path import Path
from crossfn.compose.picking import Columns
from crossfn.compose.stack import Stack
from crossfn.compose.steps import TwoSteps
from crossfn.data.names import safe_names
from crossfn.ensembles.bag import Bag
from crossfn.ensembles.stack import StackOptions, stack
from crossfn.ensembles.stopping import StopEarly
from crossfn.learning.learner import Learner
from crossfn.steps.prose import Prose
from crossfn.steps.words import Words
from crossfn.treatments.treat import Treat


def added_members(add: Library, taken: Collection[str]) -> dict[str, Learner]:
    """By name. One whose name is `taken` gets a number."""
    if isinstance(add, Sized) and not len(add):
        return {}
    named = library(add)
    free = safe_names([*taken, *named])[len(taken) :]
    return {other if name in taken else name: learner for (name, learner), other in zip(named.items(), free)}


def stack_behind(
    treatment: Learner,
    members: dict[str, Learner],
    added: dict[str, Learner],
    combiner: Learner,
    **options: Unpack[StackOptions],
) -> Stack:
    """`treatment >> stack(members | added, combiner)`, but that any of the `added` may go round the treatment."""
    raw = {name: learner for name, learner in added.items() if _reads_the_table_itself(learner)}
    if raw:
        treated = {name: treatment >> learner for name, learner in (members | added).items() if name not in raw}
        expression = stack(treated | raw, combiner, **options)
    else:
        expression = treatment >> stack(members | added, combiner, **options)
    assert isinstance(expression, Stack)
    return expression


def _reads_the_table_itself(learner: Learner) -> bool:
    match learner:
        case Treat() | Words() | Prose():
            return True
        case Columns():
            return not learner.codes
        case TwoSteps():
            return _reads_the_table_itself(learner.first)
        case Beside():
            return any(map(_reads_the_table_itself, learner.learners.values()))
        case Bag() | Declaring() | Path() | StopEarly():
            return _reads_the_table_itself(learner.learner)
        case Foreign():
            return takes_raw_columns(learner.estimator)
        case _:
            return False
