"""The loop forms of `primitives`, under the rules of `kernels.primitives.objects_loop`."""

import numpy as np

from kugiri.kernels.primitives.arrays_loop import U
from kugiri.kernels.primitives.native import conversion
from kugiri.kernels.primitives.native import cpython as c
from kugiri.kernels.primitives.native.arena import check_integer, check_object, hold_object
from kugiri.kernels.primitives.native.conversion import read_int, share_object
from kugiri.kernels.primitives.native.memory import declare_function, get_address
from kugiri.kernels.types import Int64Array

PyUnicode_DecodeUTF32 = declare_function("PyUnicode_DecodeUTF32", "pnpp:p")

_ERROR_HANDLER = np.frombuffer(b"surrogatepass\0", np.uint8)


def find_first_occurrences(keys: Int64Array) -> Int64Array:
    slot_count = 16
    while slot_count < 3 * len(keys):
        slot_count *= 2
    table = np.zeros(slot_count, np.int32)  # 1 + an index into `keys`, or 0 in an empty slot
    out, size = np.empty(len(keys), np.int64), 0
    for i in range(len(keys)):
        slot = (keys[i] ^ keys[i] >> 32) & slot_count - 1
        while table[U(slot)] and keys[U(table[U(slot)] - 1)] != keys[i]:
            slot = slot + 1 & slot_count - 1
        if not table[U(slot)]:
            table[U(slot)], out[U(size)] = i + 1, i
            size += 1
    return out[:size]


def _borrow_item(values: int, index: int) -> int:
    return check_object(c.PyList_GetItem(values, index))


def read_strings(strings: int) -> tuple[Int64Array, Int64Array]:
    offsets = np.zeros(check_integer(c.PyList_Size(strings)) + 1, np.int64)
    for i in range(len(offsets) - 1):
        offsets[i + 1] = offsets[i] + check_integer(c.PyUnicode_GetLength(_borrow_item(strings, i)))
    codes = np.empty(offsets[-1] + 1, np.uint32)
    for i in range(len(offsets) - 1):
        address, length = get_address(codes) + 4 * offsets[i], offsets[i + 1] - offsets[i]
        check_object(c.PyUnicode_AsUCS4(_borrow_item(strings, i), address, length, 0))
    return codes[:-1].astype(np.int64), offsets


def create_strings(codes: Int64Array, start: Int64Array, end: Int64Array) -> int:
    units, byte_order = codes.astype(np.uint32), np.full(1, -1, np.int32)  # U+FEFF is kept
    text = hold_object(
        PyUnicode_DecodeUTF32(
            get_address(units), 4 * len(units), get_address(_ERROR_HANDLER), get_address(byte_order)
        )
    )
    count = min(len(start), len(end))
    out = conversion.create_list(count)
    for i in range(count):
        c.PyList_SetItem(out, i, check_object(c.PyUnicode_Substring(text, start[i], end[i])))
    return out


def look_up_integer_lists(mapping: int, keys: int) -> tuple[Int64Array, Int64Array]:
    lengths = np.empty(check_integer(c.PyList_Size(keys)), np.int64)
    lists, total = np.empty(len(lengths), np.int64), 0
    for i in range(len(lengths)):
        key = hold_object(share_object(_borrow_item(keys, i)))
        lists[i] = hold_object(c.PyObject_GetItem(mapping, key))
        lengths[i] = check_integer(c.PyList_Size(lists[i]))
        total += lengths[i]
    out, size = np.empty(total, np.int64), 0
    for i in range(len(lengths)):
        for j in range(lengths[i]):
            out[U(size + j)] = read_int(_borrow_item(lists[i], j))
        size += lengths[i]
    return out, lengths


def _create_row(rows: int, index: int, length: int, start: int, end: int) -> int:
    """Store a tuple that begins with `start` and `end` in `rows`, which owns it, and return it."""
    row = check_object(c.PyTuple_New(length))
    c.PyList_SetItem(rows, index, row)
    c.PyTuple_SetItem(row, 0, check_object(c.PyLong_FromLongLong(start)))
    c.PyTuple_SetItem(row, 1, check_object(c.PyLong_FromLongLong(end)))
    return row


def create_span_rows(
    start: Int64Array,
    end: Int64Array,
    values: int,
    index: Int64Array,
    offsets: Int64Array,
    is_flat: bool,
) -> int:
    count = max(min(len(start), len(end), len(offsets) - 1), 0)
    out = conversion.create_list(count)
    for i in range(count):
        group = index[offsets[i] : offsets[i + 1]]
        items = row = _create_row(out, i, 2 + (len(group) if is_flat else 1), start[i], end[i])
        if not is_flat:
            items = check_object(c.PyTuple_New(len(group)))
            c.PyTuple_SetItem(row, 2, items)
        for j in range(len(group)):
            c.PyTuple_SetItem(items, 2 * is_flat + j, share_object(_borrow_item(values, group[j])))
    return out


def _read_new_offset(row: int, field: int, new_offsets: Int64Array) -> int:
    offset = read_int(check_object(c.PyTuple_GetItem(row, field)))
    if offset < 0 or offset >= len(new_offsets):
        raise IndexError("an offset is outside the text")
    return int(new_offsets[U(offset)])


def flatten_span_rows(rows: int, new_offsets: Int64Array) -> int:
    count = check_integer(c.PyList_Size(rows))
    out = conversion.create_list(count)
    for i in range(count):
        row = hold_object(share_object(_borrow_item(rows, i)))
        start, end = _read_new_offset(row, 0, new_offsets), _read_new_offset(row, 1, new_offsets)
        items = check_object(c.PyTuple_GetItem(row, 2))
        item_count = check_integer(c.PyTuple_Size(items))
        flat_row = _create_row(out, i, 2 + item_count, start, end)
        for j in range(item_count):
            c.PyTuple_SetItem(flat_row, 2 + j, share_object(c.PyTuple_GetItem(items, j)))
    return out
