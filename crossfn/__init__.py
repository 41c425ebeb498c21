"""Cross-fitting as one combinator: cross_apply(f, data, folds) = Σ f(complement_i, fold_i)."""

from crossfn import datasets
from crossfn.core.cross import cross_apply
from crossfn.core.folds import Fold, Folds, LeakError
from crossfn.core.plans import Plan, bootstrap, holdout, kfold, leave_one_out, time_folds
from crossfn.core.running import config
from crossfn.ensembles.auto import auto
from crossfn.ensembles.bag import bag, extra_trees, forest
from crossfn.ensembles.combiners import best, convex, feature_weighted, greedy
from crossfn.ensembles.stack import best_of, stack, super_learner
from crossfn.learning.beside import beside
from crossfn.learning.chain import chain
from crossfn.learning.evaluate import evaluate
from crossfn.learning.importance import importance
from crossfn.learning.learner import CrossFit, Learner, cross_fit
from crossfn.learning.lifting import learner
from crossfn.learning.losses import Loss, quantile
from crossfn.learning.model import Model
from crossfn.learning.picking import columns
from crossfn.learning.task import Task
from crossfn.models.linear import linear
from crossfn.models.mean import mean
from crossfn.models.tree import tree
from crossfn.treatments.scores import score_frame, screen
from crossfn.treatments.treat import treat
from crossfn.treatments.treatment import InSampleWarning, Treatment

__version__ = "0.1.0"

__all__ = [
    "CrossFit",
    "Fold",
    "Folds",
    "InSampleWarning",
    "LeakError",
    "Learner",
    "Loss",
    "Model",
    "Plan",
    "Task",
    "Treatment",
    "auto",
    "bag",
    "beside",
    "best",
    "best_of",
    "bootstrap",
    "chain",
    "columns",
    "config",
    "convex",
    "cross_apply",
    "cross_fit",
    "datasets",
    "evaluate",
    "extra_trees",
    "feature_weighted",
    "forest",
    "greedy",
    "holdout",
    "importance",
    "kfold",
    "learner",
    "leave_one_out",
    "linear",
    "mean",
    "quantile",
    "score_frame",
    "screen",
    "stack",
    "super_learner",
    "time_folds",
    "treat",
    "tree",
]
