"""Parsed user words, independent of their source format."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from typing import NamedTuple

from kugiri.errors import OptionError
from kugiri.user_dictionary.raw_rows import ZERO_WIDTH, has_zero_width
from kugiri_formats.layout import MAX_SURFACE_LENGTH

SurfaceTransform = Callable[[list[str]], list[str]]

#: Excludes compatibility ideographs, which NFC would replace but names use deliberately.
_COMPOSABLE = re.compile("[^\uf900-\ufaff\U0002f800-\U0002fa1f]+")
_DELETE_ZERO_WIDTH = dict.fromkeys(map(ord, ZERO_WIDTH))


class EntryAttributes(NamedTuple):
    """The values that a row specifies besides surface and reading. Missing ones are inferred."""

    tag: str = ""
    frequency: int | None = None
    left_id: int | None = None
    right_id: int | None = None
    cost: int | None = None
    details: tuple[str, ...] = ()
    #: The tokens that a match is split into, and their readings.
    segments: tuple[str, ...] = ()
    segment_readings: tuple[str, ...] = ()


NO_ATTRIBUTES = EntryAttributes()
#: (surface, reading, attributes)
UserWord = tuple[str, str, EntryAttributes]


class UserWords(NamedTuple):
    """Three columns of equal length. A missing reading is the empty string."""

    surfaces: list[str]
    readings: list[str]
    attributes: list[EntryAttributes]

    @classmethod
    def from_rows(cls, rows: Iterable[UserWord]) -> "UserWords":
        fields = list(chain.from_iterable(rows))
        return cls(fields[0::3], fields[1::3], fields[2::3])  # type: ignore[arg-type]

    @classmethod
    def from_surfaces(cls, surfaces: list[str]) -> "UserWords":
        return cls(surfaces, [""] * len(surfaces), [NO_ATTRIBUTES] * len(surfaces))

    @classmethod
    def concatenate(cls, parts: list["UserWords"]) -> "UserWords":
        return cls._make(
            list(chain(*column)) for column in zip(cls([], [], []), *parts, strict=True)
        )

    def iter_rows(self) -> Iterable[UserWord]:
        return zip(*self, strict=True)

    def to_bytes(self) -> bytes:
        attributes = [None if item == NO_ATTRIBUTES else item for item in self.attributes]
        text = json.dumps([*self[:2], attributes], ensure_ascii=False, separators=(",", ":"))
        return text.encode("utf-8", "surrogatepass")

    @classmethod
    def from_bytes(cls, data: bytes) -> "UserWords":
        surfaces, readings, rows = json.loads(data)
        attributes = [
            EntryAttributes._make([*row[:5], *map(tuple, row[5:])]) if row else NO_ATTRIBUTES
            for row in rows
        ]
        return cls.from_rows(zip(surfaces, readings, attributes, strict=True))

    def transform_surfaces(self, transform: SurfaceTransform) -> "UserWords":
        """Apply `transform` to every surface and segment, and drop words that become empty."""
        segments = [segment for attributes in self.attributes for segment in attributes.segments]
        transformed = [s.strip() or s.strip(" ") for s in transform(self.surfaces + segments)]
        if len(longest_surface := max(transformed, key=len, default="")) > MAX_SURFACE_LENGTH:
            raise OptionError(
                f"the user word {longest_surface[:20]!r}... exceeds the maximum of "
                f"{MAX_SURFACE_LENGTH} characters after normalisation"
            )
        new_segments = iter(transformed[len(self.surfaces) :])
        rows = []
        for surface, reading, attributes in zip(
            transformed, self.readings, self.attributes, strict=False
        ):
            if attributes.segments:
                word_segments = tuple(
                    map(_remove_whitespace, islice(new_segments, len(attributes.segments)))
                )
                # If characters merged across a segment boundary, the word is not split.
                attributes = attributes._replace(
                    segments=word_segments if is_segmentation(word_segments, surface) else ()
                )
            if surface:
                rows.append((surface, reading, attributes))
        return UserWords.from_rows(rows)

    def add_composed_variants(self) -> "UserWords":
        """Add a composed variant of each surface that is decomposed or has zero-width characters.

        The original surface is kept. Tags and readings are composed in both rows.
        """
        text = "\n".join(self.surfaces + self.readings)
        if unicodedata.is_normalized("NFC", text) and not has_zero_width(text):
            return self
        rows: list[UserWord] = []
        for surface, reading, attributes in self.iter_rows():
            original_attributes = attributes._replace(
                tag=compose_text(attributes.tag),
                segment_readings=tuple(map(compose_text, attributes.segment_readings)),
            )
            if compose_text(surface) not in (surface, ""):
                composed_attributes = original_attributes._replace(
                    details=tuple(map(compose_text, attributes.details))
                )
                word = UserWords([surface], [compose_text(reading)], [composed_attributes])
                rows += word.transform_surfaces(
                    lambda words: list(map(compose_text, words))
                ).iter_rows()
            rows.append((surface, compose_text(reading), original_attributes))
        return UserWords.from_rows(rows)


def compose_text(text: str) -> str:
    """Return `text` in NFC without zero-width characters, preserving compatibility ideographs."""
    visible = text.translate(_DELETE_ZERO_WIDTH)
    return _COMPOSABLE.sub(lambda run: unicodedata.normalize("NFC", run[0]), visible)


def _remove_whitespace(text: str) -> str:
    return "".join(text.split())


def is_segmentation(segments: Sequence[str], surface: str) -> bool:
    """Return whether `surface` consists of `segments` in order, separated only by whitespace."""
    remainder = surface
    for segment in segments:
        if not segment or not remainder.startswith(segment):
            return False
        remainder = remainder[len(segment) :].lstrip()
    return not remainder
