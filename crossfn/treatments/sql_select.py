"""A fitted treatment as one SELECT: it reads each column, finds each level's slot, and looks up the slot's codes."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from crossfn.core.labels import NUMBER_TYPES, plain, tidy
from crossfn.core.values import listing
from crossfn.data.columns import Columns
from crossfn.data.levels import EXACT_BELOW, OTHER_SPELLINGS, Levels, Pair
from crossfn.data.measures import Measure
from crossfn.treatments import sql_terms as terms
from crossfn.treatments.design import Design, Field
from crossfn.treatments.sql_terms import Term, cast, choice, column, exp, literal, named, when

MOST_CASES = 100  # beyond which a join is quicker than CASE
DIGITS = "0123456789"


def select(design: Design, table: str, dialect: str, keep: Sequence[Hashable]) -> str:
    dialect = {"postgresql": "postgres"}.get(dialect.lower(), dialect.lower())
    fields, variables = design.schema.fields, design.schema.variables
    names = [variable.name for variable in variables]
    sources = list(dict.fromkeys(source for field in fields for source in field.reader.sources))
    if not variables:
        raise ValueError("The treatment has no variables, so there is nothing to select. See its .dropped.")
    if clash := [name for name in keep if str(name) in names]:
        raise ValueError(f"keep= names {listing(clash)}, and so does a variable. Keep a copy under another name.")
    terms.check_names(sources, dialect)
    terms.check_names([*keep, *names], dialect)

    # A join may reorder the rows, which is safe only if they can be told apart afterwards.
    query = _Layers(terms.source(table, dialect), may_join=bool(keep))
    kept = [query.add(column(name)) for name in keep]
    read = _read(query, [field.reader for field in fields], dialect)
    made = [term for field in fields for term in _variables(query, field, read[field.reader], design)]
    if design.scaling is not None:
        made = [(term - literal(centre)) * literal(slope) for term, (centre, slope) in zip(made, design.scaling.T)]
    outputs = [*kept, *(cast(term, "double") for term in made)]
    return query.closed(map(named, outputs, [*keep, *names])).sql(dialect, copy=False)


class _Layers:
    """Nested selects. What is added to one can be used in the later ones, under a name of our own."""

    def __init__(self, table: Term, *, may_join: bool) -> None:
        self._select = exp.Select().from_(table, copy=False)
        self._may_join = may_join
        self._added: list[Term] = []
        self._count = 0

    def _name(self) -> str:
        self._count += 1
        return f"c{self._count}"

    def add(self, term: Term) -> Term:
        name = self._name()
        self._added.append(named(term, name))
        return column(name)

    def nest(self) -> None:
        name = self._name()
        self._select = exp.Select().from_(self.closed(self._added).subquery(name, copy=False), copy=False)
        self._added = [exp.Column(this=exp.Star(), table=exp.to_identifier(name))]

    def closed(self, outputs: Iterable[Term]) -> exp.Select:
        return self._select.select(*outputs, copy=False)

    def lookup(self, key: Term, table: Mapping[Any, object], otherwise: Term | None = None) -> Term:
        if len(table) <= MOST_CASES or not self._may_join:
            return choice(key.copy(), table.items(), otherwise)
        name, keys, values = self._name(), self._name(), self._name()
        rows = [exp.Tuple(expressions=[literal(one), literal(value)]) for one, value in table.items()]
        alias = exp.TableAlias(
            this=exp.to_identifier(name), columns=[exp.to_identifier(one, True) for one in (keys, values)]
        )
        listed = exp.Values(expressions=rows, alias=alias)
        self._select.append("joins", exp.Join(this=listed, side="LEFT", on=key.eq(column(keys))))
        return column(values) if otherwise is None else exp.Coalesce(this=column(values), expressions=[otherwise])


def _read(query: _Layers, readers: Sequence[Measure | Levels | Pair], dialect: str) -> dict[object, Term]:
    """For each reader, its number or its slot."""
    read: dict[object, Term] = {
        reader: query.add(terms.measured(reader, dialect)) for reader in readers if isinstance(reader, Measure)
    }
    of_levels = [part for reader in readers if not isinstance(reader, Measure) for part in _parts(reader)]
    levels = [part for part in of_levels if isinstance(part, Levels)]
    values = [query.add(_value(one, dialect)) for one in levels]
    tidied = [None if _is_numbers(one) else query.add(_tidied(_value(one, dialect))) for one in levels]
    query.nest()
    keys = [None if text is None else query.add(_loose_key(text)) for text in tidied]
    query.nest()
    for one, value, text, key in zip(levels, values, tidied, keys):
        read[one] = query.add(_slot(query, one, value, text, key))
    for sources in (2, 3):
        query.nest()
        for pair in of_levels:
            if isinstance(pair, Pair) and len(pair.sources) == sources:
                both = cast(read[pair.left].copy(), "bigint") * pair.right.size + read[pair.right]
                slots = {known: slot for slot, known in enumerate(pair.known.tolist())}
                read[pair] = query.add(query.lookup(both, slots, literal(pair.size - 1)))
    query.nest()
    return read


def _parts(reader: Levels | Pair) -> list[Levels | Pair]:
    return [reader] if isinstance(reader, Levels) else [*_parts(reader.left), reader.right, reader]


def _is_numbers(levels: Levels) -> bool:
    return len(levels.known) > 0 and all(type(plain(level)) in (int, float) for level in levels.known.tolist())


def _value(levels: Levels, dialect: str) -> Term:
    known = levels.known.tolist()
    if odd := [level for level in known if not isinstance(level, (str, *NUMBER_TYPES))]:
        raise ValueError(
            f"SQL cannot match the levels of {levels.source!r}, such as {listing(odd, 1)}, as crossfn does. "
            "Make them text."
        )
    if not _is_numbers(levels):
        return terms.plain_text(column(levels.source), dialect)
    if any(abs(level) >= EXACT_BELOW for level in known):  # which floats would merge
        return column(levels.source)
    return cast(cast(column(levels.source), "text"), "double")  # by which a short float 0.1 is 0.1


def _tidied(text: Term) -> Term:
    """With single spaces, and none at the ends."""
    spaces = ["\t", "\n", "\r", "\N{NO-BREAK SPACE}", *(" " * run for run in (16, 8, 4, 2, 2, 2, 2))]
    single = reduce(lambda term, space: exp.func("replace", term, literal(space), literal(" ")), spaces, text)
    return exp.Trim(this=single)


def _loose_key(text: Term) -> Term:
    """Lower case. A plain number has its sign, an N, and its digits without the zeros that say nothing."""

    def without(characters: str, position: str, term: Term) -> Term:
        return exp.Trim(this=term.copy(), expression=literal(characters), position=position)

    unsigned = without("-", "LEADING", text)
    fraction = without(DIGITS, "LEADING", unsigned)
    is_number = without(DIGITS, "TRAILING", fraction).isin("", ".").and_(unsigned.isin("", ".").not_())
    shortest = when(fraction.eq(""), unsigned, without(".", "TRAILING", without("0", "TRAILING", unsigned)))
    sign = when(text.eq(unsigned), literal("N"), literal("-N"))
    number = exp.DPipe(this=sign, expression=without("0", "LEADING", shortest))
    return when(is_number, number, exp.Lower(this=text.copy()))


def _key_of(text: str) -> str:
    """What `_loose_key` gives."""
    unsigned = text.lstrip("-")
    if not re.fullmatch("[0-9]+[.]?[0-9]*|[.][0-9]+", unsigned):
        return text.lower()
    shortest = unsigned.rstrip("0").rstrip(".") if "." in unsigned else unsigned
    return ("N" if text == unsigned else "-N") + shortest.lstrip("0")


def _unicode_forms(level: str) -> list[str]:
    """SQL cannot normalise a value, so it is given each level with its accents apart too, and with ss for ß."""
    texts = [tidy(level), tidy(level).casefold()]
    return [unicodedata.normalize(form, text) for form in ("NFC", "NFD") for text in texts]


def _slot(query: _Layers, levels: Levels, value: Term, text: Term | None, key: Term | None) -> Term:
    """As `Levels.read` has it: the level itself, or else the level once it is tidied, or else a loose match."""
    unseen = levels.size - 1
    missing = levels.read(Columns({levels.source: pd.Series([None])}))[0]
    known = [plain(level) for level in levels.known.tolist()]
    if text is None or key is None:
        found = query.lookup(value, {level: slot for slot, level in enumerate(known, 1)}, literal(unseen))
        return when(terms.finite(cast(value.copy(), "double")).is_(exp.null()), literal(missing), found)

    exact = {str(level): slot for slot, level in enumerate(known, 1)}
    tries = [query.lookup(value, exact)]
    if levels.is_loose or not all(isinstance(level, str) for level in known):
        told_apart_by_case = {level: slot for level, slot in exact.items() if levels.loose_slot(level) != slot}
        forms = [*OTHER_SPELLINGS, *(form for level in exact for form in _unicode_forms(level))]
        loose = {_key_of(form): levels.loose_slot(form) for form in forms}
        if loose["nan"] == unseen:  # as a float's NaN is once it is cast to text
            loose["nan"] = missing
        tries.append(query.lookup(text, told_apart_by_case))
        tries.append(query.lookup(key, {form: slot for form, slot in loose.items() if slot != unseen}))
    found = exp.Coalesce(this=tries[0], expressions=[*tries[1:], literal(unseen)])
    return when(value.is_(exp.null()), literal(missing), found)


def _variables(query: _Layers, field: Field, read: Term, design: Design) -> Iterable[Term]:
    if isinstance(field.reader, Measure) and (fence := field.reader.fence) is not None:
        read = terms.replacing(read, (fence.lower, fence.upper), (fence.least, fence.greatest))
    for variable in field.variables:
        learned = design.learned.get(variable.name, np.zeros(3))
        if isinstance(field.reader, Measure):
            yield terms.of_number(variable, read, literal(learned[0]), learned[1:].tolist())
        elif variable.code == "indicator":
            yield terms.flag(read.eq(variable.which))
        else:
            codes = {slot: code for slot, code in enumerate(learned.tolist()) if code != learned[-1]}
            yield query.lookup(read, codes, literal(learned[-1]))
