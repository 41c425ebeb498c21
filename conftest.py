"""What every doctest may assume, and one hypothesis profile for the whole suite."""

import os

# The suite runs a process a core. Native thread pools on top of that only fight each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "agg")

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, settings

import crossfn as cf

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    phases=[Phase.explicit, Phase.generate],  # the examples are seeds, which shrinking takes minutes not to simplify
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _doctest_names(doctest_namespace):
    doctest_namespace.update(cf=cf, np=np, pd=pd)
