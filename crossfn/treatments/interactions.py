"""Which columns `treat(interactions="auto")` codes together. It is decided from the predictors alone."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice
from typing import TypeAlias

import numpy as np

from crossfn.core.values import Array
from crossfn.data.levels import Levels, Pair, paired

Found: TypeAlias = tuple[Levels | Pair, Array]  # a reader, and each row's slot

MOST_COLUMNS = 9  # that are combined: those with the most levels, which trees are worst at
MOST_CODES = 120  # impact codes. Three classes or more take one each
LEAST_REPEATED = 0.5  # of the rows must share their level with another


def is_repeated(slots: Array) -> bool:
    counts = np.bincount(slots)
    return bool(counts[counts > 1].sum() >= LEAST_REPEATED * len(slots))


def automatic(levels: Iterable[Found], numbers: Iterable[Found], codes_each: int) -> Iterator[Found]:
    """The `numbers` whose values repeat, as levels. Then pairs and triples of those and of the columns of `levels`."""
    repeated = [found for found in numbers if is_repeated(found[1])]
    candidates = [*repeated, *(found for found in levels if is_repeated(found[1]))]
    finest = sorted(candidates, key=lambda found: -found[0].size)[:MOST_COLUMNS]
    most = max(MOST_CODES // codes_each, 1)
    alone = sorted((found for found in repeated if found[0].size > 4), key=lambda found: -found[0].size)[: most // 4]
    yield from alone
    yield from islice(_combined(finest), most - len(alone))


def _combined(columns: Sequence[Found]) -> Iterator[Found]:
    pairs = {}
    for first, second in combinations(range(len(columns)), 2):
        if (pair := _if_useful(columns[first], columns[second])) is not None:
            pairs[first, second] = pair
            yield pair
    for first, second, third in combinations(range(len(columns)), 3):
        if all(two in pairs for two in combinations((first, second, third), 2)):
            triple = _if_useful(pairs[first, second], columns[third])
            if triple is not None:
                yield triple


def _if_useful(left: Found, right: Found) -> Found | None:
    """None if the two together are too fine to learn from, or hardly finer than one of them."""
    reader, slots = paired(*left, *right)
    is_finer = reader.size > 1.05 * max(left[0].size, right[0].size)
    return (reader, slots) if is_finer and is_repeated(slots) else None
