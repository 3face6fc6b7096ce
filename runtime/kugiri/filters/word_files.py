"""Load the words of `StopWords` and `KeepWords` from lists and files."""

import csv
import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from kugiri.errors import OptionError
from kugiri.filters.base import validate_strings
from kugiri.text.files import decode_text, is_word_list_filename, read_bytes, split_lines
from kugiri_formats.errors import SourceError

_SEPARATORS = "\t,;、，"
_ENCODING_HINT = 'save it as UTF-8, or pass open(path, encoding="cp932") with its own encoding'
_FORMAT_HINT = "write exactly one word per line"
#: A path with a directory, or the name of a list that is no user dictionary. TCP/IP is a word.
_PATH = re.compile(r"(?s).*[/\\].*[a-z].*|.+\.(?i:json|lst|list|text|dat|utf8)")
_JSON_START = re.compile(r"""\s*[\[{]\s*["'][^\n]""")
#: A comment follows a space, or begins with one. So `#`, `C#` and `#tag` are words.
_COMMENT = re.compile(r"(?:(?<=\S)\s++(?:[#＃|]|//)|^\s*+(?:[#＃]++|//)\s++(?=\S)|\|\s++(?=\S)).*")
#: Kiwi's lists give each word a tag, and may give it a frequency.
_KIWI_ROW = re.compile(r"(\S+/[A-Z][A-Z_+-]*)(?:\t[\d.e-]+)?")
#: A space separates words after a CJK character, or where there are too many for one phrase.
_SPACED_ROW = re.compile(r"[\u2e80-\U0003ffff]\s+\S|^(?:\S++\s++){4}\S")


def is_word_file_name(text: str) -> bool:
    """Return whether `text`, given alone, names a file. Only its form decides."""
    return is_word_list_filename(text) or bool(_PATH.fullmatch(text[-255:]))


def load_words(source: Any) -> tuple[str, ...]:
    """Return the words in a str, a file name, a Path, an open file, or a list of these."""
    if is_file(source) or (isinstance(source, str) and is_word_file_name(source)):
        return validate_strings("words", _read_word_file(source))
    if isinstance(source, str | bytes | Mapping) or not isinstance(source, Iterable):
        return validate_strings("words", source)
    if hasattr(type(source), "columns"):
        raise OptionError(f"words must be one column, not a whole {type(source).__name__}")
    words: list[object] = []
    for item in source:
        if is_word_list_filename(item):
            raise OptionError(
                f"a str in a list is a word, and {item!r} names a file; "
                f"pass Path({item!r}) to read it"
            )
        words += _read_word_file(item) if is_file(item) else [item]
    return validate_strings("words", words)


def is_file(item: object) -> bool:
    return isinstance(item, os.PathLike) or hasattr(item, "read")


def read_lines(source: Any) -> tuple[str, dict[int, str]]:
    """Return the name of a path or an open file, and its non-blank lines by line number."""
    is_open = hasattr(source, "read")
    name = str(getattr(source, "name", "<file>")) if is_open else os.fspath(source)
    try:
        content = source.read() if is_open else read_bytes(source)
    except UnicodeDecodeError as error:
        raise SourceError(
            name, None, f"this is not {error.encoding} text", _ENCODING_HINT
        ) from None
    if isinstance(content, bytes):
        content = decode_text(content, name, "utf-8", _ENCODING_HINT)
    return name, {
        line_number: line
        for line_number, line in enumerate(split_lines(content), 1)
        if line.strip()
    }


def _read_word_file(source: Any) -> list[str]:
    name, raw_lines = read_lines(source)
    if name.lower().endswith(".json") or _JSON_START.match("\n".join(raw_lines.values())):
        return _parse_json_array(raw_lines, name)
    # A line that begins with # and no space is loaded: it may be a word, and else matches no token.
    lines = {number: _COMMENT.sub("", line) for number, line in raw_lines.items()}
    if any(raw_lines[n][len(line) :].lstrip().startswith("|") for n, line in lines.items()):
        # Snowball's format, in which a line may have several words.
        return [word for line in lines.values() for word in line.partition("|")[0].split()]
    lines = {number: line for number, line in lines.items() if line.strip()}
    rows = [line for line in lines.values() if not line.startswith("#")]
    tagged_rows = [_KIWI_ROW.fullmatch(line.strip()) for line in lines.values()]
    if all(tagged_rows):
        return [match[1] for match in tagged_rows if match]
    for separator in _SEPARATORS + "|":
        if 2 * sum(separator in row and row.strip() != separator for row in rows) > len(rows):
            return _parse_table(lines, separator, name)
    if 2 * sum(bool(_SPACED_ROW.search(row.strip())) for row in rows) > len(rows):
        return _parse_table({n: " ".join(line.split()) for n, line in lines.items()}, " ", name)
    is_quoted = rows and all(len(row) > 2 and row[0] == row[-1] == '"' for row in rows)
    if is_quoted or name.lower().endswith(".csv"):
        return _parse_table(lines, ",", name)
    for number, line in lines.items():
        if "\t" in line.strip() and not line.startswith("#"):  # No token contains a tab.
            raise SourceError(name, number, "this line has fields separated by '\\t'", _FORMAT_HINT)
    return [line.strip() for line in lines.values()]


def _parse_json_array(lines: dict[int, str], name: str) -> list[str]:
    hint = 'write one array of strings, such as ["は", "が"], or one word per line'
    line_numbers = list(lines) or [1]
    try:
        words = json.loads("\n".join(lines.values()))
    except json.JSONDecodeError as error:
        line_number = line_numbers[error.lineno - 1]
        raise SourceError(name, line_number, f"not JSON: {error.msg}", hint) from None
    except (RecursionError, ValueError):
        words = None
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise SourceError(name, line_numbers[0], "this JSON is not an array of strings", hint)
    return words


def _parse_table(lines: dict[int, str], separator: str, name: str) -> list[str]:
    """Return the words of a table with one row or one column. Any other shape is ambiguous."""
    rows = {}
    for line_number, line in lines.items():
        try:
            fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise SourceError(name, line_number, str(error)) from None
        if fields := list(filter(None, map(str.strip, fields))):
            rows[line_number] = [line.strip()] if line.startswith("#") else fields
    data_lines = [line_number for line_number in rows if not lines[line_number].startswith("#")]
    if len(data_lines) > 1 and (
        multi_field_lines := [
            line_number for line_number in data_lines if len(rows[line_number]) > 1
        ]
    ):
        line_number = multi_field_lines[0]
        problem = f"this line has {len(rows[line_number])} fields separated by {separator!r}"
        raise SourceError(name, line_number, problem, _FORMAT_HINT)
    return [field for fields in rows.values() for field in fields]
