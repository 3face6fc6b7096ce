"""Compose a reading for a word that has none, from a dictionary's `readings.*` arrays."""

from collections.abc import Callable

from kugiri.backend.engines import get_fastest_engine
from kugiri.caching import BoundedCache, lazy_attribute
from kugiri.kernels.lookup import find_entry_range
from kugiri.kernels.trie import Trie
from kugiri_formats.layout import Arrays

#: The longest dictionary word that is used as a component. Longer ones add no new readings.
_MAX_COMPONENT_LENGTH = 4
#: A longer surface is not cached, which bounds the cache's memory.
_MAX_CACHED_LENGTH = 32


class ReadingComposer:
    """Maps a surface to the readings of its components, with a space between them.

    A component is the longest dictionary word of two or more characters that has a reading, or
    else a character of the table. Other text is copied.
    """

    def __init__(self, arrays: Arrays, read_reading: Callable[[int], str]) -> None:
        self._arrays, self._read_reading = arrays, read_reading
        self._readings = BoundedCache(self._compose_reading)
        self._character_readings = BoundedCache(self._find_character_reading)

    def __call__(self, surface: str) -> str:
        if len(surface) > _MAX_CACHED_LENGTH:
            return self._compose_reading(surface)
        return self._readings[surface]

    @lazy_attribute
    def _find_entry_range(self) -> Callable[[str], list[int]]:
        return get_fastest_engine().bind(find_entry_range, Trie.from_arrays(self._arrays))

    def _find_character_reading(self, character: str) -> str:
        codes = self._arrays["readings.chars"]
        # With a Python int, numpy would convert the whole array.
        index = codes.searchsorted(codes.dtype.type(ord(character)))
        if index == len(codes) or codes[index] != ord(character):
            return ""
        return str(self._arrays["readings.text"][index].data, "utf-8", "replace").rstrip("\0")

    def _compose_reading(self, surface: str) -> str:
        character_readings = [self._character_readings[character] for character in surface]
        if not any(character_readings):
            return surface
        parts, start = [], 0
        while start < len(surface):
            reading, length = character_readings[start], 1
            for stop in range(min(start + _MAX_COMPONENT_LENGTH, len(surface)), start + 1, -1):
                is_candidate = all(character_readings[start:stop])
                if is_candidate and (word_reading := self._find_word_reading(surface[start:stop])):
                    reading, length = word_reading, stop - start
                    break
            parts.append(f" {reading} " if reading else surface[start])
            start += length
        return " ".join("".join(parts).split())

    def _find_word_reading(self, word: str) -> str:
        entry_range = self._find_entry_range(word)
        return self._read_reading(entry_range[0]) if entry_range else ""
