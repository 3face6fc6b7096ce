"""Run character filters, a segmenter and token filters on one text or on a batch."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from kugiri.caching import BoundedCache
from kugiri.dictionary.features import AddedEntry
from kugiri.filters.edits import EditedTexts, HasEditor, check_growth
from kugiri.filters.rules import Rule, Word, build_stages
from kugiri.kernels.filters.containers import read_indexes, to_bytes, view_bytes
from kugiri.kernels.filters.edits import apply_editors
from kugiri.kernels.filters.stages import StageTables, filter_packed_tokens, filter_text_tokens
from kugiri.kernels.output import COLUMNS, SURFACES, TOKENS
from kugiri.kernels.types import Int64Array
from kugiri.output.batch import TokenBatch
from kugiri.output.strings import Categorical
from kugiri.output.tokens import Token, TokenLists, get_token_entry, set_added_entry
from kugiri.pipeline import Pipeline
from kugiri.text.inputs import check_text, collect_texts

#: A longer text is filtered as a batch, which looks up each distinct word only once.
_MAX_SHORT_TEXT_LENGTH = 1 << 12


class FilterPipeline:
    """The internal interface of a Tokenizer. Only its caches are mutable."""

    def __init__(
        self, segmenter: Pipeline, character_filters: Sequence[HasEditor], rules: Iterable[Rule]
    ) -> None:
        self.segmenter, self.character_filters = segmenter, character_filters
        self._editors = [character_filter.editor for character_filter in character_filters]
        self._stages = build_stages(rules)
        self._apply_editors = segmenter.engine.bind(apply_editors)
        self._filter_packed_tokens = segmenter.engine.bind(filter_packed_tokens)
        tables = StageTables(self._stages, set_added_entry)
        self._text_kernels: dict[int, Callable[..., Any]] = BoundedCache(
            lambda kind: segmenter.engine.bind(
                filter_text_tokens, tables, segmenter.get_output_tables(kind)
            )
        )

    def edit_text(self, text: str) -> tuple[str, list[bytes]]:
        """Return `text` after the character filters, and the maps that `edits.map_spans` takes."""
        check_text(text)
        check_growth(self._editors, text)
        edited, _, offset_maps = self._apply_editors(self._editors, text, b"")
        return edited, offset_maps

    def segment_text(self, text: str, kind: int) -> Any:
        """Return the filtered tokens of `text` as SURFACES or TOKENS."""
        if type(text) is not str or len(text) > _MAX_SHORT_TEXT_LENGTH:
            check_text(text)
            batch = self.segment_batch([text])
            return batch.surfaces()[0] if kind == SURFACES else batch[0]
        edited, _, offset_maps = self._apply_editors(self._editors, text, b"")
        starts, ends, entries, surfaces = self.segmenter.segment_text(edited, COLUMNS)
        return self._text_kernels[kind](text, edited, offset_maps, starts, ends, entries, surfaces)

    def filter_columns(self, edited: str, columns: Sequence[list[Any]]) -> TokenLists:
        """Apply the token filters to the segmenter's tokens of `edited`. No offset is mapped."""
        return tuple.__new__(TokenLists, self._text_kernels[COLUMNS](edited, edited, [], *columns))

    def filter_tokens(
        self, text: str, edited: str, offset_maps: list[bytes], tokens: list[Token]
    ) -> list[Token]:
        """Apply the token filters to the segmenter's tokens of `edited`, which came from `text`."""
        spans = [token.start for token in tokens], [token.end for token in tokens]
        words = list(map(get_token_entry, tokens)), [token.surface for token in tokens]
        result: list[Token] = self._text_kernels[TOKENS](text, edited, offset_maps, *spans, *words)
        return result

    def segment_batch(self, texts: Iterable[str | None]) -> TokenBatch:
        if not self._editors and not self._stages:
            return self.segmenter.segment_batch(texts)
        text_list, missing = collect_texts(texts)
        edited = EditedTexts(text_list, self.character_filters)
        batch = self.segmenter.segment_batch(edited.texts)
        if self._stages and text_list:
            start, end, words, word_index = self.filter_batch(edited, batch)
            batch = _replace_words(batch, words, word_index)
        else:
            start, end = get_joined_spans(edited, batch)
        # Offsets are restored last, so that token filters see adjacency in the filtered text.
        offsets, start, end = edited.restore_offsets(start, end)
        return batch.replace(
            texts=text_list, missing=missing, offsets=offsets, start=start, end=end
        )

    def filter_batch(
        self, edited: EditedTexts, batch: TokenBatch
    ) -> tuple[Int64Array, Int64Array, list[Word], Int64Array]:
        """Return the filtered tokens' spans in `edited.string`, words, and indexes into those."""
        words, word_index = _list_distinct_words(batch)
        packed = list(map(to_bytes, (*get_joined_spans(edited, batch), word_index)))
        for stage in self._stages:
            *packed, words = self._filter_packed_tokens(
                stage, edited.string, to_bytes(edited.bounds), *packed, words
            )
        start, end, word_index = map(view_bytes, packed)
        return start, end, words, word_index


def get_joined_spans(edited: EditedTexts, batch: TokenBatch) -> tuple[Int64Array, Int64Array]:
    """Return the starts and ends of the tokens of `edited.texts` as offsets in `edited.string`."""
    base = edited.bounds[:-1].repeat(np.diff(batch.offsets))
    return batch.start + base, batch.end + base


def _list_distinct_words(batch: TokenBatch) -> tuple[list[Word], Int64Array]:
    """Return the words of unfiltered tokens, and each token's index into them."""
    surfaces, word_index = batch.get_categorical("surface")
    entries = np.zeros(len(surfaces), np.int64)
    entries[word_index] = batch.entry
    # Unknown words can share a surface and differ in their entries.
    if len(rows := (entries.take(word_index) != batch.entry).nonzero()[0]):
        pairs, inverse = np.unique(word_index[rows] << 32 | batch.entry[rows], return_inverse=True)
        word_index = word_index.copy()
        word_index[rows] = len(surfaces) + inverse
        surfaces = surfaces + [surfaces[index] for index in (pairs >> 32).tolist()]
        entries = np.append(entries, pairs & 0xFFFFFFFF)
    return list(zip(surfaces, entries.tolist(), surfaces, strict=True)), word_index


def _replace_words(batch: TokenBatch, words: list[Word], word_index: Int64Array) -> TokenBatch:
    """Return `batch` with the surfaces and entries of `words`. Added entries get feature rows."""
    features, entry_keys = batch.features, [word[1] for word in words]
    entries = read_indexes(entry_keys)
    if len(added := (entries < 0).nonzero()[0]):
        rows: dict[tuple[str, ...], int] = {}
        entries[added] = [
            len(features) + rows.setdefault(key.details, len(rows))
            for key in entry_keys
            if isinstance(key, AddedEntry)
        ]
        features = features.append_rows(list(rows))
    surface = Categorical([word[0] for word in words], word_index)
    return batch.replace(entry=entries.take(word_index), features=features, surface=surface)
