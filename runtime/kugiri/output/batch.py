"""The tokens of many texts, stored as columns."""

import copyreg
import operator
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kugiri.arrays import factorize
from kugiri.backend.engines import get_fastest_engine
from kugiri.caching import lazy_attribute
from kugiri.dictionary.features import NO_VALUE, Features
from kugiri.errors import FieldError, format_unknown_name
from kugiri.kernels.output import TOKENS, IndexGroups, TokenGroups, create_token_lists, gather_lists
from kugiri.kernels.spans import TokenSpans
from kugiri.kernels.types import AnyArray, BoolArray, Int64Array
from kugiri.kernels.utf8 import compute_utf8_offsets
from kugiri.output.creation import build_output_tables
from kugiri.output.strings import Categorical, Slices
from kugiri.output.tables import DEFAULT_COLUMNS, build_pandas_table, build_polars_table
from kugiri.output.tokens import ROLES, Token
from kugiri.text.batch import TextBatch

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

#: The non-string columns, each of which is an attribute of TokenBatch.
_ARRAY_COLUMNS = ("text_index", "start", "end", "byte_start", "byte_end", "is_unknown")
#: The number of texts that are converted to Python lists at a time.
_TEXTS_PER_BLOCK, _TEXTS_PER_COLUMN_BLOCK = 256, 4096


class TokenBatch:
    """The tokens of many texts, stored as columns. `segment_batch` returns one.

    It is a sequence with one item per text: `batch[i]` is the list of `Token` for text i, or None
    if that text was missing. Python objects are created only on request, so `surfaces`, `column`,
    `to_polars` and `to_pandas` are faster than iterating over tokens.

    The numpy arrays `start`, `end`, `byte_start`, `byte_end`, `text_index` and `is_unknown` have
    one row per token. The tokens of text i are the rows `offsets[i]:offsets[i + 1]`.

    Attributes:
        texts: The input texts, with "" for each missing one.
        missing: The indexes of the missing texts, which have no rows.
        offsets: (texts + 1,) the first row of each text, followed by the row count.
        start: (tokens,) the character offset of each token in its text.
        end: (tokens,) the exclusive end offset of each token in its text.
        entry: (tokens,) the index of each token's entry in `features`.
    """

    def __init__(
        self,
        texts: Sequence[str],
        missing: Collection[int],
        offsets: Int64Array,
        start: Int64Array,
        end: Int64Array,
        entry: Int64Array,
        features: Features,
        surface: Slices | Categorical,
    ) -> None:
        """Wrap existing columns. Applications call `segment_batch` instead.

        `surface` can be a Slices only if every entry, except those of unk.def, has one surface.
        """
        self.texts, self.missing, self.features = texts, frozenset(missing), features
        self.offsets, self.start, self.end, self.entry = offsets, start, end, entry
        self._surface = surface

    @classmethod
    def from_spans(
        cls,
        texts: Sequence[str],
        missing: Sequence[int],
        text: TextBatch,
        spans: TokenSpans,
        features: Features,
    ) -> "TokenBatch":
        """Return the batch for `spans`, whose offsets refer to the concatenated `text`."""
        # Overlapping tokens leave starts unsorted within a text, but they are sorted across texts.
        offsets = spans.start.searchsorted(text.offsets)
        text_start = text.offsets[:-1].repeat(np.diff(offsets))
        start, end = spans.start - text_start, spans.end - text_start
        surface = Slices(text.codes, spans.start, spans.end)
        return cls(texts, missing, offsets, start, end, spans.entry, features, surface)

    def replace(self, **changes: Any) -> "TokenBatch":
        """Return a new batch with the given constructor arguments changed."""
        names = ("texts", "missing", "offsets", "start", "end", "entry", "features")
        arguments: dict[str, Any] = {name: getattr(self, name) for name in names}
        arguments["surface"] = self._surface
        return TokenBatch(**arguments | changes)

    def take_rows(self, rows: Int64Array) -> "TokenBatch":
        """Return a batch of the tokens at `rows`, which must be sorted and may repeat."""
        return self.replace(
            offsets=rows.searchsorted(self.offsets),
            start=self.start.take(rows),
            end=self.end.take(rows),
            entry=self.entry.take(rows),
            surface=self._surface.select(rows),
        )

    @property
    def text_index(self) -> Int64Array:
        """The index of each token's text."""
        return np.arange(len(self)).repeat(np.diff(self.offsets))

    @property
    def is_unknown(self) -> BoolArray:
        """Whether each token is an unknown word."""
        return self.features.is_unknown(self.entry)

    @property
    def byte_start(self) -> Int64Array:
        """The start offset of each token in the UTF-8 encoding of its text."""
        return self._byte_spans[0]

    @property
    def byte_end(self) -> Int64Array:
        """The exclusive end offset of each token in the UTF-8 encoding of its text."""
        return self._byte_spans[1]

    @lazy_attribute
    def _byte_spans(self) -> tuple[Int64Array, Int64Array]:
        text = TextBatch.from_texts(self.texts)
        offset, text_start = compute_utf8_offsets(text.codes), text.offsets[self.text_index]
        return offset[text_start + self.start] - offset[text_start], offset[
            text_start + self.end
        ] - offset[text_start]

    def __len__(self) -> int:
        """Return the number of texts."""
        return len(self.texts)

    def __repr__(self) -> str:
        return f"<TokenBatch of {len(self):,} texts, {len(self.entry):,} tokens>"

    def __getitem__(self, index: int) -> list[Token] | None:
        """Return the tokens of text `index`, or None if that text was missing.

        Raises:
            IndexError: `index` is out of range. A negative index counts from the end.
            TypeError: `index` is not an integer. Slices are not supported.
        """
        index = range(len(self))[operator.index(index)]
        return next(self._iter_token_lists(index, index + 1))

    def __iter__(self) -> Iterator[list[Token] | None]:
        """Yield the list of tokens of each text, or None for a missing text."""
        for first in range(0, len(self), _TEXTS_PER_BLOCK):
            yield from self._iter_token_lists(first, min(first + _TEXTS_PER_BLOCK, len(self)))

    def surfaces(self) -> list[list[str] | None]:
        """Return one list of surfaces per text, or None for a missing text."""
        return self.column("surface")

    def column(self, name: str) -> list[list[str] | None]:
        """Return one list of token values per text, or None for a missing text.

        Args:
            name: "surface", "pos", "base_form" or "reading", which give the Token attribute of
                that name, or the name of a field in `Dictionary.fields`.

        Raises:
            FieldError: `name` is none of these.
        """
        return self.split_by_text(self.get_categorical(name))

    def field(self, name: str) -> list[list[str] | None]:
        """Return one list of `token[name]` values per text, or None for a missing text.

        Unlike `column`, this always reads the dictionary field, even if it is named like a Token
        attribute, as UniDic's "reading" is.

        Raises:
            FieldError: `name` is not in `Dictionary.fields`.
        """
        return self.split_by_text(self._get_field_column(self.features.get_field_index(name)))

    def to_polars(self, columns: str | Iterable[str] = DEFAULT_COLUMNS) -> "pl.DataFrame":
        """Return a polars DataFrame with one row per token. Lone surrogates become U+FFFD.

        Args:
            columns: One or more names that `column` accepts, or "text_index", "start", "end",
                "byte_start", "byte_end" or "is_unknown".

        Raises:
            FieldError: A column name is unknown.
            OptionError: `columns` is empty.
            ImportError: polars is not installed.
        """
        return build_polars_table(self.get_flat_column, columns)

    def to_pandas(self, columns: str | Iterable[str] = DEFAULT_COLUMNS) -> "pd.DataFrame":
        """Return a pandas DataFrame with one row per token. Lone surrogates become U+FFFD.

        Args:
            columns: One or more names that `column` accepts, or "text_index", "start", "end",
                "byte_start", "byte_end" or "is_unknown".

        Raises:
            FieldError: A column name is unknown.
            OptionError: `columns` is empty.
            ImportError: pandas is not installed.
        """
        return build_pandas_table(self.get_flat_column, columns)

    def list_column_names(self) -> list[str]:
        return ["surface", *ROLES, *_ARRAY_COLUMNS, *self.features.schema["fields"]]

    def get_flat_column(self, name: str) -> Categorical | AnyArray:
        """Return any column that `to_polars` accepts, with one row per token of the batch."""
        valid_names = dict.fromkeys(self.list_column_names())
        if name not in valid_names:
            raise FieldError(format_unknown_name("column", name, valid_names))
        array: AnyArray | None = getattr(self, name) if name in _ARRAY_COLUMNS else None
        return self.get_categorical(name) if array is None else array

    def get_categorical(self, name: str) -> Categorical:
        """Return the values of `column(name)` as one Categorical, with no object per token."""
        if name == "surface":
            return self._surfaces
        if name not in ROLES:
            if name not in (fields := self.features.schema["fields"]):
                raise FieldError(format_unknown_name("column", name, ["surface", *ROLES, *fields]))
            return self._get_field_column(self.features.get_field_index(name))
        field = self.features.role_fields[name]
        no_values = Categorical([NO_VALUE], np.zeros(len(self.entry), np.int64))
        values, indices = no_values if field is None else self._get_field_column(field)
        if name == "base_form" and "lemma" in self.features.schema:
            entries, indices = factorize(self.entry)
            values = list(map(self.features.base_form.__getitem__, entries.tolist()))
        if name == "pos":
            return Categorical([value or NO_VALUE for value in values], indices)
        column = Categorical(values, indices)
        missing_rows = column.evaluate_predicate({NO_VALUE, ""}.__contains__).nonzero()[0]
        defaults = self._select_surfaces(missing_rows)
        if name == "reading" and (compose := self.features.compose_reading):
            defaults = Categorical(list(map(compose, defaults.values)), defaults.indices)
        return column.replace_rows(missing_rows, defaults)

    def _get_field_column(self, field: int) -> Categorical:
        return Categorical(*self.features.factorize_field(field, self.entry))

    @lazy_attribute
    def _surfaces(self) -> Categorical:
        return (
            self._surface
            if isinstance(self._surface, Categorical)
            else self._select_surfaces(slice(None))
        )

    def _select_surfaces(self, rows: Int64Array | slice) -> Categorical:
        if isinstance(self._surface, Categorical):
            return self._surface.select(rows).remove_unused_values()
        # A dictionary entry has exactly one surface, so all of its tokens can share one str.
        return self._surface.select(rows).to_categorical(
            self.entry[rows], self.features.unknown_entries
        )

    def split_by_text(self, column: Categorical) -> list[list[Any] | None]:
        """Split a column into one list per text, with None for a missing text."""
        lists: list[Any] = []
        for first in range(0, len(self), _TEXTS_PER_COLUMN_BLOCK):
            lists += self._gather_lists(column, first, first + _TEXTS_PER_COLUMN_BLOCK)
        for index in self.missing:
            lists[index] = None
        return lists

    def _gather_lists(
        self, column: Categorical, first_text: int, stop_text: int
    ) -> list[list[str]]:
        groups = IndexGroups(column.indices, self.offsets[first_text : stop_text + 1])
        return get_fastest_engine().bind(gather_lists, groups)(column.values)

    def _iter_token_lists(self, first_text: int, stop_text: int) -> Iterator[list[Token] | None]:
        tables = build_output_tables(self.features, TOKENS, caches_surfaces=False)
        spans = TokenSpans(self.start, self.end, self.entry)
        groups = TokenGroups(spans, self.offsets[first_text : stop_text + 1])
        create_lists = get_fastest_engine().bind(create_token_lists, tables, groups)
        surfaces = self._gather_lists(self._surfaces, first_text, stop_text)
        token_lists = create_lists(list(self.texts[first_text:stop_text]), surfaces)
        for index, tokens in enumerate(token_lists, first_text):
            yield None if index in self.missing else tokens

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the texts, the columns and the rows of features in use, but not the dictionary."""
        entries, entry_index = factorize(self.entry)
        # The unknown entries come first, so that they are one range.
        order = np.argsort(~self.features.is_unknown(entries), kind="stable")
        state = {
            "texts": list(self.texts),
            "missing": self.missing,
            "columns": (self.offsets, self.start, self.end, order.argsort()[entry_index]),
            "surfaces": tuple(self._surfaces.remove_unused_values()),
            "schema": self.features.schema,
            "rows": [self.features.rows[entry] for entry in entries[order].tolist()],
            "unknown_count": int(self.features.is_unknown(entries).sum()),
        }
        if compose := self.features.compose_reading:
            lacks_reading = np.array([not self.features.reading[e] for e in entries.tolist()], bool)
            surfaces = self._select_surfaces(lacks_reading[entry_index].nonzero()[0]).values
            state["readings"] = {surface: compose(surface) for surface in surfaces}
        return copyreg.__newobj__, (TokenBatch,), state  # type: ignore[attr-defined]

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.texts, self.missing = state["texts"], state["missing"]
        self.offsets, self.start, self.end, self.entry = state["columns"]
        no_rows = Features(state["schema"], [], range(state["unknown_count"]))
        self.features = no_rows.append_rows(state["rows"])
        if "readings" in state:
            self.features.restore_readings(state["readings"])
        self._surface = Categorical(*state["surfaces"])
