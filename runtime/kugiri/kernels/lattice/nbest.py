"""Exact N-best search.

The forward pass has already found the best path to every node. Any other path is the best path with
*sidetracks*: nodes at which, reading backwards, it takes a predecessor other than the best one, at
a known extra cost. Paths are popped from a heap in order of cost. Each contributes the sidetracks
of the part before its latest sidetrack, whose costs are computed in one vectorized step. The
sentences of a batch are treated as one chain, so each result has a path through every sentence.

With `unique`, only one path is returned for each set of token boundaries. A path is then abandoned
at the first node that an earlier path reached with the same boundaries after it, because it costs
no less and would continue identically. A path that differs only in its entries therefore takes a
few steps, regardless of the length of the text.
"""

import heapq
from typing import NamedTuple

import numpy as np

from kugiri.kernels.exports import export_kernel
from kugiri.kernels.hashing import hash_int64
from kugiri.kernels.lattice.best_paths import (
    get_validated_status,
    postprocess_tokens,
    search_sentences,
)
from kugiri.kernels.lattice.construction import Lattice
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.viterbi import STATUS_OK, ViterbiResult
from kugiri.kernels.lattice.whitespace import expand_segments_with_whitespace
from kugiri.kernels.primitives.arrays import (
    add_at,
    argsort,
    concatenate,
    counts_to_offsets,
    expand_ranges,
    fill,
    find_max,
    flatnonzero,
    group_by,
    minimum_at,
    put,
    take,
)
from kugiri.kernels.primitives.graph import ConnectionMatrix
from kugiri.kernels.primitives.hash_map import HashMap, create_map, raise_map_value
from kugiri.kernels.primitives.scratch import get_scratch_mark, release_scratch
from kugiri.kernels.spans import TokenSpans, concatenate_spans, create_empty_spans
from kugiri.kernels.types import CodePointArray, Int64Array, UInt8Array
from kugiri.kernels.word_params import get_left_id, get_right_id

#: Sums of hashes are masked with this, so that Python integers and compiled int64s agree.
_HASH_MASK = (1 << 62) - 1


class NBestResult(NamedTuple):
    """Paths in ascending order of cost, with their tokens concatenated in `spans`."""

    spans: TokenSpans
    token_count: Int64Array  # (paths,)
    cost: Int64Array  # (paths,)
    status: int


class _BestPathTree(NamedTuple):
    """The best paths to all nodes."""

    result: ViterbiResult
    predecessor: Int64Array  # (nodes,): for a sentence's first node, the previous EOS or -1
    end_nodes: Int64Array  # (nodes,): the nodes sorted by end boundary
    end_node_offsets: Int64Array  # (boundaries + 2,): offsets into `end_nodes`
    #: (nodes,): node sequences whose tokens have the same boundaries have the same sum.
    span_hash: Int64Array
    best_path: Int64Array  # in text order, including each sentence's EOS
    best_path_index: Int64Array  # (nodes,): the index into `best_path`, or -1
    prefix_hash: Int64Array  # (len(best_path) + 1,): the hash of the boundaries of `best_path[:i]`
    #: Nodes that begin at a higher boundary, which is earlier in the text, have no sidetracks.
    max_sidetrack_boundary: int


class _Branch(NamedTuple):
    """The new prefix of a path, and its sidetracks.

    After `nodes`, the path continues at `nodes[parent_node_index]` of the branch `parent`.
    """

    nodes: Int64Array  # in text order
    parent: int
    parent_node_index: int
    suffix_hash: Int64Array  # (nodes,): the hash of the path's boundaries from each node on
    sidetrack_cost: Int64Array  # (sidetracks,), ascending: the total cost of the resulting path
    sidetrack_node_index: Int64Array  # (sidetracks,): the resulting path keeps `nodes[index:]`
    sidetrack_left_node: Int64Array  # (sidetracks,): the new predecessor of `nodes[index]`


class _SidetrackLimits(NamedTuple):
    max_cost: int  # of the resulting path
    max_count: int  # only so many of a branch's cheapest sidetracks are needed; -1 means all


@export_kernel()
def search_nbest(
    context: SearchContext,
    codes: CodePointArray,
    constraint_flags: UInt8Array,
    starts: Int64Array,
    stops: Int64Array,
    n: int,
    unique: bool,
    cost_threshold: int,
) -> NBestResult:
    """Return up to `n` paths that cost at most `cost_threshold` more than the best path.

    Each path covers all the sentences `starts[i]:stops[i]`. `n` must be at least 1.
    """
    result = search_sentences(context, codes, constraint_flags, starts, stops)
    status = get_validated_status(context, result, result.lattice.entry, 0)
    if status != STATUS_OK:
        return NBestResult(create_empty_spans(), starts[:0], starts[:0], status)
    paths, costs = enumerate_nbest_paths(
        context, codes, constraint_flags, result, n, unique, cost_threshold
    )
    lattice, path_spans = result.lattice, []
    for path in paths:
        is_word = take(lattice.node_table.end_boundary, path) < len(lattice.boundary_position)
        word_nodes = take(path, flatnonzero(is_word))
        path_spans.append(
            postprocess_tokens(context, codes, constraint_flags, lattice.get_spans(word_nodes))
        )
    token_count = np.array([len(spans.start) for spans in path_spans])
    return NBestResult(concatenate_spans(path_spans), token_count, np.array(costs), status)


def enumerate_nbest_paths(
    context: SearchContext,
    codes: CodePointArray,
    constraint_flags: UInt8Array,
    result: ViterbiResult,
    n: int,
    unique: bool,
    cost_threshold: int,
) -> tuple[list[Int64Array], list[int]]:
    """Return the nodes of each path, including every sentence's EOS, and the cost of each path."""
    tree = _build_best_path_tree(
        result, _compute_span_hashes(context, codes, constraint_flags, result.lattice), unique
    )
    matrix = context.matrix
    cost = int(counts_to_offsets(tree.result.get_path_costs(tree.result.eos_nodes))[-1])
    paths, costs, max_cost = [tree.best_path], [cost], cost + cost_threshold
    # Without `unique`, each sidetrack gives a new path, so only the cheapest few can be needed.
    limits = _SidetrackLimits(max_cost, -1 if unique else n - 1)
    branches = [_build_branch(tree, matrix, tree.best_path, -1, 0, 0, cost, limits)]
    if 0 < limits.max_count <= len(branches[0].sidetrack_cost):
        max_cost = int(branches[0].sidetrack_cost[limits.max_count - 1])
    visited = create_map()
    raise_map_value(visited, int(tree.prefix_hash[-1]), len(tree.best_path))
    heap = [(cost, 0, 0)]  # numba infers the element type from this item
    heap.pop()
    _push_sidetrack(heap, tree, visited, unique, branches, 0, 0)
    while len(paths) < n and len(heap):
        cost, parent, rank = heapq.heappop(heap)
        _push_sidetrack(heap, tree, visited, unique, branches, parent, rank + 1)
        node_index = int(branches[parent].sidetrack_node_index[rank])
        suffix_hash = int(branches[parent].suffix_hash[node_index])
        nodes, is_complete = _backtrack_unvisited(
            tree, branches[parent].sidetrack_left_node[rank], suffix_hash, unique, visited
        )
        if len(nodes):
            limits = _SidetrackLimits(max_cost, -1 if unique else n - 1 - len(paths))
            branches.append(
                _build_branch(tree, matrix, nodes, parent, node_index, suffix_hash, cost, limits)
            )
            _push_sidetrack(heap, tree, visited, unique, branches, len(branches) - 1, 0)
        if is_complete:
            paths.append(_assemble_last_path(branches))
            costs.append(cost)
    return paths, costs


def _push_sidetrack(
    heap: list[tuple[int, int, int]],
    tree: _BestPathTree,
    visited: HashMap,
    unique: bool,
    branches: list[_Branch],
    branch_index: int,
    first_rank: int,
) -> None:
    """Push the branch's cheapest sidetrack from `first_rank` on that leads to an unvisited node."""
    branch = branches[branch_index]
    for rank in range(first_rank, len(branch.sidetrack_cost)):
        if unique:
            suffix_hash = int(branch.suffix_hash[branch.sidetrack_node_index[rank]])
            key, value = _describe_visit(tree, int(branch.sidetrack_left_node[rank]), suffix_hash)
            if raise_map_value(visited, key, -1) >= value:
                continue
        heapq.heappush(heap, (int(branch.sidetrack_cost[rank]), branch_index, rank))
        break


def _describe_visit(tree: _BestPathTree, node: int, suffix_hash: int) -> tuple[int, int]:
    """Return the item that records a visit to `node`, with `suffix_hash` for the nodes after it.

    Off the best path, the key is negative and the value is 0. On it, the key is the hash of the
    whole path's boundaries, and the value is the length of the best path's prefix up to `node`.
    """
    prefix_length = int(tree.best_path_index[node]) + 1 if node >= 0 else 0
    if node >= 0 and not prefix_length:
        return ~((suffix_hash + int(tree.span_hash[node]) & _HASH_MASK) + node & _HASH_MASK), 0
    return suffix_hash + int(tree.prefix_hash[prefix_length]) & _HASH_MASK, prefix_length


def _backtrack_unvisited(
    tree: _BestPathTree, node: int, suffix_hash: int, unique: bool, visited: HashMap
) -> tuple[Int64Array, bool]:
    """Return the unvisited suffix of the best path to `node`, and whether it is the whole path."""
    off_path_nodes: list[int] = []  # usually few, because paths soon merge with `tree.best_path`
    while node >= 0 and tree.best_path_index[node] < 0:
        if unique:
            key, value = _describe_visit(tree, int(node), suffix_hash)
            if raise_map_value(visited, key, value) >= value:
                return _to_reversed_array(off_path_nodes), False
            suffix_hash = suffix_hash + int(tree.span_hash[node]) & _HASH_MASK
        off_path_nodes.append(node)
        node = tree.predecessor[node]
    path_hash, prefix_length = _describe_visit(tree, int(node), suffix_hash)
    visited_length = raise_map_value(visited, path_hash, prefix_length) if unique else -1
    prefix = tree.best_path[max(visited_length, 0) : prefix_length]
    return concatenate([prefix, _to_reversed_array(off_path_nodes)]), visited_length < 0


def _to_reversed_array(nodes: list[int]) -> Int64Array:
    return np.array(nodes, np.int64)[::-1].copy()


def _assemble_last_path(branches: list[_Branch]) -> Int64Array:
    """Return all nodes of the path that begins with `branches[-1]`."""
    branch, parts = branches[-1], [branches[-1].nodes]
    while branch.parent >= 0:
        parts.append(branches[branch.parent].nodes[branch.parent_node_index :])
        branch = branches[branch.parent]
    return concatenate(parts)


def _build_branch(
    tree: _BestPathTree,
    matrix: ConnectionMatrix,
    nodes: Int64Array,
    parent: int,
    parent_node_index: int,
    parent_suffix_hash: int,
    cost: int,
    limits: _SidetrackLimits,
) -> _Branch:
    """Compute the sidetracks into `nodes`, which lie on a path whose total cost is `cost`."""
    if not limits.max_count:
        empty = nodes[:0]
        return _Branch(nodes, parent, parent_node_index, empty, empty, empty, empty)
    result, lattice, mark = tree.result, tree.result.lattice, get_scratch_mark()
    words = take(lattice.word_index, nodes)
    boundary = take(lattice.start_boundary, words)
    first_index = take(tree.end_node_offsets, boundary)
    left_count = take(tree.end_node_offsets[1:], boundary) - first_index
    left_node, node_index = expand_ranges(
        first_index, left_count * (boundary <= tree.max_sidetrack_boundary)
    )
    left_node = take(tree.end_nodes, left_node)
    alternatives = flatnonzero(
        result.is_reachable(left_node)
        & (left_node != take(take(tree.predecessor, nodes), node_index))
    )
    left_node, node_index = take(left_node, alternatives), take(node_index, alternatives)

    right_node, word_param = take(nodes, node_index), lattice.node_table.word_param
    left_id = get_left_id(take(word_param, right_node))
    matrix_index = left_id * matrix.right_id_count + get_right_id(take(word_param, left_node))
    prefix_cost = result.get_path_costs(left_node) + take(matrix.costs, matrix_index)
    total_cost = cost + prefix_cost - (take(result.packed, right_node) >> result.index_bits)
    needed = flatnonzero(total_cost <= _compute_cost_bound(total_cost, limits))
    order = take(needed, argsort(take(total_cost, needed)))
    prefix_hash = counts_to_offsets(take(tree.span_hash, nodes))
    suffix_hash = prefix_hash[-1] - prefix_hash[:-1] + parent_suffix_hash & _HASH_MASK
    sidetracks = take(total_cost, order), take(node_index, order), take(left_node, order)
    kept = release_scratch(mark, [suffix_hash, sidetracks[0], sidetracks[1], sidetracks[2]])
    return _Branch(nodes, parent, parent_node_index, kept[0], kept[1], kept[2], kept[3])


def _compute_cost_bound(costs: Int64Array, limits: _SidetrackLimits) -> int:
    """Return a bound that excludes most of the `costs` past `limits`, and none within them.

    If `costs` is divided into `max_count` or more groups, so many are at most the greatest minimum.
    """
    group_count = 1
    while group_count < min(limits.max_count, len(costs)):
        group_count *= 2
    if limits.max_count < 0 or group_count >= len(costs):
        return limits.max_cost
    min_costs = np.full(group_count, limits.max_cost)
    minimum_at(min_costs, np.arange(len(costs)) & group_count - 1, costs)
    return find_max(min_costs)


def _compute_span_hashes(
    context: SearchContext, codes: CodePointArray, constraint_flags: UInt8Array, lattice: Lattice
) -> Int64Array:
    """Return, for each node, the sum of the hashes of the token spans that it expands to."""
    if not len(context.lexicon.segments.entry):
        packed_span = (take(lattice.word_start, lattice.start_boundary) << 32) + lattice.word_end
        return take(hash_int64(packed_span) & _HASH_MASK, lattice.word_index)
    spans = lattice.get_spans(np.arange(len(lattice.word_index)))
    tokens, node = expand_segments_with_whitespace(context, codes, constraint_flags, spans)
    hashes = np.zeros(len(lattice.word_index), np.int64)
    add_at(hashes, node, hash_int64((tokens.start << 32) + tokens.end))
    return hashes & _HASH_MASK


def _build_best_path_tree(
    result: ViterbiResult, span_hash: Int64Array, unique: bool
) -> _BestPathTree:
    lattice, node_count = result.lattice, len(result.packed)
    predecessor = result.get_predecessors(np.arange(node_count))
    first_nodes = flatnonzero(predecessor >= node_count)
    sentence_index = take(
        lattice.sentences.sentence_index,
        lattice.get_node_starts(take(lattice.word_index, first_nodes)),
    )
    previous_eos = take(result.eos_nodes, len(result.eos_nodes) - sentence_index)
    put(predecessor, first_nodes, (previous_eos + 1) * (sentence_index > 0) - 1)

    is_on_best_path = np.zeros(node_count, np.bool_)
    fill(is_on_best_path, result.backtrack_best_paths(), True)
    fill(is_on_best_path, result.eos_nodes, True)
    best_path, best_path_index = flatnonzero(is_on_best_path)[::-1].copy(), np.full(node_count, -1)
    put(best_path_index, best_path, np.arange(len(best_path)))

    prefix_hash = counts_to_offsets(take(span_hash, best_path)) & _HASH_MASK
    end_nodes, end_node_offsets = group_by(
        lattice.node_table.end_boundary, len(lattice.boundary_position) + 1
    )
    return _BestPathTree(
        result,
        predecessor,
        end_nodes,
        end_node_offsets,
        span_hash,
        best_path,
        best_path_index,
        prefix_hash,
        _find_first_ambiguous_boundary(lattice, span_hash, end_nodes)
        if unique
        else len(lattice.boundary_position),
    )


def _find_first_ambiguous_boundary(
    lattice: Lattice, span_hash: Int64Array, end_nodes: Int64Array
) -> int:
    """Return the first boundary in the text at which different spans end, or -1 if there is none.

    Up to that boundary the text has one segmentation, so a sidetrack changes only entries.
    """
    end = take(lattice.node_table.end_boundary, end_nodes)
    span = take(span_hash + take(lattice.start_boundary, lattice.word_index), end_nodes)
    differs = (end[1:] == end[:-1]) & (span[1:] != span[:-1])
    ambiguous = flatnonzero(differs & (end[1:] < len(lattice.boundary_position)))
    return int(end[ambiguous[-1]]) if len(ambiguous) else -1
