"""Conversions between Python objects and compiled values.

A function that returns an object gives a borrowed reference, which the call holds until it ends.
"""

from kugiri.kernels.primitives.native import cpython as c
from kugiri.kernels.primitives.native.arena import (
    check_integer,
    check_object,
    hold_object,
)
from kugiri.kernels.primitives.native.memory import get_address
from kugiri.kernels.types import AnyArray


def check_argument_count(count: int, expected_count: int) -> None:
    if count != expected_count:
        raise TypeError("a compiled kernel got the wrong number of arguments")


def get_packed_address(packed: int, expected_size: int) -> int:
    if check_integer(c.PyBytes_Size(packed)) != expected_size:
        raise TypeError("a compiled kernel got packed arguments of the wrong size")
    return check_object(c.PyBytes_AsString(packed))


def read_int(value: int) -> int:
    return check_integer(c.PyLong_AsLongLong(value))


def read_bool(value: int) -> bool:
    return check_integer(c.PyObject_IsTrue(value)) != 0


def read_float(value: int) -> float:
    number: float = c.PyFloat_AsDouble(value)
    check_integer(-1 if number == -1 else 0)
    return number


SCALAR_CONVERTERS = {int: read_int, bool: read_bool, float: read_float}


def share_object(value: int) -> int:
    """Return a new reference to `value`."""
    c.Py_IncRef(value)
    return value


def create_list(length: int) -> int:
    return hold_object(c.PyList_New(length))


def append_new_object(output: int, item: int) -> None:
    """Append a new reference, which may be NULL, to a list."""
    status = c.PyList_Append(output, check_object(item))
    c.Py_DecRef(item)
    check_integer(status)


def append_integer(output: int, value: int) -> None:
    append_new_object(output, c.PyLong_FromLongLong(value))


def append_array(output: int, array: AnyArray) -> None:
    """Append a copy as a bytearray, since the arena's memory does not outlive the call."""
    size = len(array) * array.itemsize
    append_new_object(output, c.PyByteArray_FromStringAndSize(get_address(array), size))
