"""Convert interned feature values to columns of string ids and one table of distinct strings."""

import numpy as np
import polars as pl

from kugiri.dictionary.string_tables import pack_strings
from kugiri.kernels.types import AnyArray, Int64Array
from kugiri_builder.sources.csv_fields import ESCAPED_COMMA, split_fields
from kugiri_builder.sources.interning import ABSENT_CODE, FieldInterner, InternedFields
from kugiri_formats.layout import ABSENT, STRING_END, Arrays, get_feature_array_name

#: Bounds the memory of the text that is being interned or packed.
_STRINGS_PER_BLOCK = 1 << 15


def intern_fields(features: pl.Series, field_count: int) -> InternedFields:
    """Split the rows' feature strings at commas, and assign equal values the same code."""
    interner = FieldInterner()
    for start in range(0, len(features), _STRINGS_PER_BLOCK):
        rows = features.slice(start, _STRINGS_PER_BLOCK)
        interner.append_columns(split_fields(rows, field_count))
    return interner.finish()


def build_feature_arrays(fields: InternedFields, entry_order: Int64Array) -> Arrays:
    """Assign string ids, and return the string table and the columns in `entry_order`.

    Fields with fewer distinct values are numbered first, so that their ids fit in one or two bytes.
    Within a field, ids follow the order of first use by the entries. Neither order depends on the
    order of the source rows. This empties `fields.blocks`, to free their memory early.
    """
    code_count = len(fields.strings)
    entry_index = np.empty(len(entry_order), np.int32)
    entry_index[entry_order] = np.arange(len(entry_order), dtype=np.int32)
    distinct_codes = [
        _list_codes_by_first_use(fields.get_column(field), entry_index, code_count)
        for field in range(fields.count_fields())
    ]
    string_id = np.full(code_count, -1, np.int32)
    string_id[ABSENT_CODE] = ABSENT
    numbered_codes: list[AnyArray] = []
    arrays: Arrays = {}
    for field, codes in sorted(enumerate(distinct_codes), key=lambda item: len(item[1])):
        new_codes = codes[string_id.take(codes) < 0]
        string_id[new_codes] = np.arange(len(new_codes)) + sum(map(len, numbered_codes)) + 1
        numbered_codes.append(new_codes)
        ids = string_id.take(fields.get_column(field))
        dtype = np.min_scalar_type(ids.max()).newbyteorder("<")
        arrays[get_feature_array_name(field)] = ids.astype(dtype).take(entry_order)
    fields.blocks.clear()
    return arrays | _build_string_table(fields.strings, np.concatenate(numbered_codes))


def _list_codes_by_first_use(codes: AnyArray, entry_index: AnyArray, code_count: int) -> AnyArray:
    """Return the distinct values of (rows,) `codes`, by their lowest (rows,) `entry_index`."""
    first_use = np.full(code_count, len(codes), np.int32)
    np.minimum.at(first_use, codes, entry_index)
    used_codes = np.flatnonzero(first_use < len(codes))
    keys = first_use.take(used_codes).astype(np.int64) << 32 | used_codes
    keys.sort()
    return keys.astype(np.uint32)


def _build_string_table(strings: pl.Series, codes: AnyArray) -> Arrays:
    """Return the table of the string of ABSENT, followed by the strings of `codes`."""
    table = pack_strings(STRING_END)
    text, offsets = bytearray(table["strings.text"].data), [table["strings.offset"]]
    for start in range(0, len(codes), _STRINGS_PER_BLOCK):
        block = strings.gather(codes[start : start + _STRINGS_PER_BLOCK])
        joined: str = block.str.join(STRING_END).item()
        table = pack_strings(joined.replace(ESCAPED_COMMA, ",") + STRING_END)
        text += table["strings.text"].data
        offsets.append(table["strings.offset"][1:] + offsets[-1][-1])
    return {"strings.text": np.frombuffer(text, "<u2"), "strings.offset": np.concatenate(offsets)}
