"""An exclusive writer lock, which the operating system releases when its process exits."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    def _wait_for_lock(descriptor: int) -> None:
        while True:
            try:
                return msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)
            except OSError as error:
                if error.errno != errno.EDEADLOCK:  # EDEADLOCK is only the 10-second timeout
                    raise

else:
    import fcntl

    def _wait_for_lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX)


@contextlib.contextmanager
def lock_for_writing(target: Path) -> Iterator[None]:
    """Block until no other process or thread holds the lock for `target`, and hold it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    path = target.with_name(f".{target.name}.lock")
    while True:
        with path.open("wb") as lock_file:
            _wait_for_lock(lock_file.fileno())
            try:
                is_current = os.path.samestat(os.fstat(lock_file.fileno()), path.stat())
            except FileNotFoundError:
                is_current = False
            if not is_current:  # the previous holder has removed this lock file
                continue
            try:
                yield
            finally:
                with contextlib.suppress(OSError):  # Windows cannot remove an open file
                    path.unlink()
            return
