"""Unicode normalisation that tracks the original offset of each character.

The text is normalised per cluster: a character together with those that can combine with it. Most
clusters are one unchanged character, which a table lookup detects.
"""

import unicodedata
from dataclasses import dataclass
from functools import partial
from typing import Literal, cast

import numpy as np

from kugiri.filters.base import CharacterFilter, validate_choice
from kugiri.filters.edits import EditRule
from kugiri.kernels.filters.edits import CONTINUES, EDITABLE, PRECEDES
from kugiri.text.code_points import from_code_points, to_code_points
from kugiri.text.jamo import FINALS, INITIALS, VOWELS

Form = Literal["NFC", "NFD", "NFKC", "NFKD"]

# The hangul flags describe the first and last jamo of the decomposed character.
_TAKES_MARKS, _ENDS_INITIAL, _ENDS_VOWEL = PRECEDES
_MARK, _BEGINS_VOWEL, _BEGINS_FINAL = CONTINUES
_KIRAT_RAI_E = "\U00016d67"  # the only letter besides jamo that composes with its predecessor
_MAX_DIRECT_LENGTH = 64


@dataclass(frozen=True)
class Normalize(CharacterFilter):
    """Convert the text to a Unicode normal form.

    Args:
        kind: "nfc", "nfd", "nfkc" or "nfkd", in either case.

    Raises:
        OptionError: `kind` is not one of these forms.
    """

    kind: str = "nfkc"
    _shares_editor = True

    def __post_init__(self) -> None:
        self._set_fields(
            kind=validate_choice("normal form", self.kind, ("nfc", "nfd", "nfkc", "nfkd"))
        )

    def create_edit_rule(self) -> EditRule:
        form = cast(Form, self.kind.upper())
        return EditRule(
            partial(_compute_flags, form),
            lambda cluster: [(normalize_string(form, cluster), 0, len(cluster))],
        )


def normalize_string(form: Form, string: str) -> str:
    """Return `unicodedata.normalize(form, string)`, avoiding quadratic time on unordered marks."""
    if len(string) > _MAX_DIRECT_LENGTH:
        string = "".join(map(partial(unicodedata.normalize, _get_decomposed_form(form)), string))
        classes = np.fromiter(map(unicodedata.combining, string), np.int64, len(string))
        string = from_code_points(
            to_code_points(string)[np.lexsort((classes, np.cumsum(classes == 0)))]
        )
    return unicodedata.normalize(form, string)


def _get_decomposed_form(form: Form) -> Form:
    return "NFKD" if "K" in form else "NFD"


def _compute_flags(form: Form, character: str) -> int:
    decomposed = unicodedata.normalize(_get_decomposed_form(form), character)
    first, last = decomposed[0], decomposed[-1]
    return (
        _TAKES_MARKS * (character >= " ")
        | _ENDS_INITIAL * (ord(last) in INITIALS)
        | _ENDS_VOWEL * (ord(last) in VOWELS)
        | EDITABLE * (not unicodedata.is_normalized(form, character))
        | _MARK * (unicodedata.category(first)[0] == "M" or first == _KIRAT_RAI_E)
        | _BEGINS_VOWEL * (ord(first) in VOWELS)
        | _BEGINS_FINAL * (ord(first) in FINALS)
    )
