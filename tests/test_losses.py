"""The lasso, and learners under other losses than the default."""

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model

import crossfn as cf
from crossfn.testing import check_learner, tasks

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 8))
X = (X - X.mean(axis=0)) / X.std(axis=0)
SIGNAL = X[:, 0] - 0.5 * X[:, 1]
Y = 50 + 10 * (SIGNAL + RANDOM.normal(size=300))
COUNTS = RANDOM.poisson(np.exp(SIGNAL)).astype(float)
WEIGHTS = np.tile([0.5, 1.5], 150)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("l1", [1, 0.3])
def test_the_elastic_net_is_scikit_learns_on_a_standardised_outcome(l1, form):
    peer = linear_model.ElasticNet(30 / 300, l1_ratio=l1, tol=1e-10).fit(X, Y / Y.std())
    model = cf.linear(30, l1=l1).fit(cf.Task(form(X), Y))
    assert model.coef.to_numpy() == pytest.approx(peer.coef_ * Y.std(), abs=1e-4)
    assert (model.coef == 0).tolist() == (peer.coef_ == 0).tolist()


def test_a_weight_is_so_many_copies_to_the_lasso():
    copies = np.repeat(np.arange(300), (2 * WEIGHTS).astype(int))
    weighted = cf.linear(10, l1=1).fit(cf.Task(X, Y, weight=WEIGHTS))
    assert weighted.coef.to_numpy() == pytest.approx(cf.linear(20, l1=1).fit(cf.Task(X[copies], Y[copies])).coef)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("cuts", [[50], [45, 55]])
def test_the_logistic_lasso_is_scikit_learns(cuts):
    classes = np.digitize(Y, cuts)
    peer = linear_model.LogisticRegression(C=0.1, penalty="elasticnet", l1_ratio=1, solver="saga", tol=1e-8)
    model = cf.linear(10, l1=1).fit(cf.Task(X, classes, kind="classification"))
    assert model(X).to_numpy() == pytest.approx(peer.fit(X, classes).predict_proba(X), abs=1e-4)
    assert (model.coef == 0).to_numpy().mean() > 0.4


@pytest.mark.parametrize("classes", [False, True])
def test_the_lasso_finds_a_few_columns_among_many(classes):
    x = np.random.default_rng(1).normal(size=(150, 400))
    y = 2 * x[:, 0] - 2 * x[:, 1] + np.random.default_rng(2).normal(size=150)
    coef = cf.linear(l1=1).fit(cf.Task(x, y > 0 if classes else y)).coef
    assert set(coef.abs().nlargest(2).index) == {0, 1}
    assert (coef == 0).mean() > 0.85


def test_poisson_and_quantile_lines_are_scikit_learns():
    peer = linear_model.PoissonRegressor(alpha=3 / 300, tol=1e-10).fit(X, COUNTS)
    model = cf.linear(3, loss="poisson").fit(cf.Task(X, COUNTS, kind="regression"))
    assert model.predict(X).to_numpy() == pytest.approx(peer.predict(X), rel=1e-4)
    peer = linear_model.QuantileRegressor(quantile=0.8, alpha=0).fit(X, Y, WEIGHTS)
    model = cf.linear(0, loss=cf.quantile(0.8)).fit(cf.Task(X, Y, weight=WEIGHTS))
    assert model.predict(X).to_numpy() == pytest.approx(peer.predict(X), abs=0.3)


@pytest.mark.parametrize("make", [cf.linear, cf.hist_boost, cf.symmetric_boost])
def test_a_quantile_has_its_share_of_new_outcomes_below_it(make):
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 2))
    y = 1e6 * (x[:, 0] + random.exponential(size=3000))
    prediction = make(loss=cf.quantile(0.8)).fit(cf.Task(x[:2000], y[:2000])).predict(x[2000:])
    assert np.mean(y[2000:] < prediction) == pytest.approx(0.8, abs=0.05)
    assert np.corrcoef(prediction, x[2000:, 0])[0, 1] > 0.9


@pytest.mark.parametrize("make", [cf.linear, cf.hist_boost, cf.symmetric_boost])
def test_a_poisson_learner_predicts_positive_rates(make):
    rates = cf.cross_apply(make(loss="poisson"), cf.Task(X, COUNTS, kind="regression"), 2).iloc[:, 0]
    assert rates.min() > 0
    assert np.corrcoef(np.log(rates), SIGNAL)[0, 1] > 0.8


@pytest.mark.parametrize("learner", [cf.linear(1.0, l1=0.5), cf.linear(1.0, loss="absolute"), cf.symmetric_boost(5)])
def test_they_obey_the_laws(learner):
    kinds = ["regression"] if learner.loss else ["regression", "binary", "multiclass"]
    check_learner(learner, tasks(kinds), examples=6)


def test_a_function_is_a_loss_for_judging():
    task = cf.Task(X, Y)
    stacks = [
        cf.super_learner([cf.mean(), cf.linear(1.0)], loss=loss) for loss in (lambda y, p: abs(y - p), "absolute")
    ]
    pd.testing.assert_frame_equal(*(stack.fit(task).leaderboard for stack in stacks), atol=1e-3, check_names=False)
    classes = cf.Task(X, np.where(Y > 50, "yes", "no"))
    tables = [cf.evaluate(cf.linear(1.0), classes, loss=loss) for loss in (lambda y, p: (y - p) ** 2, "squared")]
    pd.testing.assert_frame_equal(*tables, check_names=False)


@pytest.mark.parametrize("make", [cf.linear, cf.hist_boost, cf.symmetric_boost, cf.boost])
def test_a_function_is_refused_where_a_gradient_is_needed(make):
    with pytest.raises(ValueError, match="needs the gradient"):
        make(loss=lambda y, p: abs(y - p)).fit(cf.Task(X, Y))


def test_a_function_of_all_the_rows_together_is_pointed_elsewhere():
    with pytest.raises(ValueError, match="one number a row"):
        cf.evaluate(cf.mean(), cf.Task(X, Y), loss=lambda y, p: abs(y - p).mean())


@attrs.frozen
class Twice(cf.Loss):
    def __call__(self, y, prediction):
        return (y - prediction[:, 0]) ** 2

    def gradient(self, y, score):
        return 2 * (score - y[:, None])

    def curvature(self, y, score):
        return np.full(score.shape, 2.0)


@pytest.mark.parametrize(
    "make", [lambda **given: cf.linear(0, **given), lambda **given: cf.symmetric_boost(9, **given)]
)
def test_a_loss_with_its_own_gradient_is_followed(make):
    ours, usual = (make(loss=loss).fit(cf.Task(X, Y)).predict(X) for loss in (Twice(), None))
    assert ours.to_numpy() == pytest.approx(usual.to_numpy(), abs=1e-3)


def test_boosting_a_users_loss_does_not_depend_on_the_units():
    small, large = (cf.boost(loss=Twice(), steps=9).fit(cf.Task(X, Y * unit)).predict(X) for unit in (1, 1000))
    assert large.to_numpy() == pytest.approx(1000 * small.to_numpy(), rel=0.01)


@pytest.mark.parametrize("make", [cf.hist_boost, cf.symmetric_boost, cf.boost])
@pytest.mark.parametrize("loss", ["absolute", cf.quantile(0.3)], ids=str)
def test_a_quantile_is_learned_where_most_outcomes_are_zero(make, loss):
    hinge = 5 * np.maximum(X[:, 0] - 0.3, 0)
    prediction = make(loss=loss).fit(cf.Task(X[:, :2], hinge)).predict(X[:, :2])
    assert np.mean(np.abs(prediction - hinge)) < 0.3 * hinge.mean()


def test_the_best_constant_and_steady_go_by_any_loss_whatever_its_fixed_part():
    def cost(y, prediction):
        return 1000 + np.abs(y - prediction)

    task = cf.Task(X[:299], np.exp(SIGNAL[:299]))
    assert cf.mean(cost).fit(task).value == pytest.approx(task.y.median(), abs=1e-3)
    boards = [
        cf.stack([cf.mean(), cf.linear(1.0)], cf.steady(loss)).fit(task).leaderboard for loss in (cost, "absolute")
    ]
    assert boards[0]["weight"].to_numpy() == pytest.approx(boards[1]["weight"].to_numpy(), abs=0.01)
