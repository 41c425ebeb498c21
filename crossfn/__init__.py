"""Cross-fitting as one combinator: cross_apply(f, data, folds) = Σ f(complement_i, fold_i)."""

from crossfn import datasets
from crossfn.adapters.lifting import learner
from crossfn.audit import Audit, audit
from crossfn.compose.beside import beside
from crossfn.compose.cross_fit import cross_fit
from crossfn.compose.grammar import chain
from crossfn.compose.path import path
from crossfn.compose.picking import columns
from crossfn.core.cross import cross_apply
from crossfn.core.folds import Fold, Folds
from crossfn.core.leaks import LeakError
from crossfn.core.messages import DataWarning
from crossfn.core.plan import Plan
from crossfn.core.plans import bootstrap, holdout, kfold, leave_one_out, time_folds
from crossfn.core.settings import config
from crossfn.data.task import Task
from crossfn.ensembles.auto import auto
from crossfn.ensembles.bag import bag, extra_trees, forest
from crossfn.ensembles.boost import boost
from crossfn.ensembles.combiners import best, convex, greedy
from crossfn.ensembles.feature_weighted import feature_weighted
from crossfn.ensembles.stack import best_of, stack, super_learner
from crossfn.ensembles.steady import steady
from crossfn.ensembles.stopping import stop_early
from crossfn.inference.calibrate import calibrate
from crossfn.inference.conformal import conformal
from crossfn.inference.effect import Effect, effect
from crossfn.inference.evaluate import evaluate
from crossfn.inference.importance import importance
from crossfn.inference.out_of_bag import out_of_bag, tune_forest
from crossfn.inference.threshold import threshold
from crossfn.learning.crossed import CrossFit
from crossfn.learning.learner import Learner
from crossfn.learning.mean import mean
from crossfn.learning.model import Model
from crossfn.models.componentwise import componentwise
from crossfn.models.dropout import dropout_net
from crossfn.models.hist_boost import hist_boost
from crossfn.models.linear import linear
from crossfn.models.symmetric_boost import symmetric_boost
from crossfn.models.tree import tree
from crossfn.scoring.losses import Loss, quantile
from crossfn.steps.arithmetic import arithmetic
from crossfn.steps.prose import prose
from crossfn.steps.splines import splines
from crossfn.steps.words import words
from crossfn.storage.files import load, save
from crossfn.treatments.scores import score_frame, screen
from crossfn.treatments.treat import treat
from crossfn.treatments.treatment import InSampleWarning, Treatment

__version__ = "0.2.0"

__all__ = [
    "Audit",
    "CrossFit",
    "DataWarning",
    "Effect",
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
    "arithmetic",
    "audit",
    "auto",
    "bag",
    "beside",
    "best",
    "best_of",
    "boost",
    "bootstrap",
    "calibrate",
    "chain",
    "columns",
    "componentwise",
    "config",
    "conformal",
    "convex",
    "cross_apply",
    "cross_fit",
    "datasets",
    "dropout_net",
    "effect",
    "evaluate",
    "extra_trees",
    "feature_weighted",
    "forest",
    "greedy",
    "hist_boost",
    "holdout",
    "importance",
    "kfold",
    "learner",
    "leave_one_out",
    "linear",
    "load",
    "mean",
    "out_of_bag",
    "path",
    "prose",
    "quantile",
    "save",
    "score_frame",
    "screen",
    "splines",
    "stack",
    "steady",
    "stop_early",
    "super_learner",
    "symmetric_boost",
    "threshold",
    "time_folds",
    "treat",
    "tree",
    "tune_forest",
    "words",
]
