"""Join the tokens of a number after the search, for a dictionary that lists single digits.

Joining afterwards keeps the dictionary's words that contain digits, such as 1つ and 乃木坂46.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from kugiri.algorithms.base import ShortKernel
from kugiri.dictionary.lexicon import Lexicon
from kugiri.kernels.output import COLUMNS, SURFACES
from kugiri.kernels.spans import TokenSpans
from kugiri.output.tokens import make_tokens
from kugiri.text.batch import TextBatch

_DIGITS, _CHARACTERS = "0123456789０１２３４５６７８９", "0123456789０１２３４５６７８９,，.．"
_DIGIT = f"[{_DIGITS}]"
_INTEGER = f"(?:{_DIGIT}{{1,3}}(?:[,，]{_DIGIT}{{3}}(?!{_DIGIT}))++|{_DIGIT}++)"
#: The periods of 1.2.3 are not decimal points.
_NUMBER = re.compile(f"(?<!{_DIGIT}[.．]){_INTEGER}[.．]{_DIGIT}++(?![.．]{_DIGIT})|{_INTEGER}")
_HAS_NUMBER = re.compile(f"{_DIGIT}[,，.．]?{_DIGIT}")
#: By code point, with a last element for all larger ones.
_IS_NUMBER_CHARACTER = np.zeros(ord(max(_CHARACTERS)) + 2, np.bool_)
_IS_NUMBER_CHARACTER[list(map(ord, _CHARACTERS))] = True


def _find_numbers(surfaces: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the first and last index of each number of several tokens in a run of touching ones."""
    index_by_offset = {o: i for i, o in enumerate(accumulate(map(len, surfaces), initial=0))}
    for match in _NUMBER.finditer("".join(surfaces)):
        first, stop = index_by_offset.get(match.start()), index_by_offset.get(match.end())
        if first is not None and stop is not None and stop - first > 1:
            yield first, stop - 1


class NumberJoiner:
    """Makes each number one unknown word. User words and protected tokens are never joined."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._features, self._first_user_entry = lexicon.features, lexicon.arrays.first_user_entry
        zero = np.array([ord("0")])
        self._entry = int(lexicon.dictionary.char_property.get_unknown_entries(zero)[0])

    def join_spans(self, text: TextBatch, spans: TokenSpans) -> TokenSpans:
        """Return `spans`, which are tokens of `text`, with the numbers joined."""
        start, end, entry = spans
        rows = np.flatnonzero(_IS_NUMBER_CHARACTER.take(text.codes[start], mode="clip"))
        rows = rows[entry[rows] < self._first_user_entry]
        if len(flags := text.constraint_flags):
            rows = rows[(flags[start[rows]] == 0) | (flags[end[rows]] == 0)]
        starts, ends = start[rows].tolist(), end[rows].tolist()
        surfaces = list(map(text.string.__getitem__, map(slice, starts, ends)))
        numbers = self._list_numbers(rows.tolist(), starts, ends, surfaces)
        if not numbers:
            return spans
        first, last = np.array(numbers).T
        end, entry, depth_change = end.copy(), entry.copy(), np.zeros(len(start) + 1, np.int8)
        end[first], entry[first] = end[last], self._entry
        depth_change[first + 1], depth_change[last + 1] = 1, -1
        return TokenSpans(start, end, entry).select(np.flatnonzero(depth_change[:-1].cumsum() == 0))

    @staticmethod
    def _list_numbers(
        rows: list[int], starts: list[int], ends: list[int], surfaces: list[str]
    ) -> list[tuple[int, int]]:
        """Return the first and last row of each number. The arguments describe candidate tokens."""
        numbers: list[tuple[int, int]] = []
        first = 0
        for stop in range(1, len(rows) + 1):
            is_last = stop == len(rows)
            if is_last or rows[stop] != rows[stop - 1] + 1 or starts[stop] != ends[stop - 1]:
                if stop - first > 1:
                    run = [s if not s.strip(_CHARACTERS) else "x" for s in surfaces[first:stop]]
                    numbers += [(rows[first + a], rows[first + b]) for a, b in _find_numbers(run)]
                first = stop
        return numbers

    def wrap_short_kernel(
        self, kernel: ShortKernel, columns_kernel: ShortKernel, kind: int
    ) -> ShortKernel:
        """Return `kernel`, whose output is of `kind`, with the numbers joined."""

        def segment_text(text: str, protected: list[int]) -> Any:
            if not _HAS_NUMBER.search(text):
                return kernel(text, protected)
            columns = starts, ends, entries, surfaces = columns_kernel(text, protected)
            bounds = set(protected)
            rows = [
                row
                for row, surface in enumerate(surfaces)
                if surface[0] in _CHARACTERS
                and entries[row] < self._first_user_entry
                and not (starts[row] in bounds and ends[row] in bounds)
            ]
            candidates = ([column[row] for row in rows] for column in (starts, ends, surfaces))
            for first, last in reversed(self._list_numbers(rows, *candidates)):
                ends[first], entries[first] = ends[last], self._entry
                surfaces[first] = text[starts[first] : ends[last]]
                for column in columns:
                    del column[first + 1 : last + 1]
            if kind in (SURFACES, COLUMNS):
                return surfaces if kind == SURFACES else columns
            return make_tokens(text, self._features, *columns)

        return segment_text
