"""The roles of a table's columns, the header names that imply them, and the option `columns`."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from kugiri.errors import OptionError, format_unknown_name
from kugiri.user_dictionary.readers.context import Columns
from kugiri.user_dictionary.words import compose_text

ROLES = ("word", "pos", "reading", "segments", "left_id", "right_id", "cost", "base_form")
_COLUMN_NAMES = {
    "word": "surface surfaceform word words term terms text 表層形 表層 単語 語句 見出し "
    "見出し語 用語 表記 词 词语 词条 词汇 单词 詞 詞語 단어 표층형 표제어",
    "pos": "pos partofspeech tag postag 品詞 词性 詞性 품사 품사태그",
    "reading": "reading readings yomi kana pinyin 読み よみ ヨミ 読み方 ふりがな フリガナ "
    "よみがな ヨミガナ 読み仮名 読みがな かな カナ 拼音 읽기",
    "segments": "segments segmentation 分割 分かち書き",
    "left_id": "leftid leftcontextid 左文脈id 左連接id",
    "right_id": "rightid rightcontextid 右文脈id 右連接id",
    "cost": "cost wordcost コスト 生起コスト 비용",
    "base_form": "baseform lemma dictionaryform 原形 基本形 辞書形 終止形 원형 기본형",
    "unused": "freq frequency count 頻度 词频 詞頻 频率 빈도 no id index 番号 序号 번호 note notes "
    "comment memo meaning description メモ コメント 備考 意味 説明 备注 释义 비고 뜻",
    # These show that a row is a header, but not what its columns mean.
    "other": "name item product title code sku type category price 名前 名称 氏名 品名 品番 "
    "商品名 製品名 会社名 店名 型番 コード 種類 分類 カテゴリ カテゴリー 価格 よみかた ヨミカタ "
    "日本語 英語 编号 姓名 商品名称 类别 价格 中文 英文 이름 상품명 품명 코드 분류 가격 "
    "한국어 영어",
}
_COLUMN_BY_NAME = {
    name: column for column, names in _COLUMN_NAMES.items() for name in names.split()
}
_ASSIGNMENT_SEPARATOR = re.compile(r"[,;，、](?=[^,;，、=]*=)")


def identify_column(field: str) -> str | None:
    """Return the role that the header `field` implies, "unused", "other", or None if unknown."""
    return _COLUMN_BY_NAME.get(re.sub(r"[\W_]", "", compose_text(field)).lower())


def fold_header(field: str) -> str:
    """Return `field` without the differences of case, width and spacing."""
    return "".join(unicodedata.normalize("NFKC", field).casefold().split())


def validate_columns(value: Any) -> Columns:
    """Return the mapping for `{"word": "品名", "reading": 3}`, or for `word=品名,reading=3`."""
    if value is None:
        return {}
    if isinstance(value, str) and "=" in value:
        pairs = (part.partition("=")[::2] for part in _ASSIGNMENT_SEPARATOR.split(value))
        value = {role: _parse_header(header.strip()) for role, header in pairs}
    if not isinstance(value, Mapping) or not value:
        raise OptionError(
            "columns must map roles to headers or column numbers, as in 'word=品名,reading=3' or "
            f"{{'word': '品名', 'reading': 3}}, got {value!r:.60}"
        )
    columns: Columns = {}
    for name, header in value.items():
        if (role := identify_column(str(name))) not in ROLES:
            message = format_unknown_name("column role", name, ROLES)
            raise OptionError(f"{message}. Write the role first, as in word=品名")
        is_number = type(header) is int and header > 0
        if not (header is None or is_number or (isinstance(header, str) and header.strip())):
            raise OptionError(
                f"columns: {role} must be a header or a column number from 1, got {header!r:.60}"
            )
        columns[role] = header
    return columns


def _parse_header(text: str) -> str | int | None:
    return int(text) if re.fullmatch(r"\d{1,3}", text) else text or None
