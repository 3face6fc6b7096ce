"""Tokenize text in eager, lazy and streaming polars queries."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from kugiri.dictionary.loading import DictionarySource
from kugiri.errors import FieldError
from kugiri.multilingual.tokenizer import MultilingualTokenizer, to_any_tokenizer
from kugiri.output.tables import normalize_column_names
from kugiri.segmenter import Segmenter
from kugiri.tokenizer import Tokenizer


def tokenize(
    text: str | pl.Expr,
    tokenizer: Tokenizer | MultilingualTokenizer | Segmenter | DictionarySource,
    columns: str | Iterable[str] = "surface",
) -> pl.Expr:
    """Build an expression that tokenizes a string column.

    Args:
        text: The name of a string column, or an expression that evaluates to one.
        tokenizer: A Tokenizer, a MultilingualTokenizer, a Segmenter or a dictionary.
        columns: A column name, such as "surface" or "reading", or a list of column names.

    Returns:
        An expression that evaluates to a list of tokens for each text, and to null for each null.
        A token is its value in the column, or a struct if `columns` is a list.

    Raises:
        FieldError: A column name is unknown, or is "text_index". This is raised before the query
            runs.
    """
    pipeline, names = to_any_tokenizer(tokenizer), normalize_column_names(columns)
    as_struct = not isinstance(columns, str)
    if "text_index" in names:
        raise FieldError(
            "the column 'text_index' is not supported in an expression; use with_row_index()"
        )

    def build_token_lists(texts: pl.Series) -> pl.Series:
        batch = pipeline.segment_batch(texts)
        table = batch.to_polars(names)
        tokens = table.to_struct() if as_struct else table.to_series()
        text_index = pl.Series(batch.text_index).set_sorted()
        frame = pl.DataFrame({"text_index": text_index, "tokens": tokens})
        lists = frame.group_by("text_index", maintain_order=True).agg("tokens")["tokens"]
        # Only texts with tokens have a group. The others select an appended row: [] or null.
        has_tokens = np.diff(batch.offsets) > 0
        row_index = np.where(has_tokens, has_tokens.cumsum() - 1, len(lists))
        row_index[list(batch.missing)] += 1
        return lists.append(pl.Series([[], None], dtype=lists.dtype)).gather(row_index)

    # This call also validates the column names before the query runs.
    dtype = build_token_lists(pl.Series([""])).dtype
    source = pl.col(text) if isinstance(text, str) else text
    return source.map_batches(build_token_lists, dtype, is_elementwise=True)
