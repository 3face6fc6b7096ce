"""What a file must look like to be read when neither a header nor an option gives its layout.

MeCab, Kuromoji, Sudachi, Kiwi and IME rows identify themselves. Any table has rows of two or three
fields, so those are accepted only if each field has the form that its role requires.
"""

import re
from collections import Counter

from kugiri.user_dictionary.raw_rows import Row
from kugiri.user_dictionary.readers.context import (
    FORMAT_HINT,
    INTEGER,
    KANA,
    KANJI_CHAR,
    NUMBER,
    ParseContext,
    has_tag_syntax,
)
from kugiri.user_dictionary.words import UserWords

_RECORD_ID = re.compile(r"[0-9]+|[A-Za-z]{1,4}[-_]?[0-9]{3,}")
_UPPER_CASE_LABEL = re.compile(r"[A-Z][A-Z_]+")
_MARKUP = re.compile(r'(\s*+)(?:[\[{]\s*+["\[{]|<(?:\?xml|!doctype|html))', re.IGNORECASE)
_MAX_TITLE_ROWS = 3
_TOTAL_LABELS = ("total", "grand total", "合計", "総計", "合计", "总计", "합계", "총계")


def reject_markup(context: ParseContext) -> None:
    if match := _MARKUP.match(context.text):
        context.line_number = match[1].count("\n") + 1
        message = "this is JSON, XML or HTML, not a word list"
        raise context.build_error(message, f"save one word per line, or {FORMAT_HINT}")


def reject_total_row(context: ParseContext) -> None:
    """Reject a last row such as `Total,,1200`, which a spreadsheet adds below the entries."""
    last_row = next(filter(None, reversed(context.rows)), ())
    label, *values = list(filter(None, last_row)) or [""]
    if label.lower() in _TOTAL_LABELS and values and all(map(NUMBER.fullmatch, values)):
        context.line_number = context.rows.index(last_row) + 1
        message = f"{label!r} may be the table's total, or a word"
        raise context.build_error(message, "delete the row, or move it up if it is a word")


def validate_layout(context: ParseContext, words: UserWords) -> None:
    """Raise SourceError unless the rows that `words` were parsed from look like entries."""
    rows = [row for row in context.sample_rows if 1 < len(row) < 4]
    if len(context.sample_rows) == len(rows) > 1 and all(
        (_RECORD_ID.fullmatch(row[0]) or context.is_tag(row[0]) or row[0].endswith("名詞"))
        and not context.is_tag(row[1])
        for row in rows
    ):
        context.line_number = context.rows.index(rows[0]) + 1
        kind = "numbers" if _RECORD_ID.fullmatch(rows[0][0]) else "tags"
        raise context.build_error(f"the first column contains {kind}, not words")
    _validate_tags(context, words)
    if KANJI_CHAR.search("".join(words.readings)):
        _validate_readings(context, words)
    _reject_title(context)


def _validate_tags(context: ParseContext, words: UserWords) -> None:
    """Require that a tag which the dictionary lacks looks like one, or is in several rows."""
    tags = {attributes.tag for attributes in set(words.attributes)}
    tags = {tag for tag in tags if tag and not context.is_tag(tag) and not has_tag_syntax(tag)}
    if not tags:
        return
    uses = [
        (line_number, tag)
        for line_number, row in enumerate(context.rows, 1)
        if 1 < len(row) < 4
        for tag in tags.intersection(row[1:])
    ]
    counts = Counter(tag for _, tag in uses)
    # A value that only the first row has may be a header.
    first_line_number = next(number for number, row in enumerate(context.rows, 1) if len(row) > 1)
    for context.line_number, tag in uses:
        is_first = context.line_number == first_line_number
        is_unshared = counts[tag] == 1 and (is_first or 2 * len(counts) > len(uses))
        row = context.rows[context.line_number - 1]
        if is_unshared and not _implies_tag(context, row, tag):
            line = context.lines[context.line_number - 1].strip()
            if len(row) == 2:
                raise context.build_ambiguity_error(
                    line, plain="one word", mecab="a word and its tag"
                )
            raise context.build_ambiguity_error(
                line, table="a row of another table", mixed=f"a word with the tag {tag!r:.40}"
            )


def _implies_tag(context: ParseContext, row: Row, tag: str) -> bool:
    """Return whether the rest of `row` shows that its field `tag` is a tag."""
    if _UPPER_CASE_LABEL.fullmatch(tag) and not row[0].isascii():
        return True
    if len(row) == 2 or _RECORD_ID.fullmatch(row[0]):
        return False
    if INTEGER.fullmatch(row[1]):  # jieba's `word,frequency,tag`
        return tag.isascii() and tag.islower()
    is_reading = KANA.fullmatch(row[2]) and not context.is_reading(row[2], tag)
    return tag == row[1] and bool(is_reading or context.is_reading(row[2], row[0]))


def _validate_readings(context: ParseContext, words: UserWords) -> None:
    """Require readings without kanji, except that Lindera's files may repeat the word."""
    pairs = zip(words.surfaces, words.readings, strict=True)
    invalid = {reading for word, reading in pairs if reading != word and KANJI_CHAR.search(reading)}
    for context.line_number, row in enumerate(context.rows, 1):  # noqa: B020
        if len(row) == 3 and (fields := invalid.intersection(row[1:]) - {row[0]}):
            message = f"{min(fields)!r:.60} is not a reading of {row[0]!r:.60}"
            raise context.build_error(message, FORMAT_HINT)


def _reject_title(context: ParseContext) -> None:
    """Reject single fields above rows of one width: a title looks like a word without a tag."""
    rows = list(filter(None, context.rows))
    title_count = next((index for index, row in enumerate(rows) if len(row) > 1), 0)
    if not 0 < title_count <= _MAX_TITLE_ROWS or rows[0][0].startswith("#"):
        return
    body, context.line_number = rows[title_count:], context.rows.index(rows[0]) + 1
    widths = set(map(len, body))
    # A spreadsheet separates fields with tabs, pads a short row, or leaves a row below the title.
    is_spreadsheet = (
        context.separator == "\t"
        or context.lines[context.line_number - 1].endswith(context.separator)
        or context.rows.index(body[0]) >= context.line_number + title_count
    )
    if 1 not in widths and (is_spreadsheet or (len(widths) == 1 and len(body) > 1)):
        raise context.build_error(
            f"{rows[0][0]!r:.60} may be a title, or a word (format mixed)",
            f"start a title with `# `. For a word, give it a tag, or {FORMAT_HINT}",
        )
