"""The codes of levels. Each formula is written once, and evaluated for every fit at the same time.

In the comments, a level has weight W = Σw, sum S = Σwy and mean m = S / W, and μ is the mean of the whole fit.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Literal, NamedTuple

import attrs
import numpy as np

from crossfn.core.values import Array
from crossfn.scoring.losses import LEAST_PROBABILITY
from crossfn.treatments.cells import Cells
from crossfn.treatments.evidence import Evidence, Target, ratio


class _Design(NamedTuple):
    """The weighted one-way analysis of variance of a fit's repeated levels, whatever the outcome.

    With σ² within levels and τ² between them, E SS_within = freedom σ², and E SS_between = noise σ² + signal τ².
    """

    weight: Array
    freedom: Array
    noise: Array
    signal: Array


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
        return self.weight if self.evidence.weights is None else self.cells.sums(self.evidence.squared_weights)

    @cached_property
    def repeated(self) -> Array:
        """1 for a level with several rows, else 0."""
        rows = self.weight if self.evidence.weights is None else self.cells.sums(self.evidence.live_rows)
        return (rows > 1).astype(float)

    @cached_property
    def effective_rows(self) -> Array:
        """Kish's n = (Σw)² / Σw²."""
        return self.weight if self.evidence.weights is None else ratio(self.weight**2, self.squared_weight)

    def prevalence(self) -> Array:
        """W / ΣW."""
        return ratio(self.weight, self.cells.spread(self.evidence.weight))

    def impact(self, column: int, smoothing: float | Literal["auto"], log_odds: bool) -> Array:
        """t (m - μ), for the level's trust t. In log-odds, logit(μ + t (m - μ)) - logit(μ)."""
        return self._about_pivots(column, lambda target: self._impact(target, smoothing, log_odds))

    def deviation(self) -> Array:
        """The root of the outcome's variance in the level, summed over the classes."""
        variances = [self._about_pivots(column, self._variance) for column in range(len(self.evidence.targets))]
        return np.asarray(np.sqrt(sum(variances)))

    def _about_pivots(self, column: int, code: Callable[[Target], Array]) -> Array:
        first, *others = self.evidence.targets[column]
        values = code(first)
        for target in others:
            values = np.where(self.cells.spread(target.serves), code(target), values)
        return values

    def _impact(self, target: Target, smoothing: float | Literal["auto"], log_odds: bool) -> Array:
        spread = self.cells.spread
        sums = self.cells.sums(target.weighted)
        means = sums * self.inverse
        overall = ratio(target.total, self.evidence.weight)
        if smoothing == "auto":
            trust = self._trust(target, sums, means)
        else:  # t = W / (W + s), for s pseudo-rows
            trust = ratio(self.weight, self.weight + spread(smoothing * self.evidence.mean_weight))
        impact = means  # in place from here, since there may be many cells
        impact -= spread(overall)
        impact *= trust
        impact += 0.0  # no negative zeros, whose sign would be a held-out outcome's only trace
        if log_odds:
            return np.asarray(_logit(impact + spread(overall)) - spread(_logit(overall)))
        return np.asarray(impact)

    def _trust(self, target: Target, sums: Array, means: Array) -> Array:
        """t = n / (n + σ² / τ²), under a one-way random-effects model fitted by the method of moments."""
        over, spread, design = self.cells.over_levels, self.cells.spread, self._design
        # Only levels with several rows can tell signal from noise.
        repeated_total = over(sums, self.repeated)
        repeated_explained = over(sums * self.repeated, means)
        explained = over(sums, means)  # ΣS²/W

        # σ² = SS_within / freedom, and τ² = (SS_between - noise σ²) / signal.
        within = np.maximum(target.squares - explained, 0)
        between = repeated_explained - ratio(repeated_total**2, design.weight)
        noise = ratio(within, design.freedom)
        signal = ratio(np.maximum(between - noise * design.noise, 0), design.signal)
        if self.evidence.task.classes:  # a few rows of one class are never proof of a probability of 0 or 1
            noise = np.maximum(noise, signal)
        pseudo_rows = np.where(signal > 0, np.maximum(ratio(noise, signal), 1e-300), np.inf)
        trust = self.effective_rows / (self.effective_rows + spread(pseudo_rows))

        # One-row levels get at most τ² / v, for their own mean v of (y - μ)², so an outlier cannot vouch for itself.
        overall = ratio(target.total, self.evidence.weight)
        lone_weight = self.evidence.weight - design.weight
        lone_total = target.total - repeated_total
        lone_squares = explained - repeated_explained - 2 * overall * lone_total + overall**2 * lone_weight
        lone_trust = ratio(signal, np.maximum(signal + noise, ratio(lone_squares, lone_weight)))
        return np.asarray(np.minimum(trust, self.repeated + spread(lone_trust), out=trust))

    @cached_property
    def _design(self) -> _Design:
        def over_repeated(values: Array) -> Array:
            return self.cells.over_levels(values, self.repeated)

        weight = over_repeated(self.weight)
        used_by_means = over_repeated(self.squared_weight * self.inverse)  # with weights of 1, the number of levels
        noise = used_by_means - ratio(over_repeated(self.squared_weight), weight)
        signal = weight - ratio(over_repeated(self.weight * self.weight), weight)
        return _Design(weight, weight - used_by_means, noise, np.where(signal > 1e-9 * weight, signal, 0))

    def _variance(self, target: Target) -> Array:
        """(Σwy² - S²/W) / (W - Σw²/W) in each level, or the overall variance where a level has under two rows."""
        sums = self.cells.sums(target.weighted)
        squares = self.cells.sums(target.weighted_squares()) - sums**2 * self.inverse
        within = ratio(squares, self.weight - self.squared_weight * self.inverse)
        weight = self.evidence.weight
        overall = ratio(target.squares - ratio(target.total**2, weight), weight)
        return np.asarray(np.maximum(np.where(self.repeated, within, self.cells.spread(overall)), 0))


def _logit(probability: Array) -> Array:
    odds = probability.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    odds /= 1 - odds
    return np.asarray(np.log(odds, out=odds))
