"""Readers for rows with positional fields: MeCab, Lindera's simple rows, Kuromoji and counts."""

import re
from collections.abc import Iterable
from itertools import chain

from kugiri.dictionary.features import NO_VALUE
from kugiri.user_dictionary.raw_rows import Row
from kugiri.user_dictionary.readers.context import (
    FORMAT_HINT,
    INTEGER,
    KANA,
    MAX_FREQUENCY,
    NUMBER,
    ROW_SYNTAX_HINT,
    ParseContext,
    is_majority,
    pad_row,
)
from kugiri.user_dictionary.words import (
    NO_ATTRIBUTES,
    EntryAttributes,
    UserWord,
    UserWords,
    is_segmentation,
)
from kugiri_formats.layout import MAX_SURFACE_LENGTH

_COUNT = re.compile(rf"(?![-−]\d+$){NUMBER.pattern}")  # a negative integer may be a cost
#: Matches `昆卡 13.2075`, which has more decimal digits than a version number in a name.
_WEIGHTED_LINE = re.compile(r"\S++ ++-?\d++\.\d{3,}+")
_NUMBER_AT_END = re.compile(r"\d$", re.MULTILINE)


class RowReader:
    """Parses a row, choosing its syntax by the field count and by which fields are numbers."""

    def __init__(self, context: ParseContext) -> None:
        self.context = context
        #: Cache of second fields that were recognised as tags.
        self.attributes_by_tag: dict[str, EntryAttributes] = {}

    def read_row(self, row: Row) -> UserWord:
        surface = self.context.validate_surface(row[0])
        if len(row) == 1:
            return surface, "", NO_ATTRIBUTES
        if len(row) <= 3 and row[1] in self.attributes_by_tag:
            return surface, "".join(row[2:]), self.attributes_by_tag[row[1]]
        if is_kuromoji_row(row):
            return parse_segmented_word(self.context, *pad_row(row, 4))
        if len(row) > 3 or (len(row) == 3 and INTEGER.fullmatch(row[2])):
            return self._read_mecab_row(row)
        return (
            self._read_frequency_row(row)
            if INTEGER.fullmatch(row[1])
            else self._read_simple_row(row)
        )

    def _read_simple_row(self, row: Row) -> UserWord:
        surface, tag, reading = pad_row(row, 3)
        if KANA.fullmatch(tag) and not self.context.is_tag(tag):
            return (
                (surface, reading, EntryAttributes(tag))
                if reading
                else (surface, tag, NO_ATTRIBUTES)
            )
        attributes = EntryAttributes("" if tag == NO_VALUE else tag)
        if attributes.tag and " " not in tag:  # with a space, it could be Kuromoji segments
            self.attributes_by_tag[tag] = attributes
        return surface, reading, attributes

    def _read_frequency_row(self, row: Row) -> UserWord:
        context = self.context
        if not context.has_frequencies:
            name = context.dictionary.name
            raise context.build_error(
                f"{row[1]} would be a frequency, but {name} has no frequencies", ROW_SYNTAX_HINT
            )
        frequency = context.parse_integer("frequency", row[1], 0, MAX_FREQUENCY)
        return row[0], "", EntryAttributes("".join(row[2:]), frequency)

    def _read_mecab_row(self, row: Row) -> UserWord:
        surface, left, right, cost = pad_row(row, 4)
        if len(row) == 4 and left and not INTEGER.fullmatch(left):
            message = f"{left!r:.60} is neither a left id nor the segments of {surface!r:.60}"
            raise self.context.build_error(message, ROW_SYNTAX_HINT)
        ids_and_cost = self.context.parse_ids_and_cost(left, right, cost)
        return surface, "", EntryAttributes("", None, *ids_and_cost, tuple(row[4:]))


def has_mecab_numbers(row: Row) -> bool:
    return len(row) > 3 and all(
        field in ("", NO_VALUE) or INTEGER.fullmatch(field) for field in row[1:4]
    )


def read_uniform_simple_rows(context: ParseContext) -> UserWords | None:
    """Fast path for rows that are all unambiguously `word,tag`, or all `word,tag,reading`.

    Returns None for any other input.
    """
    rows, column_count = list(filter(None, context.rows)), context.column_count
    if column_count not in (2, 3) or min(map(len, rows)) != column_count:
        return None
    fields = list(chain.from_iterable(rows))
    surfaces, tags = fields[0::column_count], fields[1::column_count]
    readings = fields[2::column_count] if column_count == 3 else [""] * len(rows)
    unique_tags = dict.fromkeys(tags)
    if (
        not all(
            " " not in tag and (tag.endswith("名詞") or context.is_tag(tag)) for tag in unique_tags
        )
        or not all(surfaces)
        or max(map(len, surfaces)) > MAX_SURFACE_LENGTH
        or _NUMBER_AT_END.search("\n".join(readings))
    ):
        return None
    attributes_by_tag = {tag: EntryAttributes(tag) for tag in unique_tags}
    return UserWords(surfaces, readings, list(map(attributes_by_tag.__getitem__, tags)))


def is_mecab(context: ParseContext) -> bool:
    def is_mecab_row(row: Row) -> bool:
        if len(row) > 4:
            return not row[1] or row[1][-1].isdigit()
        return 1 < len(row) < 4 and context.is_tag(row[1]) and not row[-1][-1].isdigit()

    return bool(read_uniform_simple_rows(context)) or all(
        map(is_mecab_row, filter(None, context.rows))
    )


def read_mecab(context: ParseContext) -> UserWords:
    parse_row = RowReader(context).read_row
    return read_uniform_simple_rows(context) or context.read_rows(lambda row: (parse_row(row),))


def is_kuromoji_row(row: Row) -> bool:
    if not 2 <= len(row) <= 4:
        return False
    segments = row[1].split()
    return (len(row) == 4 or len(segments) > 1) and is_segmentation(segments, row[0])


def parse_segmented_word(
    context: ParseContext, surface: str, segments_field: str, reading: str, tag: str
) -> UserWord:
    """Return a word that is output as segments. Spaces separate the segments and the readings."""
    segments, readings = tuple(segments_field.split()), tuple(reading.split())
    if not is_segmentation(segments, context.validate_surface(surface)):
        raise context.build_error(
            f"the segments {segments_field!r:.60} do not concatenate to {surface!r:.60}"
        )
    if len(segments) == 1:
        return surface, reading, EntryAttributes(tag)
    if readings and len(readings) != len(segments):
        raise context.build_error(f"{len(segments)} segments have {len(readings)} readings")
    return (
        surface,
        "".join(readings),
        EntryAttributes(tag, segments=segments, segment_readings=readings),
    )


def strip_kuromoji_comment(row: Row) -> Row:
    """Remove the `# comment` after a Kuromoji row's tag. Return any other row unchanged."""
    if len(row) > 3 and "#" in "".join(row[3:5]) and is_kuromoji_row(row[:4]):
        return (*row[:3], row[3].partition("#")[0].rstrip())
    return row


def _is_kuromoji_comment(row: Row) -> bool:
    return row[0].startswith("#") and not is_kuromoji_row(row)  # `#tag,#tag,...` is a word


def is_kuromoji(context: ParseContext) -> bool:
    rows = (row for row in context.rows if row and not _is_kuromoji_comment(row))
    return bool(context.sample_rows) and all(
        is_kuromoji_row(strip_kuromoji_comment(row)) for row in rows
    )


def strip_kuromoji_comments(context: ParseContext) -> list[Row]:
    rows = map(strip_kuromoji_comment, context.rows)
    return [() if row and _is_kuromoji_comment(row) else row for row in rows]


def read_kuromoji(context: ParseContext) -> UserWords:
    def parse_row(row: Row) -> Iterable[UserWord]:
        if _is_kuromoji_comment(row := strip_kuromoji_comment(row)):
            context.notes.append(f"line {context.line_number} is a comment: {row[0]}")
        elif not 2 <= len(row) <= 4:
            raise context.build_error("a Kuromoji row is `word,segments,readings,pos`")
        else:
            yield parse_segmented_word(context, *pad_row(row, 4))

    return context.read_rows(parse_row)


def parse_count_row(context: ParseContext, row: Row) -> tuple[str, str] | None:
    """Return (word, tag) for `word count [tag]` or `word tag count`, and otherwise None."""
    if 2 <= len(row) <= 3 and _COUNT.fullmatch(row[1]):
        tag = "".join(row[2:])
        return row[0], "" if _COUNT.fullmatch(tag) else tag
    if len(row) == 3 and _COUNT.fullmatch(row[2]) and context.is_tag(row[1]):
        return row[0], row[1]
    return None


def is_counts(context: ParseContext) -> bool:
    if context.column_count == 1:
        return is_majority(_WEIGHTED_LINE.fullmatch(row[0]) for row in context.sample_rows)
    rows = [row for row in context.sample_rows if len(row) > 1]
    # `word,1285,1285` is a MeCab row that lacks its cost.
    if context.column_count > 3 or any(
        len(row) == 3 and all(map(INTEGER.fullmatch, row[1:])) for row in rows[:1]
    ):
        return False
    uncounted_rows = [row for row in rows if not parse_count_row(context, row)]
    # The remaining rows have an invalid count, such as NaN, which `read_counts` reports.
    is_half_counted = bool(rows) and len(rows) >= 2 * len(uncounted_rows)
    return is_half_counted and not any(
        len(row) > 2 or context.is_tag(row[1]) for row in uncounted_rows
    )


def read_counts(context: ParseContext) -> UserWords:
    """Return the words. Counts come from another corpus than the dictionary's, and are ignored."""
    is_count_first = is_majority(
        row[0] and _COUNT.fullmatch(row[0].split(" ")[0]) for row in context.sample_rows
    )

    def parse_row(row: Row) -> Iterable[UserWord]:
        if context.column_count == 1:
            row = row[0].split(None, 1) if is_count_first else row[0].rsplit(None, 1)
            row = row if any(map(_COUNT.fullmatch, row)) else [" ".join(row)]
        word_and_tag = parse_count_row(context, row) if len(row) > 1 else (row[0], "")
        if not (
            word_and_tag := word_and_tag or parse_count_row(context, (row[1], row[0], *row[2:]))
        ):
            raise context.build_error(
                f"{row[1]!r:.60} is not a count, but other rows have one", FORMAT_HINT
            )
        return (
            (
                context.validate_surface(word_and_tag[0]),
                "",
                EntryAttributes(word_and_tag[1]) if word_and_tag[1] else NO_ATTRIBUTES,
            ),
        )

    return context.read_rows(parse_row)
