"""One step of checkpointed Viterbi: search a window, resuming from the previous one's frontier."""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.exports import export_kernel
from kugiri.kernels.lattice.best_paths import get_validated_status
from kugiri.kernels.lattice.candidate_sources import Candidates
from kugiri.kernels.lattice.candidates import find_candidates
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.min_costs import build_penalized_lattice
from kugiri.kernels.lattice.sentences import SentenceBatch, build_sentence_batch
from kugiri.kernels.lattice.viterbi import search_lattice
from kugiri.kernels.primitives.arrays import (
    backtrack,
    concatenate,
    find_max,
    flatnonzero,
    put,
    take,
)
from kugiri.kernels.spans import TokenSpans
from kugiri.kernels.trie import Matches
from kugiri.kernels.types import CodePointArray, Int64Array, UInt8Array
from kugiri.kernels.word_params import get_right_id, pack_word_param


class Frontier(NamedTuple):
    """The nodes that begin before a position and end at or after it, in tie order."""

    end: Int64Array  # a text position; for EOS, the stop of its sentence
    right_id: Int64Array
    cost: Int64Array  # the cost of the best path through the node, minus the frontier's minimum


class Window(NamedTuple):
    """The sentence `start:stop`, which contributes the words with a node start in its core."""

    start: int
    core_start: int
    core_stop: int
    stop: int


class WindowResult(NamedTuple):
    """The result of `search_from_frontier`."""

    end_frontier: Frontier  # at `core_stop`
    spans: TokenSpans
    start_frontier_index: int  # the node of the start frontier that precedes `spans`
    status: int


@export_kernel()
def search_from_frontier(
    context: SearchContext,
    codes: CodePointArray,
    constraint_flags: UInt8Array,
    window: Window,
    start_frontier: Frontier,
    end_frontier_index: int,
) -> WindowResult:
    """Search `window`, resuming from `start_frontier`, or from BOS if that is empty.

    The returned spans are the best path to node `end_frontier_index` of the end frontier, or to EOS
    if `end_frontier_index` is -1.
    """
    sentences = build_sentence_batch(
        codes, constraint_flags, np.full(1, window.start), np.full(1, window.stop)
    )
    lattice = build_penalized_lattice(
        context, sentences, _find_window_candidates(context, sentences, window, start_frontier)
    )
    # The start frontier's nodes begin at position 0, so they have the highest indexes.
    node_count = len(lattice.word_index)
    first_frontier_node = max(node_count - len(start_frontier.end), 0)
    word_params = pack_word_param(
        start_frontier.right_id * 0, start_frontier.right_id, start_frontier.cost
    )
    put(
        lattice.node_table.word_param,
        np.arange(first_frontier_node, node_count),
        word_params[: node_count - first_frontier_node],
    )
    result = search_lattice(context, lattice)

    core_stop = window.core_stop - window.start
    node_start = take(lattice.boundary_position, lattice.start_boundary)
    nodes, _ = lattice.get_nodes(
        flatnonzero((node_start < core_stop) & (lattice.word_end >= core_stop))
    )
    nodes = take(nodes, flatnonzero(result.is_reachable(nodes)))
    cost = result.get_path_costs(nodes)
    end_frontier = Frontier(
        take(sentences.text_position, take(lattice.word_end, take(lattice.word_index, nodes))),
        get_right_id(take(lattice.node_table.word_param, nodes)),
        cost + find_max(-cost) if len(cost) else cost,
    )

    last_node = (
        nodes[end_frontier_index : end_frontier_index + 1] if end_frontier_index >= 0 else nodes[:0]
    )
    final_nodes = last_node if len(last_node) else result.eos_nodes
    path = concatenate([backtrack(result.packed, result.index_bits, final_nodes), last_node])
    start_frontier_index = int(path[0]) - first_frontier_node if len(path) else -1
    spans = lattice.get_spans(take(path, flatnonzero(path < first_frontier_node)))
    status = get_validated_status(context, result, spans.entry, 0)
    return WindowResult(end_frontier, spans, start_frontier_index, status)


def _find_window_candidates(
    context: SearchContext, sentences: SentenceBatch, window: Window, start_frontier: Frontier
) -> Candidates:
    """Return the candidates, with `start_frontier` replacing those that start before the core."""
    candidates = find_candidates(context, sentences)
    if not len(start_frontier.end):
        return candidates
    zeros = np.zeros(len(start_frontier.end), np.int64)
    match_groups = [Matches(zeros, start_frontier.end - window.start, zeros, zeros + 1)]
    for matches in candidates.matches:
        match_groups.append(
            matches.select(flatnonzero(matches.start >= window.core_start - window.start))
        )
    candidates.is_non_space[0] = True
    return Candidates(match_groups, candidates.is_space, candidates.is_non_space)
