"""The contents of char.def and unk.def as lookup arrays."""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.primitives.arrays import take
from kugiri.kernels.types import AnyArray, BoolArray, Int64Array, UInt8Array


class CharProperty(NamedTuple):
    """Maps each code point to a class, and each class to a set of char.def categories.

    Category c is bit c of `category_mask`. The last class has no category and no code point: it is
    reserved for the sentinel positions between texts.
    """

    class_by_code_point: UInt8Array  # code points past the end use the last element
    category_mask: Int64Array  # (classes,)
    primary_category: Int64Array  # (classes,)
    is_space: BoolArray  # (classes,)
    invoke: BoolArray  # (categories,): char.def's INVOKE
    group: BoolArray  # (categories,): char.def's GROUP
    length: Int64Array  # (categories,): char.def's LENGTH
    first_entry: Int64Array  # (categories,): the entry of the category's first unk.def row
    entry_count: Int64Array  # (categories,): the number of its unk.def rows

    def get_classes(self, codes: AnyArray) -> Int64Array:
        """Return the class of each code point."""
        return take(self.class_by_code_point, codes).astype(np.int64)

    def get_unknown_entries(self, codes: AnyArray) -> Int64Array:
        """Return the first unk.def entry of each code point's primary category."""
        return take(take(self.first_entry, self.primary_category), self.get_classes(codes))
