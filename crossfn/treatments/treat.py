"""The treatment as a learner. Its cross frame is `cross_apply(treat(), task)`.

`fit` is the definition. The shortcut does the same for every fold in one pass over the rows.
"""

from collections.abc import Iterator

import attrs
import numpy as np
import pandas as pd

from crossfn.core.folds import Folds
from crossfn.core.summing import Summed
from crossfn.core.values import Array
from crossfn.data.measures import Measure
from crossfn.data.task import Task, as_task
from crossfn.data.variable import Variable
from crossfn.learning.cache import remembered
from crossfn.learning.crossed import CrossFit
from crossfn.learning.learner import Gives, Learner
from crossfn.treatments.cells import cells_of
from crossfn.treatments.cleaning import fill_and_collar
from crossfn.treatments.codes import Tally
from crossfn.treatments.design import Field, Schema, digest, fingerprint, write_clean, write_code, write_flag
from crossfn.treatments.evidence import Evidence
from crossfn.treatments.fits import Fits
from crossfn.treatments.options import Options
from crossfn.treatments.scaling import scaling
from crossfn.treatments.survey import columns_for, survey
from crossfn.treatments.treatment import Treatment


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Treat(Options, Learner):
    """Turns any table into finite numbers. Cross it, or put it in front of a learner: `treat() >> linear()`.

    `codes` picks among clean, missing, indicator, prevalence, impact and (only on request) deviation. `smoothing` is
    a number of pseudo-rows. Levels with at least `min_fraction` of the rows get indicators, and those with at most
    `rare_count` rows are pooled. `collar` clips numbers at that quantile from each end; "auto" tames only wild ones.
    `scale` centres each variable and puts it in the outcome's units. `interactions` are pairs or triples of columns
    to code as one, or "auto". A time that was given by name is a predictor too, unless `time=False`.

    >>> table = pd.DataFrame({"shop": list("aabbaabb"), "size": [1, 2, 3, None] * 2, "sales": np.arange(8.0)})
    >>> cf.cross_apply(cf.treat(), cf.Task(table, "sales"), folds=2).columns.tolist()
    ['shop_is_a', 'shop_is_b', 'shop_impact', 'size', 'size_missing']
    """

    spelling = "treat"
    sees_weightless_rows = True  # so that the treatment knows its whole training table again
    settled: Schema | None = attrs.field(default=None, repr=False)

    @property
    def gives(self) -> Gives:
        return Gives.CODES

    @property
    def needs_no_past(self) -> bool:
        return True

    def fit(self, task: Task) -> Treatment:
        _, treatment = self._learn(task, Fits.whole(len(task)))
        return treatment

    def settle(self, task: Task) -> "Treat":
        if self.settled is not None:
            return self
        schema, _ = survey(self, as_task(task), columns_for(self, task))
        return attrs.evolve(self, settled=schema)

    def shortcut(self, task: Task, folds: Folds) -> Summed | None:
        crossed = self._all_at_once(as_task(task), folds)
        if crossed is None:
            return None
        frame, _ = crossed
        return Summed(frame, folds)

    def cross_fit(self, task: Task, folds: Folds, refit: bool) -> CrossFit:
        """The shortcut's one pass gives the final fit too."""
        crossed = self._all_at_once(task, folds) if refit else None
        if crossed is None:
            return Learner.cross_fit(self.settle(task), task, folds, refit)
        return CrossFit.of(task, folds, *crossed)

    def _all_at_once(self, task: Task, folds: Folds) -> tuple[pd.DataFrame, Treatment] | None:
        fits = None if self.scale else Fits.over(folds)
        if fits is None:
            return None
        return remembered((self, fits), task.nested(), lambda: self._learn(task, fits))

    def _learn(self, task: Task, fits: Fits) -> tuple[pd.DataFrame, Treatment]:
        """The cross frame over `fits`, and the treatment from the last of them."""
        schema, values_by_field = self._read(task)
        evidence = Evidence(task, fits)
        table = np.empty((len(schema.variables), len(fits.serving)))  # a row a variable
        unwritten = iter(table)
        learned: dict[str, Array] = {}
        digests = []
        for field, values in zip(schema.fields, values_by_field):
            learn = self._learn_numbers if isinstance(field.reader, Measure) else self.learn_levels
            learned |= learn(field, values, evidence, unwritten)
            digests.append(digest(values))
        treatment = Treatment(schema, learned, None, len(task), fingerprint(digests))
        if self.scale:
            treatment = attrs.evolve(treatment, scaling=scaling(treatment, task))
        return pd.DataFrame(table.T, task.index[fits.rows], treatment.names.view(), copy=False), treatment

    def _read(self, task: Task) -> tuple[Schema, Iterator[Array]]:
        """The schema, and each field's values in turn, so that only one column is held as floats at a time."""
        columns = columns_for(self, task)
        if self.settled is None:
            schema, found = survey(self, task, columns)
        else:
            schema, found = self.settled, [None] * len(self.settled.fields)

        def values_by_field() -> Iterator[Array]:
            for field in schema.fields:
                slots = found.pop(0)
                yield field.reader.read(columns) if slots is None else slots

        return schema, values_by_field()

    def _learn_numbers(
        self, field: Field, numbers: Array, evidence: Evidence, unwritten: Iterator[Array]
    ) -> dict[str, Array]:
        """Write the field's part of the cross frame, and return what the final fit learned."""
        fits = evidence.fits
        final = {}
        for variable, out in zip(field.variables, unwritten):
            if variable.code == "missing":
                write_flag(variable, numbers[fits.rows], out=out)
            else:
                by_fit = fill_and_collar(
                    numbers, evidence, field.first_fill, 0 if self.collar == "auto" else self.collar
                )
                fill, low, high = (_by_row(column, fits) for column in by_fit.T)
                write_clean(numbers[fits.rows], fill, low, high, out=out)
                final[variable.name] = by_fit[-1].copy()
        return final

    def learn_levels(
        self, field: Field, slots: Array, evidence: Evidence, unwritten: Iterator[Array]
    ) -> dict[str, Array]:
        """The same for levels. The codes are made one at a time, since each is as large as the cells."""
        assert not isinstance(field.reader, Measure)
        cells = cells_of(evidence.fits, slots, field.reader.size)
        tally = Tally(evidence, cells)
        served = slots[evidence.fits.rows]
        final = {}
        for variable, out in zip(field.variables, unwritten):
            if variable.code == "indicator":
                write_flag(variable, served, out=out)
            else:
                by_cell = self._code(variable, tally)
                write_code(by_cell, cells.served, out=out)
                final[variable.name] = cells.final(by_cell)
        return final

    def _code(self, variable: Variable, tally: Tally) -> Array:
        if variable.code == "impact":
            log_odds = bool(tally.evidence.task.classes) and not self.scale
            return tally.impact(variable.which, self.smoothing, log_odds)
        return tally.prevalence() if variable.code == "prevalence" else tally.deviation()


treat = Treat


def _by_row(by_fit: Array, fits: Fits) -> Array:
    """For each row of the cross frame, its fit's value. If they all agree, just that one."""
    return by_fit[:1] if (by_fit == by_fit[0]).all() else by_fit[fits.serving]
