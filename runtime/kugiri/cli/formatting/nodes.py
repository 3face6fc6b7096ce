"""The input of the formatters: a batch of results, and column views of its nodes."""

import csv
from collections.abc import Sequence

import numpy as np

from kugiri.caching import lazy_attribute
from kugiri.dictionary.features import Features
from kugiri.dictionary.lexicon import Lexicon
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.types import AnyArray, BoolArray, Int64Array
from kugiri.kernels.utf8 import compute_utf8_offsets
from kugiri.output.batch import TokenBatch
from kugiri.output.strings import Categorical, Slices
from kugiri.text.batch import TextBatch
from kugiri_formats.layout import ENTRY

#: MeCab's status values for nodes that are not words. A known word is 0, and an unknown word is 1.
BOS, EOS, END_OF_NBEST = 2, 3, 4


class OutputBatch:
    """Results to print. Each text of `tokens` is an input line, or one of a line's N-best results.

    line_number, rank, cost: (texts,). `cost` is empty without -N.
    is_filtered: whether the surfaces may differ from the text and from the entry.

    A *path column* has an element for each text's BOS, tokens and EOS, in that order. The cached
    properties are computed when a formatter first reads them.
    """

    #: With -m, three path columns: the marginal probability, alpha and beta.
    marginal_columns: tuple[AnyArray, ...] = ()

    def __init__(
        self,
        tokens: TokenBatch,
        lexicon: Lexicon,
        is_filtered: bool,
        line_number: Int64Array,
        cost: Sequence[int] | None = None,
    ) -> None:
        self.tokens, self.lexicon, self.is_filtered = tokens, lexicon, is_filtered
        self.line_number, self.cost = line_number, np.array(cost or (), np.int64)

    @lazy_attribute
    def rank(self) -> Int64Array:
        line_number = self.line_number
        return np.arange(len(line_number)) - line_number.searchsorted(line_number) + 1

    @lazy_attribute
    def text(self) -> TextBatch:
        return TextBatch.from_texts(self.tokens.texts)

    @lazy_attribute
    def text_index(self) -> Int64Array:
        return self.tokens.text_index

    @lazy_attribute
    def byte_offsets(self) -> Int64Array:
        return compute_utf8_offsets(self.text.codes)

    @lazy_attribute
    def space_start(self) -> Int64Array:
        """(tokens,): the position in `text` of the skipped whitespace that precedes each token."""
        char_property, tokens = self.lexicon.dictionary.char_property, self.tokens
        is_non_space = ~char_property.is_space[char_property.get_classes(self.text.codes)]
        non_space_end = np.maximum.accumulate(is_non_space * np.arange(1, len(is_non_space) + 1))
        line_start = self.text.offsets[self.text_index]
        start = line_start + tokens.start
        previous_token_end = np.maximum(np.append(0, line_start + tokens.end)[:-1], line_start)
        previous_end = np.maximum(np.append(0, non_space_end)[start], previous_token_end)
        space_start: Int64Array = np.minimum(previous_end, start)  # Tokens overlap in search mode.
        return space_start

    @lazy_attribute
    def on_best_path(self) -> BoolArray:
        """(tokens,): whether the line's best result has a token with the same span and entry."""
        tokens = self.tokens
        if not len(self.cost):
            return np.ones(len(tokens.entry), np.bool_)
        keys = np.stack(
            [self.line_number[self.text_index], tokens.start, tokens.end, tokens.entry], axis=1
        )
        _, first_index, inverse = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        on_best_path: BoolArray = self.rank[self.text_index[first_index[inverse.ravel()]]] == 1
        return on_best_path

    @lazy_attribute
    def path_costs(self) -> tuple[Int64Array, Int64Array]:
        """Two path columns: the connection cost and the cumulative cost."""
        tokens, path_length = self.tokens, np.diff(self.tokens.offsets) + 2
        bos_index = counts_to_offsets(path_length)[:-1]
        params = np.zeros(path_length.sum(), ENTRY)
        token_index = np.arange(len(tokens.entry)) + 2 * self.text_index + 1
        params[token_index] = self.lexicon.entries.view(ENTRY)[tokens.entry]
        matrix = self.lexicon.dictionary.arrays["matrix"]
        connection_cost = matrix[params["left_id"], np.roll(params["right_id"], 1)].astype(np.int64)
        connection_cost[bos_index] = 0
        cumulative_cost = (connection_cost + params["cost"]).cumsum()
        return connection_cost, cumulative_cost - cumulative_cost[bos_index].repeat(path_length)


class WordNodes:
    """The tokens of `batch` at the sorted indexes `rows`.

    Every column is (nodes,). Positions refer to `batch.text`.
    """

    def __init__(self, batch: OutputBatch, rows: Int64Array) -> None:
        self.batch, self.rows, self.features = batch, rows, batch.tokens.features
        self.entry: Int64Array = batch.tokens.entry[rows]

    @lazy_attribute
    def text_index(self) -> Int64Array:
        return self.batch.text_index[self.rows]

    @property
    def start(self) -> Int64Array:
        return self.batch.text.offsets[self.text_index] + self.batch.tokens.start[self.rows]

    @property
    def end(self) -> Int64Array:
        return self.batch.text.offsets[self.text_index] + self.batch.tokens.end[self.rows]

    @property
    def space_start(self) -> Int64Array:
        return self.batch.space_start[self.rows]

    @property
    def status(self) -> Int64Array:
        return self.features.is_unknown(self.entry).astype(np.int64)

    @property
    def word_param(self) -> AnyArray:
        """The left id, right id and cost of each node, with the dtype ENTRY."""
        return self.batch.lexicon.entries.view(ENTRY)[self.entry]

    @property
    def path_index(self) -> Int64Array:
        """The index of each node in the batch's path columns."""
        return self.rows + 2 * self.text_index + 1

    @property
    def on_best_path(self) -> BoolArray:
        return self.batch.on_best_path[self.rows]

    @property
    def is_first(self) -> BoolArray:
        """Whether each node is the first token of its text."""
        is_first: BoolArray = self.batch.tokens.offsets[self.text_index] == self.rows
        return is_first

    def get_column(self, name: str) -> Categorical:
        return self._tokens.get_categorical(name).remove_unused_values()

    @lazy_attribute
    def _tokens(self) -> TokenBatch:
        return self.batch.tokens.take_rows(self.rows)


class BosEosNodes:
    """One BOS, EOS or END_OF_NBEST node per text of `batch`, with the columns of WordNodes."""

    def __init__(self, batch: OutputBatch, status: int) -> None:
        self.batch, text_count = batch, len(batch.tokens)
        self.text_index = np.arange(text_count)
        self.entry = np.zeros(text_count, np.int64)
        self.status = self.entry + status
        self.word_param = np.zeros(text_count, ENTRY)
        self.on_best_path = self.is_first = np.ones(text_count, np.bool_)
        self._is_at_end = int(status != BOS)

    @property
    def start(self) -> Int64Array:
        return self.batch.text.offsets[self.text_index + self._is_at_end] - self._is_at_end

    end = space_start = start

    @property
    def path_index(self) -> Int64Array:
        boundary = self.text_index + self._is_at_end
        return self.batch.tokens.offsets[boundary] + 2 * boundary - self._is_at_end

    @lazy_attribute
    def features(self) -> Features:
        """A table whose only row is the dicrc's `bos-feature`."""
        metadata = self.batch.lexicon.dictionary.metadata
        row = next(csv.reader([metadata["dicrc"].get("bos-feature") or "BOS/EOS"]))
        schema = metadata["schema"].copy()
        schema["fields"] = [*schema["fields"], *row[len(schema["fields"]) :]]
        return Features(schema, [], range(0)).append_rows([row])

    def get_column(self, name: str) -> Categorical:
        return Categorical([""], self.entry)


Nodes = WordNodes | BosEosNodes


def slice_text(batch: OutputBatch, start: Int64Array, end: Int64Array) -> Categorical:
    """Return substrings of `batch.text`. The empty ones, often the majority, share one value."""
    is_non_empty = end > start
    values = Slices(batch.text.codes, start[is_non_empty], end[is_non_empty]).tolist()
    return Categorical(["", *values], is_non_empty.cumsum() * is_non_empty)
