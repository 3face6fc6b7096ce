"""Read the unparsed files and lists in pickles of release 0.2.0, as that release read them.

It accepted files that are now rejected, and read some others differently. This module holds those
of its rules that changed, and calls the current readers for the rest.
"""

from collections.abc import Iterable
from functools import partial

from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.features import NO_VALUE
from kugiri.user_dictionary.raw_rows import LIST_ORIGIN, RawRows, RawText, Row, reject_line_breaks
from kugiri.user_dictionary.readers import fields, header, japanese, sudachi
from kugiri.user_dictionary.readers.columns import identify_column
from kugiri.user_dictionary.readers.context import (
    INTEGER,
    KANA,
    NUMBER,
    ParseContext,
    is_majority,
    pad_row,
    sample_evenly,
)
from kugiri.user_dictionary.readers.detection import FORMATS, ParseResult, detect_list_format
from kugiri.user_dictionary.readers.mixed import read_mixed
from kugiri.user_dictionary.readers.rows import is_kuromoji_row
from kugiri.user_dictionary.words import UserWord, UserWords


def parse_released_source(
    source: RawText | RawRows, dictionary: Dictionary, format: str | None
) -> ParseResult:
    """Return the words that release 0.2.0 parsed from `source`."""
    if isinstance(source, RawText):
        context = fields.create_file_context(source, dictionary)
        separator = "" if format in ("plain", "nori") else _detect_separator(context, format)
        fields.split_fields(context, separator, format)
        fields.join_embedded_commas(context)
        name = format or next(name for name in _FORMATS if _FORMATS[name].detect(context))
        fields.resolve_quotes(context, _FORMATS[name].has_quotes)
        reject_line_breaks(context.origin, context.rows)
    else:
        context = ParseContext(source.origin, source.rows, dictionary)
        name = format or detect_list_format(context)
    return ParseResult(name, _FORMATS[name].read(context).add_composed_variants(), [])


def strip_released_source(source: RawText | RawRows) -> RawText | RawRows:
    """Return `source` without its path and the comments that every format ignores."""
    if isinstance(source, RawRows):
        return source._replace(origin=LIST_ORIGIN)
    lines = fields.create_file_context(source, None).lines
    if not lines[0] and (signature := japanese.IME_SIGNATURE.match(source.text)):
        lines[0] = signature[0].strip()  # Gboard's is a comment.
    return RawText(LIST_ORIGIN, "\n".join(lines))


def _identify_column(field: str) -> str | None:
    return None if (role := identify_column(field)) in ("base_form", "other") else role


def _detect_separator(context: ParseContext, format: str | None) -> str:
    def has_known_fields(row: Row) -> bool:
        is_wide = len(row) > 2 or not "".join(row).isascii()
        return bool(
            not row[-1]
            or fields.has_tag_or_ids(context, row)
            or context.is_tag(row[-1])
            or INTEGER.fullmatch(row[1])
            or row[0] == "".join(row[1].split())
            or (len(row) > 2 and KANA.fullmatch(row[2]))
            or (delimiter == ";" and "," not in row[0] and is_wide)
            or context.is_reading(row[1], row[0])
        )

    lines = list(filter(None, map(str.strip, context.lines)))
    if (separator := fields.find_certain_separator(context, lines)) is not None:
        return separator
    sample = sample_evenly(lines)
    for delimiter in ";，|":
        rows = fields.split_approximately(sample, delimiter)
        if 2 * len(rows) > len(sample) and len(rows) >= sum("," in line for line in sample):
            has_header = any(sum(map(bool, map(_identify_column, row))) > 1 for row in rows[:8])
            if format or has_header or is_majority(map(has_known_fields, rows)):
                return delimiter
    return fields.find_default_separator(context.lines)


def _is_table(context: ParseContext) -> bool:
    if context.column_count <= 1:
        return header.is_table(context)
    row = header.list_leading_rows(context, _identify_column)[-1][1]
    roles = list(map(_identify_column, row))
    if len(row) < 2 or "word" not in roles or NUMBER.fullmatch(row[1]) or is_kuromoji_row(row):
        return False
    unknown = [(index, field) for index, field in enumerate(row) if field and not roles[index]]
    is_data = any(
        NUMBER.fullmatch(field)
        or KANA.fullmatch(field)
        or context.is_tag(field)
        or sum(other[index : index + 1] == (field,) for other in context.sample_rows) > 1
        for index, field in unknown
    )
    if len(set(roles) - {None}) > 1:
        return not (is_data and context.is_tag(row[-1]))
    return not is_data and (bool(unknown) or not row[0])


def _read_table(context: ParseContext) -> UserWords:
    leading_rows = header.list_leading_rows(context, _identify_column)
    numbers = [number for number, row in leading_rows if "word" in map(_identify_column, row)]
    if not numbers:
        raise context.build_error("no header with a word column was found")
    line_number = numbers[-1 if context.column_count > 1 else 0]
    roles = list(map(_identify_column, header.remove_header(context, line_number)))
    if header.has_positional_columns(context, roles):
        return _read_mixed(context)
    return header.read_columns(context, roles)


def _is_sudachi_row(row: Row) -> bool:
    return len(row) <= 19 and sudachi.is_sudachi_row(row)


def _parse_sudachi_row(context: ParseContext, row: Row) -> Iterable[UserWord]:
    row = pad_row(row, 12)
    key, headword, reading = (sudachi.unescape(row[index]) for index in (0, 4, 11))
    tag = "-".join(field for field in row[5:9] if field not in ("", NO_VALUE))
    attributes = japanese.map_tag(context, tag)
    for surface in dict.fromkeys([key if headword in ("", NO_VALUE) else headword, key]):
        yield context.validate_surface(surface), "" if reading == NO_VALUE else reading, attributes


def _read_mixed(context: ParseContext) -> UserWords:
    return read_mixed(context, partial(_parse_sudachi_row, context), _is_sudachi_row)


_FORMATS = FORMATS | {
    "table": FORMATS["table"]._replace(detect=_is_table, read=_read_table),
    "ime": FORMATS["ime"]._replace(read=partial(japanese.read_ime, skipped_tags=())),
    "sudachi": FORMATS["sudachi"]._replace(
        detect=lambda context: any(map(_is_sudachi_row, context.sample_rows)),
        read=lambda context: context.read_rows(partial(_parse_sudachi_row, context)),
    ),
    "mixed": FORMATS["mixed"]._replace(read=_read_mixed),
}
