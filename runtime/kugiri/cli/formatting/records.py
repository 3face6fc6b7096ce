"""JSON Lines, TSV and CSV: named fields, escaped so that the output is well-formed for any text."""

import json
import re
from collections.abc import Callable, Sequence

from kugiri.cli.formatting.fields import (
    BYTE_END,
    BYTE_START,
    LINE_TEXT,
    RAW_FEATURES,
    FieldFormatter,
    OutputFormat,
    Scope,
    build_boolean_field,
    build_column_field,
    build_entry_field,
    build_integer_field,
    build_literal,
    build_offset_field,
)
from kugiri.cli.formatting.nodes import Nodes
from kugiri.errors import OptionError, format_unknown_name
from kugiri.kernels.types import Int64Array
from kugiri.output.tokens import ROLES

DEFAULT_FIELDS = ("surface", "start", "end", *ROLES, "is_unknown", "details")

_UNESCAPED_FIELDS = {
    "start": build_offset_field(lambda nodes: nodes.start, in_bytes=False),
    "end": build_offset_field(lambda nodes: nodes.end, in_bytes=False),
    "byte_start": BYTE_START,
    "byte_end": BYTE_END,
    "is_unknown": build_boolean_field(Scope.ENTRY, lambda nodes: nodes.status, "true", "false"),
}
_LINE_FIELDS = {
    "line": build_integer_field(
        Scope.POSITION, lambda nodes: nodes.batch.line_number[nodes.text_index]
    )
}
_NBEST_FIELDS = {
    "rank": build_integer_field(Scope.POSITION, lambda nodes: nodes.batch.rank[nodes.text_index]),
    "cost": build_integer_field(Scope.POSITION, lambda nodes: nodes.batch.cost[nodes.text_index]),
}
#: JSON allows these unescaped, but `str.splitlines` and some editors treat them as line breaks.
_UNICODE_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")
_NEEDS_QUOTES = re.compile('["\t\r\n]')
#: The prefixes of a spreadsheet formula, including the full-width forms of East Asian locales.
#: A leading apostrophe is escaped too, so that removing one apostrophe always restores the text.
_NEEDS_APOSTROPHE = re.compile(r"'|\s*[-=+@－＝＋＠]")
_encode_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def build_json_format(
    field_names: Sequence[str], feature_names: Sequence[str], nbest: bool
) -> OutputFormat:
    """Return the JSON Lines format: one object per input line, or per N-best result."""
    details = build_entry_field(_format_json_details)
    token_fields = _select_fields(field_names, feature_names, _format_json, details)
    comma = build_boolean_field(Scope.POSITION, lambda nodes: nodes.is_first, "", ",")
    token = [comma, *_build_json_members(token_fields), build_literal("}")]
    result_fields = _LINE_FIELDS | (_NBEST_FIELDS if nbest else {})
    result_fields["text"] = LINE_TEXT.map_values(_format_json)
    bos = [*_build_json_members(result_fields), build_literal(',"tokens":[')]
    return OutputFormat(token, token, bos, [build_literal("]}\n")])


def build_tsv_format(
    field_names: Sequence[str], feature_names: Sequence[str], nbest: bool
) -> OutputFormat:
    """Return the TSV format, which is meant for programs and preserves values exactly."""
    return _build_table_format(field_names, feature_names, nbest, _escape_tsv_field, "\t", "\n")


def build_csv_format(
    field_names: Sequence[str], feature_names: Sequence[str], nbest: bool
) -> OutputFormat:
    """Return the CSV format, which escapes formulas. Excel requires the BOM to detect UTF-8."""
    table = _build_table_format(field_names, feature_names, nbest, escape_csv_field, ",", "\r\n")
    return table._replace(requires_utf8_bom=True)


def _build_table_format(
    field_names: Sequence[str],
    feature_names: Sequence[str],
    nbest: bool,
    escape: Callable[[str], str],
    separator: str,
    line_end: str,
) -> OutputFormat:
    """Return a format with a header row and one row per token."""
    details = RAW_FEATURES.map_values(escape)
    token_fields = _select_fields(field_names, feature_names, escape, details)
    fields = _LINE_FIELDS | (_NBEST_FIELDS if nbest else {}) | token_fields
    row = [item for field in fields.values() for item in (field, build_literal(separator))]
    row[-1] = build_literal(line_end)
    return OutputFormat(row, row, header=separator.join(map(escape, fields)) + line_end)


def _select_fields(
    field_names: Sequence[str],
    feature_names: Sequence[str],
    escape: Callable[[str], str],
    details: FieldFormatter,
) -> dict[str, FieldFormatter]:
    columns = ("surface", *ROLES, *feature_names)
    available = {name: build_column_field(name).map_values(escape) for name in columns}
    available |= _UNESCAPED_FIELDS | {"details": details}
    for name in field_names:
        if name not in available:
            raise OptionError(format_unknown_name("field", name, available))
    return {name: available[name] for name in field_names}


def _format_json(value: object) -> str:
    return _UNICODE_LINE_BREAKS.sub(lambda match: f"\\u{ord(match[0]):04x}", _encode_json(value))


def _format_json_details(nodes: Nodes, entries: Int64Array) -> list[str]:
    return [_format_json(nodes.features.get_row(entry)) for entry in entries.tolist()]


def _build_json_members(fields: dict[str, FieldFormatter]) -> list[FieldFormatter]:
    """Return the formatters of a JSON object, without its closing brace."""
    formatters = []
    for index, (name, field) in enumerate(fields.items()):
        formatters += [build_literal(("," if index else "{") + _format_json(name) + ":"), field]
    return formatters


def _escape_tsv_field(value: str) -> str:
    """Use CSV quoting where needed, which pandas, polars and spreadsheets expect by default."""
    return _add_quotes(value) if _NEEDS_QUOTES.search(value) else value


def escape_csv_field(value: str) -> str:
    """Always quote, because a spreadsheet may also split fields at semicolons, tabs or spaces."""
    return _add_quotes("'" + value if _NEEDS_APOSTROPHE.match(value) else value)


def _add_quotes(value: str) -> str:
    return '"' + value.replace('"', '""') + '"'
