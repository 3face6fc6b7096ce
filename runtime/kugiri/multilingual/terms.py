"""Merge the index terms of a text's runs with those of its alternatives.

A document has the terms of both analyses of an ambiguous span, so that a query in either language
finds it. A query has only the alternative terms that are its own text. Otherwise the Japanese query
時間 would also be the Chinese 时间, and most of its hits would be in a language that it is not in.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence

from kugiri.search.positions import Position


def shift_positions(positions: list[Position], offset: int) -> list[Position]:
    if not offset:
        return positions
    return [Position(start + offset, end + offset, terms) for start, end, terms in positions]


def add_document_terms(
    positions: list[Position], alternatives: Sequence[Position]
) -> list[Position]:
    """Add the terms of each of `alternatives` to the positions that it overlaps.

    No position is inserted, since that would separate the words of a phrase. Both are in order.
    """
    if not positions:
        return list(alternatives)
    starts, ends, _ = zip(*positions, strict=True)
    for start, end, terms in alternatives:
        first, stop = bisect_right(ends, start), bisect_left(starts, end)
        for index in range(first, stop):
            positions[index] = _add_terms(positions[index], terms)
    return positions


def add_query_terms(
    positions: list[Position], alternatives: Sequence[Position], normalized_query: str
) -> list[Position]:
    """Add the literal terms of each of `alternatives` to the position that has the same span.

    A term for a part of a position would match documents that lack the rest of it.
    """
    if not positions:
        return list(alternatives)
    index_by_span = {position[:2]: index for index, position in enumerate(positions)}
    for start, end, terms in alternatives:
        if (index := index_by_span.get((start, end))) is not None:
            literal_terms = [term for term in terms if term in normalized_query]
            positions[index] = _add_terms(positions[index], literal_terms)
    return positions


def _add_terms(position: Position, terms: Iterable[str]) -> Position:
    return Position(position.start, position.end, tuple(dict.fromkeys((*position.terms, *terms))))


def merge_terms(terms: list[str], alternative_terms: list[str]) -> list[str]:
    """Return each term as often as the analysis that has more of it, since BM25 counts terms."""
    if not alternative_terms:
        return terms
    return [*terms, *(Counter(alternative_terms) - Counter(terms)).elements()]
