"""The codes' formulas, each written once and evaluated for every fit at the same time."""

from collections.abc import Callable
from functools import cached_property

import attrs
import numpy as np

from crossfn.core.values import Array
from crossfn.learning.losses import LEAST_PROBABILITY
from crossfn.learning.task import Task
from crossfn.treatments.cells import Cells, Fits


def ratio(a: Array | float, b: Array) -> Array:
    """`a / b`, or 0 where there is nothing to divide by."""
    return np.asarray(a / np.where(b > 0, b, np.inf))


@attrs.frozen(eq=False)
class Target:
    """An outcome column, less a pivot, with its sums in each fit."""

    values: Array
    weighted: Array
    total: Array
    squares: Array


@attrs.frozen(eq=False, slots=False)
class Evidence:
    """What all the columns share: the fits, the weights and the outcome."""

    task: Task
    fits: Fits

    @cached_property
    def weights(self) -> Array | None:
        return None if self.task.weights is None else self.task.weights / self.task.weights.max()

    @cached_property
    def weight(self) -> Array:
        if not (weight := self.fits.totals(self.weights)).all():
            raise ValueError("All the training rows of a fold have weight 0. Give more rows a positive weight.")
        return weight

    @cached_property
    def mean_weight(self) -> Array:
        return self.weight / (self.weight if self.weights is None else self.fits.totals(self.weights > 0))

    def weigh(self, values: Array) -> Array:
        return values if self.weights is None else self.weights * values

    def _target(self, values: Array) -> Target:
        weighted = self.weigh(values)
        total = self.fits.totals(weighted)
        return Target(values, weighted, total, total if self.task.classes else self.fits.totals(weighted * values))

    @cached_property
    def targets(self) -> list[list[tuple[Target, Array]]]:
        """For each outcome column, its versions about different pivots, each with a mask of the fits that use it."""
        y, everywhere = self.task.target, np.ones(self.fits.count, dtype=bool)
        if self.task.classes:
            width = len(self.task.classes)
            return [
                [(self._target((y == at).astype(float)), everywhere)] for at in (range(width) if width > 2 else [1])
            ]
        # Sums of squares cancel when an outcome is far from 0, so there a fit first subtracts one of its own training
        # outcomes. A pivot shared by all fits would carry a held-out outcome into their rounding.
        raw = self._target(y)
        far = raw.total**2 > (1 - 1e-4) * raw.squares * self.weight
        versions = [(raw, ~far)] if not far.all() else []
        live = np.ones(len(y), dtype=bool) if self.weights is None else self.weights > 0
        while far.any():
            row = int(live.argmax())
            same_block = self.fits.block == self.fits.block[row]
            served = far & (self.fits.totals(same_block) > 0)
            versions += [(self._target(y - y[row]), served)] * bool(served.any())
            far, live = far & ~served, live & ~same_block
        return [versions]


@attrs.frozen(eq=False, slots=False)
class Tally:
    """One column of levels. Its properties and codes have a value a cell."""

    evidence: Evidence
    cells: Cells

    @cached_property
    def weight(self) -> Array:
        return self.cells.sums(self.evidence.weights)

    @cached_property
    def inverse(self) -> Array:
        return ratio(1, self.weight)

    @cached_property
    def squared_weight(self) -> Array:
        return self.weight if self.evidence.weights is None else self.cells.sums(self.evidence.weights**2)

    @cached_property
    def repeated(self) -> Array:
        """1 for a level with several rows, else 0."""
        rows = self.weight if self.evidence.weights is None else self.cells.sums(self.evidence.weights > 0)
        return (rows > 1).astype(float)

    @cached_property
    def effective_rows(self) -> Array:
        return self.weight if self.evidence.weights is None else ratio(self.weight**2, self.squared_weight)

    @cached_property
    def _design(self) -> tuple[Array, Array, Array]:
        """Over the repeated levels of each fit: their weight, and how much noise and signal add to their spread."""
        over, weight = self.cells.over_levels, self.cells.over_levels(self.weight, self.repeated)
        means = over(self.squared_weight * self.inverse, self.repeated)
        signal = weight - ratio(over(self.weight * self.weight, self.repeated), weight)
        noise = means - ratio(over(self.squared_weight, self.repeated), weight)
        return weight, np.array([weight - means, noise]), np.where(signal > 1e-9 * weight, signal, 0)

    def prevalence(self) -> Array:
        return np.asarray(self.weight / self.cells.spread(self.evidence.weight))

    def impact(self, column: int, smoothing: float | str, log_odds: bool) -> Array:
        return self._about_pivots(column, lambda target: self._impact(target, smoothing, log_odds))

    def deviation(self) -> Array:
        columns = range(len(self.evidence.targets))
        return np.asarray(np.sqrt(sum(self._about_pivots(column, self._variance) for column in columns)))

    def _about_pivots(self, column: int, code: Callable[[Target], Array]) -> Array:
        (first, _), *others = self.evidence.targets[column]
        values = code(first)
        for target, fits in others:
            values = np.where(self.cells.spread(fits), code(target), values)
        return values

    def _impact(self, target: Target, smoothing: float | str, log_odds: bool) -> Array:
        spread, sums = self.cells.spread, self.cells.sums(target.weighted)
        means, overall = sums * self.inverse, target.total / self.evidence.weight
        if isinstance(smoothing, str):
            trust = self._trust(target, sums, means)
        else:
            trust = ratio(self.weight, self.weight + spread(smoothing * self.evidence.mean_weight))
        means -= spread(overall)
        means *= trust
        means += 0.0  # no negative zeros, whose sign would be a held-out outcome's only trace
        return _logit(means + spread(overall)) - spread(_logit(overall)) if log_odds else means

    def _trust(self, target: Target, sums: Array, means: Array) -> Array:
        """The share of each level's difference to keep, under a one-way random-effects model fitted by moments."""
        over, spread, total_weight = self.cells.over_levels, self.cells.spread, self.evidence.weight
        weight, (within_freedom, noise_share), signal_share = self._design
        # Only levels with several rows can tell signal from noise.
        repeated_sums = sums * self.repeated
        total, explained, all_explained = over(sums, self.repeated), over(repeated_sums, means), over(sums, means)
        noise = ratio(np.maximum(target.squares - all_explained, 0), within_freedom)
        signal = ratio(np.maximum(explained - ratio(total**2, weight) - noise * noise_share, 0), signal_share)
        if self.evidence.task.classes:  # a few rows of one class are never proof of a probability of 0 or 1
            noise = np.maximum(noise, signal)
        # One-row levels are trusted only as far as that signal explains their own spread.
        overall, lone_weight = target.total / total_weight, total_weight - weight
        lone_squares = all_explained - explained - 2 * overall * (target.total - total) + overall**2 * lone_weight
        lone = ratio(signal, np.maximum(signal + noise, ratio(lone_squares, lone_weight)))
        pseudo_rows = np.where(signal > 0, np.maximum(ratio(noise, signal), 1e-300), np.inf)
        trust = self.effective_rows / (self.effective_rows + spread(pseudo_rows))
        return np.asarray(np.minimum(trust, self.repeated + spread(lone), out=trust))

    def _variance(self, target: Target) -> Array:
        """The sample variance in each level, or the overall one where a level has under two rows."""
        sums, weight = self.cells.sums(target.weighted), self.evidence.weight
        squares = self.cells.sums(target.weighted * target.values) - sums**2 * self.inverse
        within = ratio(squares, self.weight - self.squared_weight * self.inverse)
        overall = (target.squares - target.total**2 / weight) / weight
        return np.asarray(np.maximum(np.where(self.repeated, within, self.cells.spread(overall)), 0))


def _logit(probability: Array) -> Array:
    odds = probability.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    odds /= 1 - odds
    return np.asarray(np.log(odds, out=odds))


def fill_and_collar(values: Array, evidence: Evidence, collar: float) -> Array:
    """For each fit, a row of three: the mean of the collared values, and the collar's ends."""
    fits, finite = evidence.fits, np.isfinite(values)
    learned = np.tile([0.0, -np.inf, np.inf], (fits.count, 1))
    if not collar:
        whole, shrink = finite.all(), 2.0 ** -len(values).bit_length()  # so that the sum cannot overflow
        weight = evidence.weight if whole else fits.totals(evidence.weigh(finite))
        total = fits.totals(evidence.weigh((values if whole else np.where(finite, values, 0)) * shrink))
        learned[:, 0] = ratio(total, weight * shrink)
        return learned
    weights = evidence.weigh(finite.astype(float))
    order = np.flatnonzero(weights)
    order = order[np.argsort(values[order])]
    ordered, weights, block = values[order], weights[order], fits.block[order]
    for fit, trains_on in enumerate(fits.training()):
        if (inside := trains_on[block]).any():
            seen, share = ordered[inside], weights[inside] / weights[inside].sum()
            reach = collar * (1 - 1e-9)  # a share that equals the collar counts, whatever the rounding
            low = seen[np.searchsorted(np.cumsum(share), reach)]
            high = seen[-1 - np.searchsorted(np.cumsum(share[::-1]), reach)]
            learned[fit] = (share @ seen.clip(low, high), low, high)
    return learned
