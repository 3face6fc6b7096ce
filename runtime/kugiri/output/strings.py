"""String columns that are converted to Python objects only on request, and in bulk."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kugiri.arrays import concatenate_ranges, factorize, to_object_array
from kugiri.backend.engines import get_fastest_engine
from kugiri.kernels.interning import StringSlices, intern_strings
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.types import AnyArray, BoolArray, Int64Array, ObjectArray
from kugiri.text.code_points import from_code_points

_CHARACTERS_PER_BLOCK = 1 << 17
#: Below this count, creating every string is faster than deduplicating them.
_MIN_STRINGS_TO_INTERN = 256


class Slices(NamedTuple):
    """String i is `codes[start[i]:end[i]]`. `codes` extends at least one element past any end."""

    codes: AnyArray
    start: Int64Array
    end: Int64Array

    def select(self, index: Int64Array | BoolArray | slice) -> "Slices":
        return Slices(self.codes, self.start[index], self.end[index])

    def join_code_points(self, separator: int) -> AnyArray:
        """Return the code points of all strings, each followed by `separator`."""
        sizes = self.end - self.start + 1
        codes = self.codes[concatenate_ranges(self.start, sizes)]
        codes[counts_to_offsets(sizes)[1:] - 1] = separator
        return codes

    def tolist(self) -> list[str]:
        strings: list[str] = []
        offsets = counts_to_offsets(self.end - self.start + 1)
        block_starts = offsets.searchsorted(np.arange(0, offsets[-1], _CHARACTERS_PER_BLOCK))
        for first, last in pairwise(dict.fromkeys([*block_starts.tolist(), len(self.start)])):
            block = self.select(slice(first, last))
            text = from_code_points(block.join_code_points(0))
            block_strings = text.split("\0")[:-1]
            if len(block_strings) != len(block.start):  # Some strings contain NULs.
                bounds = counts_to_offsets(block.end - block.start + 1).tolist()
                block_strings = [text[start : stop - 1] for start, stop in pairwise(bounds)]
            strings += block_strings
        return strings

    def to_categorical(
        self, labels: Int64Array | None = None, ambiguous_labels: range = range(1)
    ) -> "Categorical":
        """Return these strings, which must be non-empty, with equal strings sharing one object.

        Strings with the same label are assumed equal, unless the label is in `ambiguous_labels`.
        """
        if len(self.start) < _MIN_STRINGS_TO_INTERN:
            return Categorical(self.tolist(), np.arange(len(self.start)))
        labels = np.zeros_like(self.start) if labels is None else labels
        run_interning = get_fastest_engine().bind(intern_strings, StringSlices(*self))
        representatives, indices = run_interning(
            labels, ambiguous_labels.start, ambiguous_labels.stop
        )
        return Categorical(self.select(representatives).tolist(), indices)


class Categorical(NamedTuple):
    """String i is `values[indices[i]]`. `values` may contain duplicates and unused strings."""

    values: list[str]
    indices: Int64Array

    def to_object_array(self) -> ObjectArray:
        return to_object_array(self.values).take(self.indices)

    def select(self, index: Int64Array | BoolArray | slice) -> "Categorical":
        return Categorical(self.values, self.indices[index])

    def remove_unused_values(self) -> "Categorical":
        """Return the same strings, with only the values that `indices` refers to."""
        used_indices, indices = factorize(self.indices)
        if len(used_indices) == len(self.values):
            return self
        return Categorical(list(map(self.values.__getitem__, used_indices.tolist())), indices)

    def replace_rows(
        self, index: Int64Array | BoolArray, replacements: "Categorical"
    ) -> "Categorical":
        """Return a copy in which the rows at `index` are `replacements`."""
        indices = self.indices.copy()
        indices[index] = replacements.indices + len(self.values)
        return Categorical(self.values + replacements.values, indices)

    def evaluate_predicate(self, predicate: Callable[[str], object]) -> BoolArray:
        """Return `predicate(string)` for each row, with one call per element of `values`."""
        return np.fromiter(map(predicate, self.values), np.bool_, len(self.values)).take(
            self.indices
        )
