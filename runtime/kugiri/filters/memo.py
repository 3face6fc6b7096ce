"""The cache of a rule's results, which is bounded in bytes as well as in items."""

from collections.abc import Callable
from typing import Any

_MAX_CACHE_BYTES = 1 << 25
#: Estimates: the tuples, integers and string headers of a word or a piece; and one character in a
#: key together with its copy in the result.
WORD_BYTES, CHARACTER_BYTES = 200, 8


class RuleCache(dict[Any, Any]):
    """`cache[key]` is `rule(key)`. It takes no lock, and is emptied when it is full.

    `measure` estimates the bytes of a key and its result. If it is None, nothing is stored.
    """

    __slots__ = ("_byte_count", "_measure", "_rule")

    def __init__(
        self, rule: Callable[[Any], Any], measure: Callable[[Any, Any], int] | None
    ) -> None:
        self._rule, self._measure, self._byte_count = rule, measure, 0

    def __missing__(self, key: Any) -> Any:
        result = self._rule(key)
        if self._measure and (byte_count := self._measure(key, result)) <= _MAX_CACHE_BYTES >> 6:
            self._byte_count += byte_count
            if self._byte_count > _MAX_CACHE_BYTES:
                self._byte_count = byte_count
                self.clear()
            self[key] = result
        return result
