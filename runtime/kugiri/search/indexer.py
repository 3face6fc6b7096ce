"""Run a Tokenizer's pipeline on documents and queries, and convert the tokens to index terms."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from kugiri.algorithms.viterbi import Viterbi
from kugiri.filters.edits import EditedTexts
from kugiri.filters.pipeline import FilterPipeline, get_joined_spans
from kugiri.kernels.output import COLUMNS
from kugiri.kernels.search.runs import MAX_RUN_LENGTH
from kugiri.kernels.search.scripts import HIRAGANA
from kugiri.kernels.search.terms import (
    POSITIONS,
    TERMS,
    TERMS_AND_STARTS,
    UTF8_ROWS,
    TermTables,
    build_terms,
    to_utf8_rows,
)
from kugiri.output.tokens import TokenLists
from kugiri.search.positions import Position, split_query
from kugiri.search.queries import tokenize_query
from kugiri.search.scripts import NO_SCRIPTS, build_script_table
from kugiri.text.inputs import collect_texts

#: The characters per kernel call. The kernel needs about a kilobyte of memory for each.
_CHUNK_SIZE = 1 << 12
#: No run continues past one of these.
_RUN_DELIMITER = re.compile("[\n\t。、.!?]")
_READING = re.compile(f"[ぁ-ゖー]{{{MAX_RUN_LENGTH[HIRAGANA] + 1},}}")
_NO_ITEMS: list[Any] = []
_NO_TOKENS = TokenLists(_NO_ITEMS, _NO_ITEMS, _NO_ITEMS, _NO_ITEMS)

#: The arguments `original_text`, `offset_maps`, `is_query` and `kind` of `build_terms`.
_Request = tuple[str, list[bytes], bool, int]


class Indexer:
    """The search methods of a Tokenizer.

    Args:
        pipeline: The Tokenizer's filters and segmenter.
        synonym_terms: The surfaces that its synonym filters output.
        ignores_case: Whether its token filters convert to lower case.
    """

    def __init__(
        self, pipeline: FilterPipeline, synonym_terms: Set[str], ignores_case: bool
    ) -> None:
        self._pipeline, self._synonym_terms = pipeline, synonym_terms
        self._ignores_case, segmenter = ignores_case, pipeline.segmenter
        mode, unknown = segmenter.options.mode, segmenter.lexicon.features.unknown_entries
        scripts = build_script_table() if mode in ("search", "full") else NO_SCRIPTS
        tables = TermTables(scripts, mode == "search", unknown.start, unknown.stop)
        #: A query that is a run becomes one term, so it needs subtokens only for their synonyms.
        self._segment_run = None
        if isinstance(segmenter.algorithm, Viterbi) and not (synonym_terms or segmenter.protection):
            columns = segmenter.get_output_tables(COLUMNS)
            self._segment_run = segmenter.algorithm.bind_undivided_kernel(columns)
        self._build_terms = segmenter.engine.bind(build_terms, tables)
        self._to_utf8_rows = segmenter.engine.bind(to_utf8_rows)

    def list_positions(self, text: str, is_query: bool) -> list[Position]:
        rows = self._analyze_text(text, is_query, POSITIONS)
        return list(map(tuple.__new__, repeat(Position), rows))

    def list_utf8_rows(self, text: str, is_query: bool = False) -> list[Any]:
        """Return `to_utf8_rows` of the positions, which are not created if the text is short."""
        if len(text) <= _CHUNK_SIZE:
            return self._analyze_text(text, is_query, UTF8_ROWS)
        return self._to_utf8_rows(text, self._analyze_text(text, is_query, POSITIONS))

    def extract_terms(self, text: str, is_query: bool) -> list[str]:
        if not is_query:
            return self._analyze_text(text, False, TERMS)
        terms = []
        for part in split_query(text):
            terms += self._analyze_text(part, True, TERMS)
        return terms

    def extract_terms_batch(
        self, texts: Iterable[str | None], is_query: bool
    ) -> list[list[str] | None]:
        text_list, missing = collect_texts(texts)
        is_joined = [not is_query and len(text) <= _CHUNK_SIZE // 2 for text in text_list]
        joined = self._extract_joined_terms(
            [t for t, j in zip(text_list, is_joined, strict=True) if j]
        )
        results: list[list[str] | None] = [
            next(joined) if is_joined[index] else self.extract_terms(text, is_query)
            for index, text in enumerate(text_list)
        ]
        for index in missing:
            results[index] = None
        return results

    def _extract_joined_terms(self, texts: list[str]) -> Iterator[list[str]]:
        """Yield the terms of each of many short documents, several of which share a kernel call."""
        edited = EditedTexts(texts, self._pipeline.character_filters)
        batch = self._pipeline.segmenter.segment_batch(edited.texts)
        raw = *get_joined_spans(edited, batch), batch.entry
        start, end, words, word_index = self._pipeline.filter_batch(edited, batch)
        surfaces = np.array([word[0] for word in words], object).take(word_index)
        bounds = edited.bounds.tolist()
        targets = [*range(0, bounds[-1], _CHUNK_SIZE), bounds[-1]]
        text_indexes = np.unique(edited.bounds.searchsorted(targets)).tolist()
        cuts = [bounds[index] for index in text_indexes]
        request = "", _NO_ITEMS, False, TERMS_AND_STARTS
        chunks = self._build_chunks(request, edited.string, raw, (start, end, surfaces), cuts)
        for (first, last), result in zip(pairwise(text_indexes), chunks, strict=True):
            terms, starts = result or ([], [])
            offsets = [bisect_left(starts, bound) for bound in bounds[first : last + 1]]
            yield from (terms[first_term:stop] for first_term, stop in pairwise(offsets))

    def _analyze_text(self, original_text: str, is_query: bool, kind: int) -> list[Any]:
        pipeline = self._pipeline
        text, offset_maps = pipeline.edit_text(original_text)
        request = original_text, offset_maps, is_query, kind
        raw: Sequence[list[Any]] = _NO_TOKENS
        if is_query:
            starts, ends, _, surfaces = tokenize_query(pipeline, self._segment_run, text)
            if kind == TERMS and len(starts) > 1:
                starts, ends, surfaces = _remove_short_parts(text, starts, ends, surfaces)
        else:
            raw = pipeline.segmenter.segment_text(text, COLUMNS)
            starts, ends, _, surfaces = pipeline.filter_columns(text, raw)
        if len(text) <= 2 * _CHUNK_SIZE:
            return self._build(request, text, raw, starts, ends, surfaces, 0)
        raw_arrays = [np.array(column, np.int64) for column in raw[:3]]
        arrays = np.array(starts, np.int64), np.array(ends, np.int64), np.array(surfaces, object)
        cuts = _find_cuts(text, [raw_arrays, arrays])
        # A function filter may have reordered the tokens.
        order = np.searchsorted(cuts, arrays[0], "right").argsort(kind="stable")
        tokens = [column.take(order) for column in arrays]
        chunks = self._build_chunks(request, text, raw_arrays, tokens, cuts)
        return [item for chunk in chunks for item in chunk]

    def _build_chunks(
        self,
        request: _Request,
        text: str,
        raw: Sequence[Any],
        tokens: Sequence[Any],
        cuts: list[int],
    ) -> Iterator[list[Any]]:
        """Yield the result for each span between two of `cuts`, which no token crosses."""
        chunks = zip(
            pairwise(cuts), _split_tokens(raw, cuts), _split_tokens(tokens, cuts), strict=True
        )
        for (base, stop), raw_lists, (starts, ends, surfaces) in chunks:
            yield self._build(request, text[base:stop], raw_lists, starts, ends, surfaces, base)

    def _build(
        self,
        request: _Request,
        text: str,
        raw: Sequence[list[Any]],
        starts: list[int],
        ends: list[int],
        surfaces: list[str],
        base_offset: int,
    ) -> list[Any]:
        original_text, offset_maps, is_query, kind = request
        if not starts:
            return []
        if self._ignores_case:  # İ is the only character whose lower case is longer.
            text = text.replace("İ", "I").lower()
        synonyms = _NO_ITEMS
        if self._synonym_terms and not self._synonym_terms.isdisjoint(surfaces):
            synonyms = [i for i, surface in enumerate(surfaces) if surface in self._synonym_terms]
            # A query is split at spaces, so a document also needs each word of a synonym.
            for index in () if is_query else synonyms:
                if len(words := surfaces[index].split()) > 1:
                    starts += [starts[index]] * len(words)
                    ends += [ends[index]] * len(words)
                    surfaces += words
        result: list[Any] = self._build_terms(
            original_text,
            text,
            raw[0],
            raw[1],
            raw[2],
            starts,
            ends,
            surfaces,
            synonyms,
            offset_maps,
            base_offset,
            is_query,
            kind,
        )
        return result


def _remove_short_parts(
    query: str, starts: list[int], ends: list[int], surfaces: list[str]
) -> tuple[list[int], list[int], list[str]]:
    """If a query is one word, keep only the parts that are longer than half of it.

    In a bag of words each part matches alone. A long part still finds a document that has the word
    as several tokens. A query in hiragana is often a reading, whose single characters are no words.
    """
    rows, query_length = list(zip(starts, ends, surfaces, strict=True)), len(query)
    if all(end - start < query_length for start, end, _ in rows):
        long_rows = [row for row in rows if row[1] - row[0] > 1]
        if long_rows and _READING.fullmatch(query):
            starts, ends, surfaces = map(list, zip(*long_rows, strict=True))
        return starts, ends, surfaces
    # They get the span of the word, so that the text between them is no term.
    words = [word for start, end, word in rows if end - start > max(query_length / 2, 2)]
    words = words or [word for start, end, word in rows if end - start == query_length]
    return [0] * len(words), [query_length] * len(words), words


def _find_cuts(text: str, token_arrays: Iterable[Sequence[Any]]) -> list[int]:
    """Return both ends of `text`, and offsets between tokens, after a delimiter if one is near."""
    depth = np.zeros(len(text) + 2, np.int64)
    for start, end, _ in token_arrays:
        depth += np.bincount(start + 1, minlength=len(depth))
        depth -= np.bincount(end, minlength=len(depth))
    boundaries, cuts = np.flatnonzero(depth.cumsum()[:-1] == 0), [0]
    while (target := cuts[-1] + _CHUNK_SIZE) < len(text):
        if delimiter := _RUN_DELIMITER.search(text, target, target + 4 * _CHUNK_SIZE):
            target = delimiter.end()
        cuts.append(boundaries.item(boundaries.searchsorted(target)))
    return cuts if cuts[-1] == len(text) else [*cuts, len(text)]


def _split_tokens(tokens: Sequence[Any], cuts: list[int]) -> Iterator[list[list[Any]]]:
    """Yield the starts, ends and values of the tokens in each chunk, relative to the chunk."""
    start, end, values = tokens
    # `start` is not sorted within a word, but it is partitioned by each cut.
    for base, (first, stop) in zip(cuts, pairwise(start.searchsorted(cuts).tolist()), strict=False):
        columns = start[first:stop] - base, end[first:stop] - base, values[first:stop]
        yield [column.tolist() for column in columns]
