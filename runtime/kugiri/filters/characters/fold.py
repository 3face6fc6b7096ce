"""Fold case and width to the form in which dictionaries such as SudachiDict list their words."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kugiri.errors import OptionError
from kugiri.filters.base import CharacterFilter, validate_strings
from kugiri.filters.edits import Edit, EditRule
from kugiri.kernels.filters.edits import CONTINUES, EDITABLE, PRECEDES

#: Maps the combining, spacing and half-width kana voicing marks to the combining form.
_TO_COMBINING_MARK = dict(zip("\u3099゛ﾞ\u309a゜ﾟ", "\u3099" * 3 + "\u309a" * 3, strict=True))
_RANGE = re.compile("(.)(?:-(.))?", re.DOTALL)


@dataclass(frozen=True)
class Fold(CharacterFilter):
    """Convert each character to lower case and NFKC, and compose kana with their voicing marks.

    Args:
        keep: Characters, or ranges such as "Ⅰ-ⅿ", that are lowercased but not normalised.

    Raises:
        OptionError: An item of `keep` is neither one character nor an ascending range.
    """

    keep: Iterable[str] = ()
    _shares_editor = True

    def __post_init__(self) -> None:
        self._set_fields(keep=validate_strings("keep", self.keep))
        for item in self.keep:
            if not _RANGE.fullmatch(item) or item[0] > item[-1]:
                raise OptionError(
                    f"each item of keep must be a character or a range such as a-z, not {item!r}"
                )

    def create_edit_rule(self) -> EditRule:
        return EditRule(self._classify_character, self._find_edits)

    def _classify_character(self, character: str) -> int:
        if character in _TO_COMBINING_MARK:
            return PRECEDES[0] | CONTINUES[0]
        return PRECEDES[0] | EDITABLE * (self._fold_character(character) != character)

    def _find_edits(self, cluster: str) -> Iterator[Edit]:
        """A cluster is a character and the voicing marks after it. The first may compose."""
        composed = _compose_voiced_kana(cluster[:2]) if len(cluster) > 1 else ""
        if composed:
            yield composed, 0, 2
        for index in range(2 if composed else 0, len(cluster)):
            yield self._fold_character(cluster[index]), index, index + 1

    def _fold_character(self, character: str) -> str:
        is_kept = any(item[0] <= character <= item[-1] for item in self.keep)
        return character.lower() if is_kept else unicodedata.normalize("NFKC", character.lower())


def _compose_voiced_kana(pair: str) -> str:
    """Return the composition of a character and a voicing mark, or "" if they do not compose."""
    composed = unicodedata.normalize("NFKC", pair[0] + _TO_COMBINING_MARK[pair[1]])
    return composed if len(composed) == 1 else ""
