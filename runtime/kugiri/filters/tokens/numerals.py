"""Per-language numeral systems: where a number ends, and its value."""

import re
from decimal import Decimal
from functools import reduce

from kugiri.filters.tokens.number_spans import EXACT

#: No realistic number with units has more characters.
_MAX_NUMBER_LENGTH = 100
_MYRIAD = 10_000
_ARABIC = "0-9０-９"
_COMMAS, _POINTS = ",，", ".．"
#: The separators between two numbers that may share a unit, as in 2〜3万.
_RANGE_MARKS = "、,，〜～~-－–・·"
_DIGITS = r"(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?"
_TERM = re.compile(rf"(?!$)({_DIGITS}|)(\D?)", re.ASCII)
_DIGIT_CONTINUATION = re.compile(
    f"[{_ARABIC}](?:[{_POINTS}][{_ARABIC}]|[{_COMMAS}][{_ARABIC}]{{3}})"
)


class Numerals:
    """A language's digits and units. The units are 10, 100, 1000 and the powers of 10,000."""

    def __init__(
        self, digits: str, units: str, approximators: str, standalone_units: str, has_spaces: bool
    ) -> None:
        """Build the tables and patterns of one language.

        Args:
            digits: The characters for each of 0 to 9, with a space between values.
            units: The characters for each unit in ascending order, with a space between values.
            approximators: The characters that mean "several", as in 数十.
            standalone_units: The units of at least 10,000 that need no multiplier.
            has_spaces: Whether the language writes a space after each unit of at least 10,000.
        """
        self._to_ascii = {ord(mark): marks[0] for marks in (_COMMAS, _POINTS) for mark in marks} | {
            ord(character): str(value)
            for value, characters in enumerate(digits.split())
            for character in (*characters, chr(ord("０") + value))
        }
        self._units: dict[str, int] = {
            character: 10**rank if rank < 4 else _MYRIAD ** (rank - 3)
            for rank, characters in enumerate(units.split(), 1)
            for character in characters
        }
        self._approximators, self._standalone_units, self._has_spaces = (
            approximators,
            standalone_units,
            has_spaces,
        )
        native_digits, unit_characters = digits.replace(" ", ""), units.replace(" ", "")
        numeral_characters = f"{_ARABIC}{native_digits}{unit_characters}{approximators}"
        self.is_number_fragment = re.compile(
            f"[{numeral_characters}](?:[{numeral_characters}{_COMMAS}{_POINTS}、・]*)"
        ).fullmatch
        self.is_numeral = re.compile(f"[{native_digits}{unit_characters}]").fullmatch
        self._native_digit_run = re.compile(f"([{native_digits}]{{2,}})([{unit_characters}]?)")
        # Mixed digit scripts are not one number: the 이 of 100만이 is a particle despite its tag.
        self._mixed_digits = re.compile(
            f"[{_ARABIC}](?:[{native_digits}]|.*[{native_digits}]$)|[{native_digits}][{_ARABIC}]"
        )

    def _ends_in_unit(self, text: str) -> bool:
        return text[-1:] in self._units

    def _begins_with_unit(self, text: str) -> bool:
        return text[:1] in self._units

    def is_one_expression(self, left: str, gap: str, right: str) -> bool:
        """Return whether two numeral runs separated by the character `gap` form one expression."""
        if gap == " ":
            is_group = self._has_spaces and self._units.get(left[-1], 0) >= _MYRIAD
            return is_group and (
                left in self._standalone_units or self.to_arabic(left + right) is not None
            )
        if _DIGIT_CONTINUATION.match(left[-1] + gap + right):
            return True
        if gap not in _RANGE_MARKS + _POINTS or self._units.get(left[-1], 0) >= _MYRIAD:
            return False
        # The two ends of a range can share the units of either end, as in 十二、三.
        before, after = (_TERM.findall(side.translate(self._to_ascii)) for side in (left, right))
        (low, _), (high, unit) = before[-1], after[0]
        if gap in _POINTS + "・·" or not low:
            return any(name in self._units for _, name in after)
        if not high:
            return False
        low_value, high_value = (Decimal(side.replace(",", "")) for side in (low, high))
        is_successor = len(before) > 1 and len(high) == 1 and high_value == low_value + 1
        return is_successor or (unit in self._units and low_value < high_value)

    def is_truncated(self, before: str, number: str, after: str) -> bool:
        """Return whether the context `before` and `after` shows `number` to be incomplete."""
        return bool(
            _DIGIT_CONTINUATION.match(number[-1] + after)
            or (len(before) > 1 and _DIGIT_CONTINUATION.match(before[-2:] + number))
            or (before and before[-1] in self._approximators and self._begins_with_unit(number))
            or (
                self._begins_with_unit(after)
                and not self._ends_in_unit(number)
                and not self._units.keys().isdisjoint(number)
            )
        )

    def to_arabic(self, numeral: str) -> str | None:
        """Return `numeral` in Arabic digits, or None if it is not exactly one number.

        Examples of the latter are 十十 and 三四十 ("thirty or forty").
        """
        normalized = numeral.translate(self._to_ascii)
        if len(numeral) > _MAX_NUMBER_LENGTH:
            return normalized if normalized.isascii() and normalized.isdigit() else None
        if self._mixed_digits.search(numeral) or self._is_approximate(numeral):
            return None
        if re.fullmatch(_DIGITS, normalized, re.ASCII):
            return normalized.replace(",", "")  # keeps the leading zeros of 〇〇七
        if (
            self._units.get(normalized[0], 0) >= _MYRIAD
            and normalized[0] not in self._standalone_units
        ):
            return None
        if normalized[0] in self._standalone_units and normalized[1:].isdigit():
            return None  # 만 5세 is "fully five years old"
        value = self._compute_value(normalized)
        return None if value is None else f"{EXACT.normalize(value):f}"

    def _is_approximate(self, numeral: str) -> bool:
        """Return whether `numeral` is an estimate, as in 二三日 ("two or three days")."""
        for digits, unit in self._native_digit_run.findall(numeral):
            first, *others = map(int, digits.translate(self._to_ascii))
            if (first and others == [first + 1]) or self._units.get(unit, _MYRIAD) < _MYRIAD:
                return True
        return False

    def _compute_value(self, normalized: str) -> Decimal | None:
        terms: list[Decimal] = []  # each term is less than the unit of the previous term
        units: list[int] = []
        for digits, name in _TERM.findall(normalized):
            if name and (name not in self._units or re.match(r"0(?!\.)", digits)):
                return None
            unit, lower_terms = self._units.get(name, 1), []
            while unit >= _MYRIAD and units and units[-1] < _MYRIAD:  # the 三千 of 三千万
                units.pop()
                lower_terms.append(terms.pop())
            count = Decimal(digits.replace(",", "") or (0 if lower_terms else 1))
            term = EXACT.multiply(reduce(EXACT.add, lower_terms, count), unit)
            if units and term >= units[-1]:
                return None
            terms.append(term)
            units.append(unit)
        return reduce(EXACT.add, terms, Decimal(0))


JAPANESE = Numerals(
    "〇零 一壱 二弐 三参 四 五 六 七 八 九",
    "十拾 百 千 万萬 億 兆 京 垓",
    approximators="数何幾余",
    standalone_units="",
    has_spaces=False,
)
KOREAN = Numerals(
    "영공〇零 일一壹 이二貳 삼三參 사四 오五 육륙六 칠七 팔八 구九",
    "십十拾 백百 천千 만万萬 억億 조兆 경京 해垓",
    approximators="수몇여",
    standalone_units="만",
    has_spaces=True,
)
