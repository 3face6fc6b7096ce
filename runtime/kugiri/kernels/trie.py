"""A character-level trie that can be built and searched with vectorized operations.

It is a double array with one extra indirection, which allows bulk construction. Inner nodes have
distinct, scattered ids, and the root has id 0. The transition from `node` on the code point `code`

    bucket = node + code
    slot = shift[bucket] + code

exists if `check[slot] == bucket`. The test is exact, because `bucket` determines the shift, which
with `slot` determines `code` and therefore `node`. `child[slot]` is the id of the next node, or
LEAF. Indexes past either end of an array are clipped.
"""

from typing import NamedTuple

from kugiri.kernels.primitives.arrays import concatenate, contains_true, take
from kugiri.kernels.primitives.prefix_search import match_prefixes
from kugiri.kernels.types import Int32Array, Int64Array
from kugiri_formats.layout import Arrays

#: The id of a node without children. Adding any code point to it gives a negative bucket.
LEAF = -(2**30)
#: A code that occurs in no surface, so every traversal stops at it.
SENTINEL = 0x110000
#: MeCab's limit on the entries of one surface. A larger count is valid, but triggers a trie check.
_MECAB_MAX_HOMOGRAPHS = 255


class Matches(NamedTuple):
    """Spans of text, each with a range of dictionary entries. All arrays are (matches,)."""

    start: Int64Array
    end: Int64Array
    first_entry: Int64Array
    entry_count: Int64Array

    def select(self, index: Int64Array) -> "Matches":
        """Return the matches at `index`."""
        return Matches(
            take(self.start, index),
            take(self.end, index),
            take(self.first_entry, index),
            take(self.entry_count, index),
        )


def concatenate_matches(parts: list[Matches]) -> Matches:
    """Concatenate one or more `parts`."""
    return Matches(
        concatenate([part.start for part in parts]),
        concatenate([part.end for part in parts]),
        concatenate([part.first_entry for part in parts]),
        concatenate([part.entry_count for part in parts]),
    )


class Trie(NamedTuple):
    """The arrays of one trie. The field names are array names in the dictionary format."""

    shift: Int32Array  # (buckets,)
    check: Int32Array  # (slots,)
    child: Int32Array  # (slots,)
    first_entry: Int32Array  # (slots + 1,): offsets into the entries

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Trie":
        """Return the trie stored in a dictionary's `trie.*` arrays."""
        return cls._make(arrays[f"trie.{name}"] for name in cls._fields)

    def to_arrays(self) -> Arrays:
        """Return the arrays by their names in the dictionary format."""
        return {f"trie.{name}": array for name, array in self._asdict().items()}


def common_prefix_search(
    trie: Trie, codes: Int64Array, start: Int64Array, max_surface_length: int
) -> Matches:
    """Return every surface that begins at a position in `start`.

    The matches are sorted by length, and then in the order of `start`.
    `codes` must end with SENTINEL.
    """
    match_start, end, first_entry, entry_count = match_prefixes(
        trie, codes, start, max_surface_length
    )
    if contains_true(entry_count > _MECAB_MAX_HOMOGRAPHS):
        _check_entry_ranges(trie)
    return Matches(match_start, end, first_entry, entry_count)


def _check_entry_ranges(trie: Trie) -> None:
    """Reject a corrupt trie, which can give a surface so many entries that the search hangs."""
    if contains_true(trie.first_entry[1:] < trie.first_entry[:-1]):
        raise IndexError("trie.first_entry is not sorted, so its entry ranges overlap")
