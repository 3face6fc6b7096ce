"""Base classes and argument validators for filters. Every filter is a frozen dataclass."""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, ClassVar

from kugiri.caching import lazy_attribute
from kugiri.errors import OptionError, format_unknown_name
from kugiri.filters.context import FilterContext
from kugiri.filters.edits import EditRule, build_editor
from kugiri.filters.rules import Rule, SurfaceRule


class Filter:
    def _set_fields(self, **fields: object) -> None:
        """Store validated arguments. The `__post_init__` of a frozen dataclass cannot assign."""
        vars(self).update(fields)


class CharacterFilter(Filter, ABC):
    """Base class of the filters that rewrite the text before segmentation."""

    #: Whether equal filters share their caches too, because they classify characters slowly.
    _shares_editor: ClassVar[bool] = False

    @abstractmethod
    def create_edit_rule(self) -> EditRule:
        """Return the rule that finds the spans to replace, with their replacements."""

    @lazy_attribute
    def editor(self) -> list[Any]:
        """The rule with its caches, which all Tokenizers that have this filter share."""
        return _get_shared_editor(self) if self._shares_editor else _build_editor(self)

    def __getstate__(self) -> dict[str, object]:
        """Omit the caches, which hold parts of the texts that were filtered."""
        fields = getattr(self, "__dataclass_fields__", ())
        return {name: value for name, value in vars(self).items() if name in fields}


def _build_editor(character_filter: CharacterFilter) -> list[Any]:
    return build_editor(character_filter.create_edit_rule())


_get_shared_editor = lru_cache(8)(_build_editor)


class TokenFilter(Filter, ABC):
    """Base class of the filters that drop, rewrite, merge or split tokens after segmentation."""

    @abstractmethod
    def bind(self, context: FilterContext) -> Rule:
        """Return the rule of this filter.

        Args:
            context: The dictionary, and the effects of the earlier filters.

        Raises:
            OptionError: The dictionary lacks a tag or a field that the filter needs.
        """


class SurfaceFilter(TokenFilter):
    """A token filter whose output surface depends only on the input surface."""

    @abstractmethod
    def create_transform(self) -> Callable[[str], str]:
        """Return the function from a surface to a new one. An empty surface drops the token."""

    def bind(self, context: FilterContext) -> Rule:
        transform = self.create_transform()
        context.add_surface_transform(transform)
        return SurfaceRule(transform, takes_entry=False)


def validate_strings(name: str, raw_value: object) -> tuple[str, ...]:
    """Return a str or an iterable of str as a tuple without duplicates."""
    if isinstance(raw_value, str):
        return (raw_value,)
    if not isinstance(raw_value, Iterable) or isinstance(raw_value, bytes | Mapping):
        raise OptionError(f"{name} must be a list of strings, not {reprlib.repr(raw_value)}")
    item_name = f"each item of {name}"
    return tuple(dict.fromkeys(validate_string(item_name, item) for item in raw_value))


def validate_string(name: str, raw_value: object) -> str:
    if not isinstance(raw_value, str):
        # YAML parses unquoted no, on, 1 and null as other types.
        raise OptionError(
            f"{name} must be a string, not {reprlib.repr(raw_value)}; put it in quotes"
        )
    return raw_value


def validate_choice(name: str, raw_value: object, choices: tuple[str, ...]) -> str:
    """Return the item of `choices` that equals `raw_value`, ignoring case and outer whitespace."""
    normalized = validate_string(name, raw_value).strip().lower()
    for candidate in choices:
        if candidate.lower() == normalized:
            return candidate
    raise OptionError(format_unknown_name(name, raw_value, choices))


def validate_flags(**flags: object) -> None:
    for name, raw_value in flags.items():
        if not isinstance(raw_value, bool):
            raise OptionError(f"{name} must be true or false, not {reprlib.repr(raw_value)}")
