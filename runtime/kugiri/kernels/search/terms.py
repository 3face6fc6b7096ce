"""Convert the tokens of a text to index terms, as a flat list or grouped by position.

Every term stands for a span of the text, and is at each position that the span overlaps.
"""

from typing import Any, NamedTuple

import numpy as np

from kugiri.kernels.exports import export_kernel
from kugiri.kernels.filters.edits import map_to_original
from kugiri.kernels.groups import sum_groups
from kugiri.kernels.hashing import hash_int64
from kugiri.kernels.primitives.arrays import (
    add_at,
    concatenate,
    contains_true,
    counts_to_offsets,
    expand_ranges,
    flatnonzero,
    group_by,
    take,
)
from kugiri.kernels.primitives.objects import (
    append_item,
    create_list,
    read_code_points,
    read_integers,
    to_list,
)
from kugiri.kernels.search.layout import (
    Pieces,
    Terms,
    concatenate_terms,
    find_pieces,
    find_positions,
    is_alphanumeric,
)
from kugiri.kernels.search.primitives import (
    create_span_rows,
    create_strings,
    find_first_occurrences,
    flatten_span_rows,
    read_strings,
)
from kugiri.kernels.search.runs import MAX_RUN_LENGTH, find_document_runs, find_han_ngrams
from kugiri.kernels.search.scripts import (
    DIGIT,
    HAN,
    KATAKANA,
    SPACE,
    CompactText,
    compact_text,
)
from kugiri.kernels.types import Int64Array, UInt8Array
from kugiri.kernels.utf8 import compute_utf8_offsets

#: The kinds of result: a list of `(start, end, terms)`; `to_utf8_rows` of that; a list of terms;
#: and a list of two lists, which are the terms and their starts. Any is empty if there is no term.
POSITIONS, UTF8_ROWS, TERMS, TERMS_AND_STARTS = range(4)

_KEY_MULTIPLIER = 0x2545F4914F6CDD1D


class TermTables(NamedTuple):
    script_table: UInt8Array  # by code point. If all are OTHER, there are no runs.
    indexes_source_text: bool  # whether a token's text is a term, besides its filtered surface
    unknown_start: int
    unknown_stop: int


@export_kernel(uses_objects=True)
def build_terms(
    tables: TermTables,
    original_text: str,
    source_text: str,
    raw_starts: list[int],
    raw_ends: list[int],
    raw_entries: list[int],
    starts: list[int],
    ends: list[int],
    surfaces: list[str],
    synonym_indexes: list[int],
    offset_maps: list[bytes],
    base_offset: int,
    is_query: bool,
    kind: int,
) -> Any:
    """Return the terms of a text as one `kind` of result.

    The raw lists describe its tokens before the token filters, and the next three those after them,
    of which there must be at least one. `synonym_indexes` selects the synonyms among the latter.
    `base_offset` is added to each offset in the result, and then `offset_maps` are applied,
    which gives offsets in `original_text`.
    """
    codes = read_code_points(source_text).astype(np.int64)
    text = compact_text(tables.script_table, codes)
    surface_codes, offsets = read_strings(surfaces)
    buffer, offsets = concatenate([text.codes, surface_codes]), offsets + len(text.codes)
    start = take(text.compact_offset, read_integers(starts))
    end = take(text.compact_offset, read_integers(ends))
    tokens = Terms(start, end, offsets[:-1], offsets[1:])
    synonyms, is_term = tokens.select(read_integers(synonym_indexes)), start < end
    if not contains_true(is_term):
        return create_list()
    tokens = tokens.select(flatnonzero(is_term))
    pieces = find_pieces(text, tokens)
    position_start, position_end = find_positions(
        tables.script_table, text, buffer, pieces, synonyms
    )
    parts = _list_word_terms(tables, text, tokens, pieces, is_query)
    if is_query:
        run_start, run_end = find_han_ngrams(text, 3)
    else:
        entry = read_integers(raw_entries)
        run_start, run_end = find_document_runs(
            text,
            take(text.compact_offset, read_integers(raw_starts)),
            take(text.compact_offset, read_integers(raw_ends)),
            (entry >= tables.unknown_start) & (entry < tables.unknown_stop),
        )
        run_start, run_end = _remove_runs_from_endings(text, pieces, run_start, run_end)
    is_single = is_query and _is_single_term(codes, text, pieces, synonyms, len(run_start))
    if is_single:
        position_start, position_end = position_start[:1], position_end[-1:]
        run_start, run_end = position_start[:0], position_end[:0]
        if _is_run(text):
            run_start, run_end = np.zeros(1, np.int64), np.full(1, len(text.codes) - 1)
    forms = pieces.forms
    normal_codes = take(
        buffer, expand_ranges(forms.code_start, forms.code_end - forms.code_start)[0]
    )
    parts.append(Terms(run_start, run_end, run_start, run_end))
    parts.append(_normalize_runs(text, pieces, run_start, run_end, len(buffer)))
    terms = concatenate_terms(parts)
    if is_single:
        terms = _select_whole_terms(text, terms, position_start[0], position_end[0])
    buffer = concatenate([buffer, normal_codes])
    source_start, source_end = map_to_original(
        offset_maps,
        take(text.source_index, position_start) + base_offset,
        take(text.source_index, position_end - 1) + (base_offset + 1),
    )
    if kind == UTF8_ROWS:
        byte_offsets = compute_utf8_offsets(read_code_points(original_text)[:-1])
        source_start, source_end = take(byte_offsets, source_start), take(byte_offsets, source_end)
    first = take(_count_smaller_offsets(position_end, len(text.codes)), terms.start + 1)
    stop = take(_count_smaller_offsets(position_start, len(text.codes)), terms.end)
    terms = Terms(first, stop, terms.code_start, terms.code_end)
    return _create_result(buffer, terms, source_start, source_end, kind)


def _count_smaller_offsets(offsets: Int64Array, limit: int) -> Int64Array:
    """Return, for each i up to `limit`, the number of `offsets` that are less than i."""
    counts = np.zeros(limit, np.int64)
    add_at(counts, offsets, np.ones(len(offsets), np.int64))
    return counts_to_offsets(counts)


def _list_word_terms(
    tables: TermTables, text: CompactText, tokens: Terms, pieces: Pieces, is_query: bool
) -> list[Terms]:
    """Return the terms of the tokens, and those of the pieces that are words but not tokens."""
    forms = pieces.forms
    first = take(pieces.piece_index, tokens.start)
    is_whole = (take(forms.start, first) == tokens.start) & (take(forms.end, first) <= tokens.end)
    if not is_query:  # 980 is no word of 3,980, but a dictionary may split a stretch of letters.
        is_whole |= take(text.script, tokens.start) != DIGIT
    words = tokens.select(flatnonzero(is_whole))
    is_gap = (forms.code_start == forms.start) & (forms.code_end == forms.end)
    is_gap &= (
        (pieces.token_count == 1)
        | (forms.end - forms.start > 1)  # not a character in which two words overlap
        | is_alphanumeric(take(text.script, forms.start))
    )
    parts = [words, forms.select(flatnonzero(is_gap))]
    if tables.indexes_source_text:
        parts.append(Terms(words.start, words.end, words.start, words.end))
    return parts


def _remove_runs_from_endings(
    text: CompactText, pieces: Pieces, start: Int64Array, end: Int64Array
) -> tuple[Int64Array, Int64Array]:
    """Remove the runs from a dropped token into the next word: 고목 in 하고 목소리."""
    if len(text.codes) == len(text.compact_offset):  # the text has no joiner
        return start, end
    forms = pieces.forms
    is_indexed = take(forms.code_start < forms.code_end, take(pieces.piece_index, start))
    source_length = take(text.source_index, end - 1) + 1 - take(text.source_index, start)
    kept = flatnonzero(is_indexed | (source_length == end - start))
    return take(start, kept), take(end, kept)


def _is_run(text: CompactText) -> bool:
    length = len(text.codes) - 1
    return bool(text.stretch_end[0] == length and length <= MAX_RUN_LENGTH[text.script[0]])


def _is_single_term(
    codes: Int64Array, text: CompactText, pieces: Pieces, synonyms: Terms, ngram_count: int
) -> bool:
    """Return whether a query is one position: a run, one word, or one phrase with synonyms."""
    forms = pieces.forms
    indexed = flatnonzero(forms.code_start < forms.code_end)
    if not len(indexed):
        return False
    if len(synonyms.start):
        start, end = forms.start[indexed[0]], forms.end[indexed[-1]]
        return not contains_true((synonyms.start > start) | (synonyms.end < end))
    if _is_run(text):
        return not contains_true(codes == SPACE)
    return len(indexed) == 1 and not ngram_count


def _select_whole_terms(text: CompactText, terms: Terms, start: int, end: int) -> Terms:
    """Return the terms that stand for the whole of a query whose positions span `start:end`."""
    script = text.script[0]
    if _is_run(text) and (script == HAN or script == KATAKANA):  # noqa: SIM109
        # These have no endings for the filters to drop, so a shorter word is an analysis error.
        start, end = 0, len(text.codes) - 1
    return terms.select(flatnonzero((terms.start <= start) & (terms.end >= end)))


def _normalize_runs(
    text: CompactText, pieces: Pieces, start: Int64Array, end: Int64Array, buffer_offset: int
) -> Terms:
    """Return the runs as slices of the concatenated normal forms, which are at `buffer_offset`."""
    forms = pieces.forms
    length = forms.code_end - forms.code_start
    is_aligned = length == forms.end - forms.start
    offsets = counts_to_offsets(length) + buffer_offset
    first, last = take(pieces.piece_index, start), take(pieces.piece_index, end)
    start_inside, end_inside = start - take(forms.start, first), end - take(forms.start, last)
    code_start, code_end = take(offsets, first) + start_inside, take(offsets, last) + end_inside
    script = take(text.script, start)
    is_valid = (start_inside == 0) & (end_inside == 0)
    # Only an ending may be missing from a run, and neither Han nor katakana is one.
    has_no_ending = (script == HAN) | (script == KATAKANA)
    is_valid &= ~has_no_ending | ((take(length, first) > 0) & (take(length, last - 1) > 0))
    is_valid |= (
        (code_end - code_start == end - start)
        & take(is_aligned, first)
        & (take(is_aligned, last) | (end_inside == 0))
    )
    return Terms(start, end, code_start, code_end).select(flatnonzero(is_valid))


def _hash_slices(codes: Int64Array, start: Int64Array, end: Int64Array) -> Int64Array:
    """Return a hash of each `codes[start[i]:end[i]]`, none of which is empty."""
    index, group = expand_ranges(start, end - start)
    hashes = hash_int64(take(codes, index) + (index - take(start, group) << 21))
    return sum_groups(hashes, counts_to_offsets(end - start))


def _create_result(
    buffer: Int64Array,
    terms: Terms,
    position_start: Int64Array,
    position_end: Int64Array,
    kind: int,
) -> Any:
    """`terms` may have duplicates, and their spans are ranges of positions."""
    # A term has no whitespace, so that an engine can take terms that are joined with spaces.
    is_visible = buffer > SPACE
    codes, offsets = take(buffer, flatnonzero(is_visible)), counts_to_offsets(is_visible)
    first, stop = terms.start, terms.end
    terms = Terms(first, stop, take(offsets, terms.code_start), take(offsets, terms.code_end))
    terms = terms.select(flatnonzero((first < stop) & (terms.code_start < terms.code_end)))
    hashes = _hash_slices(codes, terms.code_start, terms.code_end)
    distinct = find_first_occurrences(hashes + terms.start * _KEY_MULTIPLIER)
    if kind >= TERMS:
        terms = terms.select(
            take(distinct, group_by(take(terms.start, distinct), len(position_start))[0])
        )
        strings = create_strings(codes, terms.code_start, terms.code_end)
        if kind == TERMS:
            return strings
        result = create_list()
        append_item(result, strings)
        append_item(result, to_list(take(position_start, terms.start)))
        return result
    terms, hashes = terms.select(distinct), take(hashes, distinct)
    position, term = expand_ranges(terms.start, terms.end - terms.start)
    distinct = find_first_occurrences(take(hashes, term) + position * _KEY_MULTIPLIER)
    order, offsets = group_by(take(position, distinct), len(position_start))
    nonempty = flatnonzero(offsets[1:] > offsets[:-1])
    return create_span_rows(
        take(position_start, nonempty),
        take(position_end, nonempty),
        create_strings(codes, terms.code_start, terms.code_end),
        take(take(term, distinct), order),
        concatenate([take(offsets, nonempty), offsets[-1:]]),
        kind == UTF8_ROWS,
    )


@export_kernel(uses_objects=True)
def to_utf8_rows(text: str, positions: list[Any]) -> list[Any]:
    """Return `(byte_start, byte_end, *terms)` for each `(start, end, terms)` of `text`."""
    return flatten_span_rows(positions, compute_utf8_offsets(read_code_points(text)[:-1]))
