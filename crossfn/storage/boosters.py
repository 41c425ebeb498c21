"""LightGBM, XGBoost and CatBoost models, in their own formats, which their later versions read."""

import abc
import importlib
import re
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs
import numpy as np

from crossfn.core.values import Array
from crossfn.data.tables import Table

LIBRARIES = {
    **dict.fromkeys(["LGBMRegressor", "LGBMClassifier"], "lightgbm"),
    **dict.fromkeys(["XGBRegressor", "XGBClassifier", "XGBRFRegressor", "XGBRFClassifier"], "xgboost"),
    **dict.fromkeys(["CatBoostRegressor", "CatBoostClassifier"], "catboost"),
}


class AnyBooster(abc.ABC):  # noqa: B024
    """What `isinstance` can ask for without importing them. A subclass may predict otherwise, and so is none."""

    @classmethod
    def __subclasshook__(cls, other: type) -> bool:
        return other is LoadedLightGBM or LIBRARIES.get(other.__name__) == other.__module__.partition(".")[0]


@attrs.frozen(eq=False)
class LoadedLightGBM:
    """LightGBM's scikit-learn classes cannot be given a stored model, so this stands in for them."""

    booster_: Any
    classes_: Array | None

    def predict(self, x: Table) -> Array:
        if self.classes_ is None:
            return np.asarray(self.booster_.predict(x))
        return np.asarray(self.classes_[self.predict_proba(x).argmax(axis=1)])

    def predict_proba(self, x: Table) -> Array:
        found = np.asarray(self.booster_.predict(x))
        return np.column_stack([1 - found, found]) if found.ndim == 1 else found


def pack(estimator: Any) -> dict[str, object]:
    name = "LGBMRegressor" if isinstance(estimator, LoadedLightGBM) else type(estimator).__name__
    return {**_packed(estimator, name), "release": _release(importlib.import_module(LIBRARIES[name]))}


def _release(library: ModuleType) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", library.__version__)[:2]]


def _packed(estimator: Any, name: str) -> dict[str, object]:
    if LIBRARIES[name] == "lightgbm":
        classes = getattr(estimator, "classes_", None)
        name = "LGBMRegressor" if classes is None else "LGBMClassifier"
        settings = {"classes": None if classes is None else classes.tolist()}
        return {"name": name, "model": estimator.booster_.model_to_string().encode(), "settings": settings}
    if LIBRARIES[name] == "xgboost":
        settings = {setting: getattr(estimator, setting) for setting in ("missing", "enable_categorical", "booster")}
        return {"name": name, "model": bytes(estimator.get_booster().save_raw("ubj")), "settings": settings}
    with tempfile.TemporaryDirectory() as folder:
        estimator.save_model(str(Path(folder, "model")))
        return {"name": name, "model": Path(folder, "model").read_bytes(), "settings": {}}


def unpack(name: str, model: bytes, settings: dict[str, Any], release: list[int]) -> object:
    library = _imported(LIBRARIES[name], release)
    if LIBRARIES[name] == "lightgbm":
        classes = None if settings["classes"] is None else np.array(settings["classes"])
        return LoadedLightGBM(library.Booster(model_str=model.decode()), classes)
    estimator = getattr(library, name)(**settings)
    if LIBRARIES[name] == "xgboost":
        estimator.load_model(bytearray(model))
        return estimator
    with tempfile.TemporaryDirectory() as folder:  # from bytes, it would forget its loss, and so a Poisson model's exp
        Path(folder, "model").write_bytes(model)
        estimator.load_model(str(Path(folder, "model")))
    return estimator


def _imported(name: str, release: list[int]) -> ModuleType:
    """An older release may misread a model in silence, as XGBoost 3.0 does the intercept of 3.1."""
    major, minor = release
    remedy = f'The model has a member of {name} {major}.{minor}. Run: pip install "{name}>={major}.{minor}"'
    try:
        library = importlib.import_module(name)
    except ImportError as error:
        raise ImportError(remedy) from error
    if _release(library) < release:
        raise ImportError(remedy)
    return library
