"""Reader for a file or list that mixes plain, simple, MeCab, Kuromoji and jieba rows."""

import re
from collections.abc import Callable, Iterable

from kugiri.dictionary.features import NO_VALUE
from kugiri.user_dictionary.raw_rows import Row
from kugiri.user_dictionary.readers import lines
from kugiri.user_dictionary.readers.context import INTEGER, KANA, KANJI_CHAR, NUMBER, ParseContext
from kugiri.user_dictionary.readers.rows import (
    RowReader,
    is_kuromoji_row,
    parse_count_row,
    read_uniform_simple_rows,
    strip_kuromoji_comment,
)
from kugiri.user_dictionary.readers.sudachi import SudachiReader, is_sudachi_row
from kugiri.user_dictionary.words import EntryAttributes, UserWord, UserWords

_PINYIN = re.compile(r"[āáǎàēéěèīíǐìōóǒòūúǔùǖǘǚǜ]|^[a-z]+[1-5](?: [a-z]+[1-5])+$")


def read_mixed(
    context: ParseContext,
    parse_sudachi_row: Callable[[Row], Iterable[UserWord]] | None = None,
    is_sudachi_row: Callable[[Row], bool] = is_sudachi_row,
) -> UserWords:
    if words := read_uniform_simple_rows(context):
        return words
    reader = RowReader(context)
    parse_sudachi_row = parse_sudachi_row or SudachiReader(context).read_row
    has_jieba_lines = context.is_file and lines.has_jieba_lines(context)
    informal_rows = (
        lines.split_informal_rows(context) if context.is_file and not has_jieba_lines else {}
    )

    def parse_row(row: Row) -> Iterable[UserWord]:
        if len(row) == 1 and has_jieba_lines:
            return (lines.parse_jieba_fields(context, *lines.split_jieba_line(context, row[0])),)
        row = informal_rows.get(context.line_number, row)
        if len(row) > 3:
            if is_sudachi_row(row):
                return parse_sudachi_row(row)
            row = strip_kuromoji_comment(row) if context.is_file else row
        elif len(row) > 1 and not (
            row[1] in reader.attributes_by_tag and not row[-1][-1].isdigit()
        ):
            if context.is_file and (word := _parse_counted_word(context, row)):
                return (word,)
            row = row if is_kuromoji_row(row) else _reorder_fields(context, row)
        return (reader.read_row(row),)

    return context.read_rows(parse_row)


def _parse_counted_word(context: ParseContext, row: Row) -> UserWord | None:
    if not (context.has_frequencies and (word_and_tag := parse_count_row(context, row))):
        return None
    if len(row) == 2 and row[0][-1:].isdigit() and len(row[1]) == 3 and context.separator == ",":
        raise context.build_ambiguity_error(
            ",".join(row), plain="one word", counts="a word and its count"
        )
    return context.validate_surface(word_and_tag[0]), "", EntryAttributes(word_and_tag[1])


def _reorder_fields(context: ParseContext, row: Row) -> Row:
    """Return a row of two or three fields in the order (word, tag, reading)."""
    word, second, third = row[0], row[1], "".join(row[2:])
    if context.is_tag(second) or INTEGER.fullmatch(second) or INTEGER.fullmatch(third):
        return row
    if context.is_reading(word, second):
        interpretations = {
            "ime": f"the reading of {second!r:.60}",
            "mecab": "a word with its own tag",
        }
        raise context.build_ambiguity_error(word, **interpretations)
    is_reading = KANA.fullmatch(second) or _PINYIN.search(second) or second == word
    if third and (context.is_tag(third) or (is_reading and KANJI_CHAR.search(third))):
        return word, third, "" if second == NO_VALUE else second
    if NUMBER.fullmatch(second):
        raise context.build_ambiguity_error(second, counts="the word's weight", mecab="its tag")
    if third:
        return (word, "", third) if second == word else row
    return (word, "", second) if is_reading else row
