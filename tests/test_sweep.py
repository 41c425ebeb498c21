"""Every estimator of scikit-learn, and the three boosters, as a learner."""

import inspect

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import model_selection
from sklearn.base import is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.linear_model._ridge import _RidgeGCV
from sklearn.preprocessing import StandardScaler
from sklearn.utils import all_estimators

import crossfn as cf
from crossfn.adapters.anatomy import unfitted_copy
from crossfn.adapters.resampling import RoleSplitter

pytestmark = pytest.mark.filterwarnings("ignore")

ROWS = 90
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.integers(1, 9, (ROWS, 3)).astype(float), columns=["a", "b", "c"])
NUMBER = (X["a"] + X["b"] / 2 + RANDOM.uniform(size=ROWS)).to_numpy()
CLASS = (np.median(NUMBER) < NUMBER + RANDOM.normal(size=ROWS)).astype(int)
ROLES = {"group": RANDOM.permutation(np.arange(ROWS) // 3), "time": RANDOM.permutation(ROWS)}
QUICK = {"n_estimators": 5, "max_subpopulation": 50, "n_components": 2, "n_clusters": 2, "k": 2, "Cs": 2}
QUICK |= {"random_state": 1, "n_features_to_select": 2, "n_quantiles": 9, "thresholds": 5, "max_iter": 30}


def built(kind):
    """With a value for each argument that needs one, and with little to compute."""
    name = kind.__name__
    arguments = inspect.signature(kind).parameters
    classifies = any(word in name for word in ("Classifier", "Threshold"))
    inner = LogisticRegression() if classifies else Ridge()
    needed = {
        "estimator": inner,
        "base_estimator": inner,
        "estimators": [("one", inner), ("other", DummyClassifier() if classifies else DummyRegressor())],
        "param_grid": {"alpha": [0.1, 10]},
        "param_distributions": {"alpha": [0.1, 10]},
        "steps": [("scale", StandardScaler()), ("fit", inner)],
        "transformers": [("scale", StandardScaler(), ["a", "b"])],
        "transformer_list": [("scale", StandardScaler())],
        "dictionary": np.eye(3),
    }
    given = {name: needed[name] for name, one in arguments.items() if one.default is one.empty and name in needed}
    if name in ("SelfTrainingClassifier", "ClassifierChain", "RegressorChain"):
        given["estimator" if "estimator" in arguments else "base_estimator"] = inner
    if name == "FrozenEstimator":
        inner.fit(X, NUMBER)
    quick = {key: value for key, value in QUICK.items() if key in arguments}
    if name in ("CCA", "PLSCanonical", "PLSSVD", "LinearDiscriminantAnalysis"):
        quick["n_components"] = 1
    if name.startswith("RadiusNeighbors"):
        quick["radius"] = 9
    return kind(**given, **quick)


def stopping_variants(estimator):
    settings = estimator.get_params(deep=False)
    if "validation_fraction" in settings:
        stops = {"early_stopping": True} if "early_stopping" in settings else {"n_iter_no_change": 2}
        yield unfitted_copy(estimator).set_params(**stops)


SCIKIT_LEARN = [built(kind) for _, kind in all_estimators()]
BOOSTERS = [
    *(kind(n_estimators=5, random_state=1, verbose=-1) for kind in (lightgbm.LGBMRegressor, lightgbm.LGBMClassifier)),
    *(kind(n_estimators=5, random_state=1) for kind in (xgboost.XGBRegressor, xgboost.XGBClassifier)),
    *(kind(n_estimators=5, random_state=1) for kind in (xgboost.XGBRFRegressor, xgboost.XGBRFClassifier)),
    *(
        kind(iterations=5, random_seed=1, silent=True, allow_writing_files=False)
        for kind in (catboost.CatBoostRegressor, catboost.CatBoostClassifier)
    ),
]
PREDICTORS = [one for one in SCIKIT_LEARN if is_classifier(one) or is_regressor(one)]
PREDICTORS += [variant for one in PREDICTORS for variant in stopping_variants(one)] + BOOSTERS
STEPS = [one for one in SCIKIT_LEARN if hasattr(one, "transform") or hasattr(one, "fit_transform")]

NOT_FOR_THIS_TABLE = {
    *("ClassicalMDS", "MDS", "SpectralEmbedding", "TSNE"),  # they place no new rows
    *("CountVectorizer", "HashingVectorizer", "TfidfVectorizer", "DictVectorizer", "FeatureHasher"),
    *("LabelBinarizer", "LabelEncoder", "MultiLabelBinarizer", "KernelCenterer", "PatchExtractor"),
}


def name_of(estimator):
    return type(estimator).__name__


def data_for(estimator):
    name = name_of(estimator)
    classifies = name in ("CatBoostClassifier", "NeighborhoodComponentsAnalysis")
    classifies |= "CatBoost" not in name and is_classifier(estimator)
    x = X[["a"]] if name == "IsotonicRegression" else X
    return x, CLASS if classifies else NUMBER


@pytest.fixture
def splits(monkeypatch):
    """Records the splits that are made by row alone under "blind", and those by the task's roles under "ours"."""
    seen = {"blind": [], "ours": []}

    def watch(kind, method):
        original = getattr(kind, method)

        def watched(self, *arguments, **options):
            seen["blind"].append(kind.__name__)
            return original(self, *arguments, **options)

        monkeypatch.setattr(kind, method, watched)

    watch(model_selection.BaseCrossValidator, "split")
    watch(model_selection.BaseShuffleSplit, "split")
    watch(_RidgeGCV, "fit")
    split = RoleSplitter.split

    def watched_split(self, X, y=None, groups=None):
        task = self.roles if groups is None else self.roles[groups]
        for train, apply in split(self, X, y, groups):
            seen["ours"].append((task[train], task[apply]))
            yield train, apply

    monkeypatch.setattr(RoleSplitter, "split", watched_split)
    return seen


def is_apart(role, train, apply):
    if role == "time":
        return train.time.max() < apply.time.min()
    return not set(train.group) & set(apply.group)


def check_sides_are_apart(learner, estimator, role, splits, resamples):
    try:
        learner.fit(cf.Task(*data_for(estimator), **{role: ROLES[role]}))
    except cf.LeakError as refusal:
        assert name_of(estimator) in str(refusal)
        assert resamples
        return
    assert splits["blind"] == []
    assert all(is_apart(role, train, apply) for train, apply in splits["ours"])


@pytest.mark.parametrize("estimator", PREDICTORS, ids=name_of)
def test_a_predictor_is_as_in_scikit_learn_and_keeps_the_sides_apart(estimator, splits):
    x, y = data_for(estimator)
    try:
        bare = unfitted_copy(estimator).fit(x.iloc[:, 0] if x.shape[1] == 1 else x, y)
    except (ValueError, IndexError):  # it needs several outcomes
        with pytest.raises((ValueError, IndexError), match=name_of(estimator)):
            cf.learner(estimator).fit(cf.Task(x, y))
        return
    resamples = bool(splits["blind"])
    model = cf.learner(estimator).fit(cf.Task(x, y))
    assert np.asarray(model.predict(x)) == pytest.approx(np.ravel(bare.predict(x)))
    if hasattr(bare, "predict_proba"):
        assert model(x).to_numpy() == pytest.approx(bare.predict_proba(x), abs=1e-6)
    for role in ROLES:
        splits["blind"].clear()
        splits["ours"].clear()
        check_sides_are_apart(cf.learner(estimator), estimator, role, splits, resamples)


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("name", ["RidgeCV", "LassoCV", "HistGradientBoostingRegressor"])
def test_the_sweep_catches_an_estimator_that_is_not_told_the_roles(name, role, splits):
    estimator = [one for one in PREDICTORS if name_of(one) == name][-1]
    unaware = cf.learner(lambda train: unfitted_copy(estimator).fit(train.x, train.y), lambda fit, x: fit.predict(x))
    with pytest.raises(AssertionError):
        check_sides_are_apart(unaware, estimator, role, splits, resamples=True)


@pytest.mark.parametrize("step", STEPS, ids=name_of)
def test_a_step_works_before_a_line_or_is_refused_by_name(step, splits):
    def told(error):
        return " ".join([str(error), *getattr(error, "__notes__", [])])

    x, y = data_for(step)
    try:
        model = (step >> cf.linear(1.0)).fit(cf.Task(x, y))
    except Exception as error:
        assert name_of(step) in told(error)
        assert name_of(step) in NOT_FOR_THIS_TABLE
        return
    assert np.isfinite(model(x).to_numpy()).all()
    assert model(x[:1]).to_numpy() == pytest.approx(model(x)[:1].to_numpy(), rel=1e-3)
    resamples = bool(splits["blind"])
    for role in ROLES if resamples else ():
        splits["blind"].clear()
        splits["ours"].clear()
        check_sides_are_apart(step >> cf.linear(1.0), step, role, splits, resamples)
