"""Readers for single-column files: plain lists, and nori's and jieba's space-separated lines."""

import re
from collections.abc import Iterable
from itertools import chain

from kugiri.user_dictionary.raw_rows import Row
from kugiri.user_dictionary.readers.context import (
    INFORMAL_SEPARATOR,
    MAX_FREQUENCY,
    ParseContext,
    is_majority,
    pad_row,
)
from kugiri.user_dictionary.readers.rows import parse_segmented_word
from kugiri.user_dictionary.words import (
    NO_ATTRIBUTES,
    EntryAttributes,
    UserWord,
    UserWords,
    is_segmentation,
)
from kugiri_formats.layout import MAX_SURFACE_LENGTH

#: jieba's pattern, extended to accept upper-case tags.
JIEBA_LINE = re.compile(r"(.+?)(?: ([0-9]+))?(?: ([a-z]+|[A-Z]+))?")
_TAG_AND_COUNT = re.compile(r"(.+?) ([a-zA-Z]+|\S+詞)(?: [0-9]+)(?: [a-zA-Z]+ [0-9]+){0,20}")
#: Matches `12 鍋奉行` and `鍋奉行 1.5`.
_WORD_WITH_NUMBER = re.compile(r"[0-9]++ (?=\S*?[^ -~])\S++|\S*[^ -~] -?[0-9]++\.[0-9]++")
#: The entity tags of jieba's paddle mode.
_ENTITY_TAGS = ("PER", "LOC", "ORG", "TIME")
_NORI_COMMENT = re.compile(r"(?:^|\s)#.*|\s>>.*")


def read_plain(context: ParseContext) -> UserWords:
    words = list(chain.from_iterable(context.rows))
    if context.column_count > 1 or max(map(len, words), default=0) > MAX_SURFACE_LENGTH:
        for context.line_number, row in enumerate(context.rows, 1):  # noqa: B020
            if len(row) > 1:
                raise context.build_error(
                    f"a plain list has one word per row, got {len(row)} fields"
                )
            if row:
                context.validate_surface(row[0])
    return UserWords.from_surfaces(words)


def _split_nori_line(line: str) -> list[str]:
    parts = _NORI_COMMENT.sub("", line).split()
    # A `#` within a word, as in C#, starts a comment only after a complete compound.
    parts_before_hash = line.partition("#")[0].split()
    return parts_before_hash if _is_compound(parts_before_hash) else parts


def _is_compound(parts: list[str]) -> bool:
    return len(parts) > 2 and is_segmentation(parts[1:], parts[0])


def is_nori(context: ParseContext) -> bool:
    return context.column_count == 1 and any(
        _is_compound(_split_nori_line(line)) for _, line in context.splittable_lines
    )


def strip_nori_comments(context: ParseContext) -> list[Row]:
    return [tuple(_split_nori_line(" ".join(row))) for row in context.rows]


def read_nori(context: ParseContext) -> UserWords:
    def parse_row(row: Row) -> Iterable[UserWord]:
        parts = _split_nori_line(" ".join(row))
        if len(parts) > 1 and parts[0].startswith(parts[1]):
            yield parse_segmented_word(context, parts[0], " ".join(parts[1:]), "", "")
        elif parts:
            yield context.validate_surface(" ".join(parts)), "", NO_ATTRIBUTES

    return context.read_rows(parse_row)


def split_jieba_line(context: ParseContext, line: str) -> tuple[str, str, str]:
    """Return (word, frequency, tag). The last two may be empty."""
    normalized = " ".join(line.split())
    if " " not in normalized or len(normalized) > 2 * MAX_SURFACE_LENGTH:
        return line, "", ""
    if (match := _TAG_AND_COUNT.fullmatch(normalized)) and _is_hanlp_tag(
        context, match[1], match[2]
    ):
        # This is HanLP's order. Its counts come from another corpus, and are ignored.
        return match[1], "", match[2]
    match = JIEBA_LINE.fullmatch(normalized)
    assert match  # the pattern matches any non-empty line
    word, frequency, tag = match.groups("")
    # In `machine learning` and `苹果 TV`, the second part is not a tag.
    is_valid_tag = tag.islower() and (context.is_tag(tag) or not word[-1].isascii())
    is_valid_tag &= context.has_frequencies or context.is_tag(tag)
    if frequency or is_valid_tag or (tag in _ENTITY_TAGS and not word[-1].isascii()):
        return word, frequency, tag
    return line, "", ""


def _is_hanlp_tag(context: ParseContext, word: str, tag: str) -> bool:
    return not tag[0].isupper() and context.is_tag(tag) and not word[-1].isascii()


def parse_jieba_fields(
    context: ParseContext, word: str, frequency_field: str, tag: str
) -> UserWord:
    frequency = context.parse_integer("frequency", frequency_field, 0, MAX_FREQUENCY)
    if frequency == 0 and not context.has_frequencies:
        message = f"frequency 0 removes a word, but {context.dictionary.name} has no frequencies"
        raise context.build_error(
            message, "pass the word to --remove-word (in Python, remove_words=)"
        )
    return (
        context.validate_surface(word),
        "",
        EntryAttributes(tag, frequency if context.has_frequencies else None),
    )


def has_jieba_lines(context: ParseContext) -> bool:
    """Return whether the single-field rows are jieba lines. `iPhone 15` alone is ambiguous."""
    ambiguous = []
    for line_number, line in context.splittable_lines:
        word, frequency, tag = split_jieba_line(context, line)
        is_latin = word[-1].isascii()
        if context.has_frequencies:
            is_certain = tag.islower() or (not is_latin and bool(frequency or tag))
        else:
            is_certain = tag.islower() and context.is_tag(tag) and not is_latin
        if is_certain:
            return True
        if frequency and (context.has_frequencies or not is_latin):
            ambiguous.append(
                (line_number, line, f"the word {word!r:.60} with the frequency {frequency}")
            )
    is_mostly_ambiguous = 2 * len(ambiguous) > len(context.rows) - context.rows.count(())
    if ambiguous and context.has_frequencies != is_mostly_ambiguous:
        context.line_number, line, interpretation = ambiguous[0]
        raise context.build_ambiguity_error(line, plain="one word", jieba=interpretation)
    return is_mostly_ambiguous


def is_jieba(context: ParseContext) -> bool:
    return context.column_count == 1 and has_jieba_lines(context)


def read_jieba(context: ParseContext) -> UserWords:
    def parse_row(row: Row) -> Iterable[UserWord]:
        if len(row) > 3:
            raise context.build_error("a jieba row is `word frequency tag`")
        fields = split_jieba_line(context, row[0]) if len(row) == 1 else pad_row(row, 3)
        if len(row) == 2 and row[1].isalpha():
            fields = row[0], "", row[1]
        return (parse_jieba_fields(context, *fields),)

    return context.read_rows(parse_row)


def split_informal_rows(context: ParseContext) -> dict[int, Row]:
    """Map line numbers to the fields of rows like `鍋奉行 名詞`, which lack the separator."""
    certain: dict[int, Row] = {}
    ambiguous: dict[int, Row] = {}
    for line_number, line in context.splittable_lines:
        context.line_number = line_number
        fields = INFORMAL_SEPARATOR.split(line)
        if len(fields) > 3 or not all(fields):
            continue
        if any(_is_unambiguous_tag(context, field) for field in fields[1:]):
            if (
                len(fields) == 2
                or not _is_unambiguous_tag(context, fields[2])
                or not line[0].isascii()
            ):
                certain[context.line_number] = fields
        elif context.is_reading(fields[1], fields[0]) or context.is_reading(fields[0], fields[1]):
            if fields == line.split():
                raise context.build_ambiguity_error(
                    line, plain="one word", commas="a word and its reading"
                )
            certain[context.line_number] = fields
        elif len(fields) == 2 and fields[1].isascii() and context.is_tag(fields[1]):
            ambiguous[context.line_number] = fields  # such as `Kettle XR`
    row_count = len(context.rows) - context.rows.count(())
    if certain and len(certain) + len(ambiguous) == row_count:
        return certain | ambiguous
    if ambiguous and (certain or len(ambiguous) == row_count):
        context.line_number, (word, tag) = next(iter(ambiguous.items()))
        interpretation = f"the word {word!r:.60} with the tag {tag!r}"
        raise context.build_ambiguity_error(
            f"{word} {tag}", plain="one word", commas=interpretation
        )
    return certain


def _is_unambiguous_tag(context: ParseContext, field: str) -> bool:
    """Exclude short Latin tags and IPADIC's 一般 and 組織, which can also end a name."""
    if field.isascii():
        return len(field) > 2 and field.isupper() and context.is_tag(field)
    return "詞" in field and context.is_tag(field)


def is_plain(context: ParseContext) -> bool:
    if context.column_count > 1:
        return False
    if not context.is_file:
        return True
    lines = [row[0] for row in context.sample_rows]
    if len(lines) > 1 and is_majority(map(_WORD_WITH_NUMBER.fullmatch, lines)):
        line = next(filter(_WORD_WITH_NUMBER.fullmatch, lines))
        context.line_number = context.rows.index((line,)) + 1
        raise context.build_ambiguity_error(line, plain="one word", counts="a word and a number")
    return not split_informal_rows(context)
