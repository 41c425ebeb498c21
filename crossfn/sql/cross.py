"""The cross frame as a query: the engine sums by fold and level, and joins each row to its fold's codes."""

from collections.abc import Hashable, Iterable, Sequence

import attrs
import numpy as np
import pandas as pd

from crossfn.core.values import Array, as_names, listing
from crossfn.data.measures import Measure, measures
from crossfn.data.names import Inputs
from crossfn.data.outcome import Kind
from crossfn.data.task import Task
from crossfn.sql.engines import Engine, engine_for
from crossfn.sql.learning import LevelSums, NumberSums
from crossfn.sql.query import Query
from crossfn.sql.table import EngineTable, own
from crossfn.treatments import sql_terms as terms
from crossfn.treatments.baseline import Baselines
from crossfn.treatments.sql_terms import Term, cast, exp, literal
from crossfn.treatments.survey import Surveyor, schema_of
from crossfn.treatments.treat import Treat
from crossfn.treatments.treatment import Treatment

Names = Hashable | Iterable[Hashable]


@attrs.frozen(eq=False, repr=False)
class SqlCrossFit:
    """`query` selects the cross frame, on the connection that made it. New rows go through `model`.

    >>> SqlCrossFit("SELECT 1", cf.treat().fit(cf.Task(np.arange(2.0))))
    <SqlCrossFit: 2 rows, 1 variables>
    """

    query: str
    model: Treatment

    def __repr__(self) -> str:
        return f"<SqlCrossFit: {self.model.training_rows:,} rows, {len(self.model.names):,} variables>"


def cross_fit(
    treatment: Treat,
    connection: object,
    table: str,
    outcome: str | None,
    *,
    key: Names = None,
    fold: str | None = None,
    folds: int = 5,
    weight: str | None = None,
    categorical: Names = (),
    kind: Kind | None = None,
    keep: Names = (),
) -> SqlCrossFit:
    """`cf.cross_fit` of a treatment, inside a DuckDB connection or a Spark session.

    A row's fold is its `fold` column or, of `folds`, a hash of its `key`, which keeps a group whole. Those, the
    outcome, the `weight` and any columns to `keep` are no predictors, and follow the variables in the query.

    >>> import duckdb
    >>> connection = duckdb.connect()
    >>> rows = "SELECT i AS id, 'shop ' || i % 2 AS shop, i % 2 * 10.5e0 AS sales FROM range(100) AS t(i)"
    >>> crossed = cross_fit(cf.treat(codes="impact", smoothing=0), connection, rows, "sales", key="id")
    >>> connection.sql(crossed.query).columns
    ['shop_impact', 'sales', 'id']
    >>> crossed.model({"shop": "shop 1"})["shop_impact"].tolist()
    [5.25]
    """
    _check_treatment(treatment)
    engine = engine_for(connection)
    source = terms.source(table, engine.dialect)
    example = engine.example(source)
    keys = [] if key is None else list(map(str, as_names(key)))
    codes = as_names(categorical)
    roles = {role: name for role, name in {"outcome": outcome, "fold": fold, "weight": weight}.items() if name}
    roles |= {f"key {name!r}": name for name in keys}
    passed_on = list(dict.fromkeys([*roles.values(), *map(str, as_names(keep))]))
    predictors = [name for name in example.columns if name not in passed_on]
    together = [list(map(str, names)) for names in treatment.interactions]
    _check_columns([*passed_on, *codes], example.columns, "column")
    _check_columns([name for names in together for name in names], predictors, "predictor")
    terms.check_names(example.columns, engine.dialect)

    weights = literal(1.0) if weight is None else cast(own(weight), "double")
    source = engine.compared_exactly(source, [*predictors, outcome])
    rows = EngineTable(engine, source, _fold(engine, keys, fold, folds), weights)
    rows.check_roles(roles)
    if outcome is not None:
        rows = rows.with_outcome(outcome, kind, example[outcome])

    # Which variables there are is decided as in memory, by a survey that is shown the sums.
    stand_in = Task(np.zeros((3, 0))).replace(outcome=rows.outcome)
    surveyor = Surveyor(treatment, stand_in, Baselines(stand_in), slice(None))
    readings = {name: [] if name in codes else measures(example[name], None) for name in predictors}
    numbers = NumberSums.of(rows, [measure for found in readings.values() for measure in found])
    of_number = iter(range(len(numbers.measures)))
    offers, sums_of = [], {}
    for names in [*([name] for name in predictors), *together]:
        if len(names) == 1 and readings[names[0]]:
            offers += [numbers.offer(next(of_number), surveyor) for _ in readings[names[0]]]
        else:
            sums = LevelSums(names, *rows.sums_by(names))
            offers.append(sums.offer(surveyor, codes))
            sums_of[offers[-1].reader] = sums
    schema, slots = schema_of(treatment, stand_in, Inputs(pd.Index(predictors), named=True), offers)

    query = Query(rows)
    learned: dict[str, Array] = {}
    for field, of_field in zip(schema.fields, slots):
        if isinstance(field.reader, Measure):
            by_fit = numbers.learned(field.reader, stand_in)
            learned |= {one.name: by_fit[-1] for one in field.variables if one.code == "clean"}
            query.add_number(field, numbers.keys, by_fit[:-1, 0])
        else:
            assert of_field is not None
            crossed, final = sums_of[field.reader].learned(treatment, field, of_field, stand_in)
            learned |= final
            query.add_levels(field, sums_of[field.reader].keys, crossed)
    model = Treatment(schema, learned, None, int(numbers.sums["live"].sum()), fingerprint=0)
    return SqlCrossFit(query.sql(passed_on), model)


def _check_treatment(treatment: object) -> None:
    if not isinstance(treatment, Treat):
        raise TypeError(f"sql.cross_fit() takes a treat(), and got {treatment!r}. Fit the rest to the query's result.")
    beyond_sums = {
        "collar": treatment.collar,
        "scale": treatment.scale,
        "interactions": treatment.interactions == "auto",
    }
    for setting, is_set in beyond_sums.items():
        if is_set:
            raise ValueError(
                f"{setting}={getattr(treatment, setting)!r} needs more than sums by fold and level. Leave it out, or "
                "fit the treatment to a sample in memory and use its .to_sql()."
            )


def _check_columns(wanted: Iterable[Hashable], present: Sequence[str], what: str) -> None:
    if absent := [name for name in wanted if name not in present]:
        raise ValueError(f"The table has no {what} {listing(absent)}. Name one of {listing(present, 12)}.")


def _fold(engine: Engine, keys: list[str], fold: str | None, folds: int) -> Term:
    if fold is not None:
        return own(fold)
    if not keys:
        raise ValueError("Rows in a database have no order to deal folds by. Pass key=, an id or a group, or fold=.")
    if not isinstance(folds, int) or folds < 2:
        raise ValueError(f"cross_fit() got folds={folds!r}. Pass a whole number of at least 2, or a column as fold=.")
    hashed = exp.Anonymous(this=engine.hash_function, expressions=[own(name) for name in keys])
    return cast(exp.func("abs", hashed % folds), "int")
