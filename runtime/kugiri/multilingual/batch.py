"""The tokens of many texts, which come from one TokenBatch per language."""

import copyreg
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from kugiri.arrays import factorize
from kugiri.caching import lazy_attribute
from kugiri.dictionary.features import NO_VALUE, Features
from kugiri.errors import FieldError, format_unknown_name
from kugiri.kernels.types import AnyArray, BoolArray, Int64Array
from kugiri.multilingual.routing import Run
from kugiri.multilingual.scripts import ENGLISH, find_english_bounds
from kugiri.multilingual.tokens import merge_tokens
from kugiri.output.batch import TokenBatch
from kugiri.output.strings import Categorical
from kugiri.output.tokens import ROLES, Token


class BatchPart(NamedTuple):
    """The runs that one dictionary analyzed, in order. Text i of `tokens` is `runs[i]`."""

    tokens: TokenBatch
    runs: list[Run]
    text_index: Int64Array  # (runs,)


class MultilingualBatch(TokenBatch):
    """A TokenBatch that also has the column "language".

    A field that a token's dictionary does not have is "*".
    """

    __module__ = "kugiri"

    def __init__(
        self, texts: Sequence[str], missing: Collection[int], parts: list[BatchPart]
    ) -> None:
        """Merge `parts`, of which there must be at least one."""
        self.texts, self.missing, self._parts = texts, frozenset(missing), parts
        part_offsets = [0, *accumulate(len(part.runs) for part in parts)]
        self._runs = [run for part in parts for run in part.runs]
        run_start = np.array([run.start for run in self._runs], np.int64)
        run_text = np.concatenate([part.text_index for part in parts])
        token_run = np.concatenate(
            [p.tokens.text_index + offset for p, offset in zip(parts, part_offsets, strict=False)]
        )
        # (tokens,): each row's index into the concatenated rows of the parts.
        self._order = np.argsort((run_text << 32 | run_start)[token_run], kind="stable")
        self._run_index = token_run[self._order]
        self.offsets = run_text[self._run_index].searchsorted(np.arange(len(texts) + 1))
        self.start = self._merge_arrays(lambda tokens: tokens.start) + run_start[self._run_index]
        self.end = self._merge_arrays(lambda tokens: tokens.end) + run_start[self._run_index]
        self.fields = list(
            dict.fromkeys(f for p in parts for f in p.tokens.features.schema["fields"])
        )

    def _merge_arrays(self, get_array: Callable[[TokenBatch], AnyArray]) -> AnyArray:
        return np.concatenate([get_array(part.tokens) for part in self._parts]).take(self._order)

    def _merge_columns(self, get_column: Callable[[TokenBatch], Categorical]) -> Categorical:
        values: list[str] = []
        indices = []
        for part in self._parts:
            column = get_column(part.tokens)
            indices.append(column.indices + len(values))
            values += column.values
        return Categorical(values, np.concatenate(indices).take(self._order))

    @property
    def is_unknown(self) -> BoolArray:
        """Whether each token is an unknown word."""
        return self._merge_arrays(lambda tokens: tokens.is_unknown)

    def get_categorical(self, name: str) -> Categorical:
        if name == "language":
            return self._languages
        if name == "surface" or name in ROLES:
            return self._merge_columns(lambda tokens: tokens.get_categorical(name))
        return self._merge_field(name, ["surface", "language", *ROLES])

    def field(self, name: str) -> list[list[str] | None]:
        return self.split_by_text(self._merge_field(name, []))

    def list_column_names(self) -> list[str]:
        return ["language", *(name for p in self._parts for name in p.tokens.list_column_names())]

    def _merge_field(self, name: str, other_names: list[str]) -> Categorical:
        if name not in self.fields:
            raise FieldError(format_unknown_name("column", name, [*other_names, *self.fields]))

        def get_field(tokens: TokenBatch) -> Categorical:
            features = tokens.features
            if name not in features.schema["fields"]:
                return Categorical([NO_VALUE], np.zeros_like(tokens.entry))
            return Categorical(
                *features.factorize_field(features.get_field_index(name), tokens.entry)
            )

        return self._merge_columns(get_field)

    @lazy_attribute
    def _languages(self) -> Categorical:
        index_by_language: dict[str, int] = {ENGLISH: 0}
        run_language = [
            index_by_language.setdefault(run.language, len(index_by_language)) for run in self._runs
        ]
        text_start = np.array([0, *accumulate(len(text) + 1 for text in self.texts)])[
            self.text_index
        ]
        bounds = np.array([*find_english_bounds("\n".join(self.texts)), np.iinfo(np.int64).max])
        index = bounds.searchsorted(text_start + self.start, "right")
        is_english = (index & 1 == 1) & (text_start + self.end <= bounds[index])
        indices = np.array(run_language, np.int64)[self._run_index] * ~is_english
        return Categorical(list(index_by_language), indices)

    @lazy_attribute
    def _runs_by_text(self) -> Mapping[int, list[tuple[Run, int, int]]]:
        """By text index, each run with the index of its part and its index in that part."""
        runs: dict[int, list[tuple[Run, int, int]]] = {}
        for part_index, part in enumerate(self._parts):
            for index, text_index in enumerate(part.text_index.tolist()):
                runs.setdefault(text_index, []).append((part.runs[index], part_index, index))
        return runs

    def _iter_token_lists(self, first_text: int, stop_text: int) -> Iterator[list[Token] | None]:
        token_lists = [
            part.tokens._iter_token_lists(
                *part.text_index.searchsorted([first_text, stop_text]).tolist()
            )
            for part in self._parts
        ]
        for index in range(first_text, stop_text):
            runs = sorted(self._runs_by_text.get(index, ()))
            results = [(run, next(token_lists[part_index]) or ()) for run, part_index, _ in runs]
            yield None if index in self.missing else merge_tokens(self.texts[index], results)

    def take_rows(self, rows: Int64Array) -> "MultilingualBatch":
        """Return a batch of the tokens at `rows`, which must be sorted and may repeat."""
        source_rows, parts, first_row = self._order[rows], [], 0
        for part in self._parts:
            stop_row = first_row + len(part.tokens.entry)
            part_rows = (
                source_rows[(source_rows >= first_row) & (source_rows < stop_row)] - first_row
            )
            parts.append(part._replace(tokens=part.tokens.take_rows(part_rows)))
            first_row = stop_row
        return MultilingualBatch(self.texts, self.missing, parts)

    @property
    def features(self) -> Features:  # type: ignore[override]
        """The rows in use. Each has the fields of its own dictionary, in their order."""
        return self._merged_rows[0]

    @property
    def entry(self) -> Int64Array:  # type: ignore[override]
        return self._merged_rows[1]

    @lazy_attribute
    def _merged_rows(self) -> tuple[Features, Int64Array]:
        rows: list[tuple[str, ...]] = []
        row_indexes, is_unknown = [], []
        for tokens, _, _ in self._parts:
            entries, inverse = factorize(tokens.entry)
            row_indexes.append(inverse + len(rows))
            rows += map(tokens.features.rows.__getitem__, entries.tolist())
            is_unknown.append(tokens.features.is_unknown(entries))
        # The unknown entries come first, so that they are one range.
        is_known = ~np.concatenate(is_unknown)
        order = np.argsort(is_known, kind="stable")
        schemas = (part.tokens.features.schema for part in self._parts)
        schema = max(schemas, key=lambda schema: len(schema["fields"]))
        features = Features(schema, [], range(len(rows) - int(is_known.sum())))
        entry = order.argsort()[np.concatenate(row_indexes)[self._order]]
        return features.append_rows([rows[index] for index in order.tolist()]), entry

    def __repr__(self) -> str:
        return f"<MultilingualBatch of {len(self):,} texts, {len(self.start):,} tokens>"

    def __reduce__(self) -> tuple[Any, ...]:
        parts = [
            (part.tokens, list(map(tuple, part.runs)), part.text_index) for part in self._parts
        ]
        state = {"texts": list(self.texts), "missing": self.missing, "parts": parts}
        return copyreg.__newobj__, (MultilingualBatch,), state  # type: ignore[attr-defined]

    def __setstate__(self, state: dict[str, Any]) -> None:
        parts = [
            BatchPart(t, list(map(Run._make, runs)), index) for t, runs, index in state["parts"]
        ]
        MultilingualBatch.__init__(self, state["texts"], state["missing"], parts)
