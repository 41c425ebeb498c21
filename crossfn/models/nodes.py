"""Fitted trees as plain arrays, and the ways to find the leaf that a row reaches."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import attrs
import numpy as np

from crossfn.core.values import Array
from crossfn.data.tables import Matrix

if TYPE_CHECKING:
    from sklearn.tree._tree import Tree

LEAF = -1


@attrs.frozen(eq=False)
class Nodes:
    """One tree or several, depth first: a split's left child is the next node. A row goes left at or below the cut."""

    columns: Array  # that each node splits on, or LEAF
    cuts: Array
    missing_goes_left: Array
    right: Array  # how many nodes further on the right child is
    values: Array  # nodes by outputs. Only those of the leaves are used

    @staticmethod
    def of(tree: "Tree", values: Array) -> "Nodes":
        """From scikit-learn's, which compares 32-bit floats, so that a cut loses nothing by being one too."""
        rounded = tree.threshold.clip(None, np.finfo(np.float32).max).astype(np.float32)
        cuts = np.where(rounded > tree.threshold, np.nextafter(rounded, -np.inf), rounded).astype(float)
        right = np.maximum(tree.children_right - np.arange(tree.node_count), 0)
        nodes = Nodes(np.maximum(tree.feature, LEAF), cuts, tree.missing_go_to_left > 0, right, values)
        object.__setattr__(nodes, "_compiled", tree)  # which need not be built again
        return nodes

    @staticmethod
    def joined(trees: Sequence["Nodes"]) -> "Nodes":
        return Nodes(*map(np.concatenate, zip(*(attrs.astuple(tree, recurse=False) for tree in trees))))

    def first(self, trees: int) -> "Nodes":
        if trees >= len(self.roots):
            return self
        return Nodes(*(part[: self.roots[trees]] for part in attrs.astuple(self, recurse=False)))

    @cached_property
    def roots(self) -> Array:
        """A tree ends where it has one more leaf than it has splits."""
        ended = np.maximum.accumulate(np.cumsum(np.where(self.columns == LEAF, 1, -1)).clip(0))
        last_nodes = np.flatnonzero(np.diff(ended, prepend=0))
        return np.append(0, last_nodes + 1)[:-1]

    def walk(self, x: Array, roots: Array) -> Array:
        """Trees by rows of leaves. All the trees take each step down at once, which is quick for a few rows."""
        leaves = np.repeat(roots, len(x))
        moving = np.flatnonzero(self.columns[leaves] != LEAF)
        while len(moving):
            at = leaves[moving]
            found = x[moving % len(x), self.columns[at]]
            goes_left = np.where(np.isnan(found), self.missing_goes_left[at], found <= self.cuts[at])
            at += np.where(goes_left, 1, self.right[at])
            leaves[moving] = at
            moving = moving[self.columns[at] != LEAF]
        return leaves.reshape(len(roots), len(x))

    def leaves(self, x: Matrix) -> Array:
        """For one tree and many rows of 32-bit floats, by scikit-learn's compiled loop."""
        tree = self._compiled
        if x.shape[1] < tree.n_features:  # which that loop would read past
            raise ValueError(f"The tree splits on column {tree.n_features}, and the table has {x.shape[1]}.")
        leaves: Array = tree.apply(x)
        return leaves

    @cached_property
    def _compiled(self) -> "Tree":
        from sklearn.tree._tree import NODE_DTYPE, Tree

        count = len(self.columns)
        is_leaf = self.columns == LEAF
        nodes = np.zeros(count, NODE_DTYPE)
        nodes["left_child"] = np.where(is_leaf, LEAF, np.arange(1, count + 1))
        nodes["right_child"] = np.where(is_leaf, LEAF, np.arange(count) + self.right)
        nodes["feature"] = self.columns
        nodes["threshold"] = self.cuts
        nodes["missing_go_to_left"] = self.missing_goes_left
        tree = Tree(int(self.columns.max()) + 1, np.ones(1, dtype=np.intp), 1)
        tree.__setstate__({"max_depth": count, "node_count": count, "nodes": nodes, "values": np.zeros((count, 1, 1))})
        return tree
