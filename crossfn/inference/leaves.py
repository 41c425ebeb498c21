"""Who shares a leaf with whom, as products of sparse rows-by-nodes matrices."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from crossfn.core.foreign import Sparse
from crossfn.core.values import Array
from crossfn.data.tables import Matrix
from crossfn.data.weights import coarse
from crossfn.learning.model import Model
from crossfn.models.tree import TreeModel


def _membership(trees: Sequence[Model], x: Matrix, chosen: Iterable[Array], weights: Array | None = None) -> Sparse:
    """A row of `x` by a node of any tree: its weight where the tree's `chosen` rows put it in that leaf."""
    from scipy import sparse

    blocks = []
    for tree, at in zip(trees, chosen):
        if not isinstance(tree, TreeModel):
            raise TypeError("Only trees have leaves. Use forest(), extra_trees() or bag(tree()).")
        values = np.ones(len(at)) if weights is None else coarse(weights[at])
        shape = (x.shape[0], len(tree.nodes.values))
        blocks.append(sparse.csc_array((values, (at, tree.leaves(x[at]))), shape))
    return sparse.hstack(blocks, format="csc")


def proximity(trees: Sequence[Model], x: Matrix, left_out: Iterable[Array]) -> Sparse:
    """For each pair of rows: the trees in which they meet out of bag, over the trees that left out both."""
    from scipy import sparse

    # A bit for each row and tree, so that counting the trees that left out both of a pair takes a few words.
    bits = np.zeros((math.ceil(len(trees) / 64), x.shape[0]), dtype=np.uint64)

    def recorded() -> Iterator[Array]:
        for number, held in enumerate(left_out):
            word, bit = divmod(number, 64)
            bits[word, held] |= np.uint64(1 << bit)
            yield held

    leaves = _membership(trees, x, recorded()).tocsr()
    met = (leaves @ leaves.T).tocsr()
    chances = np.zeros(met.nnz)
    for word in bits:
        of_row = np.repeat(word, np.diff(met.indptr))
        chances += np.bitwise_count(of_row & word[met.indices])
    shares = sparse.csr_array((met.data / chances, met.indices, met.indptr), met.shape)
    return shares.maximum(sparse.eye_array(x.shape[0], format="csr"))


def smoother(trees: Sequence[Model], x: Matrix, weights: Array | None, drawn: Iterable[Array], new: Matrix) -> Sparse:
    """For each new row and training row: the mean over trees of the training row's share of the new row's leaf."""
    shares = _membership(trees, x, drawn, weights)
    shares.data /= np.repeat(shares.sum(axis=0), np.diff(shares.indptr))
    every_row = np.arange(new.shape[0])
    reached = _membership(trees, new, [every_row] * len(trees))
    return (reached @ shares.T).tocsr() / len(trees)
