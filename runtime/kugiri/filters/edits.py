"""The form of a character filter's rule, and its application to texts."""

import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from kugiri.backend.engines import get_fastest_engine
from kugiri.errors import InputTooLargeError
from kugiri.filters.memo import CHARACTER_BYTES, WORD_BYTES, RuleCache
from kugiri.kernels.filters.containers import to_bytes, view_bytes
from kugiri.kernels.filters.edits import CLASSIFIED, apply_editors, map_packed_spans
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.types import Int64Array
from kugiri.text.batch import MAX_CHARACTERS
from kugiri.text.inputs import MAX_TEXT_LENGTH

#: A replacement, and the start and end of the span that it replaces.
Edit = tuple[str, int, int]

#: In characters. The growth of a longer text is measured in blocks before it is edited.
_MAX_UNMEASURED_LENGTH, _BLOCK_LENGTH = 1 << 22, 1 << 16
_MAX_BLOCK_ERROR = 64  # An edit that spans two blocks is missed.


class EditRule(NamedTuple):
    """How a character filter finds its edits.

    Attributes:
        classify: Gives a character's flags, which `kugiri.kernels.filters.edits` defines.
        find_edits: Gives the sorted, disjoint edits of one cluster. Its results are cached.
        edits_whole_texts: Whether `find_edits` instead gets each whole text that has an EDITABLE
            character. These results are not cached.
    """

    classify: Callable[[str], int]
    find_edits: Callable[[str], Iterable[Edit]]
    edits_whole_texts: bool = False


class HasEditor(Protocol):
    @property
    def editor(self) -> list[Any]: ...


def build_editor(rule: EditRule) -> list[Any]:
    """Return `rule` in the form that the kernels take, with an empty flag table and cache."""
    classify, find_edits, edits_whole_texts = rule
    return [
        [edits_whole_texts, MAX_TEXT_LENGTH, MAX_CHARACTERS],
        bytearray(sys.maxunicode + 1),
        lambda character: CLASSIFIED | classify(character),
        RuleCache(lambda text: tuple(find_edits(text)), None if edits_whole_texts else _measure),
    ]


def _measure(cluster: str, edits: tuple[Edit, ...]) -> int:
    return WORD_BYTES * (1 + len(edits)) + CHARACTER_BYTES * len(cluster)


def check_growth(editors: list[Any], text: str) -> None:
    """Raise InputTooLargeError if `editors` would expand a long `text` too far, in bounded memory.

    This is an estimate. The kernel checks the exact length, once it has listed every edit.
    """
    if len(text) <= _MAX_UNMEASURED_LENGTH or not editors:
        return
    edit_block, length = get_fastest_engine().bind(apply_editors), 0
    for start in range(0, len(text), _BLOCK_LENGTH):
        length += len(edit_block(editors, text[start : start + _BLOCK_LENGTH], b"")[0])
        if length > MAX_TEXT_LENGTH + _MAX_BLOCK_ERROR * (start // _BLOCK_LENGTH):
            raise InputTooLargeError(
                f"the character filters expand a text of {len(text):,} characters past "
                f"{MAX_TEXT_LENGTH:,}; pass its lines to segment_iter"
            )


class EditedTexts:
    """Applies character filters in order.

    Attributes:
        texts: The filtered texts.
        string: The same, joined by NULs.
        bounds: (texts + 1,) the offset of each text in `string`.
    """

    def __init__(self, originals: list[str], filters: Sequence[HasEditor]) -> None:
        lengths = np.fromiter(map(len, originals), np.int64, len(originals))
        self.bounds = self._original_bounds = counts_to_offsets(lengths + 1)
        self.texts, self.string = originals, "\0".join(originals)
        self._offset_maps: list[bytes] = []
        if filters and originals:
            editors = [item.editor for item in filters]
            for index in (lengths > _MAX_UNMEASURED_LENGTH).nonzero()[0]:
                check_growth(editors, originals[index])
            string, bounds, self._offset_maps = get_fastest_engine().bind(apply_editors)(
                editors, self.string, to_bytes(self.bounds)
            )
            if string is not self.string:
                self.string, self.bounds = string, view_bytes(bounds)
                spans = pairwise(self.bounds.tolist())
                self.texts = [string[start : stop - 1] for start, stop in spans]

    def restore_offsets(
        self, start: Int64Array, end: Int64Array
    ) -> tuple[Int64Array, Int64Array, Int64Array]:
        """Convert spans of `string`, which are grouped by text, to spans of the original texts.

        Returns the (texts + 1,) offsets of the groups, the starts and the ends.
        """
        offsets = start.searchsorted(self.bounds)
        start, end = map_spans(self._offset_maps, start, end)
        base = self._original_bounds[:-1].repeat(np.diff(offsets))
        return offsets, start - base, end - base


def map_spans(
    offset_maps: list[bytes], start: Int64Array, end: Int64Array
) -> tuple[Int64Array, Int64Array]:
    """Return the original spans that produced the characters of spans of an edited text."""
    if not offset_maps:
        return start, end
    map_packed = get_fastest_engine().bind(map_packed_spans)
    new_start, new_end = map_packed(offset_maps, to_bytes(start), to_bytes(end))
    return view_bytes(new_start), view_bytes(new_end)


def apply_character_filters(filters: Sequence[HasEditor], texts: list[str]) -> list[str]:
    return EditedTexts(texts, filters).texts


def find_longest_matches(
    text: str,
    get_lengths: Callable[[str], Iterable[int] | None],
    get_replacement: Callable[[str], str | None],
) -> list[Edit]:
    """Return the edits for the leftmost longest substrings of `text` that have a replacement.

    `get_lengths` gives the lengths to try at a character, in descending order.
    """
    edits, end = [], 0
    for start, character in enumerate(text):
        for length in (start >= end and get_lengths(character)) or ():
            stop = start + length
            if stop <= len(text) and (value := get_replacement(text[start:stop])) is not None:
                edits.append((value, start, end := stop))
                break
    return edits


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Return one word with `edits` applied, where no offsets are needed."""
    parts: list[str] = []
    position = 0
    for replacement, start, end in edits:
        parts += text[position:start], replacement
        position = end
    return "".join(parts) + text[position:] if parts else text
