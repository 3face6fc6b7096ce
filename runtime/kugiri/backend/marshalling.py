"""Convert the arguments and results of compiled kernels, by their annotations.

Compiled code checks no array's type or layout, so `pack` does.
"""

import struct
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, get_args, get_type_hints

import numpy as np

from kugiri.kernels.exports import EXPORTED_KERNELS
from kugiri.kernels.types import ELEMENT_TYPES


class PackedArguments(bytes):
    """Values as 64-bit words: a number itself, an array's address and length, an object's address.

    The fields of a named tuple follow one another.
    """

    #: The arrays and objects, which must live as long as their addresses.
    owners: list[Any]


@cache
def _get_annotations(annotated: Any) -> dict[str, Any]:
    return get_type_hints(annotated)


@cache
def get_parameter_types(annotated: Any) -> tuple[Any, ...]:
    """Return the annotations of a function's parameters, or of a named tuple's fields."""
    return tuple(hint for name, hint in _get_annotations(annotated).items() if name != "return")


@cache
def split_parameter_types(kernel: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """Return the annotations of the tables that an engine binds, and of the other parameters."""
    annotations = get_parameter_types(kernel)
    table_count = sum(map(is_named_tuple, annotations)) if EXPORTED_KERNELS[kernel] else 1
    return annotations[:table_count], annotations[table_count:]


def is_named_tuple(annotation: Any) -> bool:
    return hasattr(annotation, "_fields")


@cache
def count_words(annotation: Any) -> int:
    """Return the packed size of a value."""
    if is_named_tuple(annotation):
        return sum(map(count_words, get_parameter_types(annotation)))
    return 2 if annotation in ELEMENT_TYPES else 1


def pack(values: tuple[Any, ...], annotations: tuple[Any, ...]) -> PackedArguments:
    words: list[int] = []
    owners: list[Any] = []
    _append_words(values, annotations, words, owners)
    packed = PackedArguments(struct.pack(f"{len(words)}q", *words))
    packed.owners = owners
    return packed


def _append_words(
    values: tuple[Any, ...], annotations: tuple[Any, ...], words: list[int], owners: list[Any]
) -> None:
    for value, annotation in zip(values, annotations, strict=True):
        if annotation is int or annotation is bool:
            words.append(annotation(value))
        elif annotation is float:
            words += struct.unpack("q", struct.pack("d", value))
        elif (dtype := ELEMENT_TYPES.get(annotation)) is not None:
            if not isinstance(value, np.ndarray) or value.dtype != dtype or value.ndim != 1:
                raise TypeError(f"expected a one-dimensional array of {dtype}, got {value!r:.80}")
            owners.append(
                value if value.flags.c_contiguous and value.flags.aligned else value.copy()
            )
            words += owners[-1].__array_interface__["data"][0], len(value)
        elif is_named_tuple(annotation):
            _append_words(value, get_parameter_types(annotation), words, owners)
        else:
            owners.append(value)
            words.append(id(value))


def wrap_array_kernel(kernel: Any, compiled: Callable[[bytes], list[Any]]) -> Callable[..., Any]:
    """Give `kernel`'s interface to `compiled`, which takes packed values and returns a list."""
    annotations, result_type = get_parameter_types(kernel)[1:], _get_annotations(kernel)["return"]
    return lambda *arguments: _rebuild(iter(compiled(pack(arguments, annotations))), result_type)


def _rebuild(leaves: Iterator[Any], annotation: Any) -> Any:
    if annotation in ELEMENT_TYPES:
        return np.frombuffer(next(leaves), ELEMENT_TYPES[annotation])
    if is_named_tuple(annotation):
        return annotation._make([_rebuild(leaves, f) for f in get_parameter_types(annotation)])
    if fields := get_args(annotation):
        return tuple([_rebuild(leaves, field) for field in fields])
    return annotation(next(leaves))
