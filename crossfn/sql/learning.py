"""From an engine's sums to a treatment's fields, and to each fold's codes. The formulas are those of `treat`."""

from collections.abc import Hashable, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core.folds import partition
from crossfn.core.foreign import from_arrow
from crossfn.core.spelling.choice import examine
from crossfn.core.values import Array
from crossfn.data.levels import find_levels, paired
from crossfn.data.measures import HUGE, VAST, VAST_LIMIT, Measure
from crossfn.data.task import Task
from crossfn.data.text_columns import text_columns
from crossfn.sql.summed import SummedEvidence
from crossfn.sql.table import ALIAS, EngineTable, count, fold_numbers, total
from crossfn.treatments import sql_terms as terms
from crossfn.treatments.baseline import Baseline
from crossfn.treatments.cleaning import fill_and_collar
from crossfn.treatments.design import Field
from crossfn.treatments.evidence import Evidence, ratio
from crossfn.treatments.fits import Fits
from crossfn.treatments.interactions import Found
from crossfn.treatments.sql_terms import exp, literal
from crossfn.treatments.survey import Offer, Surveyor
from crossfn.treatments.treat import Treat

MOST_FOLDS = 1000


def _fits(keys: Any) -> Fits:
    fits = Fits.over(partition(fold_numbers(keys)))
    assert fits is not None
    return fits


@attrs.frozen(eq=False)
class NumberSums:
    """For each fold, the sums of every reading of a column as numbers."""

    keys: Any
    sums: pd.DataFrame
    measures: list[Measure]

    @staticmethod
    def of(table: EngineTable, measures: Sequence[Measure]) -> "NumberSums":
        measures = [attrs.evolve(one, limit=one.limit or HUGE) if one.role == "number" else one for one in measures]
        is_live = table.weight > 0
        sums = {"live": count(is_live)}
        for at, measure in enumerate(measures):
            number = terms.when(is_live.copy(), terms.measured(measure, table.engine.dialect, ALIAS))
            size = exp.func("abs", terms.measured(attrs.evolve(measure, limit=None), table.engine.dialect, ALIAS))
            sums[f"huge_{at}"] = count(is_live.and_(size >= literal(HUGE)))
            sums[f"vast_{at}"] = total(exp.func("sign", terms.when(is_live.copy(), size) - literal(VAST)))
            sums[f"present_{at}"] = exp.Count(this=number.copy())
            sums[f"w_{at}"] = total(terms.when(number.is_(exp.null()).not_(), table.weight.copy()))
            sums[f"wx_{at}"] = total(table.weight * number)
            sums[f"least_{at}"], sums[f"greatest_{at}"] = exp.Min(this=number.copy()), exp.Max(this=number.copy())
        found = table.grouped({"fold": table.fold}, sums, MOST_FOLDS)
        if not 2 <= len(found) <= MOST_FOLDS:
            many = "only one fold" if len(found) < 2 else f"more than {MOST_FOLDS:,} folds"
            raise ValueError(f"The rows fall into {many}. Pass a fold= with a few values, or a key= with many.")
        frame = from_arrow(found.select(list(sums))).astype(float)
        totals = frame.sum()
        widened = [
            attrs.evolve(one, limit=VAST_LIMIT) if totals[f"huge_{at}"] and totals[f"vast_{at}"] > 0 else one
            for at, one in enumerate(measures)
        ]
        if widened != measures:  # most of a column is that large, so it is no stand-in for infinity
            return NumberSums.of(table, widened)
        return NumberSums(found.select(["fold"]), frame, measures)

    def offer(self, at: int, surveyor: Surveyor) -> Offer:
        """Its ends, and a gap if it has any, decide which variables a number gets."""
        least, greatest = self.sums[f"least_{at}"].min(), self.sums[f"greatest_{at}"].max()
        missing = float(1 - self.sums[f"present_{at}"].sum() / self.sums["live"].sum())
        offer = surveyor.of_measure(self.measures[at], np.array([least, greatest, np.nan if missing else least]))
        margin = 3 * (greatest - least) if self.measures[at].role == "date" else 0  # later dates are no surprise
        baseline = Baseline(missing=missing, low=float(least - margin), high=float(greatest + margin))
        return attrs.evolve(offer, baseline=offer.baseline and baseline)

    def learned(self, measure: Measure, stand_in: Task) -> Array:
        """For each of the folds and then for the final fit, what the variable `clean` learns."""
        at = self.measures.index(measure)
        weights = self.sums[f"w_{at}"].to_numpy()
        fits = _fits(self.keys)
        means = ratio(self.sums[f"wx_{at}"].to_numpy(), weights)
        by_fit = fill_and_collar(means, Evidence(stand_in.replace(weights=weights), fits), first_fill=0.0, collar=0)
        return np.asarray(by_fit[[*fits.serving, -1]])


@attrs.frozen(eq=False)
class LevelSums:
    """For one column of levels or a few together, a row for each fold and level."""

    names: Sequence[str]
    keys: Any
    sums: pd.DataFrame

    def offer(self, surveyor: Surveyor, categorical: Sequence[Hashable]) -> Offer:
        values = from_arrow(self.keys.drop_columns(["fold"])).set_axis(self.names, axis=1)
        if len(self.names) == 1 and self.names[0] not in categorical:
            self._refuse_spelled(values)
        found: Found = find_levels(values.iloc[:, 0])
        for at in range(1, len(self.names)):
            found = paired(*found, *find_levels(values.iloc[:, at]))
        return surveyor.of_levels(*found, self.sums["rows"].to_numpy(), self.sums["live"].to_numpy())

    def _refuse_spelled(self, values: pd.DataFrame) -> None:
        for name, text in text_columns(values).items():
            if (spelling := examine(text).spelling) is not None:
                raise ValueError(
                    f"The column {name!r} is text that spells {spelling.form}, which SQL cannot read as crossfn does. "
                    "Cast it, or name it in categorical=."
                )

    def learned(self, treat: Treat, field: Field, slots: Array, stand_in: Task) -> tuple[Array, dict[str, Array]]:
        """Each variable's value for each of these rows, from the other folds. And the final fit's codes."""
        crossed = np.empty((len(field.variables), len(slots)))
        evidence = SummedEvidence(stand_in, _fits(self.keys), self.sums)
        return crossed, treat.learn_levels(field, slots, evidence, iter(crossed))
