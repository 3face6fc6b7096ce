"""Filters that replace the surface of each token."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import methodcaller

from kugiri.caching import BoundedCache
from kugiri.dictionary.features import EntryKey
from kugiri.errors import OptionError, format_unknown_name
from kugiri.filters.base import (
    SurfaceFilter,
    TokenFilter,
    validate_choice,
    validate_flags,
    validate_string,
    validate_strings,
)
from kugiri.filters.characters.normalize import normalize_string
from kugiri.filters.context import FilterContext
from kugiri.filters.rules import Piece, Rule, SurfaceRule, Word, WordRule
from kugiri.filters.tags import TagMatcher
from kugiri.filters.tokens.pinyin import PINYIN_FIELD, add_tone_marks, create_pinyin_composer
from kugiri.validation import check_integer

_HIRAGANA = [*range(ord("ぁ"), ord("ゖ") + 1), ord("ゝ"), ord("ゞ")]
_TO_KATAKANA = {code: code + ord("ア") - ord("あ") for code in _HIRAGANA}
_KANA_TABLES = {
    "hiragana": {katakana: hiragana for hiragana, katakana in _TO_KATAKANA.items()},
    "katakana": _TO_KATAKANA,
}
_LONG_KATAKANA = re.compile("[\u30a0-\u30ff]+ー")
# Combining accents after a letter or at the start of a token. The stroke U+0338 of ≠ is excluded.
_ACCENTS = r"(?:^(?!\u0338)|(?<=\w))[\u0300-\u036f]+"
_DIACRITICS = re.compile(_ACCENTS)
_DIACRITICS_AND_VOICING = re.compile(_ACCENTS + r"|[\u3099-\u309c\uff9e\uff9f]")


@dataclass(frozen=True)
class Lowercase(SurfaceFilter):
    """Convert each surface to lower case."""

    def create_transform(self) -> Callable[[str], str]:
        return str.lower


@dataclass(frozen=True)
class Uppercase(SurfaceFilter):
    """Convert each surface to upper case."""

    def create_transform(self) -> Callable[[str], str]:
        return str.upper


@dataclass(frozen=True)
class Kana(SurfaceFilter):
    """Convert the kana in each surface to one script.

    Args:
        kind: The target script, "hiragana" or "katakana".

    Raises:
        OptionError: `kind` has another value.
    """

    kind: str

    def __post_init__(self) -> None:
        self._set_fields(kind=validate_choice("kana", self.kind, tuple(_KANA_TABLES)))

    def create_transform(self) -> Callable[[str], str]:
        return methodcaller("translate", _KANA_TABLES[self.kind])


@dataclass(frozen=True)
class KatakanaStem(SurfaceFilter):
    """Remove the final ー of a katakana word: サーバー becomes サーバ.

    Args:
        min: Only words with more than this many characters are changed.

    Raises:
        OptionError: `min` is not a positive integer.
    """

    min: int = 3

    def __post_init__(self) -> None:
        check_integer("min", self.min, 1)

    def create_transform(self) -> Callable[[str], str]:
        def stem_word(surface: str) -> str:
            is_long = surface[-1:] == "ー" and len(surface) > self.min
            return surface[:-1] if is_long and _LONG_KATAKANA.fullmatch(surface) else surface

        return stem_word


@dataclass(frozen=True)
class RemoveDiacritics(SurfaceFilter):
    """Remove accents from each surface: café becomes cafe.

    Args:
        japanese: Whether to also remove the voicing marks of kana.

    Raises:
        OptionError: `japanese` is not a bool.
    """

    japanese: bool = False

    def __post_init__(self) -> None:
        validate_flags(japanese=self.japanese)

    def create_transform(self) -> Callable[[str], str]:
        marks = _DIACRITICS_AND_VOICING if self.japanese else _DIACRITICS

        def strip_letter(code: int) -> str:
            """Each letter is normalised separately, so that no other character is changed."""
            stripped, count = marks.subn("", normalize_string("NFD", letter := chr(code)))
            return normalize_string("NFC", stripped) if count and letter.isalpha() else letter

        translation_table = BoundedCache(strip_letter)
        return lambda surface: marks.sub("", surface.translate(translation_table))


def _is_derived_role(context: FilterContext, role: str) -> bool:
    return role == "base_form" and "lemma" in context.features.schema


def _get_role_field(context: FilterContext, role: str) -> int | None:
    """Return the index of the field for `role`, or None for a base form that is derived."""
    field = context.features.role_fields[role]
    if field is None and not _is_derived_role(context, role):
        hint = "; ExpandKorean (korean_expand) gives stems"
        raise OptionError(
            f"{context.dictionary.name} has no {role} field"
            + hint * ("expression" in context.features.schema["fields"])
        )
    return field


@dataclass(frozen=True)
class Field(TokenFilter):
    """Replace each surface with the value of a feature field, if the token has one.

    Args:
        name: A field of the dictionary, or a role such as "reading".
        tags: If not None, only the tokens with one of these tag prefixes are changed.
        keep: Whether to keep the token, and add a copy after it if the value differs.
        until: If not None, a value ends before its first `until`. With "-", UniDic's lexeme
            パソコン-personal computer loses its gloss.

    Raises:
        OptionError: An argument has the wrong type. `Tokenizer` raises it if the dictionary lacks
            the field `name` or one of `tags`.
    """

    name: str
    tags: Iterable[str] | None = None
    keep: bool = False
    until: str | None = None

    def __post_init__(self) -> None:
        validate_string("name", self.name)
        validate_flags(keep=self.keep)
        if self.until is not None and not validate_string("until", self.until):
            raise OptionError("until must not be empty")
        if self.tags is not None:
            self._set_fields(tags=validate_strings("tags", self.tags))

    def bind(self, context: FilterContext) -> Rule:
        fields = context.features.schema["fields"]
        field = fields.index(self.name) if self.name in fields else None
        field = context.features.role_fields.get(self.name) if field is None else field
        if field is None and not _is_derived_role(context, self.name):
            raise OptionError(format_unknown_name("field", self.name, fields))
        match_tags = None if self.tags is None else context.tags.build_matcher(self.tags)
        return _build_field_rule(context, field, match_tags, self.keep, self._truncate_value)

    def _truncate_value(self, value: str) -> str:
        return (self.until and value.partition(self.until)[0]) or value


def _build_field_rule(
    context: FilterContext,
    field: int | None,
    match_tags: TagMatcher | None = None,
    keep: bool = False,
    format_value: Callable[[str], str] = str,
) -> Rule:
    is_pinyin = field is not None and context.features.schema["fields"][field] == PINYIN_FIELD
    compose_pinyin = create_pinyin_composer(context.dictionary, format_value) if is_pinyin else None
    read_value, transform = context.features.create_field_reader(field), context.transform_surface
    if field is None:
        read_value = context.features.base_form.__getitem__

    def get_new_surface(surface: str, entry: EntryKey) -> str:
        if match_tags and not match_tags(entry):
            return surface
        if value := read_value(entry):
            # Dictionary values have not passed through the earlier filters.
            return transform(format_value(value))
        if compose_pinyin and (pinyin := compose_pinyin(surface)) != surface:
            return transform(pinyin) or pinyin
        return surface

    def add_copy(word: Word) -> list[Piece] | None:
        surface, entry, source = word
        if (new_surface := get_new_surface(surface, entry)) in (surface, ""):
            return None
        return [(word, 0, len(source)), ((new_surface, entry, source), 0, len(source))]

    return WordRule(add_copy) if keep else SurfaceRule(get_new_surface)


@dataclass(frozen=True)
class BaseForm(TokenFilter):
    """Replace each surface with its dictionary form, if the dictionary has one.

    Raises:
        OptionError: Raised by `Tokenizer` if the dictionary has no base form field.
    """

    def bind(self, context: FilterContext) -> Rule:
        return _build_field_rule(context, _get_role_field(context, "base_form"))


@dataclass(frozen=True)
class Reading(TokenFilter):
    """Replace each surface with its reading, if the dictionary has one.

    Missing pinyin is composed from the longest substrings of the word that have pinyin.

    Args:
        tone_marks: Whether pinyin has tone marks, as in nǐ hǎo, instead of numbers.

    Raises:
        OptionError: `tone_marks` is not a bool. `Tokenizer` raises it if the dictionary has no
            reading field, or with `tone_marks` if its readings are not pinyin.
    """

    tone_marks: bool = False

    def __post_init__(self) -> None:
        validate_flags(tone_marks=self.tone_marks)

    def bind(self, context: FilterContext) -> Rule:
        field = _get_role_field(context, "reading")
        if not self.tone_marks:
            return _build_field_rule(context, field)
        if context.features.schema["reading"] != PINYIN_FIELD:
            raise OptionError(f"tone_marks needs pinyin, and {context.dictionary.name} has none")
        return _build_field_rule(context, field, format_value=add_tone_marks)
