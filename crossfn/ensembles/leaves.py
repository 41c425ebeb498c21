"""Who shares a leaf with whom, as products of sparse rows-by-nodes matrices."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from crossfn.core.values import Array
from crossfn.learning.task import coarse
from crossfn.models.tree import TreeModel


def _membership(trees: Sequence[Any], x: Any, chosen: Iterable[Array], weights: Array | None = None) -> Any:
    """A row of `x` by a node of any tree: its weight where the tree's `chosen` rows put it in that leaf."""
    from scipy import sparse

    if not all(isinstance(tree, TreeModel) for tree in trees):
        raise TypeError("Only trees have leaves. Use forest(), extra_trees() or bag(tree()).")
    blocks = []
    for tree, at in zip(trees, chosen):
        values = np.ones(len(at)) if weights is None else coarse(weights[at])
        blocks.append(sparse.csc_array((values, (at, tree.leaves(x[at]))), (x.shape[0], len(tree.values))))
    return sparse.hstack(blocks, format="csc")


def proximity(trees: Sequence[Any], x: Any, left_out: Iterable[Array]) -> Any:
    from scipy import sparse

    # A bit for each row and tree, so that counting the trees that left out both of a pair takes a few words.
    bits = np.zeros((-(-len(trees) // 64), x.shape[0]), dtype=np.uint64)

    def recorded(number: int, held: Array) -> Array:
        bits[number // 64, held] |= np.uint64(1 << number % 64)
        return held

    leaves = _membership(trees, x, map(recorded, range(len(trees)), left_out)).tocsr()
    met = (leaves @ leaves.T).tocsr()
    chances = np.zeros(met.nnz)
    for word in bits:
        chances += np.bitwise_count(np.repeat(word, np.diff(met.indptr)) & word[met.indices])
    shares = sparse.csr_array((met.data / chances, met.indices, met.indptr), met.shape)
    return shares.maximum(sparse.eye_array(x.shape[0], format="csr"))


def smoother(trees: Sequence[Any], x: Any, weights: Array | None, drawn: Iterable[Array], new: Any) -> Any:
    inside = _membership(trees, x, drawn, weights)
    inside.data /= np.repeat(inside.sum(axis=0), np.diff(inside.indptr))
    return (_membership(trees, new, [np.arange(new.shape[0])] * len(trees)) @ inside.T).tocsr() / len(trees)
