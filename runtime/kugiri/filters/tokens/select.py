"""Filters that drop tokens."""

import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from kugiri.dictionary.morphemes import normalize_jamo
from kugiri.errors import OptionError
from kugiri.filters.base import TokenFilter, validate_strings
from kugiri.filters.context import FilterContext
from kugiri.filters.rules import Piece, Rule, SurfaceRule, Word, WordRule
from kugiri.filters.tags import TagMatcher
from kugiri.filters.word_files import load_words
from kugiri.filters.word_forms import list_word_forms
from kugiri.validation import check_integer

#: A word and its tag, as in 는/JX. Kiwi appends -I or -R for an irregular or regular stem.
_TAGGED_WORD = re.compile(r"(.[^/]*)/([^/]+?)(?:-[IR])?")
_SEJONG_TAG = re.compile("[A-Z_]{2,}")


@dataclass(frozen=True)
class _TagSelector(TokenFilter):
    tags: Iterable[str]
    _keeps_matches: ClassVar[bool]

    def __post_init__(self) -> None:
        self._set_fields(tags=validate_strings("tags", self.tags))

    def bind(self, context: FilterContext) -> Rule:
        # A compound is kept if any of its components would have been kept.
        match_tags = context.tags.build_matcher(self.tags, any if self._keeps_matches else all)
        if self._keeps_matches:
            return SurfaceRule(lambda surface, entry: surface if match_tags(entry) else "")
        return SurfaceRule(lambda surface, entry: "" if match_tags(entry) else surface)


class KeepTags(_TagSelector):
    """Keep only the tokens whose tag starts with one of `tags`.

    Args:
        tags: One tag prefix or several, with commas between levels. `*` matches within a level.

    Raises:
        OptionError: `tags` is not a str or a list of str. `Tokenizer` raises it if the dictionary
            lacks one of `tags`.
    """

    _keeps_matches = True


class StopTags(_TagSelector):
    """Drop the tokens whose tag starts with one of `tags`.

    Args:
        tags: One tag prefix or several, with commas between levels. `*` matches within a level.

    Raises:
        OptionError: `tags` is not a str or a list of str. `Tokenizer` raises it if the dictionary
            lacks one of `tags`.
    """

    _keeps_matches = False


@dataclass(frozen=True)
class _WordSelector(TokenFilter):
    words: Iterable[str | os.PathLike[str]] | os.PathLike[str]
    _keeps_matches: ClassVar[bool]

    def __post_init__(self) -> None:
        self._set_fields(words=load_words(self.words))

    def bind(self, context: FilterContext) -> Rule:
        words = list(validate_strings("words", self.words))
        word_set, keeps_matches = _list_forms(context, words), self._keeps_matches
        matchers: dict[str, list[TagMatcher]] = {}
        for tag, forms in _group_tagged_words(context, words).items():
            if not tag:
                word_set |= _list_forms(context, forms)
                continue
            match_tag = context.tags.build_matcher([tag])
            for form in _list_forms(context, forms):
                matchers.setdefault(form, []).append(match_tag)

        # The surface that a word gets can depend on its context, so its source text counts too.
        sources, synonyms = set(context.edit_text(words)), frozenset(context.synonym_terms)

        def select_word(word: Word) -> list[Piece] | None:
            surface, entry, source = word
            is_listed = surface in word_set or (
                surface in matchers and any(match_tag(entry) for match_tag in matchers[surface])
            )
            is_listed |= source in sources and surface not in synonyms
            return None if is_listed == keeps_matches else []

        return WordRule(select_word)


def _list_forms(context: FilterContext, words: list[str]) -> set[str]:
    """Return each word both unchanged and as the earlier filters would output it."""
    forms = list_word_forms(context, words)
    # A word that an earlier filter replaces with a synonym does not stand for that synonym.
    analyzed = {form.analyzed for form in forms} - context.synonym_terms
    return analyzed.union(words, *((form.source, form.surface) for form in forms))


def _group_tagged_words(context: FilterContext, words: list[str]) -> dict[str, list[str]]:
    """Return the forms of the words written as form/tag, by tag. The tag "" stands for any."""
    groups: dict[str, list[str]] = {}
    has_tag = cache(context.tags.has_tag)
    for match in filter(None, map(_TAGGED_WORD.fullmatch, words)):
        form, tag = normalize_jamo(match[1]), match[2]
        if "*" not in tag and context.features.schema["pos_levels"] and has_tag(tag):
            groups.setdefault(tag, []).append(form)
        elif _SEJONG_TAG.fullmatch(tag) and not _has_word_character(form):
            groups.setdefault("", []).append(form)  # Korean tag sets divide symbols differently.
        elif _SEJONG_TAG.fullmatch(tag) and re.fullmatch("[ㄱ-ㅣ가-힣]+", form):
            raise OptionError(f"{context.dictionary.name} has no tag {tag!r}, in {match[0]!r}")
    return groups


class KeepWords(_WordSelector):
    """Keep only the tokens whose surface is one of `words`.

    Args:
        words: A word, a file name, a Path, an open file, or a list of words, Paths and open files.
            A word of the form 는/JX matches only tokens that have that tag.

    Raises:
        OptionError: A word is not a str, or a str inside a list has the form of a file name.
        SourceError: A file cannot be read or decoded, or is not a word list.
    """

    _keeps_matches = True


class StopWords(_WordSelector):
    """Drop the tokens whose surface is one of `words`.

    Args:
        words: A word, a file name, a Path, an open file, or a list of words, Paths and open files.
            A word of the form 는/JX matches only tokens that have that tag.

    Raises:
        OptionError: A word is not a str, or a str inside a list has the form of a file name.
        SourceError: A file cannot be read or decoded, or is not a word list.
    """

    _keeps_matches = False


@dataclass(frozen=True)
class DropPunctuation(TokenFilter):
    """Drop the tokens that contain no letter, digit or pictograph, regardless of their tags."""

    def bind(self, context: FilterContext) -> Rule:
        return SurfaceRule(
            lambda surface, _: surface if surface.isalnum() or _has_word_character(surface) else ""
        )


def _has_word_character(surface: str) -> bool:
    categories = map(unicodedata.category, surface)
    return any(category[0] in "LN" or category in ("So", "Co", "Cn") for category in categories)


@dataclass(frozen=True)
class Length(TokenFilter):
    """Keep only the tokens whose surface has from `min` to `max` characters.

    Args:
        min: The inclusive minimum length.
        max: The inclusive maximum length, or None for no limit.

    Raises:
        OptionError: A limit is not a non-negative integer, or `max` is less than `min`.
    """

    min: int = 0
    max: int | None = None

    def __post_init__(self) -> None:
        check_integer("min", self.min, 0)
        if self.max is not None:
            check_integer("max", self.max, self.min)

    def bind(self, context: FilterContext) -> Rule:
        allowed_lengths = range(self.min, 2**62 if self.max is None else self.max + 1)
        return SurfaceRule(lambda surface, _: surface * (len(surface) in allowed_lengths))
