"""Test loss of the same models behind `treat()` and behind other encoders: python -m benchmarks.encoders."""

import warnings

import category_encoders
import numpy as np
import skrub
from sklearn import ensemble, linear_model, metrics
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

import crossfn as cf
from benchmarks import tables
from benchmarks.timing import header, row


def plain(task):
    """A task's predictors as a scikit-learn user holds them: the same columns, with integer codes as text."""
    return task.x.astype(dict.fromkeys(task.categorical, str))


def held_out_loss(task, prediction):
    if task.classes:
        return metrics.log_loss(task.target, prediction, labels=range(len(task.classes)))
    return metrics.mean_squared_error(task.target, prediction)


def predict(estimator, task, x):
    return estimator.predict_proba(x) if task.classes else estimator.predict(x)


def by_type(encoder):
    numbers = SimpleImputer(add_indicator=True)
    return ColumnTransformer(
        [("text", encoder, make_column_selector(dtype_exclude=["number", "bool"]))], remainder=numbers
    )


def target_encoder(task):
    return by_type(TargetEncoder(target_type="auto" if task.classes else "continuous"))


def peers(task):
    catboost = category_encoders.CatBoostEncoder()
    many = category_encoders.wrapper.PolynomialWrapper(catboost) if len(task.classes) > 2 else catboost
    return {
        "TargetEncoder": target_encoder(task),
        "category_encoders": by_type(many),
        "skrub": make_pipeline(skrub.TableVectorizer(), SimpleImputer(add_indicator=True)),
    }


def models(task):
    alphas = np.logspace(-2, 5, 15)
    linear = linear_model.LogisticRegression(max_iter=1000) if task.classes else linear_model.RidgeCV(alphas)
    boosted = ensemble.HistGradientBoostingClassifier if task.classes else ensemble.HistGradientBoostingRegressor
    return {"linear": make_pipeline(StandardScaler(), linear), "boosted": boosted(random_state=0)}


if __name__ == "__main__":
    import category_encoders.wrapper

    warnings.simplefilter("ignore")
    header(
        "Table",
        "Model",
        "`treat()`",
        "`TargetEncoder`",
        "category_encoders `CatBoostEncoder`",
        "skrub `TableVectorizer`",
    )
    for real in tables.MESSY:
        train, test = real.split()
        np.random.seed(0)
        prepared = cf.cross_fit(cf.treat(), train)
        encoded = [(prepared.frame, prepared.task.target, prepared.model(test))]
        for encoder in peers(train).values():
            x = plain(train).reset_index(drop=True)
            encoded.append((encoder.fit_transform(x, train.target), train.target, encoder.transform(plain(test))))
        for name, model in models(train).items():
            losses = [held_out_loss(test, predict(model.fit(x, y), test, later)) for x, y, later in encoded]
            row(real.name, name, *(f"{loss:.4g}" for loss in losses))
