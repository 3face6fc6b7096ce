"""The loop forms of `objects`, which call CPython's API.

An object is its address. Each function checks the types of its objects and the result of every
call. What it creates belongs to the current call (`hold_object`), so an error leaks nothing.

Allocating a container may run the garbage collector, and so any Python code. No function keeps a
borrowed reference from a mutable container across such an allocation.
"""

from typing import Any

import numpy as np

from kugiri.kernels.primitives.arrays_loop import U
from kugiri.kernels.primitives.native import conversion
from kugiri.kernels.primitives.native import cpython as c
from kugiri.kernels.primitives.native.arena import check_integer, check_object, hold_object
from kugiri.kernels.primitives.native.conversion import read_int, share_object
from kugiri.kernels.primitives.native.memory import get_address, store
from kugiri.kernels.types import CodePointArray, Float64Array, Int64Array, UInt16Array

_SIGNAL_CHECK_MASK = 0xFFFF
_ERROR_HANDLER = np.frombuffer(b"surrogatepass\0", np.uint8)


def _check_signals(index: int) -> None:
    """Let Ctrl-C interrupt a loop that creates millions of objects."""
    if index & _SIGNAL_CHECK_MASK == _SIGNAL_CHECK_MASK:
        check_integer(c.PyErr_CheckSignals())


def read_code_points(text: int) -> CodePointArray:
    codes = np.empty(check_integer(c.PyUnicode_GetLength(text)) + 1, np.uint32)
    check_object(c.PyUnicode_AsUCS4(text, get_address(codes), len(codes), 1))
    return codes


def read_integers(values: int) -> Int64Array:
    out = np.empty(get_length(values), np.int64)
    for i in range(len(out)):
        out[i] = read_int(check_object(c.PyList_GetItem(values, i)))
    return out


def get_length(values: int) -> int:
    return check_integer(c.PyList_Size(values))


def _share_item(values: int, index: int) -> int:
    return share_object(check_object(c.PyList_GetItem(values, index)))


def get_item(values: int, index: int) -> int:
    return hold_object(_share_item(values, index))


def create_list() -> int:
    return conversion.create_list(0)


def append_item(values: int, item: int) -> None:
    check_integer(c.PyList_Append(values, item))


def to_list(values: Int64Array) -> int:
    out = conversion.create_list(len(values))
    for i in range(len(values)):
        c.PyList_SetItem(out, i, check_object(c.PyLong_FromLongLong(values[i])))
    return out


def to_float_list(values: Float64Array) -> int:
    out = conversion.create_list(len(values))
    for i in range(len(values)):
        c.PyList_SetItem(out, i, check_object(c.PyFloat_FromDouble(values[i])))
    return out


def create_tuple(items: Any) -> int:
    out = hold_object(c.PyTuple_New(len(items)))
    for i in range(len(items)):
        c.PyTuple_SetItem(out, i, share_object(items[i]))
    return out


def take_items(values: int, index: Int64Array) -> int:
    out = conversion.create_list(len(index))
    for i in range(len(index)):
        c.PyList_SetItem(out, i, _share_item(values, index[i]))
    return out


def take_item_groups(values: int, index: Int64Array, offsets: Int64Array) -> int:
    out = conversion.create_list(max(len(offsets) - 1, 0))
    for group in range(len(offsets) - 1):
        items = take_items(values, index[offsets[group] : offsets[group + 1]])
        c.PyList_SetItem(out, group, share_object(items))
    return out


def _look_up_integer(container: int, key: int) -> int:
    """Return `int(container[key])`, and release `container`, which is a new reference."""
    key_object = c.PyLong_FromLongLong(key)
    item = c.PyObject_GetItem(container, key_object) if key_object else 0
    c.Py_DecRef(key_object)
    c.Py_DecRef(container)
    value = c.PyLong_AsLongLong(check_object(item))
    c.Py_DecRef(item)
    return check_integer(value)


def read_row(columns: int, index: int) -> Int64Array:
    out = np.empty(get_length(columns), np.int64)
    for i in range(len(out)):
        out[i] = _look_up_integer(_share_item(columns, i), index)
    return out


def look_up_integers(mappings: int, mapping_index: Int64Array, keys: Int64Array) -> Int64Array:
    out = np.empty(min(len(mapping_index), len(keys)), np.int64)
    for i in range(len(out)):
        out[i] = _look_up_integer(_share_item(mappings, mapping_index[i]), keys[i])
    return out


def _get_cached_string(cache: Any, key: int) -> int:
    """Return a new reference, or 0 if `cache` lacks `key`."""
    slot = key & len(cache.keys) - 1
    if key < 0 or not len(cache.keys) or cache.keys[U(slot)] != key:
        return 0
    return _share_item(cache.strings, slot)


def _cache_string(cache: Any, key: int, string: int) -> int:
    """Store and return `string`, a new reference or NULL. No Python code runs meanwhile."""
    check_object(string)
    slot = key & len(cache.keys) - 1
    if key >= 0 and len(cache.keys):
        if c.PyList_SetItem(cache.strings, slot, share_object(string)):
            c.Py_DecRef(string)
            check_object(0)
        cache.keys[U(slot)] = key
    return string


def slice_text(text: int, start: Int64Array, end: Int64Array, cache: Any, keys: Int64Array) -> int:
    count = min(len(start), len(end), len(keys))
    out = conversion.create_list(count)
    for i in range(count):
        string = _get_cached_string(cache, keys[i])
        if not string:
            string = _cache_string(cache, keys[i], c.PyUnicode_Substring(text, start[i], end[i]))
        c.PyList_SetItem(out, i, string)
        _check_signals(i)
    return out


def decode_utf16(
    units: UInt16Array, start: Int64Array, end: Int64Array, cache: Any, keys: Int64Array
) -> int:
    count = min(len(start), len(end), len(keys))
    out, byte_order = conversion.create_list(count), np.empty(1, np.int32)
    for i in range(count):
        string = _get_cached_string(cache, keys[i])
        if not string:
            if not 0 <= start[i] <= end[i] <= len(units):
                raise IndexError("a string is outside its table")
            byte_order[0] = -1  # little-endian, so that a leading U+FEFF is kept
            address, size = get_address(units) + 2 * start[i], 2 * (end[i] - start[i])
            string = c.PyUnicode_DecodeUTF16(
                address, size, get_address(_ERROR_HANDLER), get_address(byte_order)
            )
            _cache_string(cache, keys[i], string)
        c.PyList_SetItem(out, i, string)
    return out


def create_instance(layout: Any, values: Any) -> int:
    instance = hold_object(c.PyType_GenericAlloc(layout.instance_class, 0))
    for i in range(min(len(values), len(layout.slot_offsets))):
        store(instance + layout.slot_offsets[i], 0, share_object(values[i]))
    return instance


def create_span_instances(
    layout: Any,
    list_class: int,
    start: Int64Array,
    end: Int64Array,
    number: Int64Array,
    columns: tuple[int, int],
    shared: int,
) -> int:
    if len(layout.slot_offsets) != 6:
        raise ValueError("layout must have six slots")
    offsets, out = layout.slot_offsets, hold_object(c.PyType_GenericAlloc(list_class, 0))
    for i in range(min(len(start), len(end), len(number))):
        instance = check_object(c.PyType_GenericAlloc(layout.instance_class, 0))
        c.PyObject_GC_UnTrack(instance)
        # The list owns the instance from here on, and the instance owns each slot that is filled.
        conversion.append_new_object(out, instance)
        store(instance + offsets[0], 0, check_object(c.PyLong_FromLongLong(start[i])))
        store(instance + offsets[1], 0, check_object(c.PyLong_FromLongLong(end[i])))
        store(instance + offsets[2], 0, check_object(c.PyLong_FromLongLong(number[i])))
        store(instance + offsets[3], 0, _share_item(columns[0], i))
        store(instance + offsets[4], 0, _share_item(columns[1], i))
        store(instance + offsets[5], 0, share_object(shared))
        _check_signals(i)
    return out
