"""Whitespace in results: dropping whitespace tokens, and adding them between a word's segments."""

import numpy as np

from kugiri.kernels.char_property import CharProperty
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lexicon import expand_segments
from kugiri.kernels.primitives.arrays import (
    argsort,
    concatenate,
    expand_ranges,
    fill,
    flatnonzero,
    take,
)
from kugiri.kernels.spans import CR, LF, PROTECTED, TokenSpans, concatenate_spans
from kugiri.kernels.types import CodePointArray, Int64Array, UInt8Array


def find_non_whitespace_tokens(
    char_property: CharProperty,
    codes: CodePointArray,
    constraint_flags: UInt8Array,
    spans: TokenSpans,
) -> Int64Array:
    """Return the indexes of all `spans` but those that contain only unprotected whitespace.

    `codes` and `constraint_flags` are those of the `TextBatch`.
    """
    first_code = take(codes, spans.start)
    is_blank = take(char_property.is_space, char_property.get_classes(first_code)) | (
        first_code == CR
    )
    # Only tokens that start with whitespace need their other characters checked.
    token_index = flatnonzero(is_blank)
    if not len(token_index):
        return np.arange(len(is_blank))
    start = take(spans.start, token_index)
    position, group_index = expand_ranges(start, take(spans.end, token_index) - start)
    token_codes = take(codes, position)
    is_space = take(char_property.is_space, char_property.get_classes(token_codes))
    is_space |= (token_codes == CR) & (take(codes[1:], position) == LF)
    if len(constraint_flags):
        is_space &= take(constraint_flags, position) & PROTECTED == 0
    fill(is_blank, take(token_index, take(group_index, flatnonzero(~is_space))), False)
    return flatnonzero(~is_blank)


def expand_segments_with_whitespace(
    context: SearchContext, codes: CodePointArray, constraint_flags: UInt8Array, spans: TokenSpans
) -> tuple[TokenSpans, Int64Array]:
    """Call `expand_segments`, and add tokens for the gaps between segments if whitespace is kept.

    Returns the tokens and each token's index into `spans`.
    """
    tokens, word_index = expand_segments(context.lexicon, constraint_flags, spans)
    if context.options.skip_whitespace or context.options.drop_whitespace:
        return tokens, word_index
    before_gap = flatnonzero(
        (word_index[1:] == word_index[:-1]) & (tokens.end[:-1] < tokens.start[1:])
    )
    start, end = take(tokens.end, before_gap), take(tokens.start, before_gap + 1)
    gaps = TokenSpans(start, end, context.char_property.get_unknown_entries(take(codes, start)))
    order = argsort(concatenate([np.arange(len(word_index)), before_gap]))
    return (
        concatenate_spans([tokens, gaps]).select(order),
        take(concatenate([word_index, take(word_index, before_gap)]), order),
    )
