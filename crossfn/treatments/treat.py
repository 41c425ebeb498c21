"""The treatment as a learner."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd

from crossfn.core.folds import Folds
from crossfn.core.summing import Summed
from crossfn.core.values import Array, as_names, between, listing
from crossfn.learning.cache import remembered
from crossfn.learning.learner import Learner
from crossfn.learning.model import Model
from crossfn.learning.tables import Table, as_frame
from crossfn.learning.task import Task, as_task
from crossfn.treatments.cells import Fits
from crossfn.treatments.codes import Evidence, Tally, fill_and_collar, ratio
from crossfn.treatments.columns import Measure
from crossfn.treatments.schema import CODES, Field, Schema, Variable, survey
from crossfn.treatments.treatment import Treatment, digest, fingerprint, write


def _as_codes(codes: Any) -> tuple[str, ...] | None:
    if codes is not None and not (as_names(codes) and set(as_names(codes)) <= set(CODES)):
        raise ValueError(f"treat() got codes={codes!r}. Pass some of {listing(CODES, 6)}.")
    return None if codes is None else as_names(codes)


def _as_pairs(pairs: Any) -> tuple[tuple[Hashable, ...], ...]:
    if any(len(as_names(pair)) != 2 for pair in as_names(pairs)):
        raise ValueError(f"treat() got interactions={pairs!r}. Pass pairs of column names, as in [('a', 'b')].")
    return tuple(map(as_names, pairs))


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Treat(Learner):
    """Turns any table into finite numbers. Cross it, or put it in front of a learner: `treat() >> linear()`.

    `codes` picks among clean, missing, indicator, prevalence, impact and (only on request) deviation. `smoothing` is
    a number of pseudo-rows. Levels with at least `min_fraction` of the rows get indicators, and those with at most
    `rare_count` rows are pooled. `collar` clips numbers at that quantile from each end. `scale` centres each variable
    and puts it in the outcome's units. `interactions` are pairs of columns to code as one.

    >>> table = pd.DataFrame({"shop": list("aabbaabb"), "size": [1, 2, 3, None] * 2, "sales": np.arange(8.0)})
    >>> cf.cross_apply(cf.treat(), cf.Task(table, "sales"), folds=2).columns.tolist()
    ['shop_is_a', 'shop_is_b', 'shop_prevalence', 'shop_impact', 'size', 'size_missing']
    """

    spelling = "treat"
    codes: tuple[str, ...] | None = attrs.field(default=None, converter=_as_codes)
    smoothing: float | Literal["auto"] = attrs.field(default="auto", validator=between(0, also=["auto"]))
    min_fraction: float = attrs.field(default=0.02, validator=between(0, 1))
    rare_count: int = attrs.field(default=0, validator=between(0, whole=True))
    collar: float = attrs.field(default=0, validator=between(0, 0.5, strict=True, also=[0]))
    scale: bool = False
    interactions: tuple[tuple[Hashable, ...], ...] = attrs.field(default=(), converter=_as_pairs)
    settled: Schema | None = attrs.field(default=None, repr=False)

    def predicts(self) -> bool:
        return False

    def settle(self, task: Task) -> "Treat":
        return self if self.settled is not None else attrs.evolve(self, settled=survey(self, as_task(task))[0])

    def fit(self, task: Task) -> Treatment:
        return remembered(self, as_task(task), lambda: self._learn(task, Fits.whole(len(task)))[1])

    def shortcut(self, task: Task, folds: Folds) -> Summed | None:
        crossed = self._all_at_once(as_task(task), folds)
        return crossed and Summed(crossed[0], folds)

    def cross(self, task: Task, folds: Folds) -> tuple[Table, Model]:
        return self._all_at_once(task, folds) or Learner.cross(self.settle(task), task, folds)

    def _all_at_once(self, task: Task, folds: Folds) -> tuple[pd.DataFrame, Treatment] | None:
        fits = None if self.scale else Fits.over(folds)
        return None if fits is None else remembered((self, fits), task, lambda: self._learn(task, fits))

    def _learn(self, task: Task, fits: Fits) -> tuple[pd.DataFrame, Treatment]:
        """The cross frame over `fits`, and the treatment from the last of them."""
        schema, slots = (
            survey(self, task) if self.settled is None else (self.settled, [None] * len(self.settled.fields))
        )
        columns, evidence = dict(as_frame(task.x).items()), Evidence(task, fits)
        table = np.empty((len(schema.variables), len(fits.serving)))
        rows, learned, digests = iter(table), dict[str, Array](), []
        for field in schema.fields:
            found = slots.pop(0)
            values = field.reader.read(columns) if found is None else found
            learned |= self._learn_field(field, values, evidence, rows)
            digests.append(digest(values))
        treatment = Treatment(schema, learned, None, len(task), fingerprint(digests))
        if self.scale:
            treatment = attrs.evolve(treatment, scaling=_scaling(treatment, task.weighed()))
        return pd.DataFrame(table.T, task.index[fits.rows], treatment.names.view(), copy=False), treatment

    def _learn_field(
        self, field: Field, values: Array, evidence: Evidence, rows: Iterator[Array]
    ) -> Mapping[str, Array]:
        """Write the field's part of the cross frame into `rows`, and return what the final fit learned."""
        fits = evidence.fits
        if isinstance(field.reader, Measure):
            by_fit = fill_and_collar(values, evidence, self.collar)
            by_row = [np.ravel(part[0]) if (part == part[0]).all() else part[fits.serving] for part in by_fit.T]
            cleaned = [variable.name for variable in field.variables if variable.code == "clean"]
            write(field, values[fits.rows], values, dict.fromkeys(cleaned, by_row), rows)  # type: ignore[arg-type]
            return dict.fromkeys(cleaned, by_fit[-1].copy())
        tally, final = Tally(evidence, fits.cells(values, field.reader.size)), dict[str, Array]()
        served = values[fits.rows]
        for variable in field.variables:  # one at a time, since each code is as large as the cells
            by_cell = {} if variable.code == "indicator" else {variable.name: self._code(variable, tally)}
            write(Field(field.reader, (variable,)), served, tally.cells.served, by_cell, rows)
            final |= {name: tally.cells.final(code) for name, code in by_cell.items()}
        return final

    def _code(self, variable: Variable, tally: Tally) -> Array:
        if variable.code == "impact":
            return tally.impact(variable.which, self.smoothing, bool(tally.evidence.task.classes) and not self.scale)
        return tally.prevalence() if variable.code == "prevalence" else tally.deviation()


treat = Treat


def _scaling(treatment: Treatment, task: Task) -> Array:
    """Each variable's mean, and the slope of the outcome on it; with no outcome, one over its standard deviation."""
    shares, table = task.unit_weights() / len(task), treatment.apply(task.x).to_numpy()
    size = np.abs(table).max(axis=0, initial=1e-150)  # squares of huge numbers would overflow
    table = table / size
    centre = shares @ table
    table -= centre
    variance = shares @ table**2
    variance[variance < 1e-26] = 0
    if task.outcome is None:
        return np.array([centre * size, ratio(1, np.sqrt(variance)) / size])
    y = task.outcome.as_columns(task.target)
    slopes = ratio(((y - shares @ y).T * shares) @ table, variance)
    slope = (slopes[-1] if len(slopes) <= 2 else np.linalg.norm(slopes, axis=0)) / size
    # An impact is in the outcome's units already. Refitting its slope in sample would undo its shrinkage.
    return np.array([centre * size, np.where(treatment.variables["code"] == "impact", 1, slope)])
