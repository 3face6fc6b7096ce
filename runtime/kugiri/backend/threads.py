"""Run tasks in threads. Both engines release the GIL while they search."""

import _thread
import atexit
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

#: A signal that arrives just before a wait begins does not interrupt it, so waits are short.
_SIGNAL_CHECK_SECONDS = 0.02
#: One per running thread, which holds it until it ends.
_running_locks: set[_thread.LockType] = set()


def get_default_thread_count() -> int:
    """Return the number of CPUs that the process may use, by its affinity and its cgroup quota."""
    cpu_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cpu_count or 1, *read_cpu_quotas(Path("/"))])


@cache
def read_cpu_quotas(root: Path) -> list[int]:
    """Return the quota, in whole CPUs, of each Linux cgroup that limits this process."""
    mount, quotas = root / "sys/fs/cgroup", []
    for line in _read_text(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        # Version 2 has one hierarchy, with no controller name. A parent's quota applies too, and in
        # a container the mount itself may be the process's group.
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        relative = Path(group.lstrip("/"))
        for directory in (relative, *relative.parents):
            values = [
                v for n in names for v in _read_text(mount / controllers / directory / n).split()
            ]
            if len(values) == 2 and values[0].isdecimal():
                quotas.append(max(math.ceil(int(values[0]) / int(values[1])), 1))
    return quotas


def _read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace")
    except OSError:
        return ""


def map_in_threads(
    task_function: Callable[[Task], Result], tasks: Sequence[Task], thread_count: int
) -> list[Result]:
    """Return `task_function(task)` for each task, in order, or raise the first task's error.

    The calling thread only waits, so it handles Ctrl-C immediately. It uses bare threads and locks,
    because an exception from a signal handler can corrupt those of `threading`, which are Python
    code. The threads end with the call, since they would not survive a fork.
    """
    pending = deque(enumerate(tasks))
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}

    def run_tasks(lock: _thread.LockType) -> None:
        _running_locks.add(lock)
        with suppress(IndexError):  # no task is left
            while True:
                index, task = pending.popleft()
                try:
                    results[index] = task_function(task)
                except BaseException as error:
                    errors[index] = error
                    pending.clear()
        _running_locks.discard(lock)
        lock.release()

    locks = [_thread.allocate_lock() for _ in range(min(thread_count, len(tasks)))]
    try:
        for lock in locks:
            lock.acquire()
            try:
                _thread.start_new_thread(run_tasks, (lock,))
            except RuntimeError:  # the process may start no more threads, or is exiting
                run_tasks(lock)
        _wait_for_locks(locks)
    finally:
        pending.clear()
    if errors:
        raise errors.pop(min(errors))
    return [results[index] for index in range(len(tasks))]


def _wait_for_locks(locks: Iterable[_thread.LockType]) -> None:
    for lock in list(locks):
        while not lock.acquire(timeout=_SIGNAL_CHECK_SECONDS):
            pass
        lock.release()


# After Ctrl-C a task may still be reading arrays, which Python would free as it exits.
atexit.register(_wait_for_locks, _running_locks)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_running_locks.clear)
