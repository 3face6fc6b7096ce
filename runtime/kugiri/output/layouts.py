"""Describe immutable classes to the kernels, which fill the slots of their instances directly."""

import ctypes
from collections.abc import Iterable
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np

from kugiri.kernels.primitives.objects import InstanceLayout


@cache
def describe_layout(instance_class: type, slot_names: tuple[str, ...]) -> InstanceLayout:
    """Return the layout of a class whose only state is the slots `slot_names`."""
    setters = [getattr(instance_class, name).__set__ for name in slot_names]

    def create_instances(*columns: Iterable[Any]) -> list[Any]:
        """The first column is sized. The slot descriptors bypass any `__setattr__`."""
        count = len(columns[0])  # type: ignore[arg-type]
        instances: list[Any] = list(map(object.__new__, repeat(instance_class, count)))
        for set_slot, column in zip(setters, columns, strict=True):
            any(map(set_slot, instances, column))
        return instances

    # CPython does not publish the offsets, so they are read off an instance.
    markers = [object() for _ in slot_names]
    (probe,) = create_instances(*zip(markers))
    words = list((ctypes.c_size_t * (instance_class.__basicsize__ // 8)).from_address(id(probe)))
    offsets = np.array([8 * words.index(id(marker)) for marker in markers], np.int64)
    return InstanceLayout(instance_class, offsets, create_instances)
