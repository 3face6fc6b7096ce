"""Delete the characters that affect only how a text is displayed."""

import re
from dataclasses import dataclass

from kugiri.filters.base import CharacterFilter
from kugiri.filters.edits import EditRule
from kugiri.kernels.filters.edits import CONTINUES, PRECEDES

#: Unicode's default ignorable code points, except the Hangul fillers, which occupy a column.
_INVISIBLE = re.compile(
    "[\xad\u034f\u061c\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\ufe00-\ufe0f\ufeff\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)


@dataclass(frozen=True)
class RemoveInvisible(CharacterFilter):
    """Delete variation selectors, soft hyphens, zero-width characters and directional marks."""

    def create_edit_rule(self) -> EditRule:
        # The previous character absorbs them, so that no highlight parts it from its selector.
        return EditRule(
            lambda character: PRECEDES[0] | CONTINUES[0] * bool(_INVISIBLE.match(character)),
            lambda cluster: [(_INVISIBLE.sub("", cluster), 0, len(cluster))],
        )
