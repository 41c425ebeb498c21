"""The query that gives the cross frame: each row is joined to the codes of its own fold and level."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crossfn.core.values import Array, listing
from crossfn.data.measures import Measure
from crossfn.sql.table import ALIAS, EngineTable, own
from crossfn.treatments import sql_terms as terms
from crossfn.treatments.design import Field
from crossfn.treatments.sql_terms import Term, cast, column, exp, literal, named


class Query:
    def __init__(self, rows: EngineTable) -> None:
        self._rows = rows
        self._variables: dict[str, Term] = {}
        self._joins: list[exp.Join] = []

    def add_number(self, field: Field, folds: Any, fills: Array) -> None:
        assert isinstance(field.reader, Measure)
        number = terms.measured(field.reader, self._rows.engine.dialect, ALIAS)
        has_gaps = field.reader.part is not None or field.baseline is None or field.baseline.missing > 0
        is_weighted = not isinstance(self._rows.weight, exp.Literal)  # the survey saw no row of weight 0
        (fill,) = self._joined(folds, (), fills[None]) if has_gaps or is_weighted else [literal(0.0)]
        for variable in field.variables:
            self._variables[variable.name] = cast(terms.of_number(variable, number, fill.copy()), "double")

    def add_levels(self, field: Field, keys: Any, crossed: Array) -> None:
        codes = self._joined(keys, [str(source) for source in field.reader.sources], crossed)
        self._variables |= {variable.name: code for variable, code in zip(field.variables, codes)}

    def _joined(self, keys: Any, names: Sequence[str], values: Array) -> list[Term]:
        """Each row of `values` as a column, by the fold and the levels in `keys`."""
        alias = f"crossfn_codes_{len(self._joins)}"
        for at, of_key in enumerate(values):
            keys = keys.append_column(f"code_{at}", [np.ascontiguousarray(of_key)])
        lent = exp.select("*").from_(self._rows.engine.lend(keys))
        if names and self._rows.class_of:  # a level came back once for each class
            lent = lent.distinct()
        conditions: list[Term] = [self._rows.fold.eq(column("fold", alias))]
        for at, name in enumerate(names):
            conditions.append(exp.NullSafeEQ(this=own(name), expression=column(f"level_{at}", alias)))
        self._joins.append(exp.Join(this=lent.subquery(alias), side="LEFT", on=exp.and_(*conditions)))
        return [column(f"code_{at}", alias) for at in range(len(values))]

    def sql(self, passed_on: Sequence[str]) -> str:
        dialect = self._rows.engine.dialect
        if clash := [name for name in passed_on if name in self._variables]:
            raise ValueError(f"{listing(clash)} names both a column to pass on and a variable. Rename the column.")
        terms.check_names([*self._variables, *passed_on], dialect)
        outputs = self._variables | {name: own(name) for name in passed_on}
        query = self._rows.select(*(named(term, name) for name, term in outputs.items()))
        query.set("joins", self._joins)
        return query.sql(dialect)
