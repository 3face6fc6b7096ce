"""The positions of a search index, and the matching of a query against them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from kugiri.text.inputs import check_text

HANGUL_SYLLABLE = re.compile("[가-힣]")


class Position(NamedTuple):
    """One position of a document or a query. Any one of its terms matches there.

    Attributes:
        start: The character offset at which the position starts.
        end: The exclusive character offset at which it ends.
        terms: The index terms, without duplicates.
    """

    start: int
    end: int
    terms: tuple[str, ...]


class PositionSource(Protocol):
    """What a search engine's adapter needs of a tokenizer."""

    @property
    def fingerprint(self) -> str: ...

    def positions(self, text: str, query: bool = False) -> list[Position]: ...


def split_query(query: str) -> list[str]:
    """Return the parts of a query, each of which is matched as a phrase.

    A Hangul syllable after another part may be a particle. It gets a trailing space, which tells
    that to the tokenizer, since FTS5 passes it each phrase alone.
    """
    check_text(query)
    parts = query.replace("\0", " ").split()
    return parts[:1] + [part + " " * bool(HANGUL_SYLLABLE.fullmatch(part)) for part in parts[1:]]


def find_matches(source: PositionSource, text: str, query: str) -> list[tuple[int, int]]:
    """Return the merged spans of `text` at which any part of `query` matches."""
    positions = source.positions(text)
    indexes_by_term: dict[str, list[int]] = {}
    for index, position in enumerate(positions):
        for term in position.terms:
            indexes_by_term.setdefault(term, []).append(index)
    spans = []
    for part in dict.fromkeys(split_query(query)):
        phrase = source.positions(part, True)
        spans += [
            (positions[index].start, positions[index + len(phrase) - 1].end)
            for index in _find_phrase(indexes_by_term, phrase)
        ]
    return merge_spans(spans)


def _find_phrase(indexes_by_term: dict[str, list[int]], phrase: Sequence[Position]) -> set[int]:
    """Return the indexes of the document's positions at which `phrase` begins."""
    starts: set[int] = set()
    for offset, position in enumerate(phrase):
        found = {i - offset for term in position.terms for i in indexes_by_term.get(term, ())}
        starts = starts & found if offset else found
        if not starts:
            break
    return starts


def merge_spans(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return `spans` in order, with those that overlap or touch joined."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged
