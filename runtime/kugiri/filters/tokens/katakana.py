"""Join the fragments of a katakana loanword that is not in the dictionary."""

import re
from dataclasses import dataclass

from kugiri.filters.base import TokenFilter
from kugiri.filters.characters.scripts import KATAKANA
from kugiri.filters.context import FilterContext
from kugiri.filters.rules import Piece, Rule, RunRule, Word, list_pieces
from kugiri.text.code_points import to_code_points
from kugiri.validation import check_integer
from kugiri_formats.layout import ENTRY

_KATAKANA_WORD = re.compile(f"[{KATAKANA}]+")
_NON_INITIAL_KATAKANA = "ァィゥェォャュョヮーヽヾ"


@dataclass(frozen=True)
class JoinKatakana(TokenFilter):
    """Join a run of katakana tokens if any of them is unknown or shorter than `min_length`.

    Args:
        min_length: The minimum number of characters of a known token that is not a fragment.

    Raises:
        OptionError: `min_length` is not a non-negative integer.
    """

    min_length: int = 3

    def __post_init__(self) -> None:
        check_integer("min_length", self.min_length, 0)

    def bind(self, context: FilterContext) -> Rule:
        dictionary, transform = context.dictionary, context.transform_surface
        costs = dictionary.arrays["entries"].view(ENTRY)["cost"]
        unknown_entry = dictionary.char_property.get_unknown_entries(to_code_points("ア")).item()
        unknown_entries = frozenset(context.features.unknown_entries)

        def join_katakana(words: tuple[Word, ...]) -> list[Piece]:
            if all(
                len(source) >= self.min_length and entry not in unknown_entries
                for _, entry, source in words
            ):
                return []
            first = 0
            while first < len(words) and words[first][2][0] in _NON_INITIAL_KATAKANA:
                first += 1
            if len(words) - first < 2:
                return []
            source = "".join([word[2] for word in words[first:]])
            entry = min(dictionary.get_entry_range(source), key=costs.item, default=unknown_entry)
            return list_pieces([*words[:first], (transform(source) or source, entry, source)])

        return RunRule(lambda word: _KATAKANA_WORD.fullmatch(word[2]), join_katakana)
