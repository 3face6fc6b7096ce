"""Convert the arguments with which a released pickle calls `Segmenter`."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Initializer = TypeVar("Initializer", bound=Callable[..., None])

#: A released pickle passes all of these by name. Current ones also pass `user_columns`.
_PICKLED_KEYS = {"dictionary", "protect", "threads", "jit", "algorithm", "hmm", "skip_whitespace"}
_BARE_WORDS = r"[A-Za-z_, -]+"
_RELEASED_NAMES = r"(?i:(?:(?:url|e-?mail|number|grapheme|emoji)s?(?:[, ]+|$))+)"


def migrate_pickled_arguments(initializer: Initializer) -> Initializer:
    """Keep an unknown name in `protect` a regular expression, as it was up to release 0.2.0."""

    @wraps(initializer)
    def initialize(*args: Any, **kwargs: Any) -> None:
        is_released = kwargs.keys() >= _PICKLED_KEYS and "user_columns" not in kwargs
        if is_released and type(kwargs["protect"]) is tuple:
            kwargs["protect"] = migrate_protect(kwargs["protect"])
        initializer(*args, **kwargs)

    return cast(Initializer, initialize)


def migrate_protect(patterns: Any) -> Any:
    """Return a value of `protect` that means what `patterns` meant in release 0.2.0."""
    if isinstance(patterns, list | tuple):
        return tuple(map(_migrate_pattern, patterns))
    return _migrate_pattern(patterns)


def _migrate_pattern(pattern: object) -> object:
    if isinstance(pattern, str) and re.fullmatch(_BARE_WORDS, pattern):
        return pattern if re.fullmatch(_RELEASED_NAMES, pattern) else f"(?:{pattern})"
    return pattern
