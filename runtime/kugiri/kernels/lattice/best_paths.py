"""The 1-best search, and the array kernels that run it on sentences and windows."""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.exports import export_kernel
from kugiri.kernels.lattice.candidates import find_candidates
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.frontiers import compute_frontier_hashes
from kugiri.kernels.lattice.sentences import build_sentence_batch
from kugiri.kernels.lattice.viterbi import STATUS_NO_PATH, STATUS_OK, ViterbiResult, run_viterbi
from kugiri.kernels.lattice.whitespace import (
    expand_segments_with_whitespace,
    find_non_whitespace_tokens,
)
from kugiri.kernels.primitives.arrays import (
    add_at,
    concatenate,
    contains_true,
    counts_to_offsets,
    flatnonzero,
    search_sorted,
    take,
)
from kugiri.kernels.primitives.scratch import get_scratch_mark, release_scratch
from kugiri.kernels.spans import TokenSpans, concatenate_spans
from kugiri.kernels.trie import concatenate_matches
from kugiri.kernels.types import CodePointArray, Int64Array, UInt8Array


class Windows(NamedTuple):
    """Windows of a `TextBatch`. All arrays are (windows,), and `core_start` is ascending.

    Each window is searched as the sentence `start:stop`, and contributes the tokens whose node
    start is in `core_start:core_stop`.
    """

    start: Int64Array
    core_start: Int64Array
    core_stop: Int64Array
    stop: Int64Array

    def get_range(self, start_index: int, stop_index: int) -> "Windows":
        """Return the windows `start_index:stop_index` as views."""
        return Windows(
            self.start[start_index:stop_index],
            self.core_start[start_index:stop_index],
            self.core_stop[start_index:stop_index],
            self.stop[start_index:stop_index],
        )


class WindowBatchResult(NamedTuple):
    """The result of searching `Windows`. All arrays except those of `spans` are (windows,)."""

    spans: TokenSpans
    token_count: Int64Array
    start_frontier_hash: Int64Array  # the hash of the frontier at `core_start`
    end_frontier_hash: Int64Array  # the hash of the frontier at `core_stop`
    cost: Int64Array  # the cost of the best path through the whole window
    status: int


def search_sentences(
    context: SearchContext,
    codes: CodePointArray,
    constraint_flags: UInt8Array,
    starts: Int64Array,
    stops: Int64Array,
) -> ViterbiResult:
    """Search the sentences `starts[i]:stops[i]` in one lattice. There must be at least one."""
    sentences = build_sentence_batch(codes, constraint_flags, starts, stops)
    return run_viterbi(context, sentences, find_candidates(context, sentences))


def postprocess_tokens(
    context: SearchContext, codes: CodePointArray, constraint_flags: UInt8Array, spans: TokenSpans
) -> TokenSpans:
    return _convert_words(context, codes, constraint_flags, spans)[0]


def _convert_words(
    context: SearchContext, codes: CodePointArray, constraint_flags: UInt8Array, words: TokenSpans
) -> tuple[TokenSpans, Int64Array]:
    """Convert the words of a path to tokens: drop whitespace and expand user words' segments.

    Also returns each token's index into `words`.
    """
    if context.options.drop_whitespace:
        index = find_non_whitespace_tokens(context.char_property, codes, constraint_flags, words)
    else:
        index = np.arange(len(words.start))
    spans = words.select(index) if len(index) < len(words.start) else words
    if len(context.lexicon.segments.entry):
        spans, parent = expand_segments_with_whitespace(context, codes, constraint_flags, spans)
        index = take(index, parent)
    return spans, index


@export_kernel()
def search_windows(
    context: SearchContext,
    codes: CodePointArray,
    constraint_flags: UInt8Array,
    windows: Windows,
    chunk_size: int,
    postprocesses: bool,
) -> WindowBatchResult:
    """Search one or more windows in lattices of about `chunk_size` positions, which fit the cache.

    The search stops at the first lattice whose status is not STATUS_OK. The result has the paths'
    words, or if `postprocesses` their `postprocess_tokens`.
    """
    position_offsets = counts_to_offsets(windows.stop - windows.start + 1)
    chunk_starts = search_sorted(position_offsets, np.arange(0, position_offsets[-1], chunk_size))
    parts, status = [], STATUS_OK
    for index, start in enumerate(chunk_starts):
        stop = chunk_starts[index + 1] if index + 1 < len(chunk_starts) else len(windows.start)
        if start < stop and status == STATUS_OK:
            chunk = windows.get_range(start, stop)
            parts.append(_search_chunk(context, codes, constraint_flags, chunk, postprocesses))
            status = parts[-1].status
    return concatenate_window_results(parts)


def concatenate_window_results(parts: list[WindowBatchResult]) -> WindowBatchResult:
    """Concatenate one or more `parts`. All but the last must have STATUS_OK."""
    return WindowBatchResult(
        concatenate_spans([part.spans for part in parts]),
        concatenate([part.token_count for part in parts]),
        concatenate([part.start_frontier_hash for part in parts]),
        concatenate([part.end_frontier_hash for part in parts]),
        concatenate([part.cost for part in parts]),
        parts[-1].status,
    )


def _search_chunk(
    context: SearchContext,
    codes: CodePointArray,
    constraint_flags: UInt8Array,
    windows: Windows,
    postprocesses: bool,
) -> WindowBatchResult:
    mark = get_scratch_mark()
    result = search_sentences(context, codes, constraint_flags, windows.start, windows.stop)
    lattice, sentence_start = result.lattice, result.lattice.sentences.start
    path = result.backtrack_best_paths()
    node_start = lattice.get_node_starts(take(lattice.word_index, path))
    core_start = windows.core_start - windows.start + sentence_start
    core_stop = windows.core_stop - windows.start + sentence_start
    start_hash = end_hash = np.zeros(len(core_start), np.int64)
    if len(flatnonzero((windows.start < windows.core_start) | (windows.core_stop < windows.stop))):
        start_hash, end_hash = compute_frontier_hashes(result, path, core_start, core_stop)
        sentence_index = take(lattice.sentences.sentence_index, node_start)
        in_core = flatnonzero(
            (take(core_start, sentence_index) <= node_start)
            & (node_start < take(core_stop, sentence_index))
        )
        path, node_start = take(path, in_core), take(node_start, in_core)
    spans = lattice.get_spans(path)
    status = get_validated_status(context, result, spans.entry, 0)
    if postprocesses and status == STATUS_OK:
        spans, word_index = _convert_words(context, codes, constraint_flags, spans)
        node_start = take(node_start, word_index)
    token_count = search_sorted(node_start, core_stop) - search_sorted(node_start, core_start)
    cost = result.get_path_costs(result.eos_nodes)[::-1].copy()
    start, end, entry = spans
    kept = release_scratch(mark, [start, end, entry, token_count, start_hash, end_hash, cost])
    spans = TokenSpans(kept[0], kept[1], kept[2])
    return WindowBatchResult(spans, kept[3], kept[4], kept[5], kept[6], status)


def get_validated_status(
    context: SearchContext, result: ViterbiResult, entries: Int64Array, synthetic_count: int
) -> int:
    """Return `result.status`, or STATUS_NO_PATH if any of `entries` is out of range.

    This reports a corrupt trie during the search, not later when a token's features are read.
    """
    is_invalid = (entries < 0) | (entries >= len(context.lexicon.word_params) + synthetic_count)
    return STATUS_NO_PATH if contains_true(is_invalid) else result.status


def get_path_tokens(
    context: SearchContext,
    codes: CodePointArray,
    constraint_flags: UInt8Array,
    result: ViterbiResult,
    path: Int64Array,
) -> tuple[TokenSpans, Int64Array]:
    """Return the tokens of the nodes `path`, and the node that each token comes from."""
    spans, index = _convert_words(context, codes, constraint_flags, result.lattice.get_spans(path))
    return spans, take(path, index)


@export_kernel()
def count_spanning_candidates(
    context: SearchContext,
    codes: CodePointArray,
    constraint_flags: UInt8Array,
    start: int,
    stop: int,
) -> Int64Array:
    """Return the number of candidates that span each boundary of the sentence `start:stop`.

    The result is (stop - start + 1,).
    """
    sentences = build_sentence_batch(codes, constraint_flags, np.full(1, start), np.full(1, stop))
    matches = concatenate_matches(find_candidates(context, sentences).matches)
    delta, ones = np.zeros(len(sentences.codes) + 1, np.int64), np.ones(len(matches.end), np.int64)
    add_at(delta, matches.start + 1, ones)
    add_at(delta, matches.end, -ones)
    return counts_to_offsets(delta)[1:-1]
