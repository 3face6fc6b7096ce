"""Validation of option values."""

from collections.abc import Mapping
from typing import Any

from kugiri.errors import OptionError, format_unknown_name


def check_integer(name: str, value: Any, min_value: int, max_value: int = 2**62) -> None:
    """Raise OptionError unless `value` is a non-bool integer within the inclusive limits."""
    if (
        isinstance(value, bool)
        or not hasattr(value, "__index__")
        or not min_value <= value <= max_value
    ):
        limits = (
            f"from {min_value:,} to {max_value:,}"
            if max_value < 2**62
            else f"of at least {min_value}"
        )
        raise OptionError(f"{name} must be an integer {limits}, not {value!r}")


def check_keys(kind: str, mapping: object, valid_keys: tuple[str, ...]) -> None:
    """Raise OptionError unless `mapping` is a Mapping whose keys are all in `valid_keys`."""
    if not isinstance(mapping, Mapping):
        choices = ", ".join(valid_keys)
        raise OptionError(f"expected a mapping of {kind}s ({choices}), not {mapping!r}")
    for key in mapping:
        if key not in valid_keys:
            raise OptionError(format_unknown_name(kind, key, valid_keys))
