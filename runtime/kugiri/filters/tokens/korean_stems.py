"""Add the irregular stems that a Korean verb form can have."""

import unicodedata
from dataclasses import dataclass

from kugiri.caching import BoundedCache
from kugiri.dictionary.morphemes import parse_morphemes
from kugiri.errors import OptionError
from kugiri.filters.base import TokenFilter
from kugiri.filters.context import FilterContext
from kugiri.filters.rules import Piece, Rule, RunRule, Word, list_pieces

_STEM_TAGS = ("VV", "VA", "VX")
#: The final consonants ㄷ, ㅂ and ㅅ, which an irregular stem changes or drops before a vowel.
_IRREGULAR_FINALS = "\u11ae\u11b8\u11ba"


@dataclass(frozen=True)
class KoreanIrregularStems(TokenFilter):
    """After an ambiguous stem, add the irregular stems that it can be: 들 in 들었다 adds 듣.

    ko-dic gives both analyses the same cost, so the segmenter cannot choose. A stem is ambiguous
    only before an ending that starts with a vowel. The filter must precede one that drops endings.

    Raises:
        OptionError: Raised by `Tokenizer` if the dictionary lacks ko-dic's `expression` field.
    """

    def bind(self, context: FilterContext) -> Rule:
        features, dictionary = context.features, context.dictionary
        if "expression" not in features.schema["fields"]:
            raise OptionError(f"{dictionary.name} lacks ko-dic's field expression")
        read_tag = features.create_field_reader(features.role_fields["pos"])
        read_expression = features.create_field_reader(features.get_field_index("expression"))

        def find_irregular_stems(surface: str) -> list[str]:
            stems = (
                morpheme.form
                for entry in dictionary.get_entry_range(surface)
                if read_tag(entry) in _STEM_TAGS
                for morpheme in parse_morphemes(read_expression(entry), surface)[:1]
            )
            return [
                stem
                for stem in dict.fromkeys(stems)
                if stem != surface
                and len(stem) <= len(surface)
                and stem[:-1] == surface[: len(stem) - 1]
                and unicodedata.normalize("NFD", stem)[-1] in _IRREGULAR_FINALS
            ]

        irregular_stems = BoundedCache(find_irregular_stems, 1 << 12)

        def list_stems(word: Word) -> list[str]:
            return irregular_stems[word[0]] if read_tag(word[1]) in _STEM_TAGS else []

        def is_vowel_ending(word: Word) -> bool:
            return "아" <= word[0][:1] <= "잏" and read_tag(word[1]).startswith("E")

        def add_stems(words: tuple[Word, ...]) -> list[Piece]:
            pieces: list[Piece] = []
            for index, (word, start, end) in enumerate(list_pieces(words)):
                pieces.append((word, start, end))
                if index + 1 < len(words) and is_vowel_ending(words[index + 1]):
                    pieces += [((stem, word[1], word[2]), start, end) for stem in list_stems(word)]
            return pieces if len(pieces) > len(words) else []

        return RunRule(lambda word: is_vowel_ending(word) or list_stems(word), add_stems)
