"""Write pinyin with tone marks, and compose it for words that have none from their substrings."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from kugiri.dictionary.dictionary import Dictionary
from kugiri.filters.edits import apply_edits, find_longest_matches
from kugiri.kernels.scripts import KANJI

PINYIN_FIELD = "pinyin"
#: Only Han characters are looked up, since CC-CEDICT also has readings for A and %.
_HAN_RUN = re.compile(f"[〇{KANJI}]+")
#: A numbered syllable, in which CC-CEDICT writes ü as u:.
_SYLLABLE = re.compile(r"(?<!\S)((?:u:|[a-zêü]){1,6})([1-5])(?!\S)", re.IGNORECASE)
#: The letter that takes the mark: a or e, the o of ou, or else the last vowel or a syllabic nasal.
_MARKED_LETTER = re.compile("[aeê]|o(?=u)|[iouü](?![aeiouü])|^h?[mn](?![aeiouü])", re.IGNORECASE)
_TONE_MARKS = {"1": "\u0304", "2": "\u0301", "3": "\u030c", "4": "\u0300", "5": ""}


def add_tone_marks(pinyin: str) -> str:
    """Return numbered pinyin with tone marks: lu:4 se4 becomes lǜ sè. A neutral tone has none."""

    def mark_syllable(match: re.Match[str]) -> str:
        letters, mark = match[1].replace("u:", "ü").replace("U:", "Ü"), _TONE_MARKS[match[2]]
        marked, count = _MARKED_LETTER.subn(lambda letter: letter[0] + mark, letters, 1)
        return unicodedata.normalize("NFC", marked) if count or not mark else match[0]

    return _SYLLABLE.sub(mark_syllable, pinyin)


def create_pinyin_composer(
    dictionary: Dictionary, format_pinyin: Callable[[str], str]
) -> Callable[[str], str]:
    """Return a function from a surface to spaced syllables and any text that has no pinyin."""
    features = dictionary.features
    if compose_reading := features.compose_reading:  # A dictionary of format 1 has no such table.
        return lambda surface: (
            surface if (reading := compose_reading(surface)) == surface else format_pinyin(reading)
        )
    read_pinyin = features.create_field_reader(features.get_field_index(PINYIN_FIELD))
    max_length = dictionary.metadata["counts"]["longest_surface"]

    @lru_cache(1 << 14)
    def get_pinyin(word: str) -> str | None:
        entries = dictionary.get_entry_range(word)
        pinyin = read_pinyin(entries[0]) if entries else ""
        return f" {format_pinyin(pinyin)} " if pinyin else None

    def convert_run(run: re.Match[str]) -> str:
        lengths = range(min(max_length, len(run[0])), 0, -1)
        return apply_edits(run[0], find_longest_matches(run[0], lambda _: lengths, get_pinyin))

    def compose_pinyin(surface: str) -> str:
        converted = _HAN_RUN.sub(convert_run, surface)
        return surface if converted == surface else " ".join(converted.split())

    return compose_pinyin
