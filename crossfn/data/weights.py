"""Row weights, which are relative."""

import numpy as np
import pandas as pd

from crossfn.core.values import Array
from crossfn.data.numbers import role_numbers


def as_weights(values: pd.Series) -> Array:
    weights = role_numbers("weight", values, "numbers")
    if bad := int(np.sum((weights < 0) | np.isinf(weights))):
        raise ValueError(f"The weight is negative or infinite in {bad} rows. Pass finite weights of at least 0.")
    if not weights.any():
        raise ValueError("Every weight is zero. Give some rows a positive weight.")
    return weights


def coarse(weights: Array) -> Array:
    """Relative weights with the last bits rounded off. Trees break ties on those bits, which rescaling would change."""
    rounded = (weights / weights.max()).astype(np.float32)
    return np.asarray(rounded.clip(1e-37), dtype=float)
