"""What a column of numbers learns: the value that fills its gaps, and the ends of its collar."""

import numpy as np

from crossfn.core.roles import time_array
from crossfn.core.values import Array
from crossfn.data.task import Task
from crossfn.treatments.evidence import Evidence, ratio


def first_recorded(values: Array, task: Task) -> float:
    """What fills a gap that has no past: the mean at the earliest time with a value. With no time, 0."""
    if task.times is None:
        return 0.0
    recorded = np.flatnonzero(np.isfinite(values) & (task.row_weights() > 0))
    time = time_array(task.times)[recorded]
    return float(values[recorded[time == time.min()]].mean())


def fill_and_collar(values: Array, evidence: Evidence, first_fill: float, collar: float) -> Array:
    """For each fit, a row of three: the mean of the collared values, and the collar's ends."""
    learned = np.tile([first_fill, -np.inf, np.inf], (evidence.fits.count, 1))
    if not collar:
        learned[:, 0] = _means(values, evidence, first_fill)
        return learned
    weights = evidence.weigh(np.isfinite(values).astype(float))
    present = np.flatnonzero(weights)
    order = present[np.argsort(values[present])]
    values, weights, block = values[order], weights[order], evidence.fits.block[order]
    for fit, trains_on in enumerate(evidence.fits.training()):
        is_trained = trains_on[block]
        if is_trained.any():
            learned[fit] = _collared(values[is_trained], weights[is_trained], collar)
    return learned


def _means(values: Array, evidence: Evidence, otherwise: float) -> Array:
    is_finite = np.isfinite(values)
    weight = evidence.weight
    if not is_finite.all():
        weight = evidence.fits.totals(evidence.weigh(is_finite))
        values = np.where(is_finite, values, 0)
    shrink = 2.0 ** -len(values).bit_length()  # so that the sum cannot overflow
    means = ratio(evidence.fits.totals(evidence.weigh(values * shrink)), weight * shrink)
    return np.where(weight > 0, means, otherwise)


def _collared(ordered: Array, weights: Array, collar: float) -> tuple[float, float, float]:
    shares = weights / weights.sum()
    reach = collar * (1 - 1e-9)  # a share that equals the collar counts, whatever the rounding
    low = ordered[np.searchsorted(np.cumsum(shares), reach)]
    high = ordered[-1 - np.searchsorted(np.cumsum(shares[::-1]), reach)]
    return shares @ ordered.clip(low, high), low, high
