"""Plans: values that turn a table into folds."""

from functools import partial

import attrs
import numpy as np

from crossfn.core.dealing import strata_order
from crossfn.core.folds import Fold, Folds, listed, partition
from crossfn.core.leaks import LeakError
from crossfn.core.plan import FROM_TASK, Plan, by_row, usable_roles, whole_units
from crossfn.core.rows import Roles
from crossfn.core.stretches import as_duration, folds_in_time
from crossfn.core.values import BARE, Array, between


@attrs.frozen(eq=False, repr=False)
class KFold(Plan):
    """`k` folds of near-equal size, balanced over `strata` (classes or numbers), that keep each `group` whole.

    >>> [fold.apply.tolist() for fold in cf.kfold(3, shuffle=False)(np.zeros(6))]
    [[0, 1], [2, 3], [4, 5]]
    """

    spelling = "kfold"
    k: int = attrs.field(default=5, validator=between(2, whole=True), metadata=BARE)
    strata: object = attrs.field(default=FROM_TASK, kw_only=True)
    group: object = attrs.field(default=FROM_TASK, kw_only=True)
    repeats: int = attrs.field(default=1, kw_only=True, validator=between(1, whole=True))
    shuffle: bool = attrs.field(default=True, kw_only=True)
    seed: int = attrs.field(default=0, kw_only=True, validator=between(0, whole=True))

    def split(self, size: int, known: Roles) -> Folds:
        if self.repeats > 1 and not self.shuffle:
            raise ValueError("Repeats of unshuffled folds would all be alike. Pass shuffle=True or repeats=1.")
        units, count = whole_units(size, known, self.k)
        k = min(self.k, count)
        random = np.random.default_rng(self.seed) if self.shuffle else None
        rounds = []
        for _ in range(self.repeats):
            labels = _dealt(count, known.strata, units, k, random)
            rounds.append(partition(by_row(labels, units)))
        if self.repeats == 1:
            return rounds[0]
        return Folds(size, k * self.repeats, partial(_repeated, rounds))


def _dealt(count: int, strata: Array | None, units: Array | None, k: int, random: np.random.Generator | None) -> Array:
    """The fold of each of `count` rows or units."""
    folds = np.arange(k, dtype=np.min_scalar_type(k))
    if random is None and strata is None:
        each, left_over = divmod(count, k)
        return np.repeat(folds, each + (folds < left_over).astype(int))
    labels = np.empty(count, dtype=folds.dtype)
    labels[strata_order(count, strata, units, k, random)] = np.tile(folds, count // k + 1)[:count]
    return labels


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
    group: object = attrs.field(default=FROM_TASK, kw_only=True)

    def split(self, size: int, known: Roles) -> Folds:
        units, _ = whole_units(size, known, 2)
        return partition(np.arange(size) if units is None else units)


@attrs.frozen(eq=False, repr=False)
class TimeFolds(Plan):
    """Cuts time into `k + 1` stretches. Each but the first is a fold, which trains on strictly earlier rows.

    Training stops `gap` before the fold, and reaches back `window` from there. For dates, give both as durations.

    >>> [(f.train.tolist(), f.apply.tolist()) for f in cf.time_folds(2, time=[3, 1, 2, 2])(np.zeros(4))]
    [([1], [2, 3]), ([1, 2, 3], [0])]
    """

    spelling = "time_folds"
    k: int = attrs.field(default=5, validator=between(1, whole=True), metadata=BARE)
    time: object = attrs.field(default=FROM_TASK, kw_only=True)
    gap: object = attrs.field(default=0, kw_only=True)
    window: object = attrs.field(default=None, kw_only=True)
    group: object = attrs.field(default=FROM_TASK, init=False, repr=False)

    def split(self, size: int, known: Roles) -> Folds:
        if known.time is None:
            if known.nested and self.time is FROM_TASK:
                return KFold(max(self.k, 2)).split(size, known)
            raise ValueError("time_folds() has no time to go by. Pass time=, here or to the Task.")
        gap = as_duration("gap", self.gap, known.time)
        window = None if self.window is None else as_duration("window", self.window, known.time)
        shares = np.arange(1, self.k + 1) / (self.k + 1)
        return folds_in_time(known, known.time, shares, gap, window)


@attrs.frozen(eq=False, repr=False)
class Holdout(Plan):
    """One fold, applied to the share `apply` of the rows (or groups): with a time, the latest ones.

    >>> cf.holdout(0.25, time=[4, 3, 2, 1])(np.zeros(4))[0]
    Fold(train=array([1, 2, 3]), apply=array([0]))
    """

    spelling = "holdout"
    apply: float = attrs.field(default=0.5, validator=between(0, 1, strict=True), metadata=BARE)
    strata: object = attrs.field(default=FROM_TASK, kw_only=True)
    group: object = attrs.field(default=FROM_TASK, kw_only=True)
    time: object = attrs.field(default=FROM_TASK, kw_only=True)
    seed: int = attrs.field(default=0, kw_only=True, validator=between(0, whole=True))

    def split(self, size: int, known: Roles) -> Folds:
        if known.time is not None:
            return folds_in_time(known, known.time, np.array([1 - self.apply]))
        units, count = whole_units(size, known, 2)
        wanted = int(np.clip(round(self.apply * count), 1, count - 1))
        order = strata_order(count, known.strata, units, 10, np.random.default_rng(self.seed))
        evenly_spaced = ((np.arange(wanted) + 0.5) * count / wanted).astype(int)
        is_unit_held = np.zeros(count, dtype=bool)
        is_unit_held[order[evenly_spaced]] = True
        is_held = by_row(is_unit_held, units)
        return listed(size, [Fold(np.flatnonzero(~is_held), np.flatnonzero(is_held))])


@attrs.frozen(eq=False, repr=False)
class Bootstrap(Plan):
    """`n` random draws of `fraction` of the rows (or groups). Each is applied to the rows that it did not draw.

    >>> fold = cf.bootstrap(1)(np.zeros(50))[0]
    >>> len(fold.train), set(fold.train) & set(fold.apply)
    (50, set())
    """

    spelling = "bootstrap"
    n: int = attrs.field(default=100, validator=between(1, whole=True), metadata=BARE)
    fraction: float = attrs.field(default=1.0, kw_only=True, validator=between(0, strict=True))
    replace: bool = attrs.field(default=True, kw_only=True)
    strata: object = attrs.field(default=None, kw_only=True)
    group: object = attrs.field(default=FROM_TASK, kw_only=True)
    seed: int = attrs.field(default=0, kw_only=True, validator=between(0, whole=True))

    def __call__(self, data: object) -> Folds:
        if usable_roles(data).time is not None:
            raise LeakError("A bootstrap trains on the future of the rows it leaves out. Pass folds=5 for a time.")
        return Plan.__call__(self, data)

    def split(self, size: int, known: Roles) -> Folds:
        if self.fraction > 1 and not self.replace:
            raise ValueError(f"fraction={self.fraction} draws more rows than there are. Pass replace=True.")
        units, count = whole_units(size, known, 2)
        pools = _pools(count, known.strata, units)
        draws = Folds(size, self.n, partial(self._draw, pools, units))
        if size * self.n < 2**20:  # small ones are kept, to be drawn only once
            return draws[:]
        return draws

    def _draw(self, pools: list[Array], units: Array | None, number: int) -> Fold:
        random = np.random.default_rng([self.seed, number])
        drawn = []
        for pool in pools:
            wanted = max(round(self.fraction * len(pool)), 1)
            drawn.append(random.choice(pool, wanted, self.replace))
        times_drawn = by_row(np.bincount(np.concatenate(drawn), minlength=sum(map(len, pools))), units)
        train = np.repeat(np.arange(len(times_drawn)), times_drawn)
        return Fold(train, np.flatnonzero(times_drawn == 0), int(random.integers(1, 2**31)))


def _pools(count: int, strata: Array | None, units: Array | None) -> list[Array]:
    """The sets of rows or units that a bootstrap draws from separately."""
    if strata is None:
        return [np.arange(count)]
    stratum_of_unit = np.empty(count, dtype=strata.dtype)
    stratum_of_unit[slice(None) if units is None else units] = strata
    distinct = np.unique(stratum_of_unit)
    if strata.dtype.kind == "f" and len(distinct) > min(20, count // 2):
        # A pool of one would draw its row every time, so numbers are cut into deciles.
        order = strata_order(count, strata, units, 1, None)
        return np.array_split(order, int(np.clip(count // 10, 1, 10)))
    return [np.flatnonzero(stratum_of_unit == stratum) for stratum in distinct]


kfold = KFold
leave_one_out = LeaveOneOut
time_folds = TimeFolds
holdout = Holdout
bootstrap = Bootstrap
