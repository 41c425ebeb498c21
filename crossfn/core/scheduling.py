"""Cutting the work on folds into smaller jobs, so that no worker stands idle."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Generic, TypeVar

import attrs

from crossfn.core.folds import Folds
from crossfn.core.running import Job, run
from crossfn.core.settings import workers

Data = TypeVar("Data")
Result = TypeVar("Result")


@attrs.frozen(eq=False)
class Parts(Generic[Data, Result]):
    """A function of two tables in parts: `f(a, b)` is `join([part(a, b) for part in functions])`.

    The parts `overlap` if each repeats work that `f` does once.
    """

    functions: Sequence[Callable[[Data, Data], Result]]
    join: Callable[[list[Result]], Result]
    overlap: bool = attrs.field(default=False, kw_only=True)


def run_parts(
    f: Callable[[Data, Data], Result], parts: Parts[Data, Result], data: Data, folds: Folds
) -> Iterator[Result]:
    """`f` on each fold, from one flat list of part-by-fold jobs."""
    # Parts that overlap are worth running only for the last folds, which are too few to go round the workers.
    split = len(folds) % workers() if parts.overlap else len(folds)
    whole = len(folds) - split

    def jobs() -> Iterator[Job[Data, Result]]:
        for number, fold in enumerate(folds):
            for function in [f] if number < whole else parts.functions:
                yield Job(function, number, fold)

    results = run(data, jobs(), whole + split * len(parts.functions))
    return _joined(results, whole, parts)


def _joined(results: Iterator[Result], whole: int, parts: Parts[Data, Result]) -> Iterator[Result]:
    yield from islice(results, whole)
    while of_one_fold := list(islice(results, len(parts.functions))):
        yield parts.join(of_one_fold)
