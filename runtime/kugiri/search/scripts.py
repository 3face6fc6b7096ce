"""The tables from which the kernels read the script of each character."""

import re
from functools import cache

import numpy as np

from kugiri.kernels.scripts import KANJI, LAST_SUPPLEMENTARY_IDEOGRAPH, LATIN_LETTERS
from kugiri.kernels.search import scripts
from kugiri.kernels.types import UInt8Array

#: With this table, a text has no runs and each token is one position.
NO_SCRIPTS = np.full(1, scripts.OTHER, np.uint8)

#: Ranges of characters. A later one overrides an earlier one.
_RANGES = {
    scripts.SEPARATOR: "\0-¨ª-\xad¯-¿\u2000-\u206f\u3000-\u303f・-・！-･",
    scripts.LETTER: f"{LATIN_LETTERS}\u0300-\u052f\u1f00-\u1fff",
    scripts.DIGIT: "0-9０-９",
    scripts.HIRAGANA: "ぁ-ゖ",
    scripts.HAN: f"{KANJI}々-〇",
    scripts.HANGUL: "가-힣",
    scripts.KATAKANA: "ァ-ヺー-ー",
}


@cache
def build_script_table() -> UInt8Array:
    """Return the script of each code point. Those past the end use the last element, OTHER."""
    table = np.full(LAST_SUPPLEMENTARY_IDEOGRAPH + 2, scripts.OTHER, np.uint8)
    for script, ranges in _RANGES.items():
        for first, last in re.findall("(.)-(.)", ranges):
            table[ord(first) : ord(last) + 1] = script
    return table
