"""Tokenize a pandas Series."""

from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from kugiri.arrays import to_object_array
from kugiri.dictionary.loading import DictionarySource
from kugiri.multilingual.tokenizer import MultilingualTokenizer, to_any_tokenizer
from kugiri.output.strings import Categorical
from kugiri.output.tables import normalize_column_names
from kugiri.segmenter import Segmenter
from kugiri.tokenizer import Tokenizer


def tokenize(
    texts: "pd.Series[Any]",
    tokenizer: Tokenizer | MultilingualTokenizer | Segmenter | DictionarySource,
    columns: str | Iterable[str] = "surface",
) -> "pd.Series[Any]":
    """Tokenize all texts of a Series as one batch.

    Args:
        texts: A Series of strings, which may contain nulls.
        tokenizer: A Tokenizer, a MultilingualTokenizer, a Segmenter or a dictionary.
        columns: A column name, such as "surface" or "reading", or a list of column names.

    Returns:
        A Series with the index and name of `texts`, which holds a list of tokens for each text
        and None for each null. A token is its value in the column, or a dict if `columns` is a
        list.

    Raises:
        TypeError: `texts` is not a Series, or contains a value that is neither str nor null.
        FieldError: A column name is unknown.
    """
    if not isinstance(texts, pd.Series):
        raise TypeError(f"texts must be a pandas Series, not {type(texts).__name__}")
    batch, names = to_any_tokenizer(tokenizer).segment_batch(texts), normalize_column_names(columns)
    values = [
        c.to_object_array() if isinstance(c, Categorical) else c
        for c in map(batch.get_flat_column, names)
    ]
    if isinstance(columns, str):
        tokens = values[0]
    else:
        rows = zip(*(column.tolist() for column in values), strict=True)
        tokens = to_object_array(list(map(dict, map(zip, repeat(names), rows))))
    lists = batch.split_by_text(Categorical(tokens.tolist(), np.arange(len(tokens))))
    return pd.Series(to_object_array(lists), texts.index, name=texts.name)
