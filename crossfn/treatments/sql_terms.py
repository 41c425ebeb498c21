"""The pieces that a treatment's SQL is made of. Users' names and levels enter only through `column` and `literal`."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from crossfn.core.foreign import require
from crossfn.core.values import listing
from crossfn.data.measures import Measure
from crossfn.data.variable import Variable

if TYPE_CHECKING:
    import sqlglot
    from sqlglot import exp as exp
else:
    sqlglot = require("sqlglot", "sql")
    exp = sqlglot.exp

Term: TypeAlias = exp.Expr
LARGEST = float(np.finfo(float).max)
LONGEST_NAME = {"postgres": 63}  # bytes, beyond which it is cut in silence


def column(name: Hashable, table: str | None = None) -> Term:
    return exp.column(str(name), table, quoted=True)


def named(term: Term, name: Hashable) -> Term:
    return exp.Alias(this=term, alias=exp.to_identifier(str(name), quoted=True))


def literal(value: object) -> Term:
    if isinstance(value, str):
        if "\0" in value:
            raise ValueError(f"SQL text cannot hold the NUL character in {value!r}. Remove it before the fit.")
        # Spark puts a variable in place of ${name}, even inside quotes.
        pieces: list[Term] = [exp.Literal.string(piece) for piece in re.split(r"(?<=\$)(?=\{)", value)]
        return reduce(lambda left, right: exp.DPipe(this=left, expression=right), pieces)
    if isinstance(value, int | np.integer):
        return exp.Literal.number(int(value))
    text = repr(float(value))  # type: ignore[arg-type]
    return exp.Literal.number(text if "e" in text else f"{text}e0")  # which is a float, and not a decimal


def check_names(names: Iterable[Hashable], dialect: str) -> None:
    """For the columns of one table."""
    texts = [str(name) for name in names]
    remedy = "Rename the column or the level, or leave 'indicator' out of codes."
    as_compared = str if dialect == "postgres" else str.lower
    counts = Counter(map(as_compared, texts))
    if alike := [text for text in texts if counts[as_compared(text)] > 1]:
        raise ValueError(f"{dialect} cannot tell the columns {listing(alike)} apart. {remedy}")
    longest = LONGEST_NAME.get(dialect, np.inf)
    if bad := [text for text in texts if not text or "\0" in text or "${" in text or len(text.encode()) > longest]:
        raise ValueError(
            f"{listing(bad)} cannot be a column's name in {dialect}: it is empty, too long, or holds NUL or '${{'. "
            + remedy
        )


def source(table: str, dialect: str) -> Term:
    """A table's name, a table function such as read_parquet('...'), or a query. Any other text is taken for a name."""
    is_query = re.match(r"[\s(]*(select|with)\s", table, re.IGNORECASE)
    try:
        parsed, *others = sqlglot.parse(table if is_query else f"SELECT * FROM {table}", dialect=dialect)
    except sqlglot.errors.SqlglotError:
        if is_query:
            raise
        parsed, others = None, []
    if isinstance(parsed, exp.Query) and is_query and not others:
        return parsed.subquery("given")
    is_lone = isinstance(parsed, exp.Select) and not others and sum(map(bool, parsed.args.values())) == 2
    found = parsed.find(exp.Table) if parsed is not None and is_lone else None
    return found if found is not None and not found.alias else exp.table_(table, quoted=True)


def cast(term: Term, kind: str) -> Term:
    return exp.Cast(this=term, to=exp.DataType.build(kind))


def plain_text(term: Term, dialect: str) -> Term:
    """Without any collation of its column, under which the engine would take "a" and "A" for one."""
    text = cast(term, "text")
    return exp.Collate(this=text, expression=column("C")) if dialect == "duckdb" else text


def when(condition: Term, then: Term, otherwise: Term | None = None) -> Term:
    return exp.Case(ifs=[exp.If(this=condition, true=then)], default=otherwise)


def choice(term: Term, cases: Iterable[tuple[object, object]], otherwise: Term | None = None) -> Term:
    ifs = [exp.If(this=literal(key), true=literal(value)) for key, value in cases]
    if not ifs:
        return cast(exp.null(), "int") if otherwise is None else otherwise
    return exp.Case(this=term, ifs=ifs, default=otherwise)


def flag(condition: Term) -> Term:
    return when(condition, literal(1), literal(0))


def finite(number: Term, limit: float = LARGEST) -> Term:
    """NULL in place of NaN, which engines hold to be above all numbers, and of anything as large as `limit`."""
    return when(exp.func("abs", number) < literal(limit), number.copy())


def measured(measure: Measure, dialect: str, table: str | None = None) -> Term:
    """What `measure` reads, before any fence, as a float or NULL."""
    value = column(measure.source, table)
    if measure.spelling is not None:
        raise _refusal(measure, f"text that spells {measure.spelling.form}", "Convert it before the fit")
    if measure.role == "duration":
        raise _refusal(measure, "durations, which each engine counts in its own way", "Convert it to seconds")
    if measure.zone is not None:
        raise _refusal(measure, "dates in a time zone, which SQL takes from its session", "Convert it to local time")
    if measure.role == "date":
        return cast(_of_date(value, measure.part, dialect), "double")
    if dialect == "postgres":  # which has no cast from a boolean to a float
        text = cast(value, "text")
        value = choice(text, [("true", 1), ("false", 0)], cast(text.copy(), "double"))
    return finite(cast(value, "double"), measure.limit or LARGEST)


def _refusal(measure: Measure, what: str, remedy: str) -> ValueError:
    return ValueError(f"SQL cannot read the column {measure.source!r} as crossfn does: it is {what}. {remedy}.")


def _of_date(value: Term, part: str | None, dialect: str) -> Term:
    def extracted(unit: str) -> Term:
        return exp.Extract(this=exp.var(unit), expression=cast(value.copy(), "timestampntz"))

    days = exp.DateDiff(this=cast(value, "date"), expression=cast(literal("1970-01-01"), "date"), unit=exp.var("DAY"))
    if part is None:
        # DuckDB's SECOND is a whole number.
        in_minute = extracted("MICROSECONDS") * literal(1e-6) if dialect == "duckdb" else extracted("SECOND")
        seconds = extracted("HOUR") * 3600 + extracted("MINUTE") * 60 + in_minute
        return days + cast(seconds, "double") * literal(1 / 86_400)
    if part == "day_of_week":  # from Monday, and the first day was a Thursday
        return (days % 7 + 10) % 7
    return extracted(part.upper())


def of_number(variable: Variable, number: Term, fill: Term, collar: Sequence[float] = (-np.inf, np.inf)) -> Term:
    """The variable `clean` or `missing`."""
    if variable.code == "missing":
        return flag(number.is_(exp.null()))
    return exp.Coalesce(this=replacing(number, collar, collar), expressions=[fill])


def replacing(number: Term, bounds: Sequence[float], ends: Sequence[float]) -> Term:
    """`number`, but one of the `ends` where it is beyond that one of the `bounds`."""
    (lower, upper), (least, greatest) = bounds, ends
    ifs = []
    if np.isfinite(lower):
        ifs.append(exp.If(this=number < literal(lower), true=literal(least)))
    if np.isfinite(upper):
        ifs.append(exp.If(this=number > literal(upper), true=literal(greatest)))
    return exp.Case(ifs=ifs, default=number.copy()) if ifs else number.copy()
