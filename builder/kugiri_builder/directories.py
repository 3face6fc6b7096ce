"""Atomic build output, with write failures reported as BuildError."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from kugiri_builder.errors import BuildError
from kugiri_formats.atomic import (
    DirectoryNotEmptyError,
    create_directory_atomically,
    create_file_atomically,
    create_staging_directory,
)


@contextlib.contextmanager
def _translate_write_errors(target: Path) -> Iterator[None]:
    try:
        yield
    except DirectoryNotEmptyError as error:
        raise BuildError(f"{error}; choose a new or empty directory") from None
    except OSError as error:
        raise BuildError(
            f"cannot write {target}: {error}; its previous contents are unchanged"
        ) from None


@contextlib.contextmanager
def create_output_directory(target: Path) -> Iterator[Path]:
    """Yield an empty directory that becomes `target`, which must be absent or empty."""
    with _translate_write_errors(target.resolve()), create_directory_atomically(target) as staging:
        yield staging


@contextlib.contextmanager
def create_output_file(target: Path) -> Iterator[Path]:
    """Yield a temporary path whose file replaces `target`."""
    with _translate_write_errors(target), create_file_atomically(target) as temporary_path:
        yield temporary_path


@contextlib.contextmanager
def create_scratch_directory(target: Path) -> Iterator[Path]:
    """Yield an empty directory beside `target`, for the temporary files of its build.

    If the process is killed, the next build of `target` removes the directory.
    """
    target = target.resolve()
    with contextlib.ExitStack() as stack:
        with _translate_write_errors(target):
            scratch = stack.enter_context(create_staging_directory(Path(f"{target}.scratch")))
        yield scratch


def sanitize_file_name(name: str) -> str:
    """Return a name from metadata without path separators, line breaks or a leading dot."""
    return re.sub(r"[^\w.+-]|^\.|^$", "_", name)
