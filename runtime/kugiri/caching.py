"""Caches that take no lock, and so are safe in a child that was forked while a thread used them."""

from collections.abc import Callable, Hashable
from typing import Any, Generic, Self, TypeVar, overload

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class BoundedCache(dict[Key, Value]):
    """`cache[key]` is `function(key)`. The cache is emptied when it has `max_size` items."""

    __slots__ = ("_function", "_max_size")

    def __init__(self, function: Callable[[Key], Value], max_size: int = 1 << 16) -> None:
        self._function, self._max_size = function, max_size

    def __missing__(self, key: Key) -> Value:
        return self.store(key, self._function(key))

    def store(self, key: Key, value: Value) -> Value:
        """Cache and return `value`, which must equal `function(key)`."""
        if len(self) >= self._max_size:
            self.clear()
        self[key] = value
        return value


class lazy_attribute(Generic[Value]):
    """`functools.cached_property` without its lock, which on Python 3.11 all instances share.

    Racing threads may each call the function, so its results must be interchangeable.
    """

    def __init__(self, function: Callable[[Any], Value]) -> None:
        self._function, self.__doc__ = function, function.__doc__

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...

    @overload
    def __get__(self, instance: object, owner: type) -> Value: ...

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return self
        return vars(instance).setdefault(self._function.__name__, self._function(instance))
