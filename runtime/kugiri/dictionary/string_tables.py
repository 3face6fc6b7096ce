"""The tables of feature strings, and the CSV quoting in which they store values."""

from collections.abc import Sequence
from itertools import chain, zip_longest

import numpy as np

from kugiri.arrays import concatenate_ranges
from kugiri.kernels.primitives.objects import StringCache
from kugiri.kernels.types import AnyArray
from kugiri_formats.errors import ArtifactError
from kugiri_formats.layout import (
    STRING_ENCODING,
    STRING_END,
    Arrays,
    get_feature_array_name,
)

#: MeCab skips these characters at the start of a CSV field.
LEADING_WHITESPACE = " \t"


def pack_strings(joined: str) -> Arrays:
    """Build a string table from STRING_END-terminated strings. The first is that of ABSENT."""
    text = np.frombuffer(joined.encode(STRING_ENCODING, "surrogatepass"), "<u2")
    offset = np.append(0, np.flatnonzero(text == ord(STRING_END)) + 1).astype("<u4")
    return {"strings.text": text, "strings.offset": offset}


def unpack_strings(arrays: Arrays, ids: AnyArray) -> str:
    """Return the strings with the unique `ids`, concatenated and STRING_END-terminated."""
    offset, text = arrays["strings.offset"], arrays["strings.text"]
    start = offset.take(ids, mode="clip").astype(np.int64)
    sizes = offset[1:].take(ids, mode="clip") - start
    if len(ids) and (sizes.min() < 1 or max(sizes.sum(), (start + sizes).max()) > len(text)):
        raise make_corruption_error()
    code_units = text[concatenate_ranges(start, sizes)]
    return str(code_units.data, STRING_ENCODING, "surrogatepass")


def pack_rows(rows: Sequence[Sequence[str]], field_count: int) -> Arrays:
    """Build `field_count` feature columns and their string table from rows of raw values.

    If any row is longer, one extra column stores its remaining fields, each preceded by a comma.
    """
    if max(map(len, rows), default=0) > field_count:
        rows = [
            [*row[:field_count], quote_field(",".join(["", *row[field_count:]]))]
            if len(row) > field_count
            else row
            for row in rows
        ]
    columns = list(zip_longest(*rows))
    columns += [(None,) * len(rows)] * (field_count - len(columns))
    raw_values = [
        raw_value for raw_value in dict.fromkeys(chain(*columns)) if raw_value is not None
    ]
    # None receives the id ABSENT.
    id_by_value = dict(zip([None, *raw_values], range(len(raw_values) + 1), strict=True))
    arrays = pack_strings(STRING_END.join(["", *raw_values, ""]))
    for field, column in enumerate(columns):
        arrays[get_feature_array_name(field)] = np.fromiter(
            map(id_by_value.__getitem__, column), "<u4", len(rows)
        )
    return arrays


def quote_field(value: str) -> str:
    """Return `value` as a CSV field, which is the form that string tables store."""
    needs_quotes = "," in value or value.startswith(('"', *LEADING_WHITESPACE))
    return '"' + value.replace('"', '""') + '"' if needs_quotes else value


def unquote_field(raw_value: str) -> str:
    raw_value = raw_value.lstrip(LEADING_WHITESPACE)
    is_quoted = len(raw_value) > 1 and raw_value[0] == raw_value[-1] == '"'
    return raw_value[1:-1].replace('""', '"') if is_quoted else raw_value


def create_string_cache(size: int) -> StringCache:
    """`size` must be 0 or a power of two."""
    return StringCache(np.full(size, -1), [""] * size)


def make_corruption_error() -> ArtifactError:
    return ArtifactError(
        "the dictionary's features are corrupt; run `kugiri verify` to identify the file"
    )
