"""The boundaries between a word's components, in the dictionaries that list them."""

import re
from collections.abc import Callable
from itertools import accumulate

from kugiri.dictionary.dictionary import Dictionary

#: ko-dic's field, of the form form/tag/meaning+form/tag/meaning.
_ANALYSIS_FIELD, _ANALYSIS_FORM = "expression", re.compile(r"(?:^|\+)([^/+]+)/")
#: SudachiDict's fields, of the form length:entry/length:entry.
_UNIT_FIELDS, _UNIT_LENGTH = ("split_a", "split_b"), re.compile(r"(?:^|/)([1-9][0-9]{0,3}):")

#: Gives the offsets at which a word may be split, or None if the dictionary does not say.
BoundaryReader = Callable[[str], set[int] | None]


def build_boundary_reader(dictionary: Dictionary) -> BoundaryReader | None:
    """Return None if the dictionary has no field for components."""
    features = dictionary.features
    names = [name for name in (_ANALYSIS_FIELD, *_UNIT_FIELDS) if name in dictionary.fields]
    readers = [features.create_field_reader(features.get_field_index(name)) for name in names]

    def read_values(word: str) -> list[str]:
        return [read(entry) for entry in dictionary.get_entry_range(word) for read in readers]

    def read_analysis_boundaries(word: str) -> set[int] | None:
        """A listed word that has no analysis is indivisible."""
        analyses = list(map(_ANALYSIS_FORM.findall, read_values(word)))
        exact_analyses = (forms for forms in analyses if "".join(forms) == word)
        boundaries = {end for forms in exact_analyses for end in accumulate(map(len, forms[:-1]))}
        return boundaries if analyses else None

    def read_unit_boundaries(word: str) -> set[int] | None:
        """Many compounds have no units, so their absence says nothing."""
        splits = (list(map(int, _UNIT_LENGTH.findall(value))) for value in read_values(word))
        exact_splits = (lengths for lengths in splits if sum(lengths) == len(word))
        return {end for lengths in exact_splits for end in accumulate(lengths[:-1])} or None

    if not names:
        return None
    return read_analysis_boundaries if _ANALYSIS_FIELD in names else read_unit_boundaries
