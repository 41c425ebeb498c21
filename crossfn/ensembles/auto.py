"""The default ensemble."""

from crossfn.ensembles.bag import forest
from crossfn.ensembles.stack import super_learner
from crossfn.learning.learner import Learner
from crossfn.models.linear import linear
from crossfn.treatments.treat import treat


def auto() -> Learner:
    return treat() >> super_learner([linear(), forest(20, min_samples_leaf=5)], refit=False)
