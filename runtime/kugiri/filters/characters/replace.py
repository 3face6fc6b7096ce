"""Replace fixed strings, or the matches of a pattern."""

import re
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from kugiri.errors import OptionError
from kugiri.filters.base import CharacterFilter, SurfaceFilter, validate_string
from kugiri.filters.characters.patterns import reject_unsupported_syntax, translate_pattern
from kugiri.filters.edits import Edit, EditRule, apply_edits, find_longest_matches
from kugiri.kernels.filters.edits import CONTINUES, EDITABLE, PRECEDES


@dataclass(frozen=True)
class Replace(CharacterFilter, SurfaceFilter):
    """Replace the keys of `mapping` with their values, taking the leftmost longest match.

    As a character filter it applies to the text, and as a token filter to each surface.

    Args:
        mapping: The replacement for each string.

    Raises:
        OptionError: `mapping` is not a mapping from non-empty strings to strings.
    """

    mapping: Mapping[str, str]

    def __post_init__(self) -> None:
        if not isinstance(self.mapping, Mapping):
            raise OptionError(
                f"mapping must have the form {{old: new}}, not {reprlib.repr(self.mapping)}"
            )
        if "" in self.mapping:
            raise OptionError("a key of mapping cannot be empty")
        mapping = {
            validate_string("a key of mapping", key): validate_string(f"mapping[{key!r}]", value)
            for key, value in self.mapping.items()
        }
        self._set_fields(mapping=mapping)

    def create_edit_rule(self) -> EditRule:
        # No key spans two clusters, since each of its characters continues the previous one's.
        non_final = set("".join(key[:-1] for key in self.mapping))
        non_initial = set("".join(key[1:] for key in self.mapping))

        def classify_character(character: str) -> int:
            return (
                EDITABLE * (character in self.mapping)
                | PRECEDES[0] * (character in non_final)
                | CONTINUES[0] * (character in non_initial)
            )

        return EditRule(classify_character, self._create_matcher())

    def create_transform(self) -> Callable[[str], str]:
        find_edits = self._create_matcher()
        return lambda surface: apply_edits(surface, find_edits(surface))

    def _create_matcher(self) -> Callable[[str], list[Edit]]:
        lengths: dict[str, list[int]] = {}
        for first, length in sorted({(key[0], len(key)) for key in self.mapping}, reverse=True):
            lengths.setdefault(first, []).append(length)
        return lambda text: find_longest_matches(text, lengths.get, self.mapping.get)


@dataclass(frozen=True)
class Regex(CharacterFilter):
    """Replace each match of a regular expression.

    Args:
        pattern: A compiled pattern, or a str in the syntax of `re`. A str may also use the Rust
            syntax that docs/filters.md lists.
        replacement: Literal text. Group references are not expanded.

    Raises:
        OptionError: An argument has the wrong type, or `pattern` is invalid or unsupported.
    """

    pattern: str | re.Pattern[str]
    replacement: str

    def __post_init__(self) -> None:
        validate_string("replacement", self.replacement)
        validate_string("pattern", getattr(self.pattern, "pattern", self.pattern))
        if isinstance(self.pattern, str):
            reject_unsupported_syntax(self.pattern)
        try:
            self._compile_pattern()
        except (re.error, OverflowError, ValueError) as error:
            raise OptionError(f"invalid pattern {self.pattern!r:.200}: {error}") from None
        except RecursionError:
            raise OptionError(f"pattern {self.pattern!r:.80} is nested too deeply") from None

    def _compile_pattern(self) -> re.Pattern[str]:
        pattern = self.pattern
        return re.compile(translate_pattern(pattern)) if isinstance(pattern, str) else pattern

    def create_edit_rule(self) -> EditRule:
        find_matches, replacement = self._compile_pattern().finditer, self.replacement

        def find_edits(text: str) -> list[Edit]:
            return [(replacement, match.start(), match.end()) for match in find_matches(text)]

        return EditRule(lambda _: EDITABLE, find_edits, edits_whole_texts=True)
