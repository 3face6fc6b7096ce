"""Convert MeCab's output templates, such as `%m\\t%f[6]\\n`, to field formatters."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from kugiri.arrays import factorize
from kugiri.cli.formatting.fields import (
    BYTE_END,
    BYTE_START,
    LINE_TEXT,
    RAW_FEATURES,
    SURFACE,
    FieldFormatter,
    Scope,
    build_boolean_field,
    build_entry_field,
    build_integer_field,
    build_literal,
    build_offset_field,
)
from kugiri.cli.formatting.nodes import BOS, Nodes, slice_text
from kugiri.kernels.types import AnyArray, Int64Array
from kugiri.output.mecab_templates import Element, FeatureList, build_pos_id_finder, split_template
from kugiri.output.strings import Categorical


def _get_word_cost(nodes: Nodes) -> AnyArray:
    return nodes.word_param["cost"]


def _get_connection_cost(nodes: Nodes) -> Int64Array:
    return nodes.batch.path_costs[0][nodes.path_index]


def _get_cumulative_cost(nodes: Nodes) -> Int64Array:
    return nodes.batch.path_costs[1][nodes.path_index]


def _get_line_end(nodes: Nodes) -> Int64Array:
    return nodes.batch.text.offsets[nodes.text_index + 1] - 1


def _get_char_category(nodes: Nodes) -> Int64Array:
    """Return the primary char.def category of each word's first character, and 0 for BOS or EOS."""
    char_property = nodes.batch.lexicon.dictionary.char_property
    char_classes = char_property.get_classes(nodes.batch.text.codes[nodes.start])
    return np.where(nodes.status < BOS, char_property.primary_category[char_classes], 0)


def _iterate_rows(
    nodes: Nodes, entries: Int64Array, field_indexes: Iterable[int]
) -> Iterator[tuple[str, ...]]:
    columns = (Categorical(*nodes.features.factorize_field(i, entries)) for i in field_indexes)
    return zip(*(column.to_object_array().tolist() for column in columns), strict=True)


def _compute_pos_ids(nodes: Nodes) -> Int64Array:
    """Return the id of the first pos-id.def rule that matches each word, and 0 for BOS or EOS."""
    find_pos_id = build_pos_id_finder(nodes.batch.lexicon.dictionary.metadata)
    entries, inverse = factorize(nodes.entry)
    rows = _iterate_rows(nodes, entries, range(nodes.features.field_count))
    pos_ids = np.fromiter(map(find_pos_id, rows), np.int64)[inverse]
    return np.where(nodes.status < BOS, pos_ids, 0)


def _build_byte_length_field(get_start: Callable[[Nodes], Int64Array]) -> FieldFormatter:
    def compute_lengths(nodes: Nodes) -> Int64Array:
        return nodes.batch.byte_offsets[nodes.end] - nodes.batch.byte_offsets[get_start(nodes)]

    return build_integer_field(Scope.POSITION, compute_lengths)


def _build_marginal_field(column_index: int) -> FieldFormatter:
    """Return a formatter that prints `marginal_columns[column_index]` like C's %f."""

    def format_nodes(nodes: Nodes) -> Categorical:
        # Adding 0.0 converts -0.0 to 0.0.
        values = nodes.batch.marginal_columns[column_index][nodes.path_index] + 0.0
        return Categorical(list(map("{:f}".format, values.tolist())), np.arange(len(values)))

    return FieldFormatter(Scope.POSITION, format_nodes)


def _build_features_field(features: FeatureList) -> FieldFormatter:
    def format_entries(nodes: Nodes, entries: Int64Array) -> list[str]:
        return list(map(features.join_values, _iterate_rows(nodes, entries, features.indexes)))

    return build_entry_field(format_entries)


_LEADING_SPACE = FieldFormatter(
    Scope.POSITION, lambda nodes: slice_text(nodes.batch, nodes.space_start, nodes.start)
)
#: The specifiers that apply to any token.
_TOKEN_SPECIFIERS = {
    "m": SURFACE,
    "pS": _LEADING_SPACE,
    "H": RAW_FEATURES,
    "S": LINE_TEXT,
    "L": build_offset_field(_get_line_end, in_bytes=True),
    "s": build_integer_field(Scope.ENTRY, lambda nodes: nodes.status),
    "h": build_integer_field(Scope.ENTRY, _compute_pos_ids),
    "t": build_integer_field(Scope.POSITION, _get_char_category),
    "ps": BYTE_START,
    "pe": BYTE_END,
    "pl": _build_byte_length_field(lambda nodes: nodes.start),
    "pL": _build_byte_length_field(lambda nodes: nodes.space_start),
    "pb": build_boolean_field(Scope.POSITION, lambda nodes: nodes.on_best_path, "*", " "),
}
#: The specifiers that require the tokens to be the nodes of a lattice path.
_LATTICE_SPECIFIERS = {
    "c": build_integer_field(Scope.ENTRY, _get_word_cost),
    "pw": build_integer_field(Scope.ENTRY, _get_word_cost),
    "phl": build_integer_field(Scope.ENTRY, lambda nodes: nodes.word_param["left_id"]),
    "phr": build_integer_field(Scope.ENTRY, lambda nodes: nodes.word_param["right_id"]),
    "pC": build_integer_field(Scope.POSITION, _get_connection_cost),
    "pn": build_integer_field(
        Scope.POSITION, lambda nodes: _get_connection_cost(nodes) + _get_word_cost(nodes)
    ),
    "pc": build_integer_field(Scope.POSITION, _get_cumulative_cost),
}
#: The formatters that read `OutputBatch.path_costs`.
PATH_COST_FIELDS = frozenset(_LATTICE_SPECIFIERS[name] for name in ("pC", "pn", "pc"))
#: The formatters that read the tables of `OutputBatch.lexicon`, regardless of the token.
DICTIONARY_ID_FIELDS = frozenset([_TOKEN_SPECIFIERS["h"], _TOKEN_SPECIFIERS["t"]])
PROBABILITY = _build_marginal_field(0)
#: The specifiers that require -m.
_MARGINAL_SPECIFIERS = {
    "P": PROBABILITY,
    "pP": PROBABILITY,
    "pA": _build_marginal_field(1),
    "pB": _build_marginal_field(2),
}


def parse_template(
    template: str, field_count: int, has_lattice_nodes: bool, marginal: bool = False
) -> list[FieldFormatter]:
    """Return the formatters of `template`, in order.

    Args:
        template: A template in MeCab's notation.
        field_count: The number of feature fields in the dictionary.
        has_lattice_nodes: Whether the tokens have costs and context ids.
        marginal: Whether marginal probabilities are computed.

    Raises:
        OptionError: The template is malformed, or uses a specifier that is not available.
    """
    specifiers = (
        _TOKEN_SPECIFIERS
        | (_LATTICE_SPECIFIERS if has_lattice_nodes else {})
        | (_MARGINAL_SPECIFIERS if marginal else {})
    )

    def convert_element(element: Element) -> FieldFormatter:
        if isinstance(element, FeatureList):
            return _build_features_field(element)
        return build_literal(element) if isinstance(element, str) else specifiers[element.name]

    return list(map(convert_element, split_template(template, field_count, specifiers)))
