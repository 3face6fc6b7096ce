"""The loop form of each primitive, compiled with bounds checks, matches its numpy form."""

import copy
import dis
import functools
import inspect
from types import FunctionType

import numpy as np
import pytest

from kugiri.dictionary.trie import build_trie
from kugiri.kernels.primitives import hash_map, viterbi_forward
from kugiri.kernels.primitives.forward_backward import build_connection_scores, forward_backward
from kugiri.kernels.primitives.graph import REACHABLE_LIMIT, ConnectionMatrix, NodeTable
from kugiri.kernels.trie import SENTINEL
from kugiri.kernels.word_params import (
    get_left_id,
    get_right_id,
    get_word_cost,
    pack_cost_delta,
    pack_word_param,
)
from kugiri_builder.compiler.pruning import build_pruning_arrays
from kugiri_formats.layout import ENTRY

numba = pytest.importorskip("numba")
from kugiri.backend.compiler.registration import get_loop_forms  # noqa: E402

LOOP_FORMS = get_loop_forms()
#: Those that need the arena are left out, and are compared through the compiled library.
PRIMITIVES = {
    primitive.__name__: primitive
    for primitive, loop in LOOP_FORMS.items()
    if "kernels.primitives.native" not in inspect.getsource(inspect.getmodule(loop))
    and not primitive.__module__.endswith("hash_map")
}


@functools.cache
def compile_with_bounds_checks(function):
    """Compile `function`, or its loop form, with bounds checks in it and in all of its callees.

    `boundscheck=True` does not extend to callees, which are registered
    without checks. The function is therefore copied, with its globals bound to checked callees.
    """
    function = LOOP_FORMS.get(function, function)
    callees = {
        instruction.argval: compile_with_bounds_checks(callee)
        for instruction in dis.get_instructions(function)
        if instruction.opname == "LOAD_GLOBAL"
        and inspect.isfunction(callee := function.__globals__.get(instruction.argval))
    }
    rebound_function = FunctionType(function.__code__, function.__globals__ | callees)
    return numba.njit(boundscheck=True, error_model="numpy")(rebound_function)


def generate_scatter_arguments(rng, size):
    return rng.integers(-9, 9, size + 1), rng.integers(0, size + 1, size), rng.integers(-9, 9, size)


def generate_backtrack_arguments(rng, size):
    """Return predecessor chains that each end before the next EOS node, with random costs."""
    eos_nodes, nodes = np.unique(rng.integers(0, size + 1, 5)), np.arange(size + 1)
    next_eos = np.append(eos_nodes, size + 1)[eos_nodes.searchsorted(nodes, "right")]
    predecessor = nodes + rng.integers(1, 4, size + 1)
    predecessor[predecessor >= next_eos] = rng.choice([0, 2**20 - 1])
    return predecessor + (rng.integers(-9, 9, size + 1) << 20), 20, eos_nodes


def generate_viterbi_arguments(rng, size):
    """Return a lattice with some unreachable boundaries, and few ids so that ties are common."""
    lengths = rng.integers(1, 9, size // 8 + 1)
    sentences = [np.arange(length)[::-1] * rng.integers(1, 3) for length in lengths]
    sentence_offset = np.concatenate(sentences)
    boundary_count = len(sentence_offset)
    max_jump = np.concatenate([np.arange(length) for length in lengths])
    begin_counts = rng.integers(0, 5, boundary_count)
    start_boundary = np.arange(boundary_count).repeat(begin_counts)
    node_count = len(start_boundary)
    jump = rng.integers(1, 4, node_count)
    end_boundary = np.where(jump <= max_jump[start_boundary], start_boundary - jump, boundary_count)
    cost_unit, ids = rng.choice([1, 500]), rng.integers(0, 4, (2, node_count))
    word_param = pack_word_param(ids[0], ids[1], rng.integers(-3, 4, node_count) * cost_unit)
    costs = (rng.integers(-2, 3, (4, 4)) * cost_unit).astype(np.int16)
    arrays = {"matrix": costs, "entries": word_param, "unknown.first_entry": [node_count]}
    pruning_arrays = build_pruning_arrays(arrays, np.ones(4, np.int64))
    advantage = pruning_arrays["pruning.advantage"]
    rank = pruning_arrays["pruning.rank"].astype(np.int64)
    matrix = ConnectionMatrix(costs.ravel(), 4, rank, advantage.ravel(), len(advantage))
    begin_node_offsets = np.append(0, begin_counts.cumsum())
    node_table = NodeTable(sentence_offset, begin_node_offsets, end_boundary, word_param)
    return node_table, matrix, node_count.bit_length()


def generate_forward_backward_arguments(rng, size):
    """Return scores whose weights may underflow, with excluded nodes and pathless sentences."""
    node_table, stddev = generate_viterbi_arguments(rng, size)[0], rng.choice([1, 40, 3000])
    scores = rng.normal(0, stddev, len(node_table.word_param))
    scores[rng.random(len(scores)) < 0.1] = -np.inf
    if size in (8, 40) and rng.random() < 0.5:
        costs, table = rng.integers(0, 1 << 16, 16, np.uint16), rng.normal(0, stddev, 1 << 16)
        return node_table, scores, build_connection_scores(table, 4, costs), np.zeros(0)
    connections = build_connection_scores(rng.normal(0, stddev, 16), 4)
    return node_table, scores, connections, np.ones(rng.choice([0, 16]))


def generate_prefix_search_arguments(rng, size):
    """Few distinct characters give many matches, some of them long."""
    lengths = rng.integers(1, rng.choice([3, 20]), 60)
    trie, _ = build_trie(rng.integers(1, 3, lengths.sum()), lengths)
    codes = np.append(rng.integers(1, rng.choice([3, 4]), size), SENTINEL)
    return trie, codes, np.flatnonzero(rng.random(size) < 0.8), int(rng.choice([2, 30]))


ARGUMENT_GENERATORS = {
    "take": lambda rng, n: (rng.integers(0, 99, n + 1, np.int32), rng.integers(0, n + 4, n)),
    "put": generate_scatter_arguments,
    "fill": lambda rng, n: (*generate_scatter_arguments(rng, n)[:2], 7),
    "minimum_at": generate_scatter_arguments,
    "maximum_at": generate_scatter_arguments,
    "add_at": generate_scatter_arguments,
    "flatnonzero": lambda rng, n: (rng.random(n) < rng.random(),),
    "where": lambda rng, n: (rng.random(n) < 0.5, *rng.integers(-9, 9, (2, n))),
    "find_next_true": lambda rng, n: (np.append(rng.random(n) < 0.3, True),),
    "search_sorted": lambda rng, n: (np.sort(rng.integers(0, 30, n)), rng.integers(-2, 33, 20)),
    "argsort": lambda rng, n: (rng.integers(-9, 9, n),),
    "cumulative_max": lambda rng, n: (rng.integers(-99, 99, n),),
    "counts_to_offsets": lambda rng, n: (rng.integers(0, 9, n),),
    "expand_ranges": lambda rng, n: (
        rng.integers(-99, 99, n),
        rng.integers(0, rng.choice([2, 20]), n),
    ),
    "group_by": lambda rng, n: (rng.integers(0, size := rng.choice([5, 70_000]), n), size),
    "concatenate": lambda rng, n: (
        tuple(rng.integers(0, 9, rng.integers(0, n + 1)) for _ in range(3)),
    ),
    "backtrack": generate_backtrack_arguments,
    "follow_jumps": lambda rng, n: (
        rng.integers(1, rng.choice([2, 4, 513]), n * 60).astype(np.int16),
    ),
    "find_max": lambda rng, n: (rng.integers(-99, 99, n + 1),),
    "contains_true": lambda rng, n: (rng.random(n) < 0.05,),
    "match_prefixes": generate_prefix_search_arguments,
    "viterbi_forward": generate_viterbi_arguments,
    "forward_backward": generate_forward_backward_arguments,
}
SIZES = [0, 1, 2, 3, 8, 9, 40, 700]


def collect_outputs(name, function, arguments):
    """Call `function` on a copy of `arguments`, and return its result and any mutated argument."""
    arguments = copy.deepcopy(arguments)
    result = function(*arguments)
    if name == "viterbi_forward":
        return np.minimum(result, REACHABLE_LIMIT)
    if name == "forward_backward":
        return np.concatenate([*result, arguments[-1]])
    return result, arguments[0], getattr(result, "dtype", None)


@pytest.mark.parametrize("name", PRIMITIVES)
def test_loop_form_matches_numpy_form(name, monkeypatch):
    for seed, size in enumerate(SIZES * 12):
        monkeypatch.setattr(viterbi_forward, "WIDE_STEP_NODES", [1, 30, 400][seed % 3])
        monkeypatch.setattr(viterbi_forward, "STEP_GROUP_NODES", 400)
        arguments = ARGUMENT_GENERATORS[name](np.random.default_rng(seed), size)
        expected = collect_outputs(name, PRIMITIVES[name], arguments)
        actual = collect_outputs(name, compile_with_bounds_checks(PRIMITIVES[name]), arguments)
        if name == "forward_backward":
            np.testing.assert_allclose(actual, expected, 1e-9, 1e-9, equal_nan=False)
        else:
            np.testing.assert_equal(actual, expected)


def corrupt_arrays(value, rng):
    """Return `value` with some of its arrays truncated or given invalid elements."""
    if isinstance(value, tuple):
        fields = [corrupt_arrays(field, rng) for field in value]
        return value._make(fields) if hasattr(value, "_make") else tuple(fields)
    if not isinstance(value, np.ndarray) or rng.random() < 0.5:
        return value
    value = value[: len(value) - (rng.random() < 0.2)].copy()
    invalid = rng.choice([-(2**62), -70, -1, 0, 1, 70, 2**40], len(value)).astype(value.dtype)
    return np.where(rng.random(len(value)) < 0.2, invalid, value)


@pytest.mark.parametrize("name", PRIMITIVES)
def test_loop_form_stays_in_bounds_with_corrupt_arguments(name):
    loop_form, completed_count = compile_with_bounds_checks(PRIMITIVES[name]), 0
    for seed, size in enumerate(SIZES[:-1] * 30):
        rng = np.random.default_rng(seed)
        arguments = corrupt_arrays(ARGUMENT_GENERATORS[name](rng, size), rng)
        try:
            loop_form(*arguments)
            completed_count += 1
        except (IndexError, ValueError) as error:
            # A loop may reject its arguments, but only numba's check says "out of bounds".
            assert "out of bounds" not in str(error), seed
    assert completed_count > 50


def test_forward_backward_matches_exhaustive_enumeration():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        node_table, scores, connections, _ = generate_forward_backward_arguments(rng, 9)
        log_partition, marginal, expected_counts = [], np.zeros(len(scores)), np.zeros(16)
        for boundary in np.flatnonzero(node_table.sentence_offset == 0)[::-1]:
            paths = list(enumerate_paths(node_table, boundary, 0))
            path_scores = [
                scores[nodes].sum() + connections.scores[matrix_indexes].sum()
                for nodes, matrix_indexes in paths
            ]
            log_partition.append(np.logaddexp.reduce(path_scores))
            for (nodes, matrix_indexes), score in zip(paths, path_scores, strict=True):
                probability = np.exp(score - log_partition[-1]) if score > -np.inf else 0
                marginal[nodes] += probability
                np.add.at(expected_counts, matrix_indexes, probability)
        result = forward_backward(node_table, scores, connections, counts := np.zeros(16))
        np.testing.assert_allclose(result.log_partition, log_partition, atol=1e-9)
        np.testing.assert_allclose(result.marginal, marginal, atol=1e-9)
        np.testing.assert_allclose(counts, expected_counts, atol=1e-9)


def enumerate_paths(node_table, boundary, right_id):
    """Yield the nodes and the connection matrix indexes of each path from `boundary`."""
    if boundary == len(node_table.sentence_offset):
        yield [], []
        return
    for node in range(*node_table.begin_node_offsets[boundary : boundary + 2]):
        word_param, end_boundary = node_table.word_param[node], node_table.end_boundary[node]
        for nodes, indexes in enumerate_paths(node_table, end_boundary, get_right_id(word_param)):
            yield [node, *nodes], [get_left_id(word_param) * 4 + right_id, *indexes]


def test_word_param_layout_matches_format_entry():
    word_param = np.array([(3, 65535, -70_000)], ENTRY).view(np.int64)
    fields = get_left_id(word_param), get_right_id(word_param), get_word_cost(word_param)
    assert fields == (3, 65535, -70_000)
    assert pack_word_param(3, 65535, 5) == word_param + pack_cost_delta(70_005)


def test_hash_map_loop_form_matches_numpy_form():
    rng, functions = np.random.default_rng(0), (hash_map.create_map, hash_map.raise_map_value)
    create_compiled, raise_compiled = map(compile_with_bounds_checks, functions)
    expected_map, actual_map = hash_map.create_map(), numba.typed.List(create_compiled())
    for key in rng.choice(rng.integers(-(2**63), 2**63, 500), 2000).tolist():
        value = int(rng.integers(0, 9))
        assert raise_compiled(actual_map, key, value) == hash_map.raise_map_value(
            expected_map, key, value
        )
