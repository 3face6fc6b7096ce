"""Feature columns, which store one string-table id per entry.

A *raw value* is a CSV field as the source wrote it, and a *value* is that field unquoted.
"""

import re
from bisect import bisect_right
from codecs import utf_16_le_decode
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kugiri.arrays import factorize, take_clipped, to_object_array
from kugiri.backend.engines import get_fastest_engine
from kugiri.caching import BoundedCache, lazy_attribute
from kugiri.dictionary.readings import ReadingComposer
from kugiri.dictionary.string_tables import (
    LEADING_WHITESPACE,
    create_string_cache,
    make_corruption_error,
    pack_rows,
    quote_field,
    unpack_strings,
    unquote_field,
)
from kugiri.errors import FieldError, format_unknown_name
from kugiri.kernels.lookup import FeatureTable, read_raw_values
from kugiri.kernels.types import AnyArray, BoolArray, Int64Array, ObjectArray
from kugiri_formats.layout import (
    ABSENT,
    STRING_END,
    Arrays,
    get_feature_array_name,
)
from kugiri_formats.metadata import Schema

#: The placeholder for a missing value in MeCab dictionaries.
NO_VALUE = "*"
_MAX_CACHED_ROWS, _STRING_CACHE_SIZE = 1 << 15, 1 << 12
_CSV_FIELD = re.compile(r'("(?:[^"]|"")*"|[^,]*),')


Value = TypeVar("Value")


class AddedEntry(NamedTuple):
    """The features of a token that a filter created. It stands in for an entry's index."""

    details: tuple[str, ...]
    #: The tags of the tokens that were merged into it, if it also matches those.
    component_tags: frozenset[str] = frozenset()


EntryKey = int | AddedEntry


class _EntryCache(BoundedCache[EntryKey, Value]):
    """Stores nothing for an AddedEntry, whose size has no limit."""

    __slots__ = ()

    def __missing__(self, key: EntryKey) -> Value:
        return self._function(key) if type(key) is AddedEntry else super().__missing__(key)


class Features:
    """The features of every entry that a token can refer to.

    Entry indexes run consecutively through `tables`: the system dictionary's first, then those of
    user dictionaries and filters. A user table can have one extra column, which stores all raw
    values beyond the last field of the schema.
    """

    def __init__(self, schema: Schema, tables: Sequence[Arrays], unknown_entries: range) -> None:
        self.schema, self.tables, self.unknown_entries = schema, tuple(tables), unknown_entries
        self.field_count = len(schema["fields"])
        entry_counts = (
            len(table.get("entries", table.get(get_feature_array_name(0), ()))) for table in tables
        )
        self._first_entry = [0, *accumulate(entry_counts)]
        self._first_string = [0, *accumulate(len(table["strings.offset"]) for table in tables)]
        self._columns = [
            [table[get_feature_array_name(i)] for i in range(self.field_count)] for table in tables
        ]
        extra_name = get_feature_array_name(self.field_count)
        self._extra_columns = {
            table_index: table[extra_name]
            for table_index, table in enumerate(tables)
            if extra_name in table
        }
        self._field_indexes = {name: index for index, name in enumerate(schema["fields"])}
        role_names = {
            "pos": schema["pos"],
            "base_form": schema["base_form"],
            "reading": schema["reading"],
        }
        self.role_fields = {
            role: self._field_indexes.get(field or "") for role, field in role_names.items()
        }
        self._row_readers = BoundedCache(self._bind_row_reader)
        #: By entry, the values of its row, which may have fewer or more than the schema's fields.
        self.rows = _EntryCache(self._read_row, _MAX_CACHED_ROWS)
        self.pos, self.base_form, self.reading = map(
            self.get_field_values, self.role_fields.values()
        )
        if "lemma" in schema:
            self.base_form = _EntryCache(self._derive_base_form)
        #: Gives the reading of a surface whose entry has none. If None, that is the surface.
        self.compose_reading: Callable[[str], str] | None = None
        if tables and "readings.chars" in tables[0]:
            read_reading = self.create_field_reader(self.role_fields["reading"])
            self.compose_reading = ReadingComposer(tables[0], read_reading)

    def _derive_base_form(self, entry: EntryKey) -> str:
        from kugiri.dictionary.lemmas import derive_base_form

        return derive_base_form(self.schema, self._read_row(entry))

    def restore_readings(self, readings: Mapping[str, str]) -> None:
        """Set the composed `readings` by surface, for unpickled features with no dictionary."""
        self.compose_reading = lambda surface: readings.get(surface, surface)

    def __len__(self) -> int:
        return self._first_entry[-1]

    def append_rows(self, rows: Sequence[Sequence[str]]) -> "Features":
        """Return new Features with one entry per row of values, indexed from `len(self)`."""
        quote = BoundedCache(quote_field).__getitem__
        table = pack_rows([list(map(quote, row)) for row in rows], self.field_count)
        return Features(self.schema, [*self.tables, table], self.unknown_entries)

    def append_copies(self, entries: Int64Array) -> "Features":
        """Return new Features with copies of the sorted `entries`, indexed from `len(self)`."""
        tables = list(self.tables)
        for table_index, _, local_ids in _group_by_table(entries, self._first_entry):
            if len(local_ids):
                table = self.tables[table_index]
                copies = {name: table[name] for name in ("strings.text", "strings.offset")}
                columns = (name for name in table if name.startswith("features."))
                copies |= {name: table[name][local_ids] for name in columns}
                tables.append(copies | {"entries": local_ids})  # Only its length is used.
        return Features(self.schema, tables, self.unknown_entries)

    def get_field_index(self, field: str) -> int:
        if field not in self._field_indexes:
            raise FieldError(format_unknown_name("field", field, self._field_indexes))
        return self._field_indexes[field]

    def is_unknown(self, entries: Int64Array) -> BoolArray:
        return (entries >= self.unknown_entries.start) & (entries < self.unknown_entries.stop)

    # Scalar access, used by Token.

    def get_value(self, entry: EntryKey, field: int) -> str | None:
        """Return the value of `field`, or None if the entry's row has too few fields."""
        row = self.rows[entry]
        return row[field] if field < len(row) else None

    def get_field_values(self, field: int | None) -> Mapping[EntryKey, str]:
        """Return a mapping from an entry to its value of `field`, or to "" if it has none."""

        def get_present_value(entry: EntryKey) -> str:
            value = None if field is None else self.get_value(entry, field)
            return "" if value is None or value == NO_VALUE else value

        return _EntryCache(get_present_value)

    def create_field_reader(self, field: int | None) -> Callable[[EntryKey], str]:
        """Return an uncached form of `get_field_values`, which decodes only the one field."""
        if field is None:
            return lambda _: ""
        first_entry = self._first_entry
        tables = [
            (columns[field].data, table["strings.offset"].data, table["strings.text"].data)
            for columns, table in zip(self._columns, self.tables, strict=True)
        ]

        def read_value(entry: EntryKey) -> str:
            if isinstance(entry, AddedEntry):
                value = entry.details[field] if field < len(entry.details) else ""
                return "" if value == NO_VALUE else value
            table = 0 if entry < first_entry[1] else bisect_right(first_entry, entry) - 1
            try:
                column, offsets, units = tables[table]
                string_id = column[entry - first_entry[table]]
                start, stop = offsets[string_id], offsets[string_id + 1] - 1
            except IndexError:
                raise make_corruption_error() from None
            if not start <= stop < len(units):
                raise make_corruption_error()
            value = utf_16_le_decode(units[start:stop], "surrogatepass", True)[0]
            if value[:1] in '" \t':
                value = unquote_field(value)
            return "" if value == NO_VALUE else value

        return read_value

    def get_row(self, entry: EntryKey) -> tuple[str, ...]:
        return self.rows[entry]

    def _read_row(self, entry: EntryKey) -> tuple[str, ...]:
        if isinstance(entry, AddedEntry):
            return entry.details
        values, quoted = self._read_raw_row(entry)
        for index in quoted:
            values[index] = unquote_field(values[index])
        if len(values) > self.field_count:
            values[-1:] = map(unquote_field, _CSV_FIELD.findall(values[-1][1:] + ","))
        return tuple(values)

    def format_raw_row(self, entry: int) -> str:
        """The scalar form of `format_raw_rows`."""
        values, _ = self._read_raw_row(entry)
        extra_fields = unquote_field(values.pop()) if len(values) > self.field_count else ""
        return ",".join(values) + extra_fields

    def _read_raw_row(self, entry: int) -> tuple[list[str], list[int]]:
        table = bisect_right(self._first_entry, entry) - 1
        try:
            return self._row_readers[table](entry - self._first_entry[table])
        except IndexError:
            raise make_corruption_error() from None

    def _bind_row_reader(self, table: int) -> Callable[[int], tuple[list[str], list[int]]]:
        arrays, engine = self.tables[table], get_fastest_engine()
        extra_columns = [self._extra_columns[table]] if table in self._extra_columns else []
        columns: list[Any] = [column.data for column in self._columns[table] + extra_columns]
        # Sharing strings pays only in a table that has many rows.
        is_large = self._first_entry[table + 1] - self._first_entry[table] > _STRING_CACHE_SIZE
        cache = create_string_cache(_STRING_CACHE_SIZE * is_large)
        strings = arrays["strings.offset"], arrays["strings.text"]
        return engine.bind(read_raw_values, FeatureTable(columns, *strings, cache))

    def _format_extra_fields(self, entry: int) -> str:
        """Return the raw values beyond the last field, each preceded by a comma."""
        table = bisect_right(self._first_entry, entry) - 1
        if table not in self._extra_columns:
            return ""
        string_id = self._extra_columns[table][entry - self._first_entry[table]]
        return unquote_field(unpack_strings(self.tables[table], np.array([string_id]))[:-1])

    # Vectorized access, used by TokenBatch and the filters.

    def get_string_ids(self, field: int, entries: Int64Array) -> AnyArray:
        """Return each entry's string id in `field`. Equal ids imply equal raw values."""
        if len(self.tables) == 1:
            return self._columns[0][field].take(entries)
        ids = np.empty(len(entries), np.int64)
        for table, indexes, local_ids in _group_by_table(entries, self._first_entry):
            string_ids = self._columns[table][field].take(local_ids).astype(np.int64)
            ids[indexes] = np.where(
                string_ids == ABSENT, ABSENT, string_ids + self._first_string[table]
            )
        return ids

    def list_string_ids(self, field: int) -> Int64Array:
        """Return the sorted string ids that occur in `field`."""
        parts = []
        for columns, first_id in zip(self._columns, self._first_string, strict=False):
            is_present = np.zeros(int(columns[field].max(initial=0)) + 1, np.bool_)
            is_present[columns[field]] = True
            parts.append(is_present.nonzero()[0] + first_id)
        return np.concatenate(parts)

    def map_field(self, field: int, function: Callable[[str], int], dtype: type) -> AnyArray:
        """Return `function(raw value of field)` per entry, with one call per string id."""
        parts = []
        for columns, first_id in zip(self._columns, self._first_string, strict=False):
            # The builder assigns ids field by field, so a low-cardinality field has small ids.
            ids = np.arange(min(int(columns[field].max(initial=0)) + 1, self._first_string[-1]))
            results: AnyArray = np.array(
                list(map(function, self.decode_raw_values(ids + first_id))), dtype
            )
            parts.append(take_clipped(results, columns[field]))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def decode_raw_values(self, ids: Int64Array) -> list[str]:
        """Return the raw values of the sorted string `ids`. That of ABSENT is empty."""
        groups = _group_by_table(ids, self._first_string)
        joined = "".join(
            unpack_strings(self.tables[table], local_ids) for table, _, local_ids in groups
        )
        raw_values = joined.split(STRING_END)[:-1]
        if len(raw_values) != len(ids):
            raise make_corruption_error()
        return raw_values

    def factorize_field(self, field: int, entries: Int64Array) -> tuple[list[str], Int64Array]:
        """Return the values that `entries` have in `field`, and each entry's index into them.

        The value is NO_VALUE for a row that has too few fields.
        """
        ids, inverse = factorize(self.get_string_ids(field, entries))
        values = self.decode_raw_values(ids)
        joined = STRING_END + STRING_END.join(values)
        if '"' in joined or any(STRING_END + char in joined for char in LEADING_WHITESPACE):
            values = list(map(unquote_field, values))
        if len(ids) and ids[0] == ABSENT:
            values[0] = NO_VALUE
        return values, inverse

    @lazy_attribute
    def distinct_tags(self) -> list[tuple[str, ...]]:
        """Each combination of part-of-speech levels that some entry has."""
        tags: list[tuple[str, ...]] = [()]
        entries, tag_index = np.arange(len(self)), np.zeros(len(self), np.int64)
        for level in self.schema["pos_levels"]:
            values, value_index = self.factorize_field(self.get_field_index(level), entries)
            pairs, tag_index = factorize(tag_index * len(values) + value_index)
            tags = [
                (*tags[pair // len(values)], values[pair % len(values)]) for pair in pairs.tolist()
            ]
        return tags

    def format_raw_rows(self, entries: Int64Array) -> ObjectArray:
        """Return each entry's feature string exactly as MeCab prints it."""
        unique_entries, entry_inverse = factorize(entries)
        columns = []
        for field in range(self.field_count):
            ids, inverse = factorize(self.get_string_ids(field, unique_entries))
            raw_values = to_object_array(self.decode_raw_values(ids))
            if field:
                raw_values[ids != ABSENT] = "," + raw_values[ids != ABSENT]
            columns.append(raw_values[inverse].tolist())
        if self._extra_columns:
            columns.append(list(map(self._format_extra_fields, unique_entries.tolist())))
        rows = (
            list(map("".join, zip(*columns, strict=True)))
            if columns
            else [""] * len(unique_entries)
        )
        return to_object_array(rows)[entry_inverse]


def _group_by_table(
    ids: Int64Array, table_offsets: list[int]
) -> Iterator[tuple[int, Int64Array, Int64Array]]:
    """Yield each table's index, the indexes of its elements in `ids`, and their local ids."""
    for table in range(len(table_offsets) - 1):
        indexes = ((ids >= table_offsets[table]) & (ids < table_offsets[table + 1])).nonzero()[0]
        yield table, indexes, ids[indexes] - table_offsets[table]
