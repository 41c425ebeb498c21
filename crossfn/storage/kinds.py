"""The format of a saved model: each frozen value is stored as its kind and its fields, under the fields' own names.

These names and those fields must be read by every later release. Changing one needs a new `VERSION`, and a migration.
"""

import numpy as np

from crossfn.adapters.estimators import EstimatorModel
from crossfn.adapters.readers import AllNumbers, Native, Reader
from crossfn.compose.finishing import FinishedModel
from crossfn.compose.path import AtStep
from crossfn.compose.side_by_side import SideBySide, Staged
from crossfn.compose.stack import Stacked
from crossfn.compose.steps import Steps
from crossfn.core.spelling.dates import DateForm
from crossfn.core.spelling.durations import DurationForm
from crossfn.core.spelling.numbers import NumberForm
from crossfn.core.spelling.spelling import Spelling
from crossfn.data.fence import Fence
from crossfn.data.levels import Levels, Pair
from crossfn.data.measures import Measure
from crossfn.data.names import Inputs
from crossfn.data.numbers import Numbers
from crossfn.data.outcome import Outcome
from crossfn.data.variable import Variable
from crossfn.ensembles.bag import Bagged
from crossfn.ensembles.boost import Boosted, Round
from crossfn.ensembles.combiners import Blend, ByText
from crossfn.ensembles.feature_weighted import Products
from crossfn.ensembles.steady import Tempered
from crossfn.ensembles.stopping import Stopped
from crossfn.inference.calibrate import Calibrated, Curve
from crossfn.inference.conformal import ConformalModel, Judge
from crossfn.inference.ranking import Errors
from crossfn.inference.spread import Spread
from crossfn.inference.threshold import Thresholded
from crossfn.learning.model import Average, Constant, unchanged
from crossfn.learning.picked import Picked
from crossfn.models.dropout import Layers, Network
from crossfn.models.hist_model import HistModel
from crossfn.models.linear import LinearModel
from crossfn.models.lines import Line
from crossfn.models.symmetric_boost import SymmetricModel
from crossfn.models.symmetric_trees import Trees
from crossfn.models.tree import TreeModel
from crossfn.scoring import losses
from crossfn.steps.arithmetic import Worked
from crossfn.steps.prose import ProseModel
from crossfn.steps.splines import Bent, Squash
from crossfn.steps.words import Hashing, WordsModel
from crossfn.treatments.baseline import Baseline
from crossfn.treatments.design import Field, Schema
from crossfn.treatments.treatment import Treatment

VERSION = 1

KINDS: dict[str, type] = {
    # Compositions
    "steps": Steps,
    "finished": FinishedModel,
    "stack": Stacked,
    "side by side": SideBySide,
    "path": Staged,
    "at step": AtStep,
    "average": Average,
    "bag": Bagged,
    "boost": Boosted,
    "round": Round,
    "stopped": Stopped,
    "blend": Blend,
    "tempered blend": Tempered,
    "products": Products,
    # Predictors
    "constant": Constant,
    "linear": LinearModel,
    "tree": TreeModel,
    "hist boost": HistModel,
    "symmetric boost": SymmetricModel,
    "symmetric trees": Trees,
    "network": Network,
    "layers": Layers,
    "words": WordsModel,
    "line": Line,
    "estimator": EstimatorModel,
    # Steps
    "treatment": Treatment,
    "schema": Schema,
    "field": Field,
    "variable": Variable,
    "baseline": Baseline,
    "picked": Picked,
    "arithmetic": Worked,
    "splines": Bent,
    "squash": Squash,
    "prose": ProseModel,
    "calibrated": Calibrated,
    "curve": Curve,
    "threshold": Thresholded,
    "conformal": ConformalModel,
    "judge": Judge,
    "errors": Errors,
    "spread": Spread,
    # Reading a table
    "outcome": Outcome,
    "inputs": Inputs,
    "numbers": Numbers,
    "numbers by text": ByText,
    "measure": Measure,
    "fence": Fence,
    "levels": Levels,
    "pair": Pair,
    "spelling": Spelling,
    "number form": NumberForm,
    "date form": DateForm,
    "duration form": DurationForm,
    "hashing": Hashing,
    "reader": Reader,
    "all numbers": AllNumbers,
    "native": Native,
    # Losses
    "squared": losses.Squared,
    "absolute": losses.Absolute,
    "quantile": losses.Quantile,
    "poisson": losses.Poisson,
    "log": losses.Log,
    "exponential": losses.Exponential,
}

CONSTANTS: dict[str, object] = {"unchanged": unchanged, "float32": np.float32, "float64": np.float64}

# No prediction needs these, and the first is a row for each training row. They are None in a loaded model.
LEFT_OUT = {(Stacked, "frame"), (HistModel, "estimator")}
