"""Atomic output: a file or directory changes only after its new contents are complete."""

import os
import re
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from kugiri_formats.locking import lock_for_writing

#: Paths that denote an open file descriptor, even if the descriptor refers to a regular file.
_DESCRIPTOR_PATH = re.compile(r"/dev/std(?:out|err)|/(?:dev|proc/\w+)/fd/[0-9]+")
_TERMINATION_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


class DirectoryNotEmptyError(FileExistsError):
    """The target of `create_directory_atomically` already contains files."""


def is_replaceable(path: str) -> bool:
    """Return whether `path` is a regular file or is absent, not a pipe, device or descriptor."""
    if _DESCRIPTOR_PATH.fullmatch(path):
        return False
    return Path(path).is_file() or not Path(path).exists()


@contextmanager
def open_atomically(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Yield a binary file whose contents replace `path` if the block raises no exception.

    A symbolic link is followed. An existing file keeps its permissions, owner and hard links;
    if a rename would lose those, or is impossible, the complete contents are copied over it
    instead. The temporary file is removed after an exception and, on the main thread, after
    SIGINT, SIGTERM or SIGHUP.

    Args:
        path: A path for which `is_replaceable` is true.

    Raises:
        OSError: `path` is not writable. This is raised before the block runs.
    """
    target = Path(os.path.realpath(path))
    directory, target_exists = target.parent, os.path.lexists(target)
    if target_exists:
        target.open("ab").close()  # a rename would not fail on a read-only file
        if not os.access(directory, os.W_OK):
            import tempfile

            directory = Path(tempfile.gettempdir())
    temporary_path = directory / f".kugiri-{os.urandom(6).hex()}.partial"
    with _remove_on_exit(temporary_path):
        try:
            temporary_path.touch(0o600 if target_exists else 0o666, exist_ok=False)
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        with temporary_path.open("wb") as stream:
            yield stream
        if not target_exists:
            temporary_path.replace(target)
        elif not _try_rename(temporary_path, target):
            shutil.copyfile(temporary_path, target)


def _try_rename(source: Path, target: Path) -> bool:
    """Rename `source` over `target`, unless `target` would lose its owner or its hard links."""
    old, new = target.stat(), source.stat()
    if old.st_nlink == 1 and (old.st_uid, old.st_gid) == (new.st_uid, new.st_gid):
        with suppress(OSError):  # the target may be a mount point, or its directory read-only
            shutil.copystat(target, source)
            os.utime(source)
            source.replace(target)
            return True
    return False


@contextmanager
def _remove_on_exit(path: Path) -> Iterator[None]:
    """Remove `path` when the block exits or a signal terminates the process inside it."""

    def remove_and_terminate(signal_number: int, _frame: object) -> None:
        with suppress(OSError):
            path.unlink()
        signal.signal(signal_number, signal.SIG_DFL)
        signal.raise_signal(signal_number)

    names = _TERMINATION_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    signals = [getattr(signal, name) for name in names if hasattr(signal, name)]
    unhandled_signals = [number for number in signals if signal.getsignal(number) is signal.SIG_DFL]
    for number in unhandled_signals:
        signal.signal(number, remove_and_terminate)
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        for number in unhandled_signals:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def create_staging_directory(target: Path) -> Iterator[Path]:
    """Lock `target` and yield an empty sibling directory, which is removed afterwards.

    The lock lets the directory have a fixed name, so each writer removes whatever a killed
    writer left there.
    """
    with lock_for_writing(target):
        staging = target.with_name(f".{target.name}.partial")
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
        finally:
            shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def create_directory_atomically(target: Path) -> Iterator[Path]:
    """Yield an empty directory that becomes `target` if the block raises no exception.

    Raises:
        DirectoryNotEmptyError: `target` contains files. Nothing is ever overwritten.
    """
    target = target.resolve()
    with create_staging_directory(target) as staging:
        if target.exists() and any(target.iterdir()):
            raise DirectoryNotEmptyError(f"{target} is not empty")
        yield staging
        if target.exists():  # it may be a process's working directory, so it is not replaced
            for path in staging.iterdir():
                shutil.move(path, target)
        else:
            staging.rename(target)


@contextmanager
def create_file_atomically(target: Path) -> Iterator[Path]:
    """Yield a path whose file replaces `target` if the block raises no exception.

    Unlike `open_atomically`, this creates missing parent directories and serializes concurrent
    writers. The path is in a staging directory, which the caller may use for temporary files.
    """
    with create_staging_directory(target) as staging:
        yield staging / target.name
        (staging / target.name).replace(target)
