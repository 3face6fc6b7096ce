"""Convert a batch to a dataframe with one row per token. Each library is imported lazily."""

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from kugiri.errors import OptionError
from kugiri.kernels.types import AnyArray
from kugiri.output.strings import Categorical

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

#: Returns the named column, with one row per token.
ColumnGetter = Callable[[str], Categorical | AnyArray]

DEFAULT_COLUMNS = (
    *("text_index", "surface", "start", "end"),
    *("pos", "base_form", "reading", "is_unknown"),
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def normalize_column_names(columns: str | Iterable[str]) -> list[str]:
    names = [columns] if isinstance(columns, str) else list(dict.fromkeys(columns))
    if not names:
        raise OptionError("columns must name at least one column")
    return names


def build_polars_table(get_column: ColumnGetter, columns: str | Iterable[str]) -> "pl.DataFrame":
    import polars as pl

    def build_series(name: str, column: Categorical | AnyArray) -> pl.Series:
        if not isinstance(column, Categorical):
            return pl.Series(name, column)
        return pl.Series(name, _replace_surrogates(column.values), pl.String).gather(column.indices)

    return pl.DataFrame(
        [build_series(name, get_column(name)) for name in normalize_column_names(columns)]
    )


def build_pandas_table(get_column: ColumnGetter, columns: str | Iterable[str]) -> "pd.DataFrame":
    import pandas as pd

    def build_array(column: Categorical | AnyArray) -> object:
        if not isinstance(column, Categorical):
            return column
        return pd.Series(_replace_surrogates(column.values), dtype=str).array.take(column.indices)

    return pd.DataFrame(
        {name: build_array(get_column(name)) for name in normalize_column_names(columns)}
    )


def _replace_surrogates(values: list[str]) -> list[str]:
    """Replace lone surrogates with U+FFFD, because Arrow strings must be valid UTF-8."""
    try:
        "".join(values).encode()
    except UnicodeEncodeError:
        return [_SURROGATE.sub("\ufffd", value) for value in values]
    return values
