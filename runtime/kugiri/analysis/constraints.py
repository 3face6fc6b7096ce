"""The constraints of partial parsing: their validation, and the matching of feature patterns."""

import csv
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from kugiri.caching import BoundedCache
from kugiri.dictionary.features import NO_VALUE, Features
from kugiri.errors import OptionError, find_closest_name
from kugiri.kernels.lattice.constraints import ANY_PATTERN, TokenConstraints
from kugiri.kernels.spans import add_constraint_flags
from kugiri.text.batch import TextBatch
from kugiri.validation import check_integer

#: (start, end), or (start, end, pattern).
TokenConstraint = tuple[int, int] | tuple[int, int, str]
#: The leading features that a token must have. NO_VALUE matches any.
Pattern = tuple[str, ...]

_MAX_CACHED_PATTERNS, _MAX_CACHED_ENTRIES = 256, 4096


class Constraints(NamedTuple):
    """Constraints as offsets into a TextBatch. The tokens are sorted and do not overlap."""

    boundaries: list[int]
    token_rows: list[int]  # each token's start, end and index into `patterns`, in turn
    patterns: list[Pattern]

    @classmethod
    def from_offsets(
        cls, boundaries: Sequence[int], tokens: Sequence[tuple[int, int, str]]
    ) -> "Constraints":
        pattern_indexes = {NO_VALUE: ANY_PATTERN}
        token_rows: list[int] = []
        for start, end, pattern in tokens:
            token_rows += start, end, pattern_indexes.setdefault(pattern, len(pattern_indexes))
        return cls(list(boundaries), token_rows, list(map(parse_pattern, pattern_indexes)))

    @classmethod
    def from_arguments(
        cls, text: str, boundaries: Iterable[int], tokens: Iterable[Any]
    ) -> "Constraints":
        """Validate a caller's offsets into `text`. Raise OptionError if invalid or in conflict."""
        boundaries = list(boundaries)
        for boundary in boundaries:
            check_integer("a boundary", boundary, 0, len(text))
        boundaries.sort()
        sorted_tokens, previous = sorted({_validate_token(t, len(text)) for t in tokens}), (0, 0)
        for start, end, _ in sorted_tokens:
            if start < previous[1]:
                raise OptionError(f"the tokens {previous} and {(start, end)} overlap")
            index, previous = bisect_right(boundaries, start), (start, end)
            if index < len(boundaries) and boundaries[index] < end:
                raise OptionError(f"the boundary {boundaries[index]} is inside one of the tokens")
        return cls.from_offsets(boundaries, sorted_tokens)

    def check_within_sentences(self, text: str, tab_ends_sentence: bool) -> None:
        """Raise OptionError if a token continues past the end of a sentence of `text`."""
        rows = self.token_rows
        for index in range(0, len(rows), 3):
            inner_text = text[rows[index] : rows[index + 1] - 1]
            if "\n" in inner_text or (tab_ends_sentence and "\t" in inner_text):
                span = rows[index], rows[index + 1]
                raise OptionError(f"the token {span} spans a line break or a tab")

    def add_flags(self, text: TextBatch) -> TextBatch:
        """Return `text` with these constraints, which override the flags of protected spans."""
        start, end, _, _ = self.to_arrays([])
        boundaries = np.array(self.boundaries, np.int64)
        flags = add_constraint_flags(text.constraint_flags, len(text.codes), boundaries, start, end)
        return text._replace(constraint_flags=flags)

    def to_arrays(self, matchers: list[Mapping[int, int]]) -> TokenConstraints:
        start, end, pattern = np.array(self.token_rows, np.int64).reshape(-1, 3).T
        return TokenConstraints(start, end, pattern, matchers)


@lru_cache(_MAX_CACHED_PATTERNS)
def parse_pattern(pattern: str) -> Pattern:
    """Return the fields of a CSV feature pattern. An empty pattern matches any entry."""
    if "\n" in pattern or "\r" in pattern:
        raise OptionError(f"the tag pattern {pattern!r:.80} contains a line break")
    try:
        return tuple(next(csv.reader([pattern or NO_VALUE], skipinitialspace=True)))
    except csv.Error:
        raise OptionError(f"the tag pattern {pattern!r:.80} is not a valid CSV row") from None


def _validate_token(token: Any, text_length: int) -> tuple[int, int, str]:
    has_valid_length = isinstance(token, tuple | list) and len(token) in (2, 3)
    if not has_valid_length or (len(token) == 3 and not isinstance(token[2], str)):
        raise OptionError(f"a token must be (start, end) or (start, end, 'tag,tag'), got {token!r}")
    start, end, pattern = (*token, NO_VALUE)[:3]
    check_integer("a token's start", start, 0, text_length)
    check_integer("a token's end", end, 0, text_length)
    if start >= end:
        raise OptionError(f"the token {token!r} must end after its start")
    return int(start), int(end), pattern


class PatternMatchers:
    """Tells which entries match a pattern. Unless `compat` is set, an unknown tag is an error."""

    def __init__(self, features: Features, compat: str | None) -> None:
        self._features = features
        levels = [] if compat else features.schema["pos_levels"]
        self._level_fields = list(map(features.get_field_index, levels))
        self._matchers = BoundedCache(self._create_matcher, _MAX_CACHED_PATTERNS)
        self._is_known_tag = BoundedCache(self._find_tag, _MAX_CACHED_PATTERNS)

    def get_matchers(self, patterns: list[Pattern]) -> list[Mapping[int, int]]:
        return list(map(self._matchers.__getitem__, patterns))

    def _create_matcher(self, pattern: Pattern) -> Mapping[int, int]:
        features, pattern = self._features, pattern[: self._features.field_count]
        tag = tuple(pattern[field] for field in self._level_fields if field < len(pattern))
        if set(tag) - {NO_VALUE} and not self._is_known_tag[tag]:
            names = {",".join(known[: len(tag)]) for known in features.distinct_tags}
            closest = find_closest_name(",".join(tag), sorted(names), 0.5)
            hint = f" Did you mean {closest!r}?" if closest else ""
            raise OptionError(f"no word of the dictionary has the tag {','.join(tag)!r}.{hint}")
        return BoundedCache(
            lambda entry: _matches(pattern, features.rows[entry]), _MAX_CACHED_ENTRIES
        )

    def _find_tag(self, tag: Pattern) -> bool:
        return any(map(partial(_matches, tag), self._features.distinct_tags))


def _matches(pattern: Pattern, values: Sequence[str]) -> bool:
    """A field that `values` lacks matches, as in MeCab."""
    return all(
        expected in (NO_VALUE, value) for expected, value in zip(pattern, values, strict=False)
    )
