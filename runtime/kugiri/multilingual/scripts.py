"""The characters that show the language of a text, as bodies of regular expression classes."""

import re
from functools import cache
from itertools import chain, product
from typing import NamedTuple

from kugiri.kernels.scripts import KANJI, LATIN_LETTERS

JAPANESE, KOREAN, CHINESE, ENGLISH, UNDETERMINED = "ja", "ko", "zh", "en", "und"

#: Without ・ and ー, which Chinese and Korean texts use as punctuation.
KANA = "ぁ-ゖゝ-ゟァ-ヺヽ-ヿㇰ-ㇿ㋐-㋾㌀-㍗ｦ-ｯｱ-ﾝ"
HANGUL = "\u1100-\u11ff\u3131-\u318c\ua960-\ua97f가-\ud7ff\uffa1-\uffdc"
#: With the radicals, which text that was extracted from a PDF has in place of ideographs.
HAN = f"{KANJI}々-〇\u2e80-\u2fdf"

#: Frequent in Chinese and practically absent from Japanese, although JIS X 0208 encodes them.
_CHINESE_FUNCTION_CHARACTERS = "很們你您她嗎呢吧麼"
#: Frequent words of Chinese, which in Japanese occur only in a few compounds.
_CHINESE_WORDS = "是我這"
#: In Japan's list of common kanji, but not in the first level of JIS X 0208.
_LATER_COMMON_KANJI = "惧"
#: Latin letters, the digits before them, and the ASCII characters that follow.
_ENGLISH_SPAN = re.compile(f"(?<![0-9])[0-9]*+[{LATIN_LETTERS}][{LATIN_LETTERS} -~０-９’]*+")


class HanEvidence(NamedTuple):
    """Sets of Han characters, by the languages that use them."""

    chinese: frozenset[str]  # in Chinese only
    japanese: frozenset[str]  # in Japanese only
    hanja: frozenset[str]  # in Korean, and maybe in others
    mostly_chinese: frozenset[str]
    simplified_only: frozenset[str]  # in simplified Chinese, and not in traditional Chinese
    traditional_only: frozenset[str]

    def compute_chinese_bias(self, text: str) -> int:
        """Return a positive number if `text` looks Chinese, or a negative one if Japanese."""
        # Japanese simplified only some characters, so 東京大学 is in neither Chinese script.
        is_one_script = self.simplified_only.isdisjoint(text) or self.traditional_only.isdisjoint(
            text
        )
        return len(self.mostly_chinese.intersection(text)) - 2 * (not is_one_script)


@cache
def build_han_evidence() -> HanEvidence:
    """Derive the sets from the national character standards, whose codecs Python includes."""
    simplified = _decode_rows("gb2312", 0xB0, 0xF7)
    common_simplified = _decode_rows("gb2312", 0xB0, 0xD7)
    common_traditional = _decode_rows("big5", 0xA4, 0xC5)
    traditional = common_traditional | _decode_rows("big5", 0xC6, 0xF9)
    common_kanji = _decode_rows("euc_jp", 0xB0, 0xCF) | set(_LATER_COMMON_KANJI)
    kanji = common_kanji | _decode_rows("euc_jp", 0xD0, 0xF4) | _decode_rows("cp932", 0xFA, 0xFC)
    rare_kanji = _decode_rows("euc_jis_2004", 0xAE, 0xFE)
    hanja = _decode_rows("euc_kr", 0xCA, 0xFD)
    chinese = (simplified - kanji - (rare_kanji & traditional)) | (
        common_simplified - common_kanji - traditional
    )
    chinese |= common_traditional - kanji - rare_kanji
    chinese = (chinese - hanja) | set(_CHINESE_FUNCTION_CHARACTERS)
    japanese = (common_kanji - simplified - traditional - hanja) | set("々〆")
    mostly_chinese = (common_simplified | common_traditional) - common_kanji | set(_CHINESE_WORDS)
    one_script_sets = simplified - traditional, traditional - simplified
    return HanEvidence(
        *map(frozenset, (chinese, japanese, hanja, mostly_chinese, *one_script_sets))
    )


def _decode_rows(encoding: str, first_lead_byte: int, last_lead_byte: int) -> set[str]:
    """Return the ideographs whose two-byte codes have a lead byte in the inclusive range."""
    trail_bytes = range(0x40 if encoding in ("big5", "cp932") else 0xA1, 0xFF)
    lead_bytes = range(first_lead_byte, last_lead_byte + 1)
    # A newline after each code resynchronizes the decoder after an unassigned one.
    data = bytes(chain.from_iterable(product(lead_bytes, trail_bytes, b"\n")))
    return set(re.findall(f"[{KANJI}]", data.decode(encoding, "ignore")))


def find_english_bounds(text: str) -> list[int]:
    """Return the start and end offsets, in alternation, of the spans whose tokens are English."""
    return [offset for match in _ENGLISH_SPAN.finditer(text) for offset in match.span()]
