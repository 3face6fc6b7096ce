"""Read, decode and split a text file that fits in memory."""

import os
from pathlib import Path

from kugiri_formats.errors import SourceError, reject_workbook

_WORD_LIST_SUFFIXES = (".csv", ".tsv", ".txt", ".dict", ".dic")


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """Return the content of the file at `path`, or raise SourceError."""
    try:
        return Path(path).read_bytes()
    except (OSError, ValueError) as error:  # A NUL in the path raises ValueError.
        raise SourceError(path, None, getattr(error, "strerror", None) or str(error)) from None


def decode_text(data: bytes, name: str, encoding: str, hint: str) -> str:
    """Decode the content of the text file `name`.

    Raises:
        SourceError: `data` is a spreadsheet workbook, is invalid in `encoding`, or contains NULs.
            In the last two cases the error includes `hint`, on how to specify another encoding.
    """
    reject_workbook(name, data)
    try:
        text = data.decode(encoding)
    except UnicodeError as error:
        line_number = data[: getattr(error, "start", 0)].count(b"\n") + 1
        raise SourceError(name, line_number, f"this is not {encoding} text", hint) from None
    if "\0" in text:  # UTF-16 decoded as UTF-8 is typically valid, but contains NULs.
        raise SourceError(name, None, f"this is not {encoding} text: it holds NULs", hint)
    return text


def split_lines(text: str) -> list[str]:
    """Split at LF, CRLF and CR. Remove a BOM at any line start, as concatenated files have."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n").split("\n")


def is_word_list_filename(item: object) -> bool:
    """Return whether `item` is a str with the file extension of a word list."""
    return isinstance(item, str) and os.path.splitext(item)[1].lower() in _WORD_LIST_SUFFIXES  # noqa: PTH122
