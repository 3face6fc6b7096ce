"""Field formatters: the components of an output format, each of which gives one string per node."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from kugiri.arrays import factorize
from kugiri.cli.formatting.nodes import Nodes
from kugiri.kernels.types import AnyArray, Int64Array
from kugiri.output.strings import Categorical


class Scope(IntEnum):
    """What a formatter's string depends on, which determines whether it can be cached."""

    CONSTANT = 0
    ENTRY = 1
    WORD = 2  # The entry and the surface.
    POSITION = 3  # The node's position in its text or path.


class FieldFormatter(NamedTuple):
    """A function that returns one string per node, and the scope of those strings."""

    scope: Scope
    format_nodes: Callable[[Nodes], Categorical]

    def map_values(self, transform: Callable[[str], str]) -> "FieldFormatter":
        """Return a formatter that applies `transform` to each string of this one."""

        def format_nodes(nodes: Nodes) -> Categorical:
            values, indices = self.format_nodes(nodes)
            return Categorical(list(map(transform, values)), indices)

        return FieldFormatter(self.scope, format_nodes)


class OutputFormat(NamedTuple):
    """The formatters for each kind of node, and the header that precedes all output."""

    known: Sequence[FieldFormatter]
    unknown: Sequence[FieldFormatter]
    bos: Sequence[FieldFormatter] = ()
    eos: Sequence[FieldFormatter] = ()
    end_of_nbest: Sequence[FieldFormatter] = ()
    header: str = ""
    requires_utf8_bom: bool = False  # Ignored in other output encodings.

    def list_formatters(self) -> list[FieldFormatter]:
        return [*self.known, *self.unknown, *self.bos, *self.eos, *self.end_of_nbest]


def build_literal(text: str) -> FieldFormatter:
    """Return a formatter that prints `text` for every node."""
    return FieldFormatter(
        Scope.CONSTANT, lambda nodes: Categorical([text], np.zeros_like(nodes.entry))
    )


def build_integer_field(scope: Scope, get_values: Callable[[Nodes], AnyArray]) -> FieldFormatter:
    """Return a formatter that prints `get_values(nodes)` in decimal."""

    def format_nodes(nodes: Nodes) -> Categorical:
        values = get_values(nodes).astype(np.int64)
        minimum = int(values.min(initial=0))
        unique_values, inverse = factorize(values - minimum)
        return Categorical(list(map(str, (unique_values + minimum).tolist())), inverse)

    return FieldFormatter(scope, format_nodes)


def build_boolean_field(
    scope: Scope, predicate: Callable[[Nodes], AnyArray], if_true: str, if_false: str
) -> FieldFormatter:
    """Return a formatter that prints `if_true` where `predicate` is 1 and `if_false` elsewhere."""
    return FieldFormatter(
        scope, lambda nodes: Categorical([if_false, if_true], predicate(nodes).astype(np.int64))
    )


def build_entry_field(
    format_entries: Callable[[Nodes, Int64Array], Sequence[str] | AnyArray],
) -> FieldFormatter:
    """Return a formatter that calls `format_entries` with the nodes and their unique entries."""

    def format_nodes(nodes: Nodes) -> Categorical:
        entries, inverse = factorize(nodes.entry)
        return Categorical(list(format_entries(nodes, entries)), inverse)

    return FieldFormatter(Scope.ENTRY, format_nodes)


def build_offset_field(
    get_positions: Callable[[Nodes], Int64Array], in_bytes: bool
) -> FieldFormatter:
    """Return a formatter that prints positions in `OutputBatch.text` as offsets into their line."""

    def compute_offsets(nodes: Nodes) -> Int64Array:
        positions, line_starts = get_positions(nodes), nodes.batch.text.offsets[nodes.text_index]
        if in_bytes:
            byte_offsets = nodes.batch.byte_offsets
            positions, line_starts = byte_offsets[positions], byte_offsets[line_starts]
        return positions - line_starts

    return build_integer_field(Scope.POSITION, compute_offsets)


def build_column_field(name: str) -> FieldFormatter:
    """Return a formatter that prints the TokenBatch string column `name`."""
    return FieldFormatter(Scope.WORD, lambda nodes: nodes.get_column(name))


SURFACE = build_column_field("surface")
RAW_FEATURES = build_entry_field(
    lambda nodes, entries: nodes.features.format_raw_rows(entries).tolist()
)
LINE_TEXT = FieldFormatter(
    Scope.POSITION, lambda nodes: Categorical(list(nodes.batch.tokens.texts), nodes.text_index)
)
BYTE_START = build_offset_field(lambda nodes: nodes.start, in_bytes=True)
BYTE_END = build_offset_field(lambda nodes: nodes.end, in_bytes=True)
