"""What differs between the engines. Tables go both ways as Arrow, so that a level comes back as it was."""

import secrets
from collections.abc import Collection
from typing import Any, ClassVar

import attrs
import pandas as pd

from crossfn.core.foreign import require
from crossfn.treatments.sql_terms import Term, column, exp, named, plain_text


@attrs.frozen(eq=False)
class Engine:
    dialect: ClassVar[str]
    hash_function: ClassVar[str]
    connection: Any

    def fetch(self, query: Term) -> Any:
        """The result as a pyarrow table."""
        return self._run(query.sql(self.dialect))

    def example(self, source: Term) -> pd.DataFrame:
        """One made-up row, which shows each column's type. Its text stands for any kind of level."""
        empty = self.fetch(exp.select("*").from_(source).limit(0))
        types = require("pyarrow", "sql").types
        row: dict[str, object] = {}
        for field in empty.schema:
            kind = field.type
            if types.is_time(kind) or types.is_interval(kind) or types.is_duration(kind):
                row[field.name] = pd.Timedelta(0)
            elif types.is_timestamp(kind) or types.is_date(kind):
                row[field.name] = pd.Timestamp(0, tz=getattr(kind, "tz", None))
            elif types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind) or types.is_boolean(kind):
                row[field.name] = 0.0
            else:
                row[field.name] = ""
        return pd.DataFrame([row])

    def compared_exactly(self, source: Term, names: Collection[str | None]) -> Term:
        """`source`, where any text among `names` has no collation."""
        types = require("pyarrow", "sql").types
        outputs = []
        for field in self.fetch(exp.select("*").from_(source).limit(0)).schema:
            term = column(field.name)
            if field.name in names and (types.is_string(field.type) or types.is_large_string(field.type)):
                term = plain_text(term, self.dialect)
            outputs.append(named(term, field.name))
        return exp.select(*outputs).from_(source).subquery("exact")

    def lend(self, table: Any) -> Term:
        """A temporary view of a pyarrow table, which lasts as long as the connection."""
        name = f"crossfn_{secrets.token_hex(8)}"
        self._register(name, table)
        return exp.table_(name)

    def _run(self, sql: str) -> Any:
        raise NotImplementedError

    def _register(self, name: str, table: Any) -> None:
        raise NotImplementedError


class DuckDB(Engine):
    dialect = "duckdb"
    hash_function = "hash"

    def _run(self, sql: str) -> Any:
        return self.connection.sql(sql).to_arrow_table()

    def _register(self, name: str, table: Any) -> None:
        self.connection.register(name, table)


class Spark(Engine):
    dialect = "spark"
    hash_function = "xxhash64"

    def _run(self, sql: str) -> Any:
        return self.connection.sql(sql).toArrow()

    def _register(self, name: str, table: Any) -> None:
        self.connection.createDataFrame(table).hint("broadcast").createOrReplaceTempView(name)


def engine_for(connection: object) -> Engine:
    engines = {"DuckDBPyConnection": DuckDB, "SparkSession": Spark}
    kind = type(connection).__name__
    if kind not in engines:
        raise TypeError(
            f"cross_fit() runs on a DuckDB connection or a Spark session, and got a {kind}. For another database, fit "
            "treat() in memory and use its .to_sql(), or attach the database to DuckDB."
        )
    return engines[kind](connection)
