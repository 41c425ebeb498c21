"""How large a model's errors are likely to be, row by row.

It is learned from the model's own training rows, so a fold's errors stay as new to it as any others. Errors there run
small, but only their pattern is used: the size comes from the held-out rows.
"""

import attrs
import numpy as np

from crossfn.compose.hand_on import hand_on
from crossfn.compose.picking import columns
from crossfn.core.foreign import is_sparse
from crossfn.core.values import Array
from crossfn.data.outcome import Outcome
from crossfn.data.tables import Table, names_of
from crossfn.data.task import Task
from crossfn.ensembles.bag import extra_trees
from crossfn.inference.out_of_bag import out_of_bag
from crossfn.learning.link import Link
from crossfn.learning.model import Model, output_of, values_of
from crossfn.treatments.treat import treat

LEAST_ROWS = 100
MOST_ROWS = 4000
MOST_TRUST = 1.1
LEAST_SPREAD = 0.25  # which leaves each row some width, however well training was fitted there
TREATMENT = treat(codes=["clean", "missing", "impact"], time=False)
TREES = extra_trees(10, 0.8, min_samples_leaf=20, fraction=0.5, replace=False)


@attrs.frozen(eq=False)
class Spread:
    """The error to expect, as a multiple of the mean error."""

    variables: Model | None  # None for a table that cannot be treated, where the prediction alone tells
    trees: Model
    trust: float

    def of(self, x: Table, prediction: Array) -> Array:
        treated = [] if self.variables is None else [output_of(self.variables, x)]
        expected = values_of(self.trees, np.column_stack([*treated, prediction]))[:, 0]
        return np.asarray(np.maximum(1 + self.trust * (expected - 1), LEAST_SPREAD))


def fit_spread(model: Model, train: Task) -> Spread | None:
    """None where the errors show no pattern."""
    if len(train) < LEAST_ROWS:
        return None
    if len(train) > MOST_ROWS:
        train = train[np.sort(np.random.default_rng(0).choice(len(train), MOST_ROWS, replace=False))]
    prediction = values_of(model, train.table)[:, 0]
    sizes = np.abs(train.target - prediction)
    sizes = sizes.clip(None, np.quantile(sizes, 0.99))
    if not sizes.max() > 1e-9 * np.ptp(train.target):
        return None
    sizes /= train.shares() @ sizes
    errors = train.replace(outcome=Outcome(None), target=sizes, times=None, time_column=None, is_fold=True)

    variables, treated = _variables(model, errors)
    trees = out_of_bag(TREES, errors.with_x(np.column_stack([*treated, prediction])))
    # The trees are trusted as far as the errors follow them out of bag: by the slope of one on the other.
    covariance = np.cov(trees.frame.iloc[:, 0], trees.task.target, aweights=trees.task.weights, ddof=0)
    if not covariance[0, 1] > 1e-12:
        return None
    return Spread(variables, trees.model, min(covariance[0, 1] / covariance[0, 0], MOST_TRUST))


def _variables(model: Model, errors: Task) -> tuple[Model | None, list[Table]]:
    """From the columns that the model reads, since new rows need bring no others."""
    if is_sparse(errors.x):
        return None, []
    names, reads = names_of(errors.x), model.columns_read()
    if reads:
        names = names[names.isin([read.name for read in reads if read.read_as != "dropped"])]
    if not len(names):
        return None, []
    treated, variables = hand_on(columns(names) >> TREATMENT, errors, Link())
    return variables, [treated.x]
