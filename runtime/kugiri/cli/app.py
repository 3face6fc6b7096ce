"""The command group, its entry point, and the conversion of errors to exit statuses."""

import io
import os
import signal
import sys
from typing import Any

import click

from kugiri.cli.commands.dictionaries import (
    list_dictionaries,
    lookup_words,
    show_info,
    verify_dictionaries,
)
from kugiri.cli.commands.discover import discover_missing_words
from kugiri.cli.commands.evaluate import evaluate
from kugiri.cli.commands.lattice import show_lattice
from kugiri.cli.commands.segment import segment_files
from kugiri.cli.commands.user_words import check_user_words, compile_user_words
from kugiri.explain.display import escape_unprintable
from kugiri_formats.errors import KugiriError

#: The exit status that a shell reports for a process terminated by SIGPIPE.
BROKEN_PIPE_STATUS = 141


class _CommandGroup(click.Group):
    """A group that reports library and I/O errors as messages, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            _discard_output()
            ctx.exit(BROKEN_PIPE_STATUS)
        except (KugiriError, OSError) as error:
            try:
                sys.stdout.flush()
            except OSError:
                _discard_output()
            raise click.ClickException(_escape_control_characters(str(error))) from error
        except click.ClickException as error:
            error.message = _escape_control_characters(error.message)  # type: ignore[misc]
            raise


class _ClosedOutput(io.RawIOBase):
    """A substitute for a closed standard output, which raises only on a non-empty write."""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if len(data):
            raise OSError("standard output is closed")
        return 0


def _escape_control_characters(message: str) -> str:
    """Escape all but LF: messages quote file names and contents, which may hold terminal codes."""
    return "\n".join(map(escape_unprintable, message.split("\n")))


def _discard_output() -> None:
    """Redirect standard output to the null device, so that the flush at exit cannot fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(
    cls=_CommandGroup,
    commands=[
        segment_files,
        show_lattice,
        lookup_words,
        show_info,
        verify_dictionaries,
        list_dictionaries,
        evaluate,
        discover_missing_words,
        check_user_words,
        compile_user_words,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="kugiri")
def kugiri() -> None:
    """Japanese, Korean and Chinese word segmentation."""


def main() -> None:
    """Run the command with UTF-8 standard output and error, and exit with its status."""
    # The default handler terminates the process immediately, even if a thread blocks on a pipe.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.stdout is None:
        sys.stdout = io.TextIOWrapper(_ClosedOutput(), write_through=True)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        kugiri(prog_name="kugiri")
    except OSError as error:  # --help and --version write before _CommandGroup.invoke runs.
        sys.exit(f"Error: {error}")
