"""The code point ranges of letters, digits and kanji, which do not depend on a dictionary."""

import re

import numpy as np

from kugiri.kernels.types import BoolArray, Int64Array

#: The Latin letters, as the body of a regular expression's character class.
LATIN_LETTERS = "A-Za-zÀ-ÖØ-öø-ɏḀ-ỿＡ-Ｚａ-ｚ"
#: The classes of the characters that form alphanumeric runs. OTHER_LETTER covers Greek, Cyrillic
#: and combining accents. Callers compare these values with < and >, so their order is significant.
NONE, DOT, OTHER_LETTER, LATIN, DIGIT = range(5)
_RANGES = {
    DOT: ".-.．-．",
    OTHER_LETTER: "\u0300-\u052f\u1f00-\u1fff",
    LATIN: LATIN_LETTERS,
    DIGIT: "0-9０-９",
}
#: The class of each code point. Code points past the end use the last element, which is NONE.
ALNUM_CLASS = np.zeros(ord("ｚ") + 2, np.uint8)
for _alnum_class, _ranges in _RANGES.items():
    for _first, _last in re.findall("(.)-(.)", _ranges):
        ALNUM_CLASS[ord(_first) : ord(_last) + 1] = _alnum_class

#: Unicode's two planes of supplementary ideographs.
FIRST_SUPPLEMENTARY_IDEOGRAPH, LAST_SUPPLEMENTARY_IDEOGRAPH = 0x20000, 0x3FFFF
#: The CJK ideographs, as the body of a regular expression's character class. The marks 々 and 〇
#: are not ideographs, so a caller that accepts them adds them.
KANJI = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_KANJI_RANGES = tuple((ord(first), ord(last)) for first, last in re.findall("(.)-(.)", KANJI))


def is_kanji(codes: Int64Array) -> BoolArray:
    """Return whether each code point is in `KANJI`."""
    mask = np.zeros(len(codes), np.bool_)
    for first, last in _KANJI_RANGES:
        mask |= (codes >= first) & (codes <= last)
    return mask
