"""Split words into the shorter units that the dictionary lists for them."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from kugiri.dictionary.features import NO_VALUE, AddedEntry, EntryKey
from kugiri.errors import OptionError
from kugiri.filters.base import TokenFilter, validate_choice
from kugiri.filters.context import FilterContext
from kugiri.filters.rules import Piece, Rule, Word, WordRule, list_pieces

_UNIT_PATTERN = re.compile(r"([1-9][0-9]{0,3}):(?:([0-9]{1,6})|(.*:.*))", re.DOTALL)
_INLINE_FEATURES = -1


class _Unit(NamedTuple):
    length: int
    homograph: int  # the index among the entries with the same surface, or _INLINE_FEATURES
    details: tuple[str, ...]  # the inline features, or empty


@dataclass(frozen=True)
class SplitUnits(TokenFilter):
    """Replace each word with the shorter units that SudachiDict lists for it.

    Args:
        unit: "A" for short units, or "B" for middle units.

    Raises:
        OptionError: `unit` has another value. `Tokenizer` raises it if the dictionary lacks the
            field `split_a` or `split_b`.
    """

    unit: str = "A"

    def __post_init__(self) -> None:
        self._set_fields(unit=validate_choice("unit", self.unit, ("A", "B")))

    def bind(self, context: FilterContext) -> Rule:
        field = f"split_{self.unit.lower()}"
        if field not in context.features.schema["fields"]:
            raise OptionError(
                f"{context.dictionary.name} has no field {field}; use the sudachi dictionary"
            )
        features, transform = context.features, context.transform_surface
        read_units = features.create_field_reader(features.get_field_index(field))
        padding = (NO_VALUE,) * features.field_count

        def split_word(word: Word) -> list[Piece] | None:
            units, source = _parse_units(read_units(word[1])), word[2]
            if not units or sum(unit.length for unit in units) != len(source):
                return None
            parts, end = [], 0
            for length, homograph, details in units:
                start, end = end, end + length
                text = source[start:end]
                if details:
                    entry: EntryKey = AddedEntry((details + padding)[: len(padding)])
                elif homograph < len(entries := context.dictionary.get_entry_range(text)):
                    entry = entries[homograph]
                else:  # The unit has no entry, as can happen in a pruned dictionary.
                    return None
                parts.append((transform(text) or text, entry, text))
            return list_pieces(parts)

        return WordRule(split_word)


@lru_cache(1 << 14)
def _parse_units(field_value: str) -> list[_Unit]:
    """Parse units of the form `length:homograph` or `length:feature:feature...`, separated by /.

    Any other value, such as `*` or arbitrary text in a user entry, gives an empty list.
    """
    matches = [match for part in field_value.split("/") if (match := _UNIT_PATTERN.fullmatch(part))]
    if len(matches) <= field_value.count("/"):
        return []
    return [
        _Unit(int(length), int(homograph), ())
        if homograph
        else _Unit(int(length), _INLINE_FEATURES, tuple(map(unquote, details.split(":"))))
        for length, homograph, details in map(re.Match.groups, matches)
    ]
