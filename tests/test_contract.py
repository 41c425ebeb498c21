"""A user's learner has one method to write, and gets all that crossfn's own get."""

import pickle
from functools import partial

import attrs
import numpy as np
import pandas as pd
import pytest

import crossfn as cf
from crossfn.sklearn import Classifier
from crossfn.testing import assert_same, example_task

TWO_CLASSES = example_task(kind="binary")


def constant_column(value, x):
    return pd.DataFrame({"p": value}, index=x.index)


@attrs.frozen
class Share(cf.Learner):
    def fit(self, task):
        return partial(constant_column, (task.y == task.classes[1]).mean())


def test_one_column_of_probabilities_is_a_prediction_everywhere():
    ours = cf.evaluate({"it": cf.mean()}, TWO_CLASSES)
    assert_same(cf.evaluate({"it": Share()}, TWO_CLASSES), ours, "evaluate", 1e-12)
    skewed = TWO_CLASSES[np.argsort(TWO_CLASSES.target)[10:]]
    assert set(Share().fit(skewed).predict(skewed.x)) == {"mid"}
    assert_same(cf.bag(Share(), 3).fit(skewed)(skewed.x), cf.bag(cf.mean(), 3).fit(skewed)(skewed.x), "bag", 1e-12)
    assert Classifier(Share()).fit(skewed.x, skewed.y).predict_proba(skewed.x)[0] == pytest.approx([1 / 3, 2 / 3])


def test_one_column_that_is_no_probability_stays_a_variable():
    coder = cf.learner(lambda train, x: x[["a"]])
    assert cf.cross_apply(coder, TWO_CLASSES).columns.tolist() == ["a"]
    with pytest.raises(TypeError, match="variables, not a prediction"):
        cf.evaluate(coder, TWO_CLASSES)


def test_the_model_takes_records_pickles_and_shows_the_callables_attributes():
    model = pickle.loads(pickle.dumps(Share().fit(TWO_CLASSES)))
    assert model({"a": 0, "b": 0})["p"].tolist() == [0.5]
    assert model.args == (0.5,)


def test_fit_may_call_super_take_options_or_come_from_a_mixin():
    @attrs.frozen
    class Child(Share):
        def fit(self, task, *, rows=None):
            return super().fit(task[:rows])

    class Mixin:
        def fit(self, task):
            return lambda x: np.full(len(x), 0.9)

    class Mixed(Mixin, cf.Learner):
        pass

    class Other(Mixin):
        def fit(self, task):
            return lambda x: np.full(len(x), 0.1)

    class Diamond(Mixed, Other):
        pass

    class Static(cf.Learner):
        fit = staticmethod(Share().fit)

    assert Diamond().fit(TWO_CLASSES).predict(TWO_CLASSES.x[:1]).tolist() == ["low"]
    assert Static().fit(TWO_CLASSES).args == (0.5,)
    assert Child().fit(TWO_CLASSES, rows=1).predict(TWO_CLASSES.x[:1]).tolist() == TWO_CLASSES.y[:1].tolist()
    assert Mixed().fit(TWO_CLASSES).predict(TWO_CLASSES.x[:1]).tolist() == ["mid"]


def test_folds_bend_inside_a_users_code():
    task = cf.Task(np.arange(9.0), np.arange(9.0) / 2, group=np.arange(9) // 3)
    counts = cf.learner(lambda train, x: np.full(len(x), len(cf.kfold(5)(train))))
    assert counts.fit(task).predict(task.x)[0] == 3


@pytest.mark.parametrize("refit", [True, False])
def test_a_member_is_settled_with_or_without_a_refit(refit):
    @attrs.frozen
    class Dummies(cf.Learner):
        levels: tuple = ()

        def settle(self, task):
            return Dummies(tuple(task.x["c"].unique()))

        def fit(self, task):
            return lambda x: pd.DataFrame({level: x["c"] == level for level in self.levels or task.x["c"].unique()})

    task = cf.Task(pd.DataFrame({"c": [*"ab" * 10, "rare"]}), np.arange(21) / 2)
    assert cf.stack([Dummies()], cf.linear(1.0), refit=refit).fit(task).frame.shape == (21, 3)


def test_a_fit_that_breaks_the_contract_is_named():
    class Forgetful(cf.Learner):
        def fit(self, task):
            task.x.iloc[0, 0] = 99

    with pytest.raises(TypeError, match="Forgetful.fit returned None"):
        Forgetful().fit(TWO_CLASSES)
    assert TWO_CLASSES.x.iloc[0, 0] != 99
    with pytest.raises(TypeError, match="cf.Task"):
        Share().fit(TWO_CLASSES.x)


@attrs.frozen
class Walk(cf.Learner):
    """Predicts the number of steps that it has taken."""

    steps: int = 9

    def most_steps(self):
        return self.steps

    def with_steps(self, steps):
        return Walk(steps)

    def fit(self, task):
        def model(x):
            return np.full(len(x), float(self.steps))

        model.stages = lambda x: ((step, np.full(len(x), float(step))) for step in range(self.steps + 1))
        return model


def test_a_users_learner_stops_early():
    task = example_task(messy=True).with_outcome(np.linspace(3, 5, 40))
    model = (cf.treat() >> cf.stop_early(Walk())).fit(task)
    assert model.curve["cv"].to_numpy() == pytest.approx(task.y.var(ddof=0) + (np.arange(10) - 4) ** 2)
    assert set(model.predict(task.x)) == {4}
