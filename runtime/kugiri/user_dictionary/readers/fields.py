"""Split a file's lines into fields, with one separator that is detected from the whole file."""

import csv
import re
from itertools import chain

from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.string_tables import unquote_field
from kugiri.user_dictionary.raw_rows import RawText, Row, trim_rows, words_to_rows
from kugiri.user_dictionary.readers.columns import identify_column
from kugiri.user_dictionary.readers.context import (
    INTEGER,
    ParseContext,
    is_majority,
    sample_evenly,
)
from kugiri.user_dictionary.readers.lines import JIEBA_LINE
from kugiri.user_dictionary.readers.rows import has_mecab_numbers, is_kuromoji_row
from kugiri_formats.errors import SourceError

_COMMENT = re.compile(r"^(?:#+(?:[ \u3000].*)?|sep=.|```\w*)$", re.MULTILINE)
_QUOTED_WORD = re.compile(r'^"[^",;]*+[,;][^"]*+"')
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
#: Text with commas only between digits, as in the chemical name 1,2-二氯乙烷.
_LOCANTS = re.compile(r"(?:[^,]++|(?<=[\d'′]),(?=\d))++")
_POSSIBLE_EMBEDDED_COMMA = re.compile(r",\d\d?['′]?-| [0-9]+(?: [A-Za-z]+)? ?$", re.MULTILINE)


def create_file_context(raw_text: RawText, dictionary: Dictionary | None) -> ParseContext:
    """Return a context with the file's lines, in which comments are empty, and no rows yet."""
    context = ParseContext(raw_text.origin, [], dictionary, is_file=True)
    context.text, context.lines = raw_text.text, _COMMENT.sub("", raw_text.text).split("\n")
    return context


def split_fields(context: ParseContext, separator: str, format: str | None) -> None:
    """Set `context.rows` to the fields of its lines. An empty `separator` gives one column."""
    context.separator, text = separator, "\n".join(context.lines)
    if not context.separator:
        lines = context.lines
        if '"' in text:
            context.quote_error = None if format else _parse_csv(context, "\t")[1]
            lines = [unquote_field(line.strip()) for line in lines]
        context.rows = words_to_rows(lines)
        return
    fields, context.quote_error = _parse_csv(context, context.separator)
    context.rows = trim_rows(fields, text)


def join_embedded_commas(context: ParseContext) -> None:
    """Undo the split of each line whose commas are part of its word."""
    if context.separator == "," and _POSSIBLE_EMBEDDED_COMMA.search("\n".join(context.lines)):
        for index, line in enumerate(context.lines):
            if _POSSIBLE_EMBEDDED_COMMA.search(line) and _is_single_field(
                context, context.rows[index], line
            ):
                context.rows[index] = (line.strip(),)


def detect_separator(context: ParseContext, has_explicit_format: bool) -> str:
    """Return the field separator, or "" for a file with one column."""
    lines = list(filter(None, map(str.strip, context.lines)))
    if (separator := find_certain_separator(context, lines)) is not None:
        return separator
    sample = sample_evenly(lines)
    comma_count = sum("," in line for line in sample)
    for delimiter in ";，|":
        rows = split_approximately(sample, delimiter)
        is_common = 2 * len(rows) > len(sample) and len(rows) >= comma_count
        # A list of proverbs has a full-width comma in every line.
        if is_common and (
            has_explicit_format
            or (delimiter == ";" and len(rows) > comma_count)
            or any(map(identify_column, rows[0]))
            or is_majority(_has_entry_fields(context, row) for row in rows)
        ):
            return delimiter
    return find_default_separator(context.lines)


def find_certain_separator(context: ParseContext, lines: list[str]) -> str | None:
    """Return a tab, or a delimiter that is followed by tags or ids, or else None."""
    text = "\n".join(context.lines)
    if not any(delimiter in text for delimiter in ",;，|"):
        return "\t" * ("\t" in text)
    tab_count, comma_count = (sum(delimiter in line for line in lines) for delimiter in "\t,")
    if tab_count and tab_count >= comma_count:
        return "\t"
    for delimiter in ",;":
        sample = sample_evenly([line for line in lines if delimiter in line])
        rows = split_approximately(sample, delimiter)
        if is_majority(has_tag_or_ids(context, row) for row in rows):
            return delimiter
    return None


def find_default_separator(lines: list[str]) -> str:
    """Return a comma if there is one outside a number, and otherwise a tab or nothing."""
    text = "\n".join(lines)
    return "," if "," in _THOUSANDS.sub("", text) else "\t" * ("\t" in text)


def split_approximately(lines: list[str], delimiter: str) -> list[tuple[str, ...]]:
    """Return the fields of lines with `delimiter` outside a quoted word, without CSV parsing."""
    unquoted = (_QUOTED_WORD.sub("_", line) for line in lines)
    rows = (
        tuple(unquote_field(field.strip()) for field in line.split(delimiter)) for line in unquoted
    )
    return [row for row in rows if len(row) > 1]


def has_tag_or_ids(context: ParseContext, row: Row) -> bool:
    return (
        context.is_tag(row[1])
        or (row[1].endswith("名詞") and row[1].isalpha())
        or has_mecab_numbers(row)
        or is_kuromoji_row(row)
    )


def _has_entry_fields(context: ParseContext, row: Row) -> bool:
    return (
        len(row) > 3
        or has_tag_or_ids(context, row)
        or any(
            not field
            or INTEGER.fullmatch(field)
            or context.is_tag(field)
            or context.is_reading(field, row[0])
            for field in row[1:3]
        )
    )


def resolve_quotes(context: ParseContext, has_quotes: bool) -> None:
    """Raise the pending quote error if the format `has_quotes`, and otherwise keep quotes as text.

    Quotes that enclose a whole field, as spreadsheets write them, are still removed.
    """
    if has_quotes or context.separator not in ("\t", ""):
        if context.quote_error:
            raise context.quote_error
    elif context.separator and '"' in context.text:
        fields = (list(map(unquote_field, line.split("\t"))) for line in context.lines)
        context.rows = trim_rows(fields, context.text)


def _parse_csv(context: ParseContext, separator: str) -> tuple[list[list[str]], SourceError | None]:
    """Return one row per line, and an error or None.

    If a quote is unclosed, the rows treat all quotes as text, and the error locates the quote.
    """
    # The extra empty line makes an unclosed quote in the last row span lines too.
    reader = csv.reader(chain(context.lines, [""]), delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    message = "a quoted field spans a line break, and a word that contains one can never match"
    try:
        for row in reader:
            if reader.line_num > len(rows) + 1:
                break
            rows.append(row)
        else:
            return rows[:-1], None
    except csv.Error as error:
        message = str(error)
    hint = "close the quote; if it is part of a word in a word list, specify the format plain"
    quote_error = SourceError(context.origin, len(rows) + 1, message, hint)
    return [line.split(separator) for line in context.lines], quote_error


def _is_single_field(context: ParseContext, row: Row, line: str) -> bool:
    """Return whether the commas in `line` belong to a chemical name or a jieba line's word."""
    if len(row) < 2 or '"' in line or has_mecab_numbers(row) or any(map(context.is_tag, row[1:])):
        return False
    match = JIEBA_LINE.fullmatch(" ".join(line.split()))
    if match and match[2] and not match[1].endswith(","):
        return context.has_frequencies or context.is_tag(match[3] or "")
    return "-" in line and bool(_LOCANTS.fullmatch(line))
