"""The loop forms of `containers`. They follow the conventions of `primitives/objects_loop.py`.

A cache miss runs Python code, so no function keeps a borrowed reference across a lookup, and a list
is built by appending wherever that code could see it.
"""

from typing import Any

import numpy as np

from kugiri.kernels.primitives.native import conversion
from kugiri.kernels.primitives.native import cpython as c
from kugiri.kernels.primitives.native.arena import check_integer, check_object, hold_object
from kugiri.kernels.primitives.native.conversion import append_new_object, read_int, share_object
from kugiri.kernels.primitives.native.memory import (
    WORD_SIZE,
    declare_function,
    get_address,
    load,
    view_int64,
)
from kugiri.kernels.primitives.objects import create_tuple
from kugiri.kernels.types import CodePointArray, Int64Array, UInt8Array

PyByteArray_AsString = declare_function("PyByteArray_AsString", "p:p")
PyByteArray_Size = declare_function("PyByteArray_Size", "p:n")
PyDict_GetItemWithError = declare_function("PyDict_GetItemWithError", "pp:p")
PyIndex_Check = declare_function("PyIndex_Check", "p:i")
PyObject_SetItem = declare_function("PyObject_SetItem", "ppp:i")
PyUnicode_FromOrdinal = declare_function("PyUnicode_FromOrdinal", "i:p")
PyUnicode_Join = declare_function("PyUnicode_Join", "pp:p")

_CODE_POINT_COUNT = 0x110000
_SIGNAL_CHECK_MASK = 0xFFFF


def _poll_signals(index: int) -> None:
    if index & _SIGNAL_CHECK_MASK == _SIGNAL_CHECK_MASK:
        check_integer(c.PyErr_CheckSignals())


def _count_items(values: int) -> int:
    return check_integer(c.PyList_Size(values))


def _borrow_item(values: int, index: int) -> int:
    return check_object(c.PyList_GetItem(values, index))


def _borrow_field(row: int, field: int) -> int:
    return check_object(c.PyTuple_GetItem(row, field))


def to_bytes(values: Int64Array) -> int:
    return hold_object(c.PyBytes_FromStringAndSize(get_address(values), WORD_SIZE * len(values)))


def view_bytes(data: int) -> Any:
    length = check_integer(c.PyBytes_Size(data)) // WORD_SIZE
    return view_int64(check_object(c.PyBytes_AsString(data)), length)


def call_function(function: int, arguments: Any) -> int:
    return hold_object(c.PyObject_CallObject(function, create_tuple(arguments)))


def zip_lists(columns: Any) -> int:
    out = conversion.create_list(0)
    for i in range(_count_items(columns[0])):
        row = check_object(c.PyTuple_New(len(columns)))
        append_new_object(out, row)  # the list is now its only owner, as PyTuple_SetItem requires
        for field in range(len(columns)):
            c.PyTuple_SetItem(row, field, share_object(_borrow_item(columns[field], i)))
        _poll_signals(i)
    return out


def take_fields(rows: int, index: Int64Array, field: int) -> int:
    out = conversion.create_list(len(index))
    for i in range(len(index)):
        c.PyList_SetItem(out, i, share_object(_borrow_field(_borrow_item(rows, index[i]), field)))
    return out


def read_indexes(values: int) -> Int64Array:
    out = np.empty(_count_items(values), np.int64)
    for i in range(len(out)):
        value = _borrow_item(values, i)
        out[i] = read_int(value) if PyIndex_Check(value) else -1
    return out


def take_tuples(values: int, index: Int64Array, offsets: Int64Array) -> int:
    out = conversion.create_list(0)
    for group in range(len(offsets) - 1):
        members = index[offsets[group] : offsets[group + 1]]
        row = check_object(c.PyTuple_New(len(members)))
        append_new_object(out, row)
        for i in range(len(members)):
            c.PyTuple_SetItem(row, i, share_object(_borrow_item(values, members[i])))
        _poll_signals(group)
    return out


def _append_cached_value(out: int, cache: int, key: int) -> None:
    """Append `cache[key]` to `out`, and release `key`, which is a new reference."""
    value = PyDict_GetItemWithError(cache, key)
    if value:
        c.Py_IncRef(value)
    elif not c.PyErr_Occurred():
        value = c.PyObject_GetItem(cache, key)
    c.Py_DecRef(key)
    append_new_object(out, value)


def look_up_items(cache: int, keys: int) -> int:
    out = conversion.create_list(0)
    for i in range(_count_items(keys)):
        _append_cached_value(out, cache, share_object(_borrow_item(keys, i)))
        _poll_signals(i)
    return out


def look_up_slices(cache: int, text: int, start: Int64Array, end: Int64Array) -> int:
    out = conversion.create_list(0)
    for i in range(min(len(start), len(end))):
        key = check_object(c.PyUnicode_Substring(text, start[i], end[i]))
        _append_cached_value(out, cache, key)
        _poll_signals(i)
    return out


def _get_table_address(table: int) -> int:
    if PyByteArray_Size(table) != _CODE_POINT_COUNT:
        raise ValueError("table must have one byte per code point")
    return check_object(PyByteArray_AsString(table))


def look_up_flags(table: int, classify: int, codes: CodePointArray) -> UInt8Array:
    flags, address = np.empty(len(codes), np.uint8), _get_table_address(table)
    for i in range(len(codes)):
        code = np.int64(codes[i])
        flags[i] = load(address, code >> 3) >> 8 * (code & 7)  # little-endian
        if not flags[i]:
            value = call_function(classify, (hold_object(PyUnicode_FromOrdinal(code)),))
            key = hold_object(c.PyLong_FromLongLong(code))
            check_integer(PyObject_SetItem(table, key, value))
            flags[i], address = read_int(value), _get_table_address(table)
    return flags


def read_pieces(results: int, items: int) -> tuple[Int64Array, Int64Array, Int64Array]:
    counts, piece_count = np.empty(_count_items(results), np.int64), 0
    for i in range(len(counts)):
        counts[i] = check_integer(c.PyTuple_Size(_borrow_item(results, i)))
        piece_count += counts[i]
    start, end, position = np.empty(piece_count, np.int64), np.empty(piece_count, np.int64), 0
    for i in range(len(counts)):
        for j in range(counts[i]):
            piece = _borrow_field(_borrow_item(results, i), j)
            check_integer(c.PyList_Append(items, _borrow_field(piece, 0)))
            start[position] = read_int(_borrow_field(piece, 1))
            end[position] = read_int(_borrow_field(piece, 2))
            position += 1
    return counts, start, end


def get_text_length(text: int) -> int:
    return check_integer(c.PyUnicode_GetLength(text))


def get_text_lengths(texts: int) -> Int64Array:
    out = np.empty(_count_items(texts), np.int64)
    for i in range(len(out)):
        out[i] = get_text_length(_borrow_item(texts, i))
    return out


def take_slices(text: int, start: Int64Array, end: Int64Array) -> int:
    out = conversion.create_list(0)
    for i in range(min(len(start), len(end))):
        append_new_object(out, c.PyUnicode_Substring(text, start[i], end[i]))
        _poll_signals(i)
    return out


def splice_text(text: int, start: Int64Array, end: Int64Array, replacements: int) -> int:
    parts, position = conversion.create_list(0), 0
    for i in range(min(len(start), len(end))):
        if position < start[i]:
            append_new_object(parts, c.PyUnicode_Substring(text, position, start[i]))
        check_integer(c.PyList_Append(parts, _borrow_item(replacements, i)))
        position = end[i]
        _poll_signals(i)
    append_new_object(parts, c.PyUnicode_Substring(text, position, get_text_length(text)))
    return hold_object(PyUnicode_Join(hold_object(c.PyUnicode_Substring(text, 0, 0)), parts))
