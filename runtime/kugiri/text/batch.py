"""The texts of one call, concatenated."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kugiri.errors import InputTooLargeError
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.spans import NO_CONSTRAINT_FLAGS
from kugiri.kernels.types import CodePointArray, Int64Array, UInt8Array
from kugiri.text.code_points import to_code_points

#: Some kernels pack two character positions into one int64.
MAX_CHARACTERS = 2**31 - 1


class TextBatch(NamedTuple):
    """The concatenated texts of one call, each followed by a NUL that belongs to no token."""

    string: str
    codes: CodePointArray
    offsets: Int64Array  # (texts + 1,): text i is string[offsets[i] : offsets[i + 1] - 1]
    constraint_flags: UInt8Array = NO_CONSTRAINT_FLAGS  # (characters,), or empty if none is set

    @classmethod
    def from_texts(cls, texts: Sequence[str]) -> "TextBatch":
        offsets = counts_to_offsets(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
        if offsets.item(-1) > MAX_CHARACTERS:
            raise InputTooLargeError(
                f"a batch may have at most {MAX_CHARACTERS:,} characters, got "
                f"{offsets.item(-1):,} including one separator per text; use segment_iter"
            )
        string = "\0".join([*texts, ""])
        return cls(string, to_code_points(string), offsets)

    def compute_chunk_offsets(self, chunk_size: int) -> Int64Array:
        """Return text boundaries about `chunk_size` characters apart, including both ends."""
        targets = np.append(np.arange(0, len(self.codes), chunk_size), len(self.codes))
        boundaries = self.offsets[self.offsets.searchsorted(targets)]
        return np.array(list(dict.fromkeys(boundaries.tolist())))

    def add_flags(self, positions: Int64Array, flag: int) -> "TextBatch":
        """Return a copy with the constraint `flag` set at `positions`."""
        flags = (
            self.constraint_flags.copy()
            if len(self.constraint_flags)
            else np.zeros(len(self.codes), np.uint8)
        )
        flags[positions] |= flag
        return self._replace(constraint_flags=flags)
