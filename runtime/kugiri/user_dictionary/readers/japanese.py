"""The reader for IME exports, and the mapping of other tools' tags to the dictionary's."""

import re
import unicodedata
from collections.abc import Container, Iterable
from functools import cache
from itertools import starmap

from kugiri.user_dictionary.context_ids import get_context_id_estimator
from kugiri.user_dictionary.raw_rows import Row
from kugiri.user_dictionary.readers.context import (
    FORMAT_HINT,
    KANA,
    KANJI_CHAR,
    ParseContext,
    is_majority,
    pad_row,
    to_katakana,
)
from kugiri.user_dictionary.words import EntryAttributes, UserWord, UserWords

#: (pattern for another tool's tag, UniDic tag, IPADIC tag). The first matching pattern is used.
_TAG_MAPPINGS = (
    ("助数詞|数字列接尾語", "接尾辞-名詞的-助数詞", "名詞-接尾-助数詞"),
    ("接尾", "接尾辞-名詞的-一般", "名詞-接尾-一般"),
    ("接頭|冠数詞", "接頭辞", "接頭詞"),
    ("(?:^|人|-)姓$", "名詞-固有名詞-人名-姓", "名詞-固有名詞-人名-姓"),
    ("^名$|固有人名|-名$", "名詞-固有名詞-人名-名", "名詞-固有名詞-人名-名"),
    ("人名|固有人他", "名詞-固有名詞-人名-一般", "名詞-固有名詞-人名-一般"),
    ("地名", "名詞-固有名詞-地名-一般", "名詞-固有名詞-地域-一般"),
    ("組織|社名", "名詞-固有名詞-組織", "名詞-固有名詞-一般"),
    ("固有", "名詞-固有名詞-一般", "名詞-固有名詞-一般"),
    ("[五四一二]段|変動詞|^動詞", "動詞", "動詞"),
    ("[さサざザ]変|名サ", "名詞-普通名詞-サ変可能", "名詞-サ変接続"),
    ("形動|形容動詞|形状詞", "形状詞-一般", "名詞-形容動詞語幹"),
    ("^数$|数詞", "名詞-数詞", "名詞-数"),
    ("代名詞", "代名詞", "名詞-代名詞"),
    ("顔文字|記号|句読点|空白", "補助記号-一般", "記号-一般"),
    ("名詞|短縮|独立語|慣用句|単漢字|品詞|抑制単語|サジェスト|アルファベット", "名詞", "名詞"),
    *((tag, tag, tag) for tag in ("形容詞", "副詞", "連体詞", "接続詞", "感動詞", "助詞")),
)
SUDACHI_POS_TAGS = {
    *("名詞", "代名詞", "形状詞", "連体詞", "副詞", "接続詞", "感動詞", "動詞", "形容詞"),
    *("助動詞", "助詞", "接頭辞", "接尾辞", "記号", "補助記号", "空白"),
}
IME_SIGNATURE = re.compile(r"\s*\"?(?:!Microsoft IME|!!ATOK_TANGO|!!DICUT|# Gboard Dictionary)")
#: The tags that stop an IME from offering a word.
_SUPPRESSION_TAGS = ("抑制単語",)
_LANGUAGE = re.compile(r"[a-z]{2,3}(?:[-_][A-Z][A-Za-z]{1,3}){1,2}|ja")
_GODAN = re.compile("([カガサタナバマラワ])行五段")
_GODAN_ENDINGS = dict(zip("カガサタナバマラワ", "くぐすつぬぶむるう", strict=True))


@cache
def _get_equivalent_tags(tag: str) -> tuple[str, ...]:
    return next((tuple(row[1:]) for row in _TAG_MAPPINGS if re.search(row[0], tag)), ())


def map_tag(context: ParseContext, tag: str) -> EntryAttributes:
    """Return attributes with the first of `tag` and its equivalents whose levels all exist."""
    if tag not in context.mapped_tags:
        original = [tag] if tag.partition("-")[0] in SUDACHI_POS_TAGS else []
        parse_tag = get_context_id_estimator(context.dictionary).parse_tag
        supported_tags = (
            candidate
            for candidate in (*original, *_get_equivalent_tags(tag))
            if len(parse_tag(candidate)) == candidate.count("-") + 1
        )
        context.mapped_tags[tag] = EntryAttributes(next(supported_tags, tag.partition("-")[0]))
    return context.mapped_tags[tag]


def _is_ime_comment(row: Row) -> bool:
    return row[0].startswith(("!", "#")) and (len(row) < 3 or len(row[0]) > 1)


def is_ime(context: ParseContext) -> bool:
    if IME_SIGNATURE.match(context.text):
        return True
    rows = [row for row in context.sample_rows if not _is_ime_comment(row)]
    if not all(2 <= len(row) <= 5 for row in rows) or not is_majority(
        KANA.search(row[0]) and not KANJI_CHAR.search(row[0]) for row in rows
    ):
        return False
    if is_majority(
        len(row) > 2 and (_get_equivalent_tags(row[2]) or _LANGUAGE.fullmatch(row[2]))
        for row in rows
    ):
        # If the second field is kana, the row is `word, reading` and not `reading, word`.
        is_word_first = context.separator != "\t" and all(KANA.fullmatch(row[1]) for row in rows)
        is_word_first |= is_majority(to_katakana(row[0]) == row[0] for row in rows) and all(
            KANA.fullmatch(row[1]) for row in rows
        )
        return not is_word_first and not is_majority(context.is_tag(row[1]) for row in rows)
    return is_majority(context.is_reading(row[0], row[1]) for row in rows)


def strip_ime_comments(
    context: ParseContext, skipped_tags: Container[str] = _SUPPRESSION_TAGS
) -> list[Row]:
    """Return each row as (reading, word, tag), without comments and rows with `skipped_tags`."""

    def strip_row(line_number: int, row: Row) -> Row:
        if not row or _is_ime_comment(row):
            return ()
        tag, fourth_field = pad_row(row, 4)[2:]
        # Gboard has a language in field 3 and a tag in field 4, where others have a comment.
        if not tag or _LANGUAGE.fullmatch(tag):
            tag = fourth_field if _get_equivalent_tags(fourth_field) else ""
        if tag.rstrip("*$") in skipped_tags:
            context.notes.append(f"line {line_number} is not added: {row[1]} is {tag}")
            return ()
        return (*row[:2], tag) if tag else row[:2]

    return list(starmap(strip_row, enumerate(context.rows, 1)))


def read_ime(context: ParseContext, skipped_tags: Container[str] = _SUPPRESSION_TAGS) -> UserWords:
    context.rows = strip_ime_comments(context, skipped_tags)

    def parse_row(row: Row) -> Iterable[UserWord]:
        input_text, word, tag = pad_row(row, 3)
        if len(row) < 2 or KANJI_CHAR.search(input_text):
            raise context.build_error("an IME row is `reading, word, tag`", FORMAT_HINT)
        # ATOK appends `*` or `$` to record how a word was registered.
        tag = unicodedata.normalize("NFKC", tag).rstrip("*$")
        reading = (
            to_katakana(input_text) if KANA.fullmatch(input_text) and "短縮" not in tag else ""
        )
        if (verb := _GODAN.search(to_katakana(tag))) and not word.endswith(
            ending := _GODAN_ENDINGS[verb[1]]
        ):  # some IMEs list a verb by its stem
            word, reading = word and word + ending, reading and reading + to_katakana(ending)
        yield context.validate_surface(word), reading, map_tag(context, tag)

    return context.read_rows(parse_row)
