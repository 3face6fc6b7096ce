"""The object kernels of the lattice search. Each takes one short str and returns its result.

A short text needs no forced split and no windows.
`protected` lists the start and the end of each protected token.
"""

from typing import Any

import numpy as np

from kugiri.kernels.exports import export_kernel
from kugiri.kernels.lattice.best_paths import (
    get_validated_status,
    postprocess_tokens,
    search_sentences,
)
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.nbest import search_nbest
from kugiri.kernels.lattice.sentences import split_sentences
from kugiri.kernels.lattice.viterbi import raise_for_status
from kugiri.kernels.output import OutputTables, create_grouped_output, create_output
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.primitives.objects import (
    read_code_points,
    read_integers,
    to_list,
)
from kugiri.kernels.search.subtokens import add_cached_subtokens
from kugiri.kernels.spans import build_protection_flags
from kugiri.kernels.types import CodePointArray, Int64Array


def split_text(context: SearchContext, codes: CodePointArray) -> tuple[Int64Array, Int64Array]:
    """Return `split_sentences` for the code points of one text and its NUL."""
    offsets = np.zeros(2, np.int64)
    offsets[1] = len(codes)
    return split_sentences(codes, offsets, context.options.tab_ends_sentence)


@export_kernel(uses_objects=True)
def segment_short_text(
    context: SearchContext, output: OutputTables, text: str, protected: list[int]
) -> Any:
    codes = read_code_points(text)
    flags = build_protection_flags(len(codes), read_integers(protected))
    starts, stops = split_text(context, codes)
    result = search_sentences(context, codes, flags, starts, stops)
    spans = result.lattice.get_spans(result.backtrack_best_paths())
    raise_for_status(get_validated_status(context, result, spans.entry, 0))
    spans = postprocess_tokens(context, codes, flags, spans)
    return create_output(output, text, add_cached_subtokens(output, text, flags, spans))


@export_kernel(uses_objects=True)
def list_short_nbest(
    context: SearchContext,
    output: OutputTables,
    text: str,
    protected: list[int],
    n: int,
    unique: bool,
    cost_threshold: int,
) -> tuple[list[Any], list[int]]:
    """Return the output and the cost of each path that `search_nbest` finds."""
    codes = read_code_points(text)
    flags = build_protection_flags(len(codes), read_integers(protected))
    starts, stops = split_text(context, codes)
    result = search_nbest(context, codes, flags, starts, stops, n, unique, cost_threshold)
    raise_for_status(result.status)
    offsets = counts_to_offsets(result.token_count)
    return create_grouped_output(output, text, result.spans, offsets), to_list(result.cost)
