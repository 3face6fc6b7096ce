"""The subcommands of kugiri-build. Progress goes to standard error, results to standard output."""

import contextlib
import io
import json
import logging
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

from kugiri.dictionary.loading import load_dictionary
from kugiri.explain.display import escape_unprintable
from kugiri.text.files import decode_text, read_bytes, split_lines
from kugiri_builder import pipeline
from kugiri_builder.artifacts import find_artifact, unpack_artifact
from kugiri_builder.directories import create_output_directory
from kugiri_builder.errors import BuildError
from kugiri_builder.recipe import list_bundled_recipes
from kugiri_builder.train.command import train
from kugiri_formats.errors import KugiriError
from kugiri_formats.verification import verify_artifact

_DIFF_LIMIT = 20
_DIRECTORY = click.Path(file_okay=False, path_type=Path)
_output_option = click.option(
    "-o", "--output", type=_DIRECTORY, required=True, help="The output directory."
)
_dist_option = click.option(
    "-o",
    "--output",
    type=_DIRECTORY,
    default="dist",
    show_default=True,
    help="The directory for the output file.",
)
_encoding_option = click.option(
    "--encoding", help="The source encoding; by default the recipe's, the dicrc's or UTF-8."
)
_post_option = click.option(
    "--post", type=click.IntRange(0), default=0, help="Add .postN to the version, to publish again."
)
_artifact_argument = click.argument(
    "artifact", callback=lambda _context, _parameter, value: _resolve_artifact_directory(value)
)


def _resolve_artifact_directory(value: str) -> Path:
    """Return the artifact directory for `value`, a path or an installed dictionary's name."""
    return find_artifact(value) or Path(value)


@contextlib.contextmanager
def _exit_on_error(status: int) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # click exits quietly
    except (KugiriError, OSError) as error:
        # Messages quote file names and contents, which may contain terminal control codes.
        message = "\n".join(map(escape_unprintable, str(error).split("\n")))
        click.echo(f"error: {message}", err=True)
        sys.exit(status)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kugiri")
@click.option("-q", "--quiet", is_flag=True, help="Show warnings, but no progress.")
def commands(quiet: bool) -> None:
    """Build MeCab-format dictionaries into Kugiri artifacts and wheels."""
    logging.basicConfig(format="%(message)s", level=logging.WARNING if quiet else logging.INFO)


@commands.command("recipe", epilog=f"\b\nBundled recipes: {', '.join(list_bundled_recipes())}")
@click.argument("name")
@click.option("--source", help="A directory, archive or URL to use instead of the recipe's source.")
@click.option("--sha256", help="The hash that the archive or URL must have.")
@_encoding_option
@click.option(
    "--build-dir",
    type=_DIRECTORY,
    default="build",
    show_default=True,
    help="The directory for caches and the artifact.",
)
@_dist_option
@_post_option
@click.option("--no-tests", is_flag=True, help="Build without checking the recipe's sentences.")
@click.option("--install", is_flag=True, help="Install the wheel for this Python.")
def build_recipe(
    name: str,
    source: str | None,
    sha256: str | None,
    encoding: str | None,
    build_dir: Path,
    output: Path,
    post: int,
    no_tests: bool,
    install: bool,
) -> None:
    """Build a wheel from a bundled recipe or a recipe file."""
    wheel = pipeline.build_recipe(
        name,
        build_dir,
        output,
        source=source,
        sha256=sha256,
        encoding=encoding,
        post=post,
        run_tests=not no_tests,
    )
    if install:
        from kugiri_builder.publish.wheel import install_wheel

        install_wheel(wheel)
    click.echo(wheel)


@commands.command("compile")
@click.argument("source")
@_output_option
@click.option("--recipe", help="A bundled recipe's name, or a TOML file.")
@_encoding_option
@click.option("--name", help="The dictionary's name; by default the recipe's, or `custom`.")
def compile_source(
    source: str, output: Path, recipe: str | None, encoding: str | None, name: str | None
) -> None:
    """Compile a MeCab dictionary to an artifact.

    SOURCE is a directory, an archive or a URL, with sources or a compiled dictionary.
    """
    metadata = pipeline.compile_source(source, output, recipe, encoding, name)
    size = sum(file["size"] for file in metadata["files"].values())
    click.echo(f"{output}: {metadata['counts']['entries']:,} entries, {size / 1e6:.1f} MB")


@commands.command("unpack")
@click.argument("source")
@_output_option
@_encoding_option
def unpack_source(source: str, output: Path, encoding: str | None) -> None:
    """Convert a compiled MeCab dictionary to UTF-8 sources."""
    pipeline.unpack_source(source, output, encoding)
    click.echo(output)


@commands.command("export")
@_artifact_argument
@_output_option
def export_artifact(artifact: Path, output: Path) -> None:
    """Convert an artifact back to MeCab sources."""
    from kugiri_builder.convert.export import export_sources

    with create_output_directory(output) as staging:
        export_sources(artifact, staging)
    click.echo(output)


@commands.command("wheel")
@_artifact_argument
@_dist_option
@_post_option
def pack_wheel(artifact: Path, output: Path, post: int) -> None:
    """Pack an artifact as a wheel."""
    from kugiri_builder.publish.wheel import build_wheel

    click.echo(build_wheel(artifact, output, post))


@commands.command("archive")
@_artifact_argument
@_dist_option
@_post_option
def pack_archive(artifact: Path, output: Path, post: int) -> None:
    """Pack an artifact as a .tar.zst."""
    from kugiri_builder.publish.archive import build_archive

    click.echo(build_archive(artifact, output, post))


@commands.command("verify")
@_artifact_argument
def check_artifact(artifact: Path) -> None:
    """Check an artifact's hashes and structure."""
    metadata = verify_artifact(artifact).metadata
    click.echo(f"{artifact}: {metadata['name']} {metadata['version']} is valid")


@commands.command("diff")
@click.argument("old")
@click.argument("new")
@click.option(
    "--text",
    type=click.Path(exists=True, dir_okay=False),
    help="Show which lines of this file get other tokens, tags, readings or base forms.",
)
@click.option("--encoding", default="utf-8", show_default=True, help="The encoding of --text.")
@click.option(
    "--limit",
    type=click.IntRange(0),
    help=f"The maximum items per section; 0 lists all. [default: {_DIFF_LIMIT}, or all for --json]",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if they differ, and 2 on an error.")
def diff_dictionaries(
    old: str,
    new: str,
    text: str | None,
    encoding: str,
    limit: int | None,
    as_json: bool,
    exit_code: bool,
) -> None:
    """List what changed from OLD to NEW: artifacts, wheels, archives or installed names."""
    from kugiri_builder.diff import compare_dictionaries, format_report

    limit = _DIFF_LIMIT if limit is None and not as_json else limit or None
    with (
        _exit_on_error(2 if exit_code else 1),
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
    ):
        lines = _read_lines(text, encoding) if text else None
        directories = (
            unpack_artifact(_resolve_artifact_directory(name), Path(scratch, side))
            for side, name in {"old": old, "new": new}.items()
        )
        before, after = (load_dictionary(verify_artifact(path).path) for path in directories)
        report = compare_dictionaries(before, after, lines, limit)
    if as_json:
        click.echo(json.dumps(report, ensure_ascii=False, indent=2))
    else:
        click.echo("\n".join(format_report(report, lines or [])))
    if exit_code and report["differs"]:
        sys.exit(1)


def _read_lines(path: str, encoding: str) -> list[str]:
    try:
        content = decode_text(read_bytes(path), path, encoding, "name its encoding with --encoding")
    except LookupError:
        raise BuildError(f"unknown encoding {encoding!r}") from None
    return split_lines(content.removesuffix("\n").removesuffix("\r"))


commands.add_command(train)


def run_commands() -> None:
    """Run the command with UTF-8 standard output and error, as `kugiri` does."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with _exit_on_error(1):
        commands(prog_name="kugiri-build")
