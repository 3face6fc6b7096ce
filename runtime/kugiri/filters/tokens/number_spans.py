"""Group a run of digits, units, commas and decimal points into numbers, by Sudachi's rules.

These rules are simpler than those in `numerals` and differ from them: 2,4 is not a number, and
三四十 is one.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import MAX_EMAX, MAX_PREC, Context, Decimal
from typing import NamedTuple

_TO_ASCII = str.maketrans("〇一二三四五六七八九０１２３４５６７８９，．", "01234567890123456789,.")
_EXPONENTS = {"十": 1, "百": 2, "千": 3, "万": 4, "億": 8, "兆": 12}
_MYRIAD_EXPONENT = 4
_LEXEME = re.compile("[0-9]+|.", re.DOTALL)
_SEPARATORS = (",", ".")
#: Arithmetic without rounding. `localcontext` crashes CPython 3.11 if a finalizer reenters it.
EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX)


class Number(NamedTuple):
    first: int
    token_count: int
    value: str


class _PartialSum(NamedTuple):
    value: Decimal
    integer_digits: int  # the number of digits before the decimal point
    free_digits: int  # the number of trailing zeros from a unit, which a smaller term can fill

    def scale_by_power(self, exponent: int) -> "_PartialSum":
        return _PartialSum(
            EXACT.scaleb(self.value, exponent),
            self.integer_digits + exponent,
            self.free_digits + exponent,
        )


class _NumberParseError(Exception):
    """The tokens are not one number. `separator` is the offending comma or point, or ""."""

    def __init__(self, separator: str = "") -> None:
        self.separator = separator


def _add_terms(larger: _PartialSum | None, smaller: _PartialSum | None) -> _PartialSum | None:
    if not larger or not smaller:
        return larger or smaller
    if max(larger.free_digits, 0) < smaller.integer_digits:
        raise _NumberParseError
    return _PartialSum(
        EXACT.add(larger.value, smaller.value), larger.integer_digits, smaller.free_digits
    )


class _NumberParser:
    """Parses one number from left to right."""

    def __init__(self) -> None:
        self._myriads: _PartialSum | None = None
        self._below_myriad: _PartialSum | None = None
        self._digits: list[str] = []  # the digits and decimal point since the last unit
        self._group_length = 0  # the number of digits since the last unit or comma
        self._has_comma = self._has_point = self._expects_decimals = False

    def parse_token(self, form: str) -> None:
        for lexeme in _LEXEME.findall(form):
            if lexeme in _SEPARATORS:
                self._parse_separator(lexeme)
            elif lexeme in _EXPONENTS:
                self._parse_unit(_EXPONENTS[lexeme])
            elif lexeme.isascii() and lexeme.isdigit():
                self._digits.append(lexeme)
                self._group_length, self._expects_decimals = self._group_length + len(lexeme), False
            else:
                raise _NumberParseError

    def get_incomplete_separator(self) -> str:
        """Return the decimal point or comma that still lacks its digits, or ""."""
        return (
            "." if self._expects_decimals else "," * (self._has_comma and self._group_length != 3)
        )

    def format_value(self) -> str:
        if not self._myriads and not self._below_myriad:  # keeps the leading zeros of 007
            digits = "".join(self._digits)
            return digits.rstrip("0").rstrip(".") if self._has_point else digits
        total = _add_terms(self._myriads, _add_terms(self._below_myriad, self._get_pending_term()))
        assert total
        integer_part, point, decimals = f"{EXACT.normalize(total.value):f}".partition(".")
        return integer_part.zfill(total.integer_digits) + point + decimals

    def _parse_separator(self, separator: str) -> None:
        if not self._digits:
            raise _NumberParseError(separator)
        if self._has_comma and self._group_length != 3:
            raise _NumberParseError(",")
        if separator == ".":
            if self._has_point:
                raise _NumberParseError(".")
            self._digits.append(".")
            self._has_comma, self._has_point, self._expects_decimals = False, True, True
        elif self._has_comma or (self._group_length <= 3 and "".join(self._digits).strip("0.")):
            self._has_comma, self._group_length = True, 0
        else:
            raise _NumberParseError(",")

    def _parse_unit(self, exponent: int) -> None:
        if exponent < _MYRIAD_EXPONENT:
            count = self._get_pending_term() or _PartialSum(Decimal(1), 1, 0)
            self._below_myriad = _add_terms(self._below_myriad, count.scale_by_power(exponent))
        elif myriads := _add_terms(self._below_myriad, self._get_pending_term()):
            self._myriads = _add_terms(self._myriads, myriads.scale_by_power(exponent))
            self._below_myriad = None
        else:
            raise _NumberParseError
        self._digits, self._group_length, self._has_comma, self._has_point = [], 0, False, False

    def _get_pending_term(self) -> _PartialSum | None:
        integer_part, _, decimals = (digits := "".join(self._digits)).partition(".")
        return _PartialSum(Decimal(digits), len(integer_part), -len(decimals)) if digits else None


def find_numbers(forms: Sequence[str]) -> list[Number]:
    """Return the numbers in a run of tokens with the normalized forms `forms`."""
    if (text := "".join(forms)).isascii() and text.isdigit():
        return [Number(0, len(forms), text)]
    return _scan_numbers([form.translate(_TO_ASCII) for form in forms])


def _scan_numbers(forms: list[str]) -> list[Number]:
    numbers: list[Number] = []
    delimiters: set[str] = set()  # the separators found to delimit numbers rather than digits
    first = 0
    while first < len(forms):
        parser, stop = _NumberParser(), first
        try:
            while stop < len(forms) and forms[stop] not in delimiters:
                parser.parse_token(forms[stop])
                stop += 1
        except _NumberParseError as error:
            if error.separator and error.separator not in delimiters:
                delimiters.add(error.separator)  # the next iteration reparses the same tokens
            else:
                first = stop + 1
            continue
        separator = parser.get_incomplete_separator()
        if stop > first and separator in ("", forms[stop - 1]):
            with suppress(_NumberParseError):
                numbers.append(Number(first, stop - first - len(separator), parser.format_value()))
        delimiters &= set(forms[stop : stop + 1])
        first = stop + 1
    return numbers
