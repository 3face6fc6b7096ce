"""Insert the subtokens of each token after it. `algorithms.decompounding` computes them."""

from collections.abc import Mapping

import numpy as np

from kugiri.kernels.output import OutputTables, create_surfaces
from kugiri.kernels.primitives.arrays import expand_ranges, flatnonzero, put, take
from kugiri.kernels.search.primitives import look_up_integer_lists
from kugiri.kernels.spans import PROTECTED, TokenSpans
from kugiri.kernels.types import Int64Array, UInt8Array

#: Only words of these lengths are split. The time per word is quadratic in its length.
MIN_COMPOUND_LENGTH, MAX_COMPOUND_LENGTH = 3, 32


def select_compounds(tokens: TokenSpans, constraint_flags: UInt8Array) -> Int64Array:
    """Return the indexes of the tokens that may have subtokens."""
    lengths = tokens.end - tokens.start
    is_compound = (lengths >= MIN_COMPOUND_LENGTH) & (lengths <= MAX_COMPOUND_LENGTH)
    if len(constraint_flags):
        is_compound &= take(constraint_flags, tokens.start) & PROTECTED == 0
    return flatnonzero(is_compound)


def insert_subtokens(
    tokens: TokenSpans,
    compounds: Int64Array,
    surfaces: list[str],
    subtokens: Mapping[str, list[int]],
) -> TokenSpans:
    """Return `tokens`, where token `compounds[i]` is followed by `subtokens[surfaces[i]]`.

    A value of `subtokens` lists each subtoken's start, end and entry, relative to its word.
    """
    values, value_counts = look_up_integer_lists(subtokens, surfaces)
    counts = np.ones(len(tokens.start), np.int64)
    put(counts, compounds, value_counts // 3 + 1)
    index_in_group, token_index = expand_ranges(np.zeros(len(counts), np.int64), counts)
    start, end, entry = tokens.select(token_index)
    rows, first = flatnonzero(index_in_group > 0), np.arange(0, len(values), 3)
    word_start = take(start, rows)
    put(start, rows, word_start + take(values, first))
    put(end, rows, word_start + take(values, first + 1))
    put(entry, rows, take(values, first + 2))
    return TokenSpans(start, end, entry)


def add_cached_subtokens(
    output: OutputTables, text: str, constraint_flags: UInt8Array, tokens: TokenSpans
) -> TokenSpans:
    """Return the `tokens` of one short text, each followed by any subtokens that `output` has."""
    if not output.has_subtokens:
        return tokens
    compounds = select_compounds(tokens, constraint_flags)
    if not len(compounds):
        return tokens
    surfaces = create_surfaces(output, text, tokens.select(compounds))
    return insert_subtokens(tokens, compounds, surfaces, output.subtokens)
