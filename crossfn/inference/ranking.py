"""Where a new error would rank among the out-of-fold ones. No table of old rows by new rows is ever made."""

from collections.abc import Sequence

import attrs
import numpy as np

from crossfn.core.folds import Folds
from crossfn.core.values import Array
from crossfn.data.task import Task
from crossfn.ensembles.steady import favouring_the_latest
from crossfn.scoring.errors import Means, effective_count

HALVINGS = 20
RECENCY = 1.5  # the earliest errors are those of models with little to learn from
ROUNDING = 1e-9  # of a sum of shares


@attrs.frozen(eq=False)
class Errors:
    """One fold's errors in rising order, and before each the share of all the rows that its earlier ones make up."""

    sizes: Array
    shares_before: Array  # and last, the whole fold's share

    @staticmethod
    def of(sizes: Array, shares: Array) -> "Errors":
        order = np.argsort(sizes)
        return Errors(sizes[order], np.append(0, np.cumsum(shares[order])))

    @staticmethod
    def pooled(parts: Sequence["Errors"]) -> "Errors":
        shares = [np.diff(part.shares_before) for part in parts]
        return Errors.of(np.concatenate([part.sizes for part in parts]), np.concatenate(shares))

    def quantile(self, level: float) -> float:
        """The least error that `level` of this fold's do not exceed."""
        reached = np.searchsorted(self.shares_before[1:], level * self.shares_before[-1])
        return float(self.sizes[min(int(reached), len(self.sizes) - 1)])


def level_for(coverage: float, errors: Sequence[Array], task: Task, folds: Folds) -> tuple[float, tuple[Errors, ...]]:
    """The level is `coverage` times (m + 1) / m, since the new row ranks among m others. With it, the ranked errors.

    With groups, m is as many independent rows as would tell the share of misses equally well.
    """
    covered = favouring_the_latest(task.without_x()[folds.covered], RECENCY)
    count = effective_count(covered.shares())
    needed = coverage / (1 - coverage) - ROUNDING
    if count < needed:
        raise ValueError(
            f"A coverage of {coverage} needs at least {np.ceil(needed):.0f} out-of-fold rows, and there are in effect "
            f"{int(count + ROUNDING)}. Ask for less, or pass more rows."
        )
    shares = np.zeros(len(task))
    shares[folds.covered] = covered.shares() / folds.uses[folds.covered]
    ranked = tuple(Errors.of(sizes, shares[held]) for sizes, held in zip(errors, folds.applied()))
    if task.groups is not None and task.times is None:
        bar = Errors.pooled(ranked).quantile(coverage)
        misses = np.zeros(len(task))
        for sizes, held in zip(errors, folds.applied()):
            misses[held] += (sizes > bar) / folds.uses[held]
        se = Means.of(misses[folds.covered, None], covered, folds.owner_of_covered()).se[0]
        if se > 0:
            count = min(count, coverage * (1 - coverage) / se**2)
    return min(coverage * (count + 1) / count, 1) - ROUNDING, ranked


def share_below(sizes: Array, errors: Sequence[Errors]) -> Array:
    """The share of all the errors that are smaller than their own fold's row of `sizes`."""
    return np.asarray(sum(fold.shares_before[np.searchsorted(fold.sizes, own)] for fold, own in zip(errors, sizes)))


def upper_ends(centres: Array, scales: Array, errors: Sequence[Errors], level: float) -> Array:
    """For each new row, the `level` quantile of centre + scale * error, over all the folds and their errors.

    It lies among the folds' own quantiles, and is found by halving that range.
    """
    own = centres + scales * np.array([[fold.quantile(level)] for fold in errors])
    low, high = own.min(axis=0), own.max(axis=0)
    for _ in range(HALVINGS if len(errors) > 1 else 0):
        middle = (low + high) / 2
        is_enough = share_below((middle - centres) / scales, errors) >= level
        low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
    return np.asarray(high)
