"""A combiner whose weights depend on the row."""

from collections.abc import Hashable

import attrs
import numpy as np
import pandas as pd

from crossfn.compose.stack import Combiner
from crossfn.compose.steps import Steps
from crossfn.core.values import Array, as_names
from crossfn.data.names import Inputs, safe_names
from crossfn.data.numbers import Numbers
from crossfn.data.tables import Table, as_frame, index_of
from crossfn.data.task import Task
from crossfn.learning.model import Model
from crossfn.models.linear import Linear


@attrs.frozen(eq=False, repr=False)
class FeatureWeighted(Combiner):
    """Sill et al.'s stacking: each learner's weight is linear in the numeric predictors `columns`.

    >>> x = pd.DataFrame({"x": np.linspace(0, 1, 50)})
    >>> blend = cf.stack([cf.linear(), cf.tree()], cf.feature_weighted(["x"]))
    >>> blend.fit(cf.Task(x, x["x"].to_numpy() ** 2)).coef.index.tolist()
    ['linear', 'tree', 'linear_x_x', 'tree_x_x']
    """

    spelling = "feature_weighted"
    columns: tuple[Hashable, ...] = attrs.field(converter=as_names)

    @property
    def carried(self) -> tuple[Hashable, ...]:
        return self.columns

    def fit(self, task: Task) -> Model:
        # Σ (a + Σ b feature) member is linear in the members and in their products with the features.
        frame = as_frame(task.x).rename(columns=str)
        names = pd.Index(map(str, self.columns))
        features = Numbers.of(Inputs(names, named=True)(frame), (), self.spelling)
        members = Numbers.of(frame.drop(columns=names), (), self.spelling)
        products = Products(features, members, np.average(features(frame), axis=0, weights=task.weights))
        return Steps(products, Linear().fit(task.with_x(products.apply(frame))))


feature_weighted = FeatureWeighted


@attrs.frozen(eq=False, repr=False)
class Products(Model):
    """The members, and then their products with each centred feature."""

    features: Numbers
    members: Numbers
    centre: Array

    def apply(self, x: Table) -> pd.DataFrame:
        frame = as_frame(x).rename(columns=str)
        members = self.members(frame)
        blocks = [members]
        labels = list(self.members.inputs.names)
        for feature, values in zip(self.features.inputs.names, (self.features(frame) - self.centre).T):
            blocks.append(members * values[:, None])
            labels += [f"{member}_x_{feature}" for member in self.members.inputs.names]
        return pd.DataFrame(np.hstack(blocks), index_of(x), safe_names(labels))
