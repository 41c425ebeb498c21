"""Plans: values that turn a table into folds."""

import enum
from functools import partial
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core import rows
from crossfn.core.dealing import strata_order
from crossfn.core.folds import Fold, Folds, LeakError, check_roles, listed, partition
from crossfn.core.roles import as_groups, as_times, read_role, time_array
from crossfn.core.rows import Roles
from crossfn.core.values import Array, Recipe, between


class Default(enum.Enum):
    FROM_TASK = enum.auto()


def _role(default: Any = Default.FROM_TASK) -> Any:
    return attrs.field(default=default, kw_only=True)


def usable_roles(data: Any) -> Roles:
    """The roles that folds must respect. Inside a learner, a lone group or time leaves nothing to keep apart."""
    known = rows.roles(data)
    if known.nested and known.group is not None and np.ptp(known.group.codes) == 0:
        known = attrs.evolve(known, group=None)
    if known.nested and known.time is not None and known.time.min() == known.time.max():
        known = attrs.evolve(known, time=None)
    return known


class Plan(Recipe):
    """A way to make folds: `plan(data)` gives `Folds`.

    `strata`, `group` and `time` take a column name or an array. On a Task they default to its outcome, group and
    time, and None turns one off.

    >>> len(cf.kfold(3)(np.zeros(9)))
    3
    """

    def __call__(self, data: Any) -> Folds:
        size, known = rows.count(data), usable_roles(data)
        if size < 2:
            left = (
                " left for a nested learner. Pass more data, or fewer outer folds"
                if known.partial
                else ". Pass more data"
            )
            raise ValueError(f"Folds need at least 2 rows, and there is {size}{left}.")
        own: dict[str, Any] = {}
        for role, convert in _READERS.items():
            given = getattr(self, role, None)
            if given is not Default.FROM_TASK:
                own[role] = None if given is None or given is False else convert(read_role(role, given, known, size))
        folds = self.split(size, attrs.evolve(known, **own))
        check_roles(folds, known)
        return folds

    def split(self, size: int, known: Roles) -> Folds:
        raise NotImplementedError


_READERS: dict[str, Any] = {
    "strata": lambda values: np.asarray(values, float) if values.dtype.kind in "iuf" else pd.factorize(values)[0],
    "group": as_groups,
    "time": lambda values: time_array(as_times(values)),
}


def _units(size: int, known: Roles, wanted: int) -> tuple[Array | None, int]:
    """What stays whole, numbered from 0: groups, else copies, else None for single rows. And how many there are."""
    together = known.copies if known.group is None else known.group.codes
    units = None if together is None else pd.factorize(together)[0]
    count = size if units is None else int(units.max()) + 1
    if count < (2 if known.nested else wanted):
        what = "distinct rows" if known.group is None else "groups"
        remedy = f"Ask for at most {count} folds." if count > 1 else "Pass more data."
        raise ValueError(f"These folds need at least {wanted} {what}, and the data has {count}. {remedy}")
    return units, count


@attrs.frozen(eq=False, repr=False)
class KFold(Plan):
    """`k` folds of near-equal size, balanced over `strata` (classes or numbers), that keep each `group` whole.

    >>> [fold.apply.tolist() for fold in cf.kfold(3, shuffle=False)(np.zeros(6))]
    [[0, 1], [2, 3], [4, 5]]
    """

    spelling = "kfold"
    k: int = attrs.field(default=5, validator=between(2, whole=True), metadata={"bare": True})
    strata: Any = _role()
    group: Any = _role()
    repeats: int = attrs.field(default=1, kw_only=True, validator=between(1, whole=True))
    shuffle: bool = attrs.field(default=True, kw_only=True)
    seed: int = attrs.field(default=0, kw_only=True, validator=between(0, whole=True))

    def split(self, size: int, known: Roles) -> Folds:
        if self.repeats > 1 and not self.shuffle:
            raise ValueError("Repeats of unshuffled folds would all be alike. Pass shuffle=True or repeats=1.")
        units, count = _units(size, known, self.k)
        k, random = min(self.k, count), np.random.default_rng(self.seed) if self.shuffle else None
        rounds = []
        for _ in range(self.repeats):
            labels = np.empty(count, dtype=np.min_scalar_type(k))
            if random is None and known.strata is None:
                labels[:] = np.repeat(np.arange(k), count // k + (np.arange(k) < count % k))
            else:
                turns = np.tile(np.arange(k, dtype=labels.dtype), count // k + 1)[:count]
                labels[strata_order(count, known.strata, units, k, random)] = turns
            rounds.append(partition(labels if units is None else labels[units]))
        return rounds[0] if self.repeats == 1 else Folds(size, k * self.repeats, partial(_repeated, rounds))


def _repeated(rounds: list[Folds], number: int) -> Fold:
    repeat, within = divmod(number, len(rounds[0]))
    return rounds[repeat][within]


@attrs.frozen(eq=False, repr=False)
class LeaveOneOut(Plan):
    """A fold for each row, or for each `group`.

    >>> [fold.apply.tolist() for fold in cf.leave_one_out(group=["a", "b", "a"])(np.zeros(3))]
    [[0, 2], [1]]
    """

    spelling = "leave_one_out"
    group: Any = _role()

    def split(self, size: int, known: Roles) -> Folds:
        units, _ = _units(size, known, 2)
        return partition(np.arange(size) if units is None else units)


@attrs.frozen(eq=False, repr=False)
class TimeFolds(Plan):
    """Cuts time into `k + 1` stretches. Each but the first is a fold, which trains on strictly earlier rows.

    Training stops `gap` before the fold, and reaches back `window` from there. For dates, give both as durations.

    >>> [(f.train.tolist(), f.apply.tolist()) for f in cf.time_folds(2, time=[3, 1, 2, 2])(np.zeros(4))]
    [([1], [2, 3]), ([1, 2, 3], [0])]
    """

    spelling = "time_folds"
    k: int = attrs.field(default=5, validator=between(1, whole=True), metadata={"bare": True})
    time: Any = _role()
    gap: Any = attrs.field(default=0, kw_only=True)
    window: Any = attrs.field(default=None, kw_only=True)
    group: Any = attrs.field(default=Default.FROM_TASK, init=False, repr=False)

    def split(self, size: int, known: Roles) -> Folds:
        if known.time is None:
            if known.nested and self.time is Default.FROM_TASK:
                return KFold(max(self.k, 2)).split(size, known)
            raise ValueError("time_folds() has no time to go by. Pass time=, here or to the Task.")
        gap = _duration("gap", self.gap, known.time)
        window = None if self.window is None else _duration("window", self.window, known.time)
        return _in_time(known, known.time, np.arange(1, self.k + 1) / (self.k + 1), gap, window)


def _duration(name: str, given: Any, time: Array) -> Any:
    is_number = isinstance(given, int | float | np.integer | np.floating) and not isinstance(given, np.timedelta64)
    if time.dtype.kind in "Mm" and is_number and given != 0:
        raise ValueError(f"{name}={given!r} has no unit, and the times are dates. Pass a duration, such as '7D'.")
    if time.dtype.kind not in "Mm" and not is_number:
        raise ValueError(f"{name}={given!r} is not a number, and the times are. Pass a number in the time's units.")
    duration = pd.Timedelta(given).to_numpy() if time.dtype.kind in "Mm" else given
    if duration < duration * 0:
        raise ValueError(f"{name}={given!r} is negative, which would reach into the future. Pass 0 or more.")
    return duration


def _in_time(known: Roles, time: Array, shares: Array, gap: Any, window: Any) -> Folds:
    """Folds that start where each of `shares` of the rows has passed, or as near as ties allow."""
    distinct, counts = np.unique(time, return_counts=True)
    if len(distinct) <= (1 if known.nested else len(shares)):
        raise ValueError(
            f"{len(shares)} folds in time need {len(shares) + 1} distinct times, and the data has {len(distinct)}. "
            "Ask for fewer folds, or give a finer time."
        )
    if len(distinct) <= len(shares):
        cuts = np.arange(1, len(distinct))
    else:
        steps = np.arange(len(shares))
        nearest = np.searchsorted(np.cumsum(counts) - counts / 2, shares * len(time))
        cuts = np.maximum.accumulate(np.clip(nearest - steps, 1, len(distinct) - len(shares))) + steps
    spans = list(zip(distinct[cuts], distinct[[*(cuts[1:] - 1), -1]]))
    group = None if known.group is None else known.group.codes
    trained = np.array([len(_span(time, group, gap, window, spans, at).train) for at in range(len(spans))])
    if group is not None:
        earlier = sum(len(_span(time, None, gap, window, spans, at).train) for at in range(len(spans)))
        if trained.sum() < (min(earlier, 1) if known.partial else earlier / 2):
            raise ValueError(
                f"With both a group and a time, a fold trains on earlier rows of other groups, which loses "
                f"{1 - trained.sum() / earlier:.0%} of the rows here. If the same groups come back, give time alone."
            )
    if not (trained.any() if known.nested else trained.all()):
        raise ValueError(
            f"fold {trained.argmin()} has no earlier rows to train on. Pass a smaller gap, a wider window or fewer "
            "folds; with a group, give time alone."
        )
    spans = [span for span, rows_trained in zip(spans, trained) if rows_trained]
    return Folds(len(time), len(spans), partial(_span, time, group, gap, window, spans))


def _span(time: Array, group: Array | None, gap: Any, window: Any, spans: list[tuple[Any, Any]], number: int) -> Fold:
    first, last = spans[number]
    apply, train = (time >= first) & (time <= last), time < (first - gap if gap else first)
    if window is not None:
        train &= time >= first - gap - window
    if group is not None:
        train &= ~np.isin(group, group[apply])
    return Fold(np.flatnonzero(train), np.flatnonzero(apply))


@attrs.frozen(eq=False, repr=False)
class Holdout(Plan):
    """One fold, applied to the share `apply` of the rows (or groups): with a time, the latest ones.

    >>> cf.holdout(0.25, time=[4, 3, 2, 1])(np.zeros(4))[0]
    Fold(train=array([1, 2, 3]), apply=array([0]))
    """

    spelling = "holdout"
    apply: float = attrs.field(default=0.5, validator=between(0, 1, strict=True), metadata={"bare": True})
    strata: Any = _role()
    group: Any = _role()
    time: Any = _role()
    seed: int = attrs.field(default=0, kw_only=True, validator=between(0, whole=True))

    def split(self, size: int, known: Roles) -> Folds:
        if known.time is not None:
            return _in_time(known, known.time, np.array([1 - self.apply]), 0, None)
        units, count = _units(size, known, 2)
        wanted = min(max(round(self.apply * count), 1), count - 1)
        order = strata_order(count, known.strata, units, 10, np.random.default_rng(self.seed))
        held = np.zeros(count, dtype=bool)
        held[order[((np.arange(wanted) + 0.5) * count / wanted).astype(int)]] = True
        held = held if units is None else held[units]
        return listed(size, [Fold(np.flatnonzero(~held), np.flatnonzero(held))])


@attrs.frozen(eq=False, repr=False)
class Bootstrap(Plan):
    """`n` random draws of `fraction` of the rows (or groups). Each is applied to the rows that it did not draw.

    >>> fold = cf.bootstrap(1)(np.zeros(50))[0]
    >>> len(fold.train), set(fold.train) & set(fold.apply)
    (50, set())
    """

    spelling = "bootstrap"
    n: int = attrs.field(default=100, validator=between(1, whole=True), metadata={"bare": True})
    fraction: float = attrs.field(default=1.0, kw_only=True, validator=between(0, strict=True))
    replace: bool = attrs.field(default=True, kw_only=True)
    strata: Any = _role(None)
    group: Any = _role()
    seed: int = attrs.field(default=0, kw_only=True, validator=between(0, whole=True))

    def __call__(self, data: Any) -> Folds:
        if usable_roles(data).time is not None:
            raise LeakError("A bootstrap trains on the future of the rows it leaves out. Pass folds=5 for a time.")
        return Plan.__call__(self, data)

    def split(self, size: int, known: Roles) -> Folds:
        if self.fraction > 1 and not self.replace:
            raise ValueError(f"fraction={self.fraction} draws more rows than there are. Pass replace=True.")
        units, count = _units(size, known, 2)
        pools = [np.arange(count)]
        if known.strata is not None:
            order = strata_order(count, known.strata, units, 1, None)
            of_unit = np.empty(count, dtype=known.strata.dtype)
            of_unit[slice(None) if units is None else units] = known.strata
            if known.strata.dtype.kind == "f" and len(np.unique(of_unit)) > min(20, count // 2):
                # A pool of one would draw its row every time, so numbers are cut into deciles.
                pools = np.array_split(order, min(10, max(count // 10, 1)))
            else:
                pools = [np.flatnonzero(of_unit == stratum) for stratum in np.unique(of_unit)]
        draws = Folds(size, self.n, partial(_draw, pools, units, self.fraction, self.replace, self.seed))
        return draws[:] if size * self.n < 2**20 else draws  # small ones are kept, to be drawn only once


def _draw(pools: list[Array], units: Array | None, fraction: float, replace: bool, seed: int, number: int) -> Fold:
    random = np.random.default_rng([seed, number])
    drawn = [random.choice(pool, max(round(fraction * len(pool)), 1), replace) for pool in pools]
    counts = np.bincount(np.concatenate(drawn), minlength=sum(map(len, pools)))
    counts = counts if units is None else counts[units]
    return Fold(np.repeat(np.arange(len(counts)), counts), np.flatnonzero(counts == 0), int(random.integers(1, 2**31)))


kfold, leave_one_out, time_folds, holdout, bootstrap = KFold, LeaveOneOut, TimeFolds, Holdout, Bootstrap
