"""Frontier hashes, which show whether adjacent windows of a long sentence have converged."""

import numpy as np

from kugiri.kernels.hashing import hash_int64
from kugiri.kernels.lattice.viterbi import ViterbiResult
from kugiri.kernels.primitives.arrays import (
    add_at,
    counts_to_offsets,
    fill,
    flatnonzero,
    minimum_at,
    take,
)
from kugiri.kernels.types import BoolArray, Int64Array


def compute_frontier_hashes(
    result: ViterbiResult, path: Int64Array, core_start: Int64Array, core_stop: Int64Array
) -> tuple[Int64Array, Int64Array]:
    """Return (sentences,) 64-bit hashes of the frontiers at `core_start` and at `core_stop`.

    A hash covers each reachable node's span, entry and relative path cost, and whether the node is
    on `path`.
    """
    lattice = result.lattice
    is_path_node = np.zeros(len(lattice.word_index), np.bool_)
    fill(is_path_node, path, True)
    fill(is_path_node, result.eos_nodes, True)
    # The core's edges divide a sentence into regions. Only the few words that begin and end in
    # different regions can be in a frontier. EOS ends past all regions.
    edge_count = np.zeros(len(lattice.sentences.codes) + 1, np.int64)
    add_at(edge_count, core_start, np.ones(len(core_start), np.int64))
    add_at(edge_count, core_stop, np.ones(len(core_start), np.int64))
    region = counts_to_offsets(edge_count)[1:]
    crosses_edge = take(take(region, lattice.boundary_position), lattice.start_boundary) != take(
        region, lattice.word_end
    )
    nodes, _ = lattice.get_nodes(flatnonzero(crosses_edge))
    nodes = take(nodes, flatnonzero(result.is_reachable(nodes)))
    is_on_path = take(is_path_node, nodes)
    return (
        _hash_frontiers(result, nodes, is_on_path, core_start),
        _hash_frontiers(result, nodes, is_on_path, core_stop),
    )


def _hash_frontiers(
    result: ViterbiResult, nodes: Int64Array, is_on_path: BoolArray, positions: Int64Array
) -> Int64Array:
    """Hash those of `nodes` that are in the frontier at `positions[i]`, for each sentence i."""
    lattice, sentences = result.lattice, result.lattice.sentences
    words = take(lattice.word_index, nodes)
    node_start, end = lattice.get_node_starts(words), take(lattice.word_end, words)
    sentence_index, is_eos = take(sentences.sentence_index, node_start), end == len(sentences.codes)
    position = take(positions, sentence_index)
    end = np.minimum(end, take(sentences.stop, sentence_index))
    relative_span = (position - node_start << 32) + end - position
    node_hash = hash_int64(
        hash_int64(relative_span) + take(lattice.entry, nodes) * 4 + is_eos * 2 + is_on_path
    )

    frontier = flatnonzero((node_start < position) & (position <= end))
    sentence_index = take(sentence_index, frontier)
    cost = result.get_path_costs(take(nodes, frontier))
    min_cost = np.full(len(positions), np.iinfo(np.int64).max)
    minimum_at(min_cost, sentence_index, cost)
    hashes = np.zeros(len(positions), np.int64)
    state_hash = hash_int64(take(node_hash, frontier) + cost - take(min_cost, sentence_index))
    add_at(hashes, sentence_index, state_hash)
    return hashes
