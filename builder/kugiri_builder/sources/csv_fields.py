"""Split CSV text into fields, preserving each field exactly as it was written.

A CSV reader would drop the quotes, which MeCab prints. Instead, commas inside quoted fields are
escaped as NUL, which no source may contain, and lines are split at the remaining commas.
"""

import re
from pathlib import Path

import numpy as np
import polars as pl

from kugiri_builder.errors import MAX_ERRORS, ErrorCollector, format_value

ESCAPED_COMMA = "\0"
#: Matches from after an opening quote to the closing quote, or to the end of a misquoted field.
_QUOTED_FIELD_TAIL = rb'[^"\n]*+(?:""[^"\n]*+)*+(?:"(?=[ \t]*+(?![^,\n]))|[^,\n]*)'
#: A quoted field and its trailing spaces. A quote that does not start a field is literal.
_QUOTED_FIELD = re.compile(rb'("(?<![^,\n]")' + _QUOTED_FIELD_TAIL + rb")[ \t]*")
#: The same with leading spaces. Searching for this pattern is several times slower.
_INDENTED_QUOTED_FIELD = re.compile(rb'(?<![^,\n])[ \t]*+("' + _QUOTED_FIELD_TAIL + rb")[ \t]*")
_VALID_QUOTED_FIELD = r'^"(?:[^"]|"")*"$'


def split_lines(data: bytes) -> pl.Series:
    # The extra line stops polars from mistaking the first bytes for a compression magic number.
    return pl.read_lines(b"\n" + data).to_series()[1:]


def split_fields(text: pl.Series, field_count: int | None = None) -> list[pl.Series]:
    """Return the first `field_count` fields, by default all, with nulls past a line's end."""
    if field_count is None:
        field_count = int(text.str.count_matches(",", literal=True).to_numpy().max(initial=0)) + 1
    return text.str.split_exact(",", field_count - 1).struct.unnest().get_columns()


def read_csv_lines(
    data: bytes, path: Path, errors: ErrorCollector, first_line: int = 1
) -> pl.DataFrame:
    """Return the columns `line` (line number) and `text`, omitting blank and misquoted rows."""
    return split_csv_lines(escape_quoted_commas(data, path, errors, first_line), first_line)


def split_csv_lines(data: bytes, first_line: int) -> pl.DataFrame:
    """Return the columns `line` and `text` for the non-blank lines of already escaped `data`."""
    rows = split_lines(data).to_frame("text").with_row_index("line", first_line)
    return rows.filter(~pl.col("text").str.contains(r"^[, \t]*$"))


def escape_quoted_commas(data: bytes, path: Path, errors: ErrorCollector, first_line: int) -> bytes:
    """Return `data` with its quoted commas escaped. Misquoted rows are reported and blanked."""
    if b'"' not in data:
        return data
    parts = (_INDENTED_QUOTED_FIELD if has_padding(data) else _QUOTED_FIELD).split(data)
    if len(parts) == 1:
        return data
    fields = b"\n".join(parts[1::2])
    misquoted_lines = _report_misquoted_fields(parts, split_lines(fields), path, first_line, errors)
    parts[1::2] = fields.replace(b",", ESCAPED_COMMA.encode()).split(b"\n")
    data = b"".join(parts)
    if misquoted_lines:
        lines = enumerate(data.split(b"\n"), first_line)
        data = b"\n".join(b"" if line in misquoted_lines else text for line, text in lines)
    return data


def has_padding(data: bytes) -> bool:
    """Return whether `data` has a tab, or a space beside a comma or at either end of a line."""
    if b"\t" in data or b" " in (data[:1], data[-1:]):
        return True
    if b" " not in data:
        return False
    values = np.frombuffer(data, np.uint8)
    neighbors = values[np.flatnonzero(values == ord(" ")) + np.array([[-1], [1]])]
    return bool(((neighbors == ord(",")) | (neighbors == ord("\n"))).any())


def _report_misquoted_fields(
    parts: list[bytes], fields: pl.Series, path: Path, first_line: int, errors: ErrorCollector
) -> set[int]:
    invalid_indexes = (~fields.str.contains(_VALID_QUOTED_FIELD)).arg_true()
    if invalid_indexes.is_empty():
        return set()
    line_offsets = np.cumsum([unquoted_text.count(b"\n") for unquoted_text in parts[::2]])
    lines = first_line + line_offsets[invalid_indexes.to_numpy()]
    hint = 'end a quoted field with a quote, and write a quote inside it as ""'
    for line, field in zip(
        lines.tolist(), fields.gather(invalid_indexes[: MAX_ERRORS + 1]), strict=False
    ):
        problem = (
            "has text after its closing quote" if field.count('"') > 1 else "has an unclosed quote"
        )
        errors.add(path, line, f"the field {format_value(field)} {problem}", hint)
    return set(lines.tolist())


def unescape_commas(field: pl.Expr) -> pl.Expr:
    return field.str.replace_all(ESCAPED_COMMA, ",", literal=True)


def unquote_field(field: pl.Expr) -> pl.Expr:
    content = (
        field.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    )
    return pl.when(field.str.starts_with('"')).then(unescape_commas(content)).otherwise(field)


def quote_field(value: pl.Expr) -> pl.Expr:
    """Return `value` as a CSV field, quoted only if Kugiri or MeCab would otherwise misread it."""
    content = value.str.replace_all('"', '""', literal=True)
    needs_quotes = value.str.contains(r'[",]|^[ \t\x{feff}]|\S\s+$')
    return pl.when(needs_quotes).then('"' + content + '"').otherwise(value)
