"""A table inside an engine, with roles. Only sums come out of it."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core.foreign import from_arrow
from crossfn.core.values import Array, listing
from crossfn.data.outcome import MOST_CLASSES, Kind, Outcome, read_outcome
from crossfn.sql.engines import Engine
from crossfn.treatments import sql_terms as terms
from crossfn.treatments.sql_terms import Term, cast, column, exp, literal, named

MOST_SUMS = 20_000_000  # rows that one column's sums may take
ALIAS = "crossfn_rows"


def own(name: str) -> Term:
    return column(name, ALIAS)


def total(term: Term) -> Term:
    return exp.Coalesce(this=exp.Sum(this=cast(term.copy(), "double")), expressions=[literal(0.0)])


def count(where: Term | None = None) -> Term:
    return exp.Count(this=exp.Star() if where is None else terms.when(where, literal(1)))


@attrs.frozen(eq=False)
class EngineTable:
    engine: Engine
    source: Term
    fold: Term
    weight: Term
    y: Term | None = None  # a class, or a number less its pivot
    outcome: Outcome | None = None
    class_of: Mapping[object, int] = attrs.Factory(dict)

    def select(self, *outputs: Term) -> exp.Select:
        return exp.select(*outputs).from_(exp.select("*").from_(self.source).subquery(ALIAS))

    def grouped(self, keys: Mapping[str, Term], sums: Mapping[str, Term], most: int) -> Any:
        """One row more than the `most` if there are more."""
        query = self.select(*(named(term.copy(), name) for name, term in {**keys, **sums}.items()))
        return self.engine.fetch(query.group_by(*keys.values()).limit(most + 1) if keys else query)

    def check_roles(self, roles: Mapping[str, str]) -> None:
        counts = {role: count(own(name).is_(exp.null())) for role, name in roles.items()}
        is_bad_weight = exp.Coalesce(this=terms.finite(self.weight.copy()), expressions=[literal(-1)]) < 0
        sums = {**counts, "rows": count(), "bad": count(is_bad_weight), "live": count(self.weight > 0)}
        (found,) = self.grouped({}, sums, 1).to_pylist()
        if not found["rows"]:
            raise ValueError("The table has no rows. Pass some data.")
        for role in roles:
            if found[role]:
                raise ValueError(f"The {role} is missing in {found[role]:,} rows. Drop those rows, or fill them in.")
        if found["bad"] or not found["live"]:
            raise ValueError("The weight is negative, infinite, or 0 throughout. Pass finite weights of at least 0.")

    def with_outcome(self, name: str, kind: Kind | None, example: pd.Series) -> "EngineTable":
        """The outcome is read from its distinct values, as a Task would read it."""
        if kind != "regression":
            some = self.select(named(own(name), "y")).limit(100_000)  # which spares a sweep over all of a number
            sample = self.engine.fetch(exp.select("*").distinct().from_(some.subquery("few")).limit(MOST_CLASSES + 1))
            distinct = sample if len(sample) > MOST_CLASSES else self.grouped({"y": own(name)}, {}, MOST_CLASSES)
            labels = from_arrow(distinct)["y"].rename(name)
            if labels.isna().any():
                raise ValueError("The outcome is NaN in some rows. Drop those rows, or fill them in.")
            outcome, positions = read_outcome(labels, kind)
            if outcome.classes is not None:
                class_of = dict(zip(distinct["y"].to_pylist(), positions.tolist()))
                return attrs.evolve(self, y=own(name), outcome=outcome, class_of=class_of)
        if example.dtype.kind != "f":
            raise ValueError(f"The outcome {name!r} is to be a number, and its type is not. Cast it.")
        y = cast(own(name), "double")
        is_bad = terms.finite(y, 1e100).is_(exp.null())
        ends = {"least": exp.Min(this=y.copy()), "greatest": exp.Max(this=y.copy()), "bad": count(is_bad)}
        least, greatest, bad = self.grouped({}, ends, 1).to_pylist()[0].values()
        if bad:
            raise ValueError(
                f"The outcome is NaN, infinite or beyond 1e100 in {bad:,} rows. Drop or correct those rows."
            )
        # Sums of squares cancel when an outcome is far from 0.
        pivot = least if abs(least) > 10 * (greatest - least) else 0.0
        return attrs.evolve(self, y=exp.paren(y - literal(pivot)), outcome=Outcome(name))

    def sums_by(self, names: Sequence[str]) -> tuple[Any, pd.DataFrame]:
        """For each fold and level, and each class if there are any: those values as Arrow, and their sums."""
        keys = {"fold": self.fold} | {f"level_{at}": own(name) for at, name in enumerate(names)}
        w = self.weight
        sums = {"rows": count(), "live": count(w > 0), "w": total(w), "ww": total(w * w)}
        by_class = {"y": self.y} if self.y is not None and self.class_of else {}
        if self.y is not None and not by_class:
            sums |= {"wy": total(w * self.y), "wyy": total(w * self.y * self.y)}
        found = self.grouped(keys | by_class, sums, MOST_SUMS)
        if len(found) > MOST_SUMS:
            raise ValueError(
                f"{listing(names)} has more than {MOST_SUMS:,} pairs of a fold and a level. If it is an id, leave it "
                "out, or pass it as key= or in keep=."
            )
        frame = from_arrow(found.select(list(sums)))
        if by_class:
            frame["class"] = [self.class_of[label] for label in found["y"].to_pylist()]
        return found.select(list(keys)), frame


def fold_numbers(keys: Any) -> Array:
    return np.asarray(pd.factorize(from_arrow(keys.select(["fold"]))["fold"], sort=True, use_na_sentinel=False)[0])
