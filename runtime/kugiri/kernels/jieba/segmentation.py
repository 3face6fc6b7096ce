"""jieba's pipeline: find blocks, find the most probable route through each, and join words."""

from typing import Any, NamedTuple

import numpy as np

from kugiri.kernels.chunks import (
    NO_ENTRY,
    TextArrays,
    TextChunk,
    enforce_boundary_constraints,
    extract_chunk,
    read_single_text,
    resolve_entries,
)
from kugiri.kernels.exports import export_kernel
from kugiri.kernels.jieba.blocks import (
    HAN,
    OTHER,
    Blocks,
    classify_characters,
    compute_block_mask,
    find_blocks,
)
from kugiri.kernels.jieba.hmm import Hmm
from kugiri.kernels.jieba.joining import (
    RemovedWords,
    join_alphanumerics,
    join_by_hmm,
    link_adjacent,
)
from kugiri.kernels.jieba.new_word_tags import NewWordTags, tag_new_words
from kugiri.kernels.jieba.search_modes import add_search_subtokens, list_full_mode_words
from kugiri.kernels.lattice.best_paths import search_sentences
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.viterbi import STATUS_OK
from kugiri.kernels.lexicon import search_lexicon
from kugiri.kernels.output import SURFACES, OutputTables, create_output
from kugiri.kernels.primitives.arrays import (
    counts_to_offsets,
    expand_ranges,
    fill,
    flatnonzero,
    put,
    search_sorted,
    take,
)
from kugiri.kernels.primitives.scratch import get_scratch_mark
from kugiri.kernels.spans import (
    TokenSpans,
    concatenate_spans,
    create_empty_spans,
    release_all_but_spans,
)
from kugiri.kernels.types import BoolArray, Int64Array, UInt8Array

NORMAL, SEARCH, FULL = range(3)


class JiebaContext(NamedTuple):
    search_context: SearchContext  # has no connection costs
    hmm: Hmm
    removed_words: RemovedWords
    new_word_tags: NewWordTags
    mode: int


class PrecomputedRoute(NamedTuple):
    """The blocks and route of a whole TextBatch that has long texts. Otherwise both are empty."""

    block_mask: BoolArray  # (characters,): see `compute_block_mask`
    route: TokenSpans


@export_kernel(uses_objects=True)
def segment_jieba_short(
    jieba: JiebaContext, output: OutputTables, text: str, protected: list[int]
) -> Any:
    """Return the tokens of one short text. `protected` lists each protected token's bounds."""
    arrays = read_single_text(text, protected)
    no_route = PrecomputedRoute(np.zeros(0, np.bool_), create_empty_spans())
    spans = _segment_chunk(jieba, extract_chunk(arrays, 0, len(arrays.codes)), no_route)
    if output.kind != SURFACES:
        tag_new_words(jieba.new_word_tags, arrays.codes, spans)
    return create_output(output, text, spans)


@export_kernel()
def segment_jieba_chunks(
    jieba: JiebaContext, text: TextArrays, chunk_offsets: Int64Array, precomputed: PrecomputedRoute
) -> TokenSpans:
    """Return the tokens between the first and last of `chunk_offsets`. Chunks are independent."""
    parts = []
    for index in range(len(chunk_offsets) - 1):
        mark = get_scratch_mark()
        chunk = extract_chunk(text, chunk_offsets[index], chunk_offsets[index + 1])
        spans = _segment_chunk(jieba, chunk, precomputed)
        tag_new_words(jieba.new_word_tags, text.codes, spans)
        parts.append(release_all_but_spans(mark, spans))
    return concatenate_spans(parts)


@export_kernel()
def compute_block_mask_range(
    jieba: JiebaContext, text: TextArrays, start: int, stop: int
) -> BoolArray:
    """Return `compute_block_mask` for the characters start:stop."""
    lexicon = jieba.search_context.lexicon
    padded_start = max(start - lexicon.max_surface_length, 0)
    codes = extract_chunk(
        text, padded_start, min(stop + lexicon.max_surface_length, len(text.codes))
    ).codes
    return compute_block_mask(lexicon, codes, classify_characters(codes[:-1]))[
        start - padded_start : stop - padded_start
    ]


def _segment_chunk(
    jieba: JiebaContext, chunk: TextChunk, precomputed: PrecomputedRoute
) -> TokenSpans:
    context, char_type = jieba.search_context, classify_characters(chunk.codes[:-1])
    if len(precomputed.block_mask):
        block_mask = precomputed.block_mask[chunk.offset : chunk.offset + len(char_type)]
    else:
        block_mask = compute_block_mask(context.lexicon, chunk.codes, char_type)
    blocks = find_blocks(block_mask, chunk.constraint_flags)
    if jieba.mode == FULL:
        return chunk.build_tokens(context, list_full_mode_words(context, chunk, char_type, blocks))
    words = _join_route_words(
        jieba, chunk, char_type, blocks, _find_route(context, chunk, char_type, blocks, precomputed)
    )
    tokens = chunk.build_tokens(context, words)
    return add_search_subtokens(context.lexicon, chunk, tokens) if jieba.mode == SEARCH else tokens


def _find_route(
    context: SearchContext,
    chunk: TextChunk,
    char_type: UInt8Array,
    blocks: Blocks,
    precomputed: PrecomputedRoute,
) -> TokenSpans:
    """Return the words of the most probable route through each block, at positions in the text."""
    offset = chunk.offset
    if len(precomputed.block_mask):
        word_range = search_sorted(
            precomputed.route.start, np.array([offset, offset + len(blocks.mask)])
        )
        return precomputed.route.select(np.arange(word_range[0], word_range[1]))
    start, stop = _select_ambiguous_blocks(context, chunk.codes, char_type, blocks)
    if not len(start):
        return create_empty_spans()
    no_flags = chunk.constraint_flags[:0]  # blocks contain no constraints
    viterbi_result = search_sentences(
        context, chunk.text.codes, no_flags, start + offset, stop + offset
    )
    if viterbi_result.status != STATUS_OK:  # blocks here are too short to exceed a limit
        raise IndexError("the lattice of a block has no path from BOS to EOS")
    return viterbi_result.lattice.get_spans(viterbi_result.backtrack_best_paths())


def _select_ambiguous_blocks(
    context: SearchContext, codes: Int64Array, char_type: UInt8Array, blocks: Blocks
) -> tuple[Int64Array, Int64Array]:
    """Return the blocks' ranges, except for ASCII blocks with no word, which have one route."""
    ascii_positions = flatnonzero(char_type > HAN)
    if not len(ascii_positions):
        return blocks.start, blocks.stop
    needs_search = char_type <= HAN
    for matches in search_lexicon(context.lexicon, codes, ascii_positions):
        fill(needs_search, matches.start, True)
    prefix_counts = counts_to_offsets(needs_search)
    selected = flatnonzero(take(prefix_counts, blocks.stop) > take(prefix_counts, blocks.start))
    return take(blocks.start, selected), take(blocks.stop, selected)


def _join_route_words(
    jieba: JiebaContext, chunk: TextChunk, char_type: UInt8Array, blocks: Blocks, route: TokenSpans
) -> TokenSpans:
    """Return the route's words with single characters joined, and each character between blocks."""
    codes, route_start = chunk.codes, route.start - chunk.offset
    is_boundary = np.ones(len(codes), np.bool_)
    fill(is_boundary, expand_ranges(route_start + 1, route.end - route.start - 1)[0], False)

    is_single = is_boundary[:-1] & is_boundary[1:] & blocks.mask & (char_type != OTHER)
    single_links = link_adjacent(is_single, is_single)
    fill(single_links, blocks.start, False)
    if len(jieba.hmm.start):
        links = join_by_hmm(
            jieba.search_context.lexicon,
            jieba.hmm,
            jieba.removed_words,
            codes,
            char_type,
            single_links,
        )
    else:
        links = join_alphanumerics(char_type, single_links)
    is_boundary = is_boundary ^ links
    enforce_boundary_constraints(is_boundary, codes[:-1], chunk.constraint_flags)

    start, end = chunk.split_at_boundaries(is_boundary)
    entry_by_start = np.full(len(codes), NO_ENTRY)
    put(entry_by_start, route_start, route.entry)
    entry = take(entry_by_start, start)
    unresolved = flatnonzero((entry == NO_ENTRY) | take(links[1:], start))
    put(
        entry,
        unresolved,
        resolve_entries(
            jieba.search_context, codes, take(start, unresolved), take(end, unresolved)
        ),
    )
    return TokenSpans(start, end, entry)
