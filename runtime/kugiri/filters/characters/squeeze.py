"""Collapse runs of a mark that is repeated for emphasis."""

from dataclasses import dataclass

from kugiri.errors import OptionError
from kugiri.filters.base import CharacterFilter, validate_string
from kugiri.filters.edits import EditRule
from kugiri.kernels.filters.edits import CONTINUES, PRECEDES


@dataclass(frozen=True)
class Squeeze(CharacterFilter):
    """Replace each run of two or more of `characters`: すごーーい becomes すごーい.

    Args:
        characters: The characters that can form a run. A hyphen is literal, not a range.
        replacement: The text that replaces each run.

    Raises:
        OptionError: An argument is not a str, or `characters` is empty or contains NUL.
    """

    characters: str = "ー-⁓〜〰"
    replacement: str = "ー"

    def __post_init__(self) -> None:
        validate_string("replacement", self.replacement)
        if not validate_string("characters", self.characters) or "\0" in self.characters:
            raise OptionError(
                f"characters must be non-empty and without NUL, not {self.characters!r}"
            )

    def create_edit_rule(self) -> EditRule:
        return EditRule(
            lambda character: (PRECEDES[0] | CONTINUES[0]) * (character in self.characters),
            lambda run: [(self.replacement, 0, len(run))] if len(run) > 1 else [],
        )
