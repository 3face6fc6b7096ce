"""Process the blocks of a large file on threads, with only a few of them in memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MAX_PENDING_ITEMS = 3


def map_with_prefetch(
    function: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Iterator[_Result]:
    """Yield `function(item)` in order, while threads compute the next few results.

    Unlike `Executor.map` before Python 3.14, this consumes `items` lazily.
    """
    pending: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(_MAX_PENDING_ITEMS - 1) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) == _MAX_PENDING_ITEMS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
