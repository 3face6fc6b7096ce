"""Expand the iteration marks 々, ゝ, ゞ, ヽ and ヾ."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from kugiri.filters.base import CharacterFilter, validate_flags
from kugiri.filters.edits import Edit, EditRule
from kugiri.kernels.filters.edits import EDITABLE
from kugiri.kernels.scripts import KANJI

_KANJI_MARK, _PLAIN_MARKS, _VOICED_MARKS = "々", "ゝヽ", "ゞヾ"
_COMBINING_VOICING_MARK = "\u3099"
#: 々 also repeats CJK radicals and strokes.
_REPEATABLE_KANJI = re.compile(f"[{KANJI}\u2e80-\u2ef3\u31c0-\u31e3]")


@dataclass(frozen=True)
class IterationMarks(CharacterFilter):
    """Replace a run of k iteration marks with the k characters before it: 時々 becomes 時時.

    A mark that has no kanji or kana to repeat is unchanged.

    Args:
        normalize_kanji: Whether to expand 々.
        normalize_kana: Whether to expand ゝ, ゞ, ヽ and ヾ.

    Raises:
        OptionError: An argument is not a bool.
    """

    normalize_kanji: bool = True
    normalize_kana: bool = True

    def __post_init__(self) -> None:
        validate_flags(**vars(self))

    def create_edit_rule(self) -> EditRule:
        marks = _KANJI_MARK * self.normalize_kanji
        marks += (_PLAIN_MARKS + _VOICED_MARKS) * self.normalize_kana
        find_runs = re.compile(f"[{marks}][{marks}]*" if marks else "(?!)").finditer

        def find_edits(text: str) -> Iterator[Edit]:
            for run in find_runs(text):
                length = len(run[0])
                for index in range(max(run.start(), length), run.end()):
                    yield _expand_mark(text[index - length], text[index]), index, index + 1

        return EditRule(lambda c: EDITABLE * (c in marks), find_edits, edits_whole_texts=True)


@lru_cache(1 << 12)
def _expand_mark(source: str, mark: str) -> str:
    if mark == _KANJI_MARK:
        return source if _REPEATABLE_KANJI.match(source) else mark
    if not unicodedata.name(source, "").startswith(("HIRAGANA LETTER", "KATAKANA LETTER")):
        return mark
    unvoiced = unicodedata.normalize("NFD", source).removesuffix(_COMBINING_VOICING_MARK)
    composed = unicodedata.normalize(
        "NFC", unvoiced + _COMBINING_VOICING_MARK * (mark in _VOICED_MARKS)
    )
    return composed[0]  # drops the voicing mark if the kana has no voiced form
