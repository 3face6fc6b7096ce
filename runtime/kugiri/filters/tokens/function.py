"""Adapt a user-supplied function to a token filter."""

import reprlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from kugiri.dictionary.features import AddedEntry
from kugiri.filters.base import TokenFilter
from kugiri.filters.context import FilterContext
from kugiri.filters.rules import Piece, Rule, TextRule, Word
from kugiri.output.tokens import Token, get_token_entry, get_token_source, make_tokens
from kugiri_formats.errors import KugiriError

TokenFunction = Callable[[list[Token]], Iterable[Token]]


class FilterResultError(KugiriError, TypeError, ValueError):
    """A function filter returned something other than tokens of the text that it was given."""


@dataclass(frozen=True)
class Function(TokenFilter):
    """Call `function` with each text's tokens, and keep the tokens that it returns.

    Applying the filter raises FilterResultError if it returns anything but tokens of that text.
    """

    function: TokenFunction

    def bind(self, context: FilterContext) -> Rule:
        features = context.features

        def convert_token(token: Token, text: str) -> Piece:
            # The entry index of a token from another segmenter refers to other features.
            is_foreign = get_token_source(token).features is not features
            entry = AddedEntry(token.details) if is_foreign else get_token_entry(token)
            return (token.surface, entry, text[token.start : token.end]), token.start, token.end

        def apply_function(
            words: tuple[Word, ...], starts: tuple[int, ...], text: str
        ) -> list[Piece]:
            surfaces, entries, sources = zip(*words, strict=True) if words else ((), (), ())
            ends = map(int.__add__, starts, map(len, sources))
            tokens = make_tokens(text, features, starts, ends, entries, surfaces)
            return [convert_token(token, text) for token in self._call_function(tokens, text)]

        return TextRule(apply_function)

    def _call_function(self, tokens: list[Token], text: str) -> list[Token]:
        result = self.function(tokens)
        name = getattr(self.function, "__name__", self.function)
        is_list = isinstance(result, Iterable) and not isinstance(result, str | bytes)
        items: list[Any] = list(result) if is_list else [result]
        for item in items:
            if not isinstance(item, Token):
                raise FilterResultError(
                    f"the token filter {name} must return a list of Tokens, got "
                    f"{reprlib.repr(item)}; use filters.with_surface to change a token's surface"
                )
            if get_token_source(item).text != text:
                raise FilterResultError(
                    f"the token filter {name} returned {item!r} from another text"
                )
        return [token for token in items if token.surface]
