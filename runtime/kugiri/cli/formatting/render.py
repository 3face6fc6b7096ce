"""Render an OutputBatch in an OutputFormat, without a Python loop per token.

Adjacent formatters that depend only on the entry form one group, whose bytes are built once per
entry and cached. In most formats a known word is a single group, so rendering a batch is one
`take` from that cache and a join.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from kugiri.arrays import factorize, to_object_array
from kugiri.cli.formatting.fields import FieldFormatter, OutputFormat, Scope
from kugiri.cli.formatting.nodes import (
    BOS,
    END_OF_NBEST,
    EOS,
    BosEosNodes,
    Nodes,
    OutputBatch,
    WordNodes,
)
from kugiri.dictionary.features import Features
from kugiri.kernels.types import Int64Array, ObjectArray

#: A group clears its cache when the cache exceeds this size.
MAX_CACHE_BYTES = 24 << 20
_BYTES_OBJECT_OVERHEAD = 48
#: The number of fragments joined at a time, so that the whole output is never in memory at once.
_FRAGMENTS_PER_BLOCK = 1 << 13


def _encode_nodes(formatters: Sequence[FieldFormatter], nodes: Nodes) -> ObjectArray:
    """Return the concatenated output of `formatters` as UTF-8, with shape (nodes,)."""
    columns = [formatter.format_nodes(nodes) for formatter in formatters]
    if len(columns) == 1:
        values, indices = columns[0]
        return to_object_array(list(map(str.encode, values))).take(indices)
    if not columns:
        return to_object_array([b""]).repeat(len(nodes.entry))
    if all(formatter.scope == Scope.CONSTANT for formatter in formatters):
        constant = "".join(column.values[0] for column in columns)
        return to_object_array([constant.encode()]).repeat(len(nodes.entry))
    rows = zip(*(column.to_object_array().tolist() for column in columns), strict=True)
    return to_object_array(list(map(str.encode, map("".join, rows))))


class _FormatterGroup:
    """Formatters that are rendered together. If `is_cacheable`, the bytes are cached by entry."""

    def __init__(self, formatters: Sequence[FieldFormatter], is_cacheable: bool) -> None:
        self._formatters = formatters
        self._uses_cache = is_cacheable and any(f.scope != Scope.CONSTANT for f in formatters)
        self._features: Features | None = None
        self._cache_bytes = 0

    def render_words(self, words: WordNodes) -> ObjectArray:
        if not self._uses_cache:
            return _encode_nodes(self._formatters, words)
        # Entries that filters create are renumbered in each batch, which has its own Features.
        if words.features is not self._features or self._cache_bytes > MAX_CACHE_BYTES:
            self._features, self._cache_bytes = words.features, 0
            self._slot_by_entry = np.zeros(len(words.features), np.int32)  # 0 means not cached.
            self._cache = to_object_array([b""])
        slots = self._slot_by_entry.take(words.entry)
        misses = (slots == 0).nonzero()[0]
        if len(misses):
            entries, inverse = factorize(words.entry[misses])
            sample_rows = np.empty_like(entries)  # One token for each uncached entry.
            sample_rows[inverse] = words.rows[misses]
            sample = WordNodes(words.batch, np.sort(sample_rows))
            encoded = _encode_nodes(self._formatters, sample)
            self._slot_by_entry[sample.entry] = np.arange(len(entries)) + len(self._cache)
            slots[misses] = self._slot_by_entry[entries][inverse]
            self._cache = np.concatenate([self._cache, encoded])
            self._cache_bytes += sum(map(len, encoded.tolist()))
            self._cache_bytes += _BYTES_OBJECT_OVERHEAD * len(encoded)
        return self._cache.take(slots)


def _group_formatters(
    formatters: Sequence[FieldFormatter], max_cached_scope: Scope
) -> list[_FormatterGroup]:
    """Merge adjacent cacheable formatters. Every other formatter is a group of its own."""
    groups = []
    for is_cacheable, members in groupby(formatters, lambda f: f.scope <= max_cached_scope):
        if is_cacheable:
            groups.append(_FormatterGroup(list(members), True))
        else:
            groups += [_FormatterGroup([formatter], False) for formatter in members]
    return groups or [_FormatterGroup([], False)]


class Renderer:
    """Renders the batches of one segmenter. It is not thread-safe, because it caches by entry."""

    def __init__(self, output_format: OutputFormat, is_filtered: bool) -> None:
        self._format = output_format
        # A known entry determines its surface, unless filters rewrite the surface.
        known_scope = Scope.ENTRY if is_filtered else Scope.WORD
        self._known_groups = _group_formatters(output_format.known, known_scope)
        self._unknown_groups = _group_formatters(output_format.unknown, Scope.ENTRY)

    def render_batch(self, batch: OutputBatch) -> Iterator[bytes]:
        """Yield the output for `batch` as blocks of UTF-8."""
        stride, offsets = len(self._known_groups), batch.tokens.offsets
        token_count = len(batch.tokens.entry)
        # Each token has `stride` fragments, and each boundary between texts has one.
        fragments = np.empty(token_count * stride + len(offsets), object)
        fragments[offsets * stride + np.arange(len(offsets))] = self._render_text_boundaries(batch)
        first_index = np.arange(token_count) * stride + batch.text_index + 1
        is_unknown = batch.tokens.is_unknown
        for groups, mask in ((self._known_groups, ~is_unknown), (self._unknown_groups, is_unknown)):
            if len(rows := mask.nonzero()[0]):
                words = WordNodes(batch, rows)
                _fill_fragments(fragments, first_index[rows], stride, groups, words)
        for start in range(0, len(fragments), _FRAGMENTS_PER_BLOCK):
            yield b"".join(fragments[start : start + _FRAGMENTS_PER_BLOCK].tolist())

    def _render_text_boundaries(self, batch: OutputBatch) -> ObjectArray:
        """Return (texts + 1,) fragments: the previous text's EOS, then the next text's BOS."""
        eos = _encode_nodes(self._format.eos, BosEosNodes(batch, EOS))
        fragments = np.append(to_object_array([b""]), eos)
        if self._format.end_of_nbest:
            last_results = (np.diff(batch.line_number, append=0) != 0).nonzero()[0]
            eon = _encode_nodes(self._format.end_of_nbest, BosEosNodes(batch, END_OF_NBEST))
            fragments[last_results + 1] += eon[last_results]
        if self._format.bos:
            fragments[:-1] += _encode_nodes(self._format.bos, BosEosNodes(batch, BOS))
        return fragments


def _fill_fragments(
    fragments: ObjectArray,
    first_index: Int64Array,
    stride: int,
    groups: list[_FormatterGroup],
    words: WordNodes,
) -> None:
    """Write `stride` fragments per word from `first_index`, merging or padding `groups` to fit."""
    columns = [group.render_words(words) for group in groups]
    while len(columns) > stride:
        columns[-2:] = [columns[-2] + columns[-1]]
    for index in range(stride):
        column = columns[index] if index < len(columns) else to_object_array([b""])
        fragments[first_index + index] = column
