"""Character filters and token filters for `Tokenizer`. docs/filters.md describes each filter."""

from kugiri.filters.base import CharacterFilter, TokenFilter
from kugiri.filters.characters.fold import Fold
from kugiri.filters.characters.invisible import RemoveInvisible
from kugiri.filters.characters.iteration_marks import IterationMarks
from kugiri.filters.characters.normalize import Normalize
from kugiri.filters.characters.replace import Regex, Replace
from kugiri.filters.characters.squeeze import Squeeze
from kugiri.filters.characters.yomigana import IgnoreYomigana
from kugiri.filters.tokens.compound import Compound
from kugiri.filters.tokens.join_numbers import JoinNumbers
from kugiri.filters.tokens.katakana import JoinKatakana
from kugiri.filters.tokens.korean import ExpandKorean
from kugiri.filters.tokens.korean_stems import KoreanIrregularStems
from kugiri.filters.tokens.numbers import JapaneseNumber, KoreanNumber
from kugiri.filters.tokens.select import (
    DropPunctuation,
    KeepTags,
    KeepWords,
    Length,
    StopTags,
    StopWords,
)
from kugiri.filters.tokens.surface import (
    BaseForm,
    Field,
    Kana,
    KatakanaStem,
    Lowercase,
    Reading,
    RemoveDiacritics,
    Uppercase,
)
from kugiri.filters.tokens.synonyms import Synonyms
from kugiri.filters.tokens.units import SplitUnits
from kugiri.output.tokens import with_surface

__all__ = [
    "BaseForm",
    "CharacterFilter",
    "Compound",
    "DropPunctuation",
    "ExpandKorean",
    "Field",
    "Fold",
    "IgnoreYomigana",
    "IterationMarks",
    "JapaneseNumber",
    "JoinKatakana",
    "JoinNumbers",
    "Kana",
    "KatakanaStem",
    "KeepTags",
    "KeepWords",
    "KoreanIrregularStems",
    "KoreanNumber",
    "Length",
    "Lowercase",
    "Normalize",
    "Reading",
    "Regex",
    "RemoveDiacritics",
    "RemoveInvisible",
    "Replace",
    "SplitUnits",
    "Squeeze",
    "StopTags",
    "StopWords",
    "Synonyms",
    "TokenFilter",
    "Uppercase",
    "with_surface",
]

# A pickle names a class by its __module__, which must outlast any change of layout.
for _name in __all__:
    globals()[_name].__module__ = __name__
