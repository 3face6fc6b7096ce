"""The output stream, the check that it is not an input, and the progress line."""

import codecs
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import click

from kugiri.cli.reading import STANDARD_STREAM
from kugiri.errors import OptionError
from kugiri.segmenter import Segmenter
from kugiri_formats.atomic import is_replaceable, open_atomically

_PROGRESS_DELAY_SECONDS = 1.0

output_flag = click.option(
    "-o",
    "--output",
    default=STANDARD_STREAM,
    type=click.Path(dir_okay=False, allow_dash=True, readable=False),
    help="[default: standard output]",
)


def _stat_regular_file(path: str | Path, standard_stream: IO[Any] | None) -> os.stat_result | None:
    """Return the status of `path`, or of `standard_stream` for "-"; None unless a regular file."""
    with suppress(OSError):
        stream = path == STANDARD_STREAM and standard_stream
        status = os.fstat(stream.fileno()) if stream else Path(path).stat()
        return status if stat.S_ISREG(status.st_mode) else None
    return None


def reject_input_as_output(output: str | Path, inputs: Iterable[str | Path]) -> None:
    """Raise OptionError if `output` is one of `inputs`, or a file in an input directory.

    Files are compared by identity, so links and shell redirections are detected too.
    """
    output_status = _stat_regular_file(output, sys.stdout)
    if output_status is None:
        return
    for input_path in inputs:
        is_directory = input_path != STANDARD_STREAM and Path(input_path).is_dir()
        for path in Path(input_path).iterdir() if is_directory else [input_path]:
            status = _stat_regular_file(path, sys.stdin)
            if status and os.path.samestat(status, output_status):
                name = output if path == STANDARD_STREAM else path
                raise OptionError(f"{name} is both an input and the output; write to another file")


def list_input_paths(flags: dict[str, Any], segmenter: Segmenter) -> list[Path]:
    """Return the paths that the pipeline was loaded from, named by a flag or in the config."""
    paths = [segmenter.dictionary.path, *flags["user_dictionary"]]
    if flags["config"]:
        from kugiri.config import read_config

        config = read_config(flags["config"])
        user_dictionary = config["segmenter"].get("user_dictionary")
        user_path = Path(user_dictionary) if type(user_dictionary) is str else None
        paths += [flags["config"], *_collect_paths([config, user_path])]
    return paths


def _collect_paths(value: object) -> list[Path]:
    """Return the Path objects in a structure of nested dicts and lists."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [path for item in items for path in _collect_paths(item)]
    return [value] if isinstance(value, Path) else []


@contextmanager
def open_output(path: str, encoding: str) -> Iterator[Callable[[Iterable[bytes]], None]]:
    """Yield a function that transcodes blocks of UTF-8 to `encoding`, writes them and flushes.

    A regular file is replaced only if the `with` block raises no exception.
    """
    encoder = None if encoding == "utf-8" else codecs.getincrementalencoder(encoding)()

    def write_blocks(blocks: Iterable[bytes]) -> None:
        try:
            for block in blocks:
                stream.write(encoder.encode(block.decode()) if encoder else block)
        except UnicodeEncodeError as error:
            raise OptionError(
                f"the output contains {error.object[error.start]!r}, which {encoding} cannot "
                "encode; add --output-encoding utf-8"
            ) from None
        stream.flush()

    is_file = path != STANDARD_STREAM and is_replaceable(path)
    with open_atomically(path) if is_file else click.open_file(path, "wb") as stream:
        yield write_blocks


@contextmanager
def show_progress(
    paths: Sequence[str], output: str, is_enabled: bool
) -> Iterator[Callable[[int], None]]:
    """Yield a callback that takes the number of bytes in each read.

    After _PROGRESS_DELAY_SECONDS the total is shown on standard error, if that is a terminal and
    neither the input nor the output is.
    """
    statuses = [_stat_regular_file(path, sys.stdin) for path in paths]
    total_bytes = sum(status.st_size for status in statuses if status) if all(statuses) else 0
    is_terminal_in_use = any(
        STANDARD_STREAM in stream_paths and stream and stream.isatty()
        for stream, stream_paths in [(sys.stdout, [output]), (sys.stdin, paths)]
    )
    is_visible = (
        is_enabled and not is_terminal_in_use and sys.stderr is not None and sys.stderr.isatty()
    )
    start_time, bytes_read, line = time.monotonic(), 0, ""

    def update_progress(byte_count: int) -> None:
        nonlocal bytes_read, line
        bytes_read += byte_count
        if is_visible and time.monotonic() - start_time >= _PROGRESS_DELAY_SECONDS:
            suffix = " MB"
            if total_bytes:
                suffix = f" of {total_bytes / 1e6:,.0f} MB ({bytes_read / total_bytes:.0%})"
            line = f"{bytes_read / 1e6:,.0f}{suffix}"
            click.echo(f"\r{line}", nl=False, err=True)

    try:
        yield update_progress
    finally:
        if line:
            click.echo(f"\r{' ' * len(line)}\r", nl=False, err=True)
