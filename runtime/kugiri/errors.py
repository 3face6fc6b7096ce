"""The runtime's exception types, and shared formatting for their messages."""

from collections.abc import Iterable

from kugiri_formats.errors import KugiriError


class DictionaryNotFoundError(KugiriError):
    """The name is not an installed dictionary, and no such path exists."""


class OptionError(KugiriError, ValueError):
    """An option is unknown, has an invalid value, or is not supported with the other options."""


class FieldError(KugiriError, KeyError):
    """The dictionary has no feature field with the requested name."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError.__str__ would put the message in quotes.


class InputTooLargeError(KugiriError):
    """The input exceeds a documented limit."""


def find_closest_name(name: str, choices: Iterable[str], min_similarity: float = 0.6) -> str | None:
    """Return the choice most similar to `name`, ignoring case, or None below `min_similarity`."""
    import difflib

    choice_by_folded = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(name.casefold(), choice_by_folded, 1, min_similarity)
    return choice_by_folded[matches[0]] if matches else None


def format_unknown_name(kind: str, name: object, valid_names: Iterable[str]) -> str:
    """Return the message for an unknown `name`, with a suggestion and all `valid_names`."""
    choices = list(valid_names)
    closest_name = find_closest_name(str(name), choices)
    suggestion = f" Did you mean {closest_name!r}?" if closest_name else ""
    return f"unknown {kind} {name!r}.{suggestion} Choose from: {', '.join(choices)}"
