"""Prefix completion and variant search over the artifact's DAWG of surfaces."""

import io
from itertools import islice

import dawg_python

from kugiri.kernels.types import AnyArray

#: Groups of interchangeable characters, such as small and large kana and old and new kanji.
VARIANTS = (
    "ヶケヵカが 髙高 﨑崎嵜 邊邉辺 齋斎齊斉 澤沢 濱浜 廣広 國国 龍竜 櫻桜 德徳 𠮷吉 嶋島嶌 "
    "眞真 惠恵 榮栄 學学 會会 藝芸 瀨瀬 黑黒 關関 條条 冨富 峯峰 栁柳 舘館 淵渕 萬万 與与 "
    "壽寿 ゐい ゑえ ヰイ ヱエ ヂジ ヅズ ぢじ づず 〜～ 臺台 裏裡"
)
_VARIANTS_BY_CHAR = {char: group.replace(char, "") for group in VARIANTS.split() for char in group}
_VARIANTS_BY_CHAR |= {"カ": "ヵヶ", "が": "ヶケ"}  # カ and が are not variants of each other.


class WordList:
    def __init__(self, data: AnyArray) -> None:
        self._dawg = dawg_python.CompletionDAWG()
        # dawg-python can only load from a path, so this replicates its `load` on the mapped bytes.
        stream = io.BytesIO(data.data)
        self._dawg.dct = dawg_python.wrapper.Dictionary()
        self._dawg.guide = dawg_python.wrapper.Guide()
        self._dawg.dct.read(stream)
        self._dawg.guide.read(stream)

    def complete(self, prefix: str, limit: int | None) -> list[str]:
        try:
            return list(islice(self._dawg.iterkeys(prefix), limit))
        except UnicodeEncodeError:  # No surface contains a lone surrogate.
            return []

    def find_variants(self, word: str) -> list[str]:
        spellings = [""]
        for char in word:
            candidates = (
                prefix + variant
                for prefix in spellings
                for variant in char + _VARIANTS_BY_CHAR.get(char, "")
            )
            spellings = [prefix for prefix in candidates if self.complete(prefix, 1)]
        return [spelling for spelling in spellings if spelling in self._dawg]
