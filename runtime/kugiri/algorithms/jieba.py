"""algorithm="jieba": build the context for jieba's kernels, and schedule them."""

from weakref import WeakKeyDictionary

import numpy as np

from kugiri.algorithms.base import ShortKernel, reject_lattice_options
from kugiri.algorithms.forced_splits import FORCED_SPLIT_BYTES
from kugiri.algorithms.search_context import build_word_list_context
from kugiri.algorithms.searcher import Searcher
from kugiri.backend.engines import Engine
from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.lexicon import EMPTY_TRIE, Lexicon
from kugiri.dictionary.trie import build_trie
from kugiri.errors import OptionError
from kugiri.kernels.chunks import TextArrays
from kugiri.kernels.jieba.blocks import FIRST_HAN, LAST_HAN, Blocks, find_blocks
from kugiri.kernels.jieba.hmm import FIRST_PREDECESSOR, SECOND_PREDECESSOR, STATE_COUNT, Hmm
from kugiri.kernels.jieba.joining import RemovedWords
from kugiri.kernels.jieba.new_word_tags import FIRST_CHARACTER_ROW, NewWordTags
from kugiri.kernels.jieba.segmentation import (
    FULL,
    NORMAL,
    SEARCH,
    JiebaContext,
    PrecomputedRoute,
    compute_block_mask_range,
    segment_jieba_chunks,
    segment_jieba_short,
)
from kugiri.kernels.output import OutputTables
from kugiri.kernels.primitives.arrays import flatnonzero, take
from kugiri.kernels.primitives.graph import ConnectionMatrix
from kugiri.kernels.spans import (
    LF,
    NO_CONSTRAINT_FLAGS,
    TokenSpans,
    concatenate_spans,
    create_empty_spans,
)
from kugiri.kernels.types import Int64Array
from kugiri.options import Options
from kugiri.text.batch import TextBatch
from kugiri.text.code_points import to_code_points
from kugiri_formats.layout import HMM_MIN_LOG_PROBABILITY, NEW_WORD_CATEGORY, Arrays

_MODES: dict[object, int] = {"normal": NORMAL, "search": SEARCH, "full": FULL}
#: The search clips context ids to the matrix, so every connection cost is 0.
_ZERO_MATRIX = ConnectionMatrix(
    np.zeros(1, np.int16), 1, np.zeros(1, np.int64), np.zeros(1, np.uint8), 1
)
_NO_PRECOMPUTED_ROUTE = PrecomputedRoute(np.zeros(0, np.bool_), create_empty_spans())
_NO_TAGS = NewWordTags(np.zeros(0, np.uint16), 0, np.zeros(1, np.int32), -1, 0)
_NO_MODELS = Hmm._make([np.zeros(0)] * 4), _NO_TAGS

_models: WeakKeyDictionary[Dictionary, tuple[Hmm, NewWordTags]] = WeakKeyDictionary()


class Jieba:
    """Segments text as the jieba library does."""

    def __init__(self, lexicon: Lexicon, options: Options, engine: Engine) -> None:
        reject_lattice_options("jieba", options)
        if options.mode not in _MODES:
            raise OptionError(
                "mode='decompose' needs algorithm='viterbi'; "
                "with algorithm='jieba', use mode='search'"
            )
        search_context = build_word_list_context(lexicon, options)._replace(matrix=_ZERO_MATRIX)
        hmm, tags = (
            _get_models(lexicon.dictionary) if _should_use_hmm(lexicon, options) else _NO_MODELS
        )
        self._context = JiebaContext(
            search_context, hmm, _build_removed_words(lexicon), tags, _MODES[options.mode]
        )
        self._engine, self._searcher = engine, Searcher(search_context, engine)
        self._segment_chunks = engine.bind(segment_jieba_chunks, self._context)

    def bind_short_kernel(self, output: OutputTables) -> ShortKernel:
        return self._engine.bind(segment_jieba_short, self._context, output)

    def segment(self, text: TextBatch) -> TokenSpans:
        sizes, precomputed = self._engine.sizes, _NO_PRECOMPUTED_ROUTE
        chunk_size = self._engine.compute_chunk_size(len(text.codes))
        max_text_length = min(4 * sizes.window_size, FORCED_SPLIT_BYTES // 4)
        if np.diff(text.offsets).max(initial=0) <= max_text_length:
            chunk_offsets = text.compute_chunk_offsets(chunk_size)
        else:
            text, blocks, precomputed = self._precompute_route(text)
            chunk_offsets = _find_chunk_offsets(
                text, blocks, precomputed.route, chunk_size, self._context.mode
            )
        text_arrays = TextArrays(text.codes, text.offsets, text.constraint_flags)

        def task_function(first: int, last: int) -> TokenSpans:
            return self._segment_chunks(text_arrays, chunk_offsets[first : last + 1], precomputed)

        return concatenate_spans(self._engine.map_partitions(task_function, np.diff(chunk_offsets)))

    def _precompute_route(self, text: TextBatch) -> tuple[TextBatch, Blocks, PrecomputedRoute]:
        """Return `text` with any forced splits, its blocks, and their route.

        This is for long texts, whose blocks may need the windowed search.
        """
        text_arrays = TextArrays(text.codes, text.offsets, text.constraint_flags)
        compute_mask = self._engine.bind(compute_block_mask_range, self._context)
        parts = self._engine.map_range(
            lambda *bounds: compute_mask(text_arrays, *bounds), len(text.codes)
        )
        block_mask = np.concatenate(parts)
        blocks, route = find_blocks(block_mask, text.constraint_flags), create_empty_spans()
        if self._context.mode != FULL:
            split_text = self._searcher.add_forced_splits(text, blocks.start, blocks.stop)
            text, blocks = (
                split_text,
                blocks
                if split_text is text
                else find_blocks(block_mask, split_text.constraint_flags),
            )
            unconstrained_text = text._replace(constraint_flags=NO_CONSTRAINT_FLAGS)
            route = self._searcher.find_best_paths(unconstrained_text, blocks.start, blocks.stop)
        return text, blocks, PrecomputedRoute(block_mask, route)


def _find_chunk_offsets(
    text: TextBatch, blocks: Blocks, route: TokenSpans, chunk_size: int, mode: int
) -> Int64Array:
    """Return both ends of `text`, and offsets about `chunk_size` apart that are safe to split at.

    No step after the route search reads across such an offset. They are the starts of blocks and,
    except in full mode, the starts of the route's multi-character words and of unconstrained
    characters between blocks.
    """
    targets = np.arange(chunk_size, len(text.codes), chunk_size)
    chunk_offsets = (
        [take(blocks.start, blocks.start.searchsorted(targets))] if len(blocks.start) else []
    )
    if mode != FULL:
        word_index = route.end.searchsorted(targets)
        start, end, _ = route.select(word_index[word_index < len(route.end)])
        is_outside_block = ~blocks.mask[targets] & (text.codes[targets] != LF)
        if len(text.constraint_flags):
            is_outside_block &= text.constraint_flags[targets] == 0
        chunk_offsets += [start[end - start > 1], targets[flatnonzero(is_outside_block)]]
    return np.unique(np.concatenate([[0, len(text.codes)], *chunk_offsets]))


def _build_removed_words(lexicon: Lexicon) -> RemovedWords:
    if not (words := list(lexicon.removed_words - {""})):
        return RemovedWords(EMPTY_TRIE, 0)
    lengths = np.array(list(map(len, words)))
    return RemovedWords(build_trie(to_code_points("".join(words)), lengths)[0], int(lengths.max()))


def _get_models(dictionary: Dictionary) -> tuple[Hmm, NewWordTags]:
    if dictionary not in _models:
        _models[dictionary] = _build_hmm(dictionary.arrays), _build_new_word_tags(dictionary)
    return _models[dictionary]


def _build_new_word_tags(dictionary: Dictionary) -> NewWordTags:
    arrays = dictionary.arrays
    if "tags.chars" not in arrays:
        return _NO_TAGS
    chars, costs = arrays["tags.chars"], arrays["tags.costs"]
    first_row, han_indexes = np.zeros(LAST_HAN + 2, np.int32), flatnonzero(chars <= LAST_HAN)
    first_row[chars[han_indexes]] = FIRST_CHARACTER_ROW + 3 * han_indexes
    category_names = [category["name"] for category in dictionary.metadata["categories"]]
    return NewWordTags(
        costs.ravel(),
        costs.shape[1],
        first_row,
        generic_entry=dictionary.char_property.get_unknown_entries(np.array([FIRST_HAN])).item(),
        first_entry=arrays["unknown.first_entry"].item(category_names.index(NEW_WORD_CATEGORY)),
    )


def _should_use_hmm(lexicon: Lexicon, options: Options) -> bool:
    has_tables = "hmm.emission" in lexicon.dictionary.arrays
    if options.hmm and options.mode == "full":
        raise OptionError(
            "hmm=True is not supported with mode='full', which lists only dictionary words"
        )
    if options.hmm and not has_tables:
        raise OptionError(
            f"hmm=True needs HMM tables, but the dictionary {lexicon.dictionary.name} has none; "
            "the jieba dictionary has them"
        )
    return has_tables and options.hmm is not False and options.mode != "full"


def _build_hmm(arrays: Arrays) -> Hmm:
    """Convert a dictionary's `hmm.*` arrays to the layout that `decode_hmm` reads."""
    chars, transition, state = arrays["hmm.chars"], arrays["hmm.transition"], np.arange(STATE_COUNT)
    han_indexes = flatnonzero((chars >= FIRST_HAN) & (chars <= LAST_HAN))
    emission = np.full((LAST_HAN + 1 - FIRST_HAN, STATE_COUNT), HMM_MIN_LOG_PROBABILITY)
    emission[chars[han_indexes] - FIRST_HAN] = arrays["hmm.emission"][:, han_indexes].T
    from_first = transition[FIRST_PREDECESSOR, state]
    from_second = transition[SECOND_PREDECESSOR, state]
    return Hmm(arrays["hmm.start"], from_first, from_second, emission.ravel())
