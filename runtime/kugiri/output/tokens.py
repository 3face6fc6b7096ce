"""The Token class, and the construction of token lists."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from kugiri.backend.engines import get_fastest_engine
from kugiri.dictionary.features import NO_VALUE, AddedEntry, EntryKey, Features
from kugiri.dictionary.string_tables import pack_rows, quote_field
from kugiri.kernels.output import list_utf8_offsets
from kugiri.kernels.primitives.objects import create_instance
from kugiri.kernels.types import Int64Array
from kugiri.kernels.utf8 import compute_utf8_offsets
from kugiri.output.layouts import describe_layout
from kugiri.text.code_points import to_code_points
from kugiri_formats.metadata import Schema

#: The Token attributes that every dictionary provides, regardless of its field names.
ROLES = ("pos", "base_form", "reading")
#: The byte offsets of a longer text stay in an array, which takes a fifth of a list's memory.
_MAX_LISTED_OFFSETS = 1 << 12


class TokenLists(NamedTuple):
    """The tokens of one text, as parallel lists."""

    start: list[int]
    end: list[int]
    entry: list[Any]  # an index, or after a filter an AddedEntry
    surface: list[str]


class TokenSource:
    """The text and features that all tokens of one text share."""

    __slots__ = ("byte_offsets", "features", "text")

    text: str
    features: Features
    #: By character offset. It is None until a token asks for it.
    byte_offsets: "Sequence[int] | Mapping[int, int] | None"

    def compute_byte_offsets(self) -> Sequence[int]:
        text = self.text
        if len(text) <= _MAX_LISTED_OFFSETS:
            offsets: Sequence[int] = _bind_offsets_kernel()(text)
        else:
            offsets = compute_utf8_offsets(to_code_points(text)).data
        self.byte_offsets = offsets
        return offsets


@cache
def _bind_offsets_kernel() -> Callable[[str], list[int]]:
    return get_fastest_engine().bind(list_utf8_offsets)


class Token:
    """An immutable word of a text, as `segment` returns it. Features are read lazily.

    `token["name"]` returns a dictionary field, and `str(token)` returns the surface. Tokens are
    hashable, and equal if their surface, offsets, details and `is_unknown` are equal. A pickled
    token can be loaded without the dictionary.
    """

    # The most used attributes are slots, which are several times faster to read than properties.
    __slots__ = {  # noqa: RUF023
        "start": "The character offset of the token in the text.",
        "end": "The exclusive end offset of the token in the text, in characters.",
        "_entry": "The index of its entry in the source's features, or an AddedEntry.",
        "surface": "The word itself: `text[start:end]`, unless a Tokenizer's filter changed it.",
        "pos": 'The first level of the part of speech, or "*" if the dictionary has none.',
        "_source": "What it shares with the other tokens of its text.",
    }

    start: int
    end: int
    _entry: Any
    surface: str
    pos: str
    _source: TokenSource

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"cannot set {name!r}: a Token is immutable")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"cannot delete {name!r}: a Token is immutable")

    @property
    def byte_start(self) -> int:
        """The start offset in the UTF-8 encoding of the text."""
        source = self._source
        return (source.byte_offsets or source.compute_byte_offsets())[self.start]

    @property
    def byte_end(self) -> int:
        """The exclusive end offset in the UTF-8 encoding of the text."""
        source = self._source
        return (source.byte_offsets or source.compute_byte_offsets())[self.end]

    @property
    def details(self) -> tuple[str, ...]:
        """All feature values, in `Dictionary.fields` order. An unknown word may have fewer."""
        return self._source.features.rows[self._entry]

    @property
    def is_unknown(self) -> bool:
        """Whether the word is in neither the system dictionary nor a user dictionary."""
        return type(self._entry) is int and self._entry in self._source.features.unknown_entries

    @property
    def base_form(self) -> str:
        """The dictionary form, or the surface if the dictionary has none."""
        return self._source.features.base_form[self._entry] or self.surface

    @property
    def reading(self) -> str:
        """The reading, or the surface if the dictionary has none and cannot compose one."""
        return self._source.features.reading[self._entry] or (
            compose(self.surface)
            if (compose := self._source.features.compose_reading)
            else self.surface
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the token's values as str, int, bool and dict, which `json.dumps` accepts.

        The keys are "surface", "start", "end", "byte_start", "byte_end", "pos", "base_form",
        "reading", "is_unknown" and "fields". The last maps each name in `Dictionary.fields` to
        `token[name]`.
        """
        names = ("surface", "start", "end", "byte_start", "byte_end", *ROLES, "is_unknown")
        fields = {name: self[name] for name in self._source.features.schema["fields"]}
        return {name: getattr(self, name) for name in names} | {"fields": fields}

    def __getitem__(self, field: str) -> str:
        """Return the value of a dictionary field, or "*" if the entry has too few fields.

        Args:
            field: A name in `Dictionary.fields`. "surface", "pos", "base_form" and "reading" give
                the attribute of that name if the dictionary has no such field.

        Raises:
            FieldError: `field` is unknown.
        """
        features = self._source.features
        if field in ("surface", *ROLES) and field not in features.schema["fields"]:
            return str(getattr(self, field))
        value = features.get_value(self._entry, features.get_field_index(field))
        return NO_VALUE if value is None else value

    __iter__ = None  # Prevents iteration from falling back to __getitem__ with integers.

    def _get_key(self) -> tuple[object, ...]:
        return self.surface, self.start, self.end, self.details, self.is_unknown

    def __eq__(self, other: object) -> bool:
        return self._get_key() == other._get_key() if isinstance(other, Token) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.surface, self.start, self.end))

    def __str__(self) -> str:
        return self.surface

    def __repr__(self) -> str:
        return f"Token({self.surface!r}, {self.start}:{self.end}, {self.pos})"

    def __getstate__(self) -> dict[str, Any]:
        """Return the token's own values. Loading them needs neither its text nor the dictionary."""
        names = ("surface", "start", "end", "byte_start", "byte_end", "details", "is_unknown")
        return {name: getattr(self, name) for name in names} | {
            "schema": self._source.features.schema,
            "reading": self.reading,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        start, end = state["start"], state["end"]
        features = _build_single_row_features(
            state["schema"], state["details"], state["is_unknown"]
        )
        if not features.reading[0] and "reading" in state:
            features.restore_readings({state["surface"]: state["reading"]})
        offsets = {start: state["byte_start"], end: state["byte_end"]}
        source = create_instance(SOURCE_LAYOUT, ("", features, offsets))
        values = start, end, 0, state["surface"], features.pos[0] or NO_VALUE, source
        for name, value in zip(Token.__slots__, values, strict=True):
            object.__setattr__(self, name, value)


TOKEN_LAYOUT = describe_layout(Token, tuple(Token.__slots__))
SOURCE_LAYOUT = describe_layout(TokenSource, ("text", "features", "byte_offsets"))


def _build_single_row_features(
    schema: Schema, details: Sequence[str], is_unknown: bool
) -> Features:
    table = pack_rows([list(map(quote_field, details))], len(schema["fields"]))
    return Features(schema, [table], range(is_unknown))


def restore_token(
    text: str, schema: Schema, surface: str, start: int, end: int, details: Any, is_unknown: bool
) -> Token:
    """Return a Token with the given values. Releases up to 0.2.0 pickled one as these arguments."""
    features = _build_single_row_features(schema, details, is_unknown)
    return make_tokens(text, features, [start], [end], [0], [surface])[0]


def replace_features(
    token: Token, schema: Schema, details: Sequence[str], is_unknown: bool
) -> Token:
    """Return a copy of `token` whose features are those of no dictionary entry."""
    span = token.surface, token.start, token.end
    return restore_token(token._source.text, schema, *span, details, is_unknown)


class Tokens(list[Token]):
    """A list of tokens that a notebook renders as a table."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def _repr_html_(self) -> str:
        from html import escape

        def format_row(values: Iterable[object], tag: str) -> str:
            return (
                "<tr>"
                + "".join(f"<{tag}>{escape(str(value))}</{tag}>" for value in values)
                + "</tr>"
            )

        names = ("surface", "start", "end", *ROLES)
        rows = (
            format_row([*(getattr(t, n) for n in names), ",".join(t.details)], "td") for t in self
        )
        # These classes stop MathJax from rendering text between dollar signs as a formula.
        opening_tag = '<table class="tex2jax_ignore mathjax_ignore">'
        return f"{opening_tag}{format_row([*names, 'details'], 'th')}{''.join(rows)}</table>"


def tokens_to_columns(tokens: Sequence[Token]) -> Int64Array:
    """Return a (3, tokens) array of start offsets, end offsets and entry indexes.

    The index of an entry that a filter added is -1.
    """
    rows = [(t.start, t.end, -1 if type(t._entry) is AddedEntry else t._entry) for t in tokens]
    return np.array(rows, np.int64).reshape(-1, 3).T


def set_added_entry(token: Token, entry: AddedEntry) -> None:
    """Complete a new token, which no caller has seen yet."""
    field = token._source.features.role_fields["pos"]
    has_pos = field is not None and field < len(entry.details)
    object.__setattr__(token, "_entry", entry)
    object.__setattr__(token, "pos", (has_pos and entry.details[field or 0]) or NO_VALUE)


def make_tokens(
    text: str,
    features: Features,
    starts: Sequence[int],
    ends: Iterable[int],
    entries: Sequence[EntryKey],
    surfaces: Iterable[str],
) -> Tokens:
    """Create the tokens of one text from lists, without a kernel."""
    source = create_instance(SOURCE_LAYOUT, (text, features, None))
    pos = [features.pos[entry] or NO_VALUE for entry in entries]
    return Tokens(
        TOKEN_LAYOUT.create_instances(starts, ends, entries, surfaces, pos, repeat(source))
    )


def with_surface(token: Token, surface: str, keep_features: bool = True) -> Token:
    """Return a copy of `token` with the given `surface`, and the same offsets.

    Args:
        token: The token to copy.
        surface: The new surface.
        keep_features: False sets every feature but the tag to `*`. Use it to mask a word, since
            its base form, its reading and other fields spell it too.

    Raises:
        TypeError: `surface` is not a str.
    """
    if not isinstance(surface, str):
        raise TypeError(f"surface must be a str, not {surface!r:.60}")
    entry = token._entry
    if not keep_features:
        schema = token._source.features.schema
        row = zip(schema["fields"], token.details, strict=False)
        entry = AddedEntry(
            tuple(v if name in schema["pos_levels"] else NO_VALUE for name, v in row)
        )
    values = token.start, token.end, entry, surface, token.pos, token._source
    copy: Token = create_instance(TOKEN_LAYOUT, values)
    return copy


def get_token_source(token: Token) -> TokenSource:
    return token._source


def get_token_entry(token: Token) -> Any:
    """Return the index of the token's entry, or the AddedEntry that a filter gave it."""
    return token._entry
