"""The object kernels of partial parsing and marginals.

Each returns the output; each token's marginal probability, unless `connections` has no scores; and
the indexes of the synthetic tokens.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from kugiri.kernels.exports import export_kernel
from kugiri.kernels.lattice.best_paths import (
    get_path_tokens,
    get_validated_status,
)
from kugiri.kernels.lattice.constraints import TokenConstraints, search_constrained
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.marginals import compute_node_scores
from kugiri.kernels.lattice.sentences import build_sentence_batch
from kugiri.kernels.lattice.short_text import split_text
from kugiri.kernels.lattice.viterbi import raise_for_status
from kugiri.kernels.output import OutputTables, create_output
from kugiri.kernels.primitives.arrays import flatnonzero, take
from kugiri.kernels.primitives.forward_backward import ConnectionScores, forward_backward
from kugiri.kernels.primitives.objects import (
    get_length,
    read_code_points,
    read_integers,
    to_float_list,
    to_list,
)
from kugiri.kernels.spans import add_constraint_flags, build_protection_flags
from kugiri.kernels.types import CodePointArray, Int64Array, UInt8Array


class ConstrainedSentences(NamedTuple):
    """The sentences `starts[i]:stops[i]` of one text, and the constraints of that text."""

    codes: CodePointArray
    constraint_flags: UInt8Array
    starts: Int64Array
    stops: Int64Array
    token_rows: Int64Array  # each token's start, end and pattern in turn


@export_kernel(uses_objects=True)
def analyze_short_text(
    context: SearchContext,
    output: OutputTables,
    connections: ConnectionScores,
    text: str,
    protected: list[int],
    boundaries: list[int],
    token_rows: list[int],
    matchers: list[Mapping[int, int]],
    theta: float,
) -> tuple[Any, list[float], list[int]]:
    codes, tokens = read_code_points(text), _split_token_rows(read_integers(token_rows), matchers)
    flags = build_protection_flags(len(codes), read_integers(protected))
    flags = add_constraint_flags(
        flags, len(codes), read_integers(boundaries), tokens.start, tokens.end
    )
    starts, stops = split_text(context, codes)
    return _analyze(context, output, connections, codes, flags, starts, stops, text, tokens, theta)


@export_kernel(uses_objects=True)
def analyze_sentences(
    context: SearchContext,
    output: OutputTables,
    connections: ConnectionScores,
    sentences: ConstrainedSentences,
    text: str,
    matchers: list[Mapping[int, int]],
    theta: float,
) -> tuple[Any, list[float], list[int]]:
    """Analyze a part of a long `text`."""
    codes, flags = sentences.codes, sentences.constraint_flags
    starts, stops = sentences.starts, sentences.stops
    tokens = _split_token_rows(sentences.token_rows, matchers)
    return _analyze(context, output, connections, codes, flags, starts, stops, text, tokens, theta)


def _split_token_rows(rows: Int64Array, matchers: list[Mapping[int, int]]) -> TokenConstraints:
    first = np.arange(0, len(rows), 3)
    return TokenConstraints(
        take(rows, first), take(rows, first + 1), take(rows, first + 2), matchers
    )


def _analyze(
    context: SearchContext,
    output: OutputTables,
    connections: ConnectionScores,
    codes: CodePointArray,
    flags: UInt8Array,
    starts: Int64Array,
    stops: Int64Array,
    text: str,
    tokens: TokenConstraints,
    theta: float,
) -> tuple[Any, list[float], list[int]]:
    result = search_constrained(context, build_sentence_batch(codes, flags, starts, stops), tokens)
    spans, nodes = get_path_tokens(context, codes, flags, result, result.backtrack_best_paths())
    raise_for_status(
        get_validated_status(context, result, spans.entry, get_length(tokens.matchers))
    )
    probability = np.zeros(0)
    if len(connections.scores):
        scores = compute_node_scores(result, theta)
        sums = forward_backward(result.lattice.node_table, scores, connections, np.zeros(0))
        probability = np.minimum(take(sums.marginal, nodes), 1.0)
    synthetic = flatnonzero(spans.entry >= len(context.lexicon.word_params))
    return create_output(output, text, spans), to_float_list(probability), to_list(synthetic)
