"""Remove the parenthesised readings (yomigana) that follow kanji in Japanese text."""

import re
from dataclasses import dataclass

from kugiri.filters.base import CharacterFilter
from kugiri.filters.characters.scripts import KANA
from kugiri.filters.edits import Edit, EditRule
from kugiri.kernels.filters.edits import EDITABLE
from kugiri.kernels.scripts import KANJI
from kugiri.validation import check_integer

_MAX_READING_LENGTH = 100
_OPENING_PARENTHESES = "(（"
#: The marks and radicals that can take a reading although they are not ideographs.
_KANJI_LIKE = "々〇\u2e80-\u2fd5"


@dataclass(frozen=True)
class IgnoreYomigana(CharacterFilter):
    """Remove a parenthesised reading after a kanji: 漢字(かんじ) becomes 漢字.

    The offsets of the token include the reading.

    Args:
        max_length: The maximum number of kana in a reading.

    Raises:
        OptionError: `max_length` is not an integer from 1 to 100.
    """

    max_length: int = 4

    def __post_init__(self) -> None:
        check_integer("max_length", self.max_length, 1, _MAX_READING_LENGTH)

    def create_edit_rule(self) -> EditRule:
        # The pattern begins at the parenthesis, which `re` finds quickly.
        find_readings = re.compile(
            f"[{_OPENING_PARENTHESES}](?<=([{KANJI}{_KANJI_LIKE}]).)"
            f"[{KANA}]{{1,{self.max_length}}}[)）]"
        ).finditer

        def find_edits(text: str) -> list[Edit]:
            return [(match[1], match.start(1), match.end()) for match in find_readings(text)]

        return EditRule(
            lambda character: EDITABLE * (character in _OPENING_PARENTHESES),
            find_edits,
            edits_whole_texts=True,
        )
