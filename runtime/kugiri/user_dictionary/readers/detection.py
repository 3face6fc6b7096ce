"""The registry of formats, and format detection for a file or list."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.string_tables import quote_field
from kugiri.errors import OptionError, format_unknown_name
from kugiri.user_dictionary.raw_rows import LIST_ORIGIN, RawRows, RawText, Row, reject_line_breaks
from kugiri.user_dictionary.readers import (
    checks,
    fields,
    header,
    japanese,
    kiwi,
    lines,
    mixed,
    rows,
    sudachi,
)
from kugiri.user_dictionary.readers.context import Columns, ParseContext
from kugiri.user_dictionary.words import UserWords
from kugiri_formats.errors import SourceError

#: The search connects every pair of adjacent entries, so its work is quadratic in this number.
MAX_HOMOGRAPHS = 256
_PREVIEW_ROWS = 3
_COLUMNS_HINT = (
    "to read a table, map its headers or column numbers with --user-columns word=NAME,reading=NAME "
    "(in Python, columns= or user_columns=). The first rows are:"
)


class Format(NamedTuple):
    detect: Callable[[ParseContext], bool]  # raises SourceError if the format is ambiguous
    read: Callable[[ParseContext], UserWords]
    #: Returns rows that give the same words and hold nothing else. It needs no dictionary.
    strip: Callable[[ParseContext], list[Row]] | None = None
    has_quotes: bool = True


#: In detection order: the first format whose `detect` returns true is used.
FORMATS = {
    "table": Format(header.is_table, header.read_table, header.strip_table),
    "ime": Format(japanese.is_ime, japanese.read_ime, japanese.strip_ime_comments, False),
    "kiwi": Format(kiwi.is_kiwi, kiwi.read_kiwi, kiwi.strip_kiwi_comments, False),
    "nori": Format(lines.is_nori, lines.read_nori, lines.strip_nori_comments, False),
    "counts": Format(rows.is_counts, rows.read_counts),
    "jieba": Format(lines.is_jieba, lines.read_jieba, has_quotes=False),
    "plain": Format(lines.is_plain, lines.read_plain),
    "sudachi": Format(sudachi.is_sudachi, sudachi.read_sudachi, sudachi.strip_sudachi_rows),
    "kuromoji": Format(rows.is_kuromoji, rows.read_kuromoji, rows.strip_kuromoji_comments),
    "mecab": Format(rows.is_mecab, rows.read_mecab),
    "mixed": Format(lambda _: True, mixed.read_mixed),
}
_ALIASES = {"lindera": "mecab"}
#: The formats that any table could be mistaken for.
_POSITIONAL_FORMATS = ("counts", "mecab", "mixed")


class ParseResult(NamedTuple):
    format: str
    words: UserWords
    notes: list[str]  # descriptions of skipped lines


def validate_format(name: object) -> str | None:
    """Return the canonical name of format `name`, or raise OptionError if it is unknown."""
    if name is None:
        return None
    key = str(name).lower()
    if key not in FORMATS | _ALIASES:
        raise OptionError(format_unknown_name("format of user words", name, FORMATS | _ALIASES))
    return _ALIASES.get(key, key)


def parse_user_dictionary(
    source: RawText | RawRows, dictionary: Dictionary, format: str | None, columns: Columns
) -> ParseResult:
    """Parse `source`, and validate it against the tags and context ids of `dictionary`.

    If `format` is None, it is detected.
    """
    context = _build_context(source, dictionary, format, columns)
    first_rows, name = list(islice(filter(None, context.rows), _PREVIEW_ROWS)), format
    try:
        name = _prepare_rows(context, format)
        words = FORMATS[name].read(context)
        if context.is_file and not format and name in _POSITIONAL_FORMATS and context.separator:
            checks.validate_layout(context, words)
    except SourceError as error:
        is_layout_unknown = not format and name in (None, *_POSITIONAL_FORMATS)
        if context.separator and (is_layout_unknown or name == "table"):
            raise _add_preview(error, first_rows) from None
        raise
    if not context.has_frequencies:  # With frequencies, a word's last row replaces the others.
        _limit_homographs(context, words)
    return ParseResult(name, words.add_composed_variants(), context.notes)


def strip_source(
    source: RawText | RawRows, format: str | None, columns: Columns
) -> tuple[RawText | RawRows, str | None, Columns]:
    """Return the arguments of `parse_user_dictionary` for the same words, and nothing else.

    The result has no path, comments, titles or unread columns. The rows stay unparsed, since their
    meaning depends on the dictionary. A file that is invalid keeps the rows that show it.
    """
    context = _build_context(source, None, format, columns)
    with suppress(SourceError):
        name = _prepare_rows(context, format)
        if strip := FORMATS[name].strip:
            return RawRows(LIST_ORIGIN, strip(context), context.is_file), name, {}
    if isinstance(source, RawRows):
        return source._replace(origin=LIST_ORIGIN), format, columns
    if format in (None, "mixed"):
        for index, row in enumerate(context.rows):
            if (entry := rows.strip_kuromoji_comment(row)) != row:
                context.lines[index] = context.separator.join(map(quote_field, entry))
    return RawText(LIST_ORIGIN, "\n".join(context.lines)), format, columns


def _build_context(
    source: RawText | RawRows, dictionary: Dictionary | None, format: str | None, columns: Columns
) -> ParseContext:
    if isinstance(source, RawRows):
        context = ParseContext(source.origin, source.rows, dictionary, source.is_file)
    else:
        context = fields.create_file_context(source, dictionary)
        is_one_column = format in ("plain", "nori")
        separator = "" if is_one_column else fields.detect_separator(context, format is not None)
        fields.split_fields(context, separator, format)
        # Below a header, `A001,iPhone 15` is two fields and not a jieba line.
        if format != "table" and not header.has_word_column(context):
            fields.join_embedded_commas(context)
    context.columns = columns
    return context


def _prepare_rows(context: ParseContext, format: str | None) -> str:
    """Return `format` or the detected one, and apply its quoting rules to `context.rows`."""
    if not context.lines:
        return format or detect_list_format(context)
    if is_detected := not format:
        checks.reject_markup(context)
        format = "sudachi" if sudachi.has_sudachi_header(context) else None
    name = format or next(name for name in FORMATS if FORMATS[name].detect(context))
    fields.resolve_quotes(context, FORMATS[name].has_quotes)
    reject_line_breaks(context.origin, context.rows)
    if is_detected or context.columns:
        checks.reject_total_row(context)
    return name


def detect_list_format(context: ParseContext) -> str:
    """Return the format of a list, whose rows are literal and whose numbers are frequencies."""
    if context.column_count <= 1:
        return "plain"
    return "counts" if not context.has_frequencies and rows.is_counts(context) else "mixed"


def _add_preview(error: SourceError, first_rows: list[Row]) -> SourceError:
    previews = ("    " + ", ".join(f"{field!r:.30}" for field in row[:8]) for row in first_rows)
    hint = "\n".join([";\n    ".join(filter(None, [error.hint, _COLUMNS_HINT])), *previews])
    return SourceError(error.path, error.line, error.problem, hint)


def _limit_homographs(context: ParseContext, words: UserWords) -> None:
    if len(words.surfaces) - len(set(words.surfaces)) < MAX_HOMOGRAPHS:
        return
    [(surface, count)] = Counter(row[0] for row in dict.fromkeys(words.iter_rows())).most_common(1)
    if count > MAX_HOMOGRAPHS:
        line_numbers = (number for number, row in enumerate(context.rows, 1) if surface in row)
        raise SourceError(
            context.origin,
            next(line_numbers, None),
            f"the word {surface!r:.60} has {count:,} different rows; the limit is {MAX_HOMOGRAPHS}",
            "check that the first column holds the words, or map it with --user-columns",
        )
