"""The unparsed content of a user dictionary: a file's text, or a list's rows."""

import io
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from kugiri.errors import OptionError
from kugiri.text.files import decode_text, read_bytes, split_lines
from kugiri.text.inputs import is_missing
from kugiri_formats.errors import SourceError

#: The name of a list in error messages, which report its item numbers as line numbers.
LIST_ORIGIN = "<user words>"
#: Zero-width characters that are common in text copied from web pages.
ZERO_WIDTH = "\u200b\u200e\u200f\u2060\ufeff"

_PADDING = " \t\xa0\u3000" + ZERO_WIDTH
_LINE_BREAK_OR_TAB = re.compile(r"[\n\r\t]")
_ENCODING_HINT = (
    "specify its encoding, such as cp932, euc-kr, gb18030 or utf-16, "
    "with --user-encoding (in Python, encoding=)"
)

Row = Sequence[str]


class RawText(NamedTuple):
    """A file's text. Format detection is deferred, since it depends on the dictionary's tags."""

    origin: str
    text: str


class RawRows(NamedTuple):
    """A list's rows. `rows[i]` is item i + 1, with fields trimmed and no trailing empty field."""

    origin: str
    rows: list[Row]
    is_file: bool  # whether a pickle holds them in place of a file's text


def read_raw_text(path: Path, encoding: str | None) -> RawText:
    """Read and decode `path`, convert its line endings to LF, and remove all BOMs."""
    try:
        data = read_bytes(path)
    except SourceError as error:
        message = f"cannot read this user dictionary: {error.problem}"
        raise SourceError(path, None, message, "a str is a path; pass words as a list") from None
    try:
        text = decode_text(data, str(path), encoding or "UTF-8", _ENCODING_HINT)
    except LookupError:
        raise OptionError(f"unknown encoding {encoding!r}") from None
    # Concatenated files have one BOM each, which may be in the middle of a line.
    return RawText(str(path), "\n".join(split_lines(text)).replace("\ufeff", ""))


def validate_word_list(items: Any) -> list[Any]:
    if isinstance(items, Mapping | bytes | io.IOBase) or hasattr(items, "columns"):
        raise OptionError(
            f"user words cannot be read from type {type(items).__name__}; "
            "pass a path, or a list of words or of rows"
        )
    if not isinstance(items, Iterable):
        raise OptionError(f"user words must be a path or a list, got {items!r}")
    return list(items)


def build_raw_rows(items: Iterable[Any]) -> RawRows:
    """Convert `items` to rows. A str is always one word, and any other iterable is a row."""
    items = validate_word_list(items)
    if set(map(type, items)) == {str}:
        rows = words_to_rows(items)
    else:
        fields = list(map(_to_fields, items))
        rows = trim_rows(fields, "".join(map("".join, fields)))
    reject_line_breaks(LIST_ORIGIN, rows)
    return RawRows(LIST_ORIGIN, rows, is_file=False)


def _to_fields(item: Any) -> Row:
    if isinstance(item, tuple | list):
        fields: Iterable[Any] = item
    elif isinstance(item, bytes | Mapping | os.PathLike):
        raise OptionError(f"a user word must be a str or a row of fields, got {item!r:.60}")
    else:
        fields = item if isinstance(item, Iterable) and not isinstance(item, str) else [item]
    return ["" if is_missing(field) else str(field) for field in fields]


def has_zero_width(text: str) -> bool:
    return any(char in text for char in ZERO_WIDTH)


def _trim_field(field: str) -> str:
    return field.strip().strip(_PADDING)


def words_to_rows(words: list[str]) -> list[Row]:
    trim = _trim_field if has_zero_width("".join(words)) else str.strip
    # The garbage collector stops tracking tuples of str, unlike lists.
    return [(word,) if word else () for word in map(trim, words)]


def trim_rows(rows: Iterable[Row], text: str) -> list[Row]:
    """Strip padding from each field, and drop trailing empty fields.

    `text` contains all the fields, and is used only to test for zero-width characters.
    """
    trim = _trim_field if has_zero_width(text) else str.strip
    result: list[Row] = []
    for row in rows:
        fields = list(map(trim, row))
        if len(fields) > 4 and not fields[0] and fields[4]:  # a MeCab row may define U+3000
            fields = [
                field or raw_field.strip(" \t")
                for field, raw_field in zip(fields, row, strict=True)
            ]
        while fields and not fields[-1]:
            fields.pop()
        result.append(tuple(fields))
    return result


def reject_line_breaks(origin: str, rows: list[Row]) -> None:
    if _LINE_BREAK_OR_TAB.search("".join(map("".join, rows))):
        for line_number, row in enumerate(rows, 1):
            if field := next(filter(_LINE_BREAK_OR_TAB.search, row), None):
                message = f"{field!r:.60} contains a line break or a tab, so it can never match"
                hint = "put each word in its own row, and use the same separator in all rows"
                raise SourceError(origin, line_number, message, hint)
