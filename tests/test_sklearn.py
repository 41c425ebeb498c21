import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.inspection import partial_dependence
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import crossfn as cf
from crossfn.sklearn import Classifier, Regressor, Transformer
from crossfn.testing import assert_same, example_task

HOUSES = cf.datasets.houses(400).set_axis(np.arange(400) // 2)
X, Y = HOUSES.drop(columns="price"), HOUSES["price"]


def expected_failures(estimator):
    reason = "Weights are relative, and repeating a row changes the folds."
    return {} if isinstance(estimator, Transformer) else {"check_sample_weight_equivalence_on_dense_data": reason}


@pytest.mark.filterwarnings("ignore::crossfn.InSampleWarning")
@parametrize_with_checks([Transformer(), Regressor(), Classifier()], expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_fit_transform_is_the_cross_frame_with_weights_and_groups():
    weight, group = np.arange(400) % 3, np.arange(400) // 8
    expected = cf.cross_fit(cf.treat(), cf.Task(X, Y, weight=weight, group=group, categorical="zip"))
    transformer = Transformer(categorical=["zip"]).set_output(transform="pandas")
    assert_same(transformer.fit_transform(X, Y, sample_weight=weight, groups=group), expected.frame, "They differ.")
    assert_same(pickle.loads(pickle.dumps(transformer)).transform(X[:9]), expected.model(X[:9]), "They differ.")


def test_feature_names_come_through_column_transformers_and_arrays():
    impact = cf.treat(codes="impact")
    columns = ColumnTransformer([("cf", Transformer(impact), ["style", "agent"])]).fit(X, Y)
    assert columns.get_feature_names_out().tolist() == ["cf__style_impact", "cf__agent_impact"]
    after_array = make_pipeline(SimpleImputer(), Transformer(impact, categorical=[1])).fit(X[["age", "zip"]], Y)
    assert after_array.get_feature_names_out().tolist() == ["zip_impact"]


def test_grid_search_reaches_the_settings_of_a_default_learner():
    pipeline = make_pipeline(Transformer(categorical="zip"), Ridge())
    search = GridSearchCV(pipeline, {"transformer__learner__smoothing": [1e9, 3]}, cv=3).fit(X, Y)
    assert search.best_estimator_[0].learner == cf.treat(smoothing=3)
    assert pipeline[0].learner is None


def test_nested_settings_go_by_step_and_member():
    regressor = Regressor(cf.treat() >> cf.super_learner([cf.forest(5), Ridge()]))
    regressor.set_params(learner__treat__collar=0.1, learner__beside__Ridge__alpha=3, learner__beside__forest__n=9)
    assert regressor.learner == cf.treat(collar=0.1) >> cf.super_learner([cf.forest(9), Ridge(3)])
    assert Classifier().set_params(learner__treat__rare_count=2).get_params()["learner__treat__rare_count"] == 2
    with pytest.raises(ValueError, match="no setting 'nope'"):
        Transformer().set_params(learner__nope=1)


def test_groups_are_routed_to_the_inner_folds():
    seen = []
    spy = cf.learner(lambda train, x: seen.append(train.group.nunique()) or np.zeros(len(x)))
    with sklearn.config_context(enable_metadata_routing=True):
        regressor = Regressor(spy).set_fit_request(groups=True)
        cross_val_score(regressor, X, Y, cv=GroupKFold(2), params={"groups": np.arange(400) % 10})
    assert seen == [5, 5]


def test_partial_dependence_on_a_messy_table():
    regressor = Regressor(cf.treat() >> cf.linear(), categorical="zip").fit(X, Y)
    curve = partial_dependence(regressor, X.dropna(), ["area"], grid_resolution=3)
    assert np.diff(curve["average"][0]) / np.diff(curve["grid_values"][0]) == pytest.approx(
        regressor.model_.coef["area"]
    )


def test_a_classifier_sorts_its_classes_as_scikit_learn_does():
    task = example_task(kind="multiclass")
    y = pd.Series(pd.Categorical(task.y, ["top", "low", "mid"]))
    classifier = Classifier(cf.tree()).fit(task.x, y)
    assert classifier.classes_.tolist() == ["low", "mid", "top"]
    assert classifier.score(task.x, y) == 1
