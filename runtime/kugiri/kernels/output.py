"""Create the Python objects that a call returns: lists of strings, of offsets or of tokens."""

from typing import Any, NamedTuple

import numpy as np

from kugiri.kernels.exports import export_kernel
from kugiri.kernels.primitives.arrays import take
from kugiri.kernels.primitives.objects import (
    InstanceLayout,
    StringCache,
    append_item,
    create_instance,
    create_list,
    create_span_instances,
    create_tuple,
    get_item,
    read_code_points,
    slice_text,
    take_item_groups,
    take_items,
    to_list,
)
from kugiri.kernels.spans import TokenSpans
from kugiri.kernels.types import Int32Array, Int64Array
from kugiri.kernels.utf8 import compute_utf8_offsets

#: The kinds of output: a list of str; a list of Token; and a tuple of four lists, which are the
#: tokens' starts, ends, entries and surfaces.
SURFACES, TOKENS, COLUMNS = range(3)


class OutputTables(NamedTuple):
    """What creating one kind of output needs, for the entries of one `Features`."""

    kind: int
    #: The entries below `entry_count`, except the unknown ones, each have one surface.
    unknown_start: int
    unknown_stop: int
    entry_count: int
    surface_cache: StringCache  # by entry
    #: In search mode, the mapping that `search.subtokens.add_cached_subtokens` reads.
    has_subtokens: bool
    subtokens: Any
    #: The rest is read only for TOKENS.
    pos_index: Int32Array  # (entries,): an index into `pos_names`
    pos_names: list[str]
    token_layout: InstanceLayout
    token_list_class: type
    source_layout: InstanceLayout
    features: Any
    none: Any


def create_surfaces(tables: OutputTables, text: str, spans: TokenSpans) -> list[str]:
    start, end, entry = spans
    has_one_surface = (entry < tables.unknown_start) | (entry >= tables.unknown_stop)
    has_one_surface &= entry < tables.entry_count
    return slice_text(text, start, end, tables.surface_cache, (entry + 1) * has_one_surface - 1)


def create_output(tables: OutputTables, text: str, spans: TokenSpans) -> Any:
    """Return the tokens `spans` of `text` as `tables.kind` of output."""
    (start, end, entry), surfaces = spans, create_surfaces(tables, text, spans)
    if tables.kind == SURFACES:
        return surfaces
    if tables.kind == COLUMNS:
        return create_tuple((to_list(start), to_list(end), to_list(entry), surfaces))
    return create_tokens(tables, text, spans, surfaces)


def create_tokens(tables: OutputTables, text: str, spans: TokenSpans, surfaces: list[str]) -> Any:
    """Return a list of Token. `tables.kind` must be TOKENS."""
    start, end, entry = spans
    source = create_instance(tables.source_layout, (text, tables.features, tables.none))
    pos = take_items(tables.pos_names, take(tables.pos_index, entry).astype(np.int64))
    layout, list_class = tables.token_layout, tables.token_list_class
    return create_span_instances(layout, list_class, start, end, entry, (surfaces, pos), source)


def slice_spans(spans: TokenSpans, start: int, stop: int) -> TokenSpans:
    return TokenSpans(spans.start[start:stop], spans.end[start:stop], spans.entry[start:stop])


def create_grouped_output(
    tables: OutputTables, text: str, spans: TokenSpans, offsets: Int64Array
) -> list[Any]:
    """Return the output for each group `offsets[i]:offsets[i + 1]` of the tokens of one text."""
    groups = create_list()
    for index in range(len(offsets) - 1):
        group = slice_spans(spans, offsets[index], offsets[index + 1])
        append_item(groups, create_output(tables, text, group))
    return groups


class TokenGroups(NamedTuple):
    """Tokens whose offsets are relative to the text of their group."""

    spans: TokenSpans
    offsets: Int64Array  # (groups + 1,)


@export_kernel(uses_objects=True)
def convert_token_groups(tables: OutputTables, groups: TokenGroups, text: str) -> list[Any]:
    """Return `create_grouped_output` for groups that are all of `text`."""
    return create_grouped_output(tables, text, groups.spans, groups.offsets)


@export_kernel(uses_objects=True)
def create_token_lists(
    tables: OutputTables, groups: TokenGroups, texts: list[str], surfaces: list[list[str]]
) -> list[Any]:
    """Return a list of Token for each group, given its text and its surfaces."""
    token_lists, offsets = create_list(), groups.offsets
    for index in range(len(offsets) - 1):
        spans = slice_spans(groups.spans, offsets[index], offsets[index + 1])
        text = get_item(texts, index)
        append_item(token_lists, create_tokens(tables, text, spans, get_item(surfaces, index)))
    return token_lists


class IndexGroups(NamedTuple):
    indices: Int64Array
    offsets: Int64Array  # (groups + 1,): offsets into `indices`


@export_kernel(uses_objects=True)
def gather_lists(groups: IndexGroups, values: list[Any]) -> list[list[Any]]:
    """Return, for each group, the list of the `values` at its indices."""
    return take_item_groups(values, groups.indices, groups.offsets)


@export_kernel(uses_objects=True)
def list_utf8_offsets(text: str) -> list[int]:
    return to_list(compute_utf8_offsets(read_code_points(text)[:-1]))
