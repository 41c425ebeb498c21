import itertools

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import crossfn as cf
from crossfn.models import dropout
from crossfn.scoring.losses import LOSSES, Squared
from crossfn.testing import KINDS, assert_same, example_task

CASES = [(LOSSES[name], 0) for name in ("squared", "absolute", "poisson")] + [(cf.quantile(0.8), 0)]
CASES += [(LOSSES["logistic"], 2), (LOSSES["exponential"], 2), (LOSSES["multinomial"], 4)]


def differences(function, point):
    steps = 1e-6 * np.eye(point.size).reshape(-1, *point.shape)
    return np.reshape([(function(point + step) - function(point - step)) / 2e-6 for step in steps], point.shape)


def example(classes, seed):
    random = np.random.default_rng(seed)
    y = random.integers(classes, size=6) if classes else random.exponential(size=6)
    return y, random.normal(size=(6, classes if classes > 2 else 1)), random


def check_gradient(loss, classes, seed):
    y, score, _ = example(classes, seed)
    expected = differences(lambda score: loss(y, loss.predict(score)).sum(), score)
    assert loss.gradient(y, score) == pytest.approx(expected, abs=1e-5), "wrong gradient"


@given(st.sampled_from(CASES), st.integers(0, 999))
def test_each_gradient_matches_finite_differences(case, seed):
    check_gradient(*case, seed)


def check_network_gradient(gradients, loss, classes, seed):
    y, score, random = example(classes, seed)
    x, shares, kept = random.normal(size=(6, 3)), random.random(6), random.random((6, 5)) < 0.5
    shapes = ((3, 5), 5, (5, score.shape[1]), score.shape[1])
    layers = dropout.Layers(*(random.normal(0, 0.5, shape) for shape in shapes))
    for at, slope in enumerate(gradients(layers, x, y, shares, kept, loss)):

        def total(layer, at=at):
            return shares @ loss(y, loss.predict(dropout.forward([*layers[:at], layer, *layers[at + 1 :]], x, kept)[1]))

        assert slope == pytest.approx(differences(total, layers[at]), abs=1e-5), "wrong gradient"


@given(st.sampled_from([CASES[0], CASES[4], CASES[6]]), st.integers(0, 999))
def test_the_networks_gradient_matches_finite_differences(case, seed):
    check_network_gradient(dropout.gradients, *case, seed)


def test_finite_differences_catch_their_twins():
    class Halved(Squared):
        def gradient(self, y, score):
            return score - y[:, None]

    with pytest.raises(AssertionError, match="wrong gradient"):
        check_gradient(Halved(), 0, 0)
    with pytest.raises(AssertionError, match="wrong gradient"):
        check_network_gradient(lambda *a: dropout.gradients(*a[:4], np.ones_like(a[4]), a[5]), *CASES[0], 0)


def check_mean_logit(model, keep, x):
    masks = np.array([*itertools.product([0, 1], repeat=len(model.layers[1]))])
    chances = np.where(masks, keep, 1 - keep).prod(axis=1)
    mean = sum(chance * dropout.forward(model.layers, x.to_numpy(), mask)[1] for chance, mask in zip(chances, masks))
    assert np.diff(np.log(model(x))) == pytest.approx(mean), "not the mean"


@given(st.integers(1, 8), st.sampled_from([0.3, 0.5, 0.9]), st.integers(0, 99))
def test_the_scaled_networks_logit_is_the_mean_over_all_subnetworks(hidden, keep, seed):
    task = example_task(seed, kind="binary")
    check_mean_logit(cf.dropout_net(hidden, keep, steps=20).fit(task), keep, task.x)


def test_that_law_catches_a_network_that_is_not_scaled():
    task = example_task(kind="binary")
    with pytest.raises(AssertionError, match="not the mean"):
        check_mean_logit(attrs.evolve(cf.dropout_net(4, steps=20).fit(task), keep=1.0), 0.5, task.x)


def test_the_network_standardises_its_own_input(boston):
    train, test = cf.holdout(0.3)(boston)[0]
    odd = boston.with_x(boston.x * 1e4 + 1e6).with_outcome(boston.y * 1e-3 + 50)
    plain, scaled = (cf.dropout_net().fit(task[train]).predict(task[test].x) for task in (boston, odd))
    assert ((plain - boston[test].y) ** 2).mean() < 17
    assert ((scaled - 50) * 1e3).to_numpy() == pytest.approx(plain, abs=1e-3)


def test_equals_glmboost(reference, boston):
    for _, expected in reference("glmboost_boston").iterrows():
        model = cf.boost(cf.componentwise(), steps=int(expected["mstop"])).fit(boston)
        assert model.coef.to_numpy() == pytest.approx(expected[boston.x.columns], abs=1e-8)
        assert model.intercept == pytest.approx(expected["intercept"], abs=1e-8)
        assert ((model.predict(boston.x) - boston.y) ** 2).mean() == pytest.approx(expected["train_mse"], abs=1e-8)


def test_boosted_trees_on_boston(boston):
    model = cf.stop_early(cf.boost(steps=200), 10).fit(boston)
    assert model.curve["cv"].min() ** 0.5 < 3.6
    assert model.curve["train"].is_monotonic_decreasing
    assert model.curve.loc[0].tolist() == pytest.approx([84.4, 84.4], abs=0.2)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
@pytest.mark.parametrize(("loss", "level"), [("absolute", 0.5), (cf.quantile(0.9), 0.9)])
def test_quantile_boosting_finds_the_quantile_at_any_scale(loss, level, scale):
    random = np.random.default_rng(0)
    x = random.integers(2, size=4000)
    model = cf.boost(loss=loss).fit(cf.Task(x, scale * (1 + 4 * x) * random.exponential(size=4000)))
    assert model.predict(np.arange(2)).to_numpy() / scale == pytest.approx(
        -np.log(1 - level) * np.array([1, 5]), rel=0.08
    )


@pytest.mark.parametrize("loss", ["poisson", "logistic", "exponential"])
def test_each_loss_recovers_its_model(loss):
    random = np.random.default_rng(0)
    x = random.normal(size=(5000, 2))
    y = random.poisson(np.exp(3 + x[:, 0])) if loss == "poisson" else random.logistic(size=5000) < x[:, 0]
    assert cf.boost(cf.componentwise(), loss=loss).fit(cf.Task(x, y)).coef.tolist() == pytest.approx([1, 0], abs=0.08)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("base", [None, KNeighborsRegressor(30), cf.treat() >> cf.linear(1.0)], ids=repr)
def test_any_base_learner_serves_any_outcome(kind, base):
    losses = cf.evaluate([cf.boost(base, steps=15), cf.mean()], example_task(size=300, kind=kind), cf.holdout())["loss"]
    assert losses["boost"] < 0.9 * losses["mean"]


def test_a_loss_that_does_not_suit_the_outcome_is_named():
    for loss, kind in (
        ("logistic", "regression"),
        ("poisson", "regression"),
        ("exponential", "multiclass"),
        ("hinge", "binary"),
    ):
        with pytest.raises(ValueError, match=loss):
            cf.boost(loss=loss).fit(example_task(kind=kind))


@pytest.mark.parametrize("roles", [["weight", "group"], ["time"]])
@pytest.mark.parametrize(
    ("kind", "make"),
    [
        ("multiclass", lambda steps: cf.treat() >> cf.boost(steps=steps, rate=0.5)),
        ("binary", lambda steps: cf.hist_boost(steps, rate=0.5)),
        ("regression", lambda steps: ensemble.HistGradientBoostingRegressor(max_iter=steps, min_samples_leaf=3)),
        (
            "binary",
            lambda steps: make_pipeline(StandardScaler(), ensemble.GradientBoostingClassifier(n_estimators=steps)),
        ),
    ],
)
def test_the_curve_is_the_loss_of_each_shorter_run(kind, make, roles):
    task = example_task(size=200, kind=kind, roles=roles).weighed()
    model = cf.stop_early(make(8), 3).fit(task)
    assert len(model.curve) == 9
    assert model.stop == model.curve["cv"].idxmin() > 0
    for step, shorter in ((0, make(0) if kind == "multiclass" else cf.mean()), (3, make(3))):
        assert model.curve["cv"][step] == pytest.approx(cf.evaluate(shorter, task, 3)["loss"].iloc[0])
    assert_same(model(task), cf.learner(make(model.stop)).fit(task)(task), "It is not the run that it chose.")


def test_steps_in_front_go_inside_the_stopping_rule():
    assert cf.treat() >> cf.stop_early(cf.boost()) == cf.stop_early(cf.treat() >> cf.boost())


def test_an_estimators_own_early_stopping_is_off_and_step_zero_is_the_mean():
    task = example_task(size=200)
    eager = ensemble.HistGradientBoostingRegressor(max_iter=5, early_stopping=True)
    assert not cf.stop_early(eager).fit(task).do_early_stopping_
    assert eager.early_stopping
    wild = cf.stop_early(ensemble.GradientBoostingRegressor(learning_rate=9, n_estimators=2)).fit(task)
    assert wild.stop == 0
    assert wild.predict(task.x).to_numpy() == pytest.approx(task.y.mean())
    with pytest.raises(TypeError, match="step by step"):
        cf.stop_early(cf.linear()).fit(task)
