"""The subcommand `kugiri discover-words`."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from kugiri.cli.flags import INPUT_FILE, add_segmenter_flags, build_pipeline, encoding_flag
from kugiri.cli.formatting.records import escape_csv_field
from kugiri.cli.reading import read_lines
from kugiri.cli.writing import (
    list_input_paths,
    open_output,
    output_flag,
    reject_input_as_output,
    show_progress,
)

#: Excel requires the BOM to detect UTF-8. A user dictionary's reader accepts these column names.
_HEADER = "\ufeffword,count,note\r\n"


@click.command("discover-words")
@click.argument("corpus", nargs=-1, required=True, type=INPUT_FILE)
@output_flag
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=1000,
    metavar="N",
    help="The maximum number of words. [default: 1000]",
)
@click.option(
    "--min-count",
    type=click.IntRange(1),
    default=2,
    metavar="N",
    help="Omit words that occur fewer times. [default: 2]",
)
@encoding_flag
@click.option("--no-progress", is_flag=True, help="Do not show progress on a terminal.")
@add_segmenter_flags
def discover_missing_words(
    corpus: tuple[str, ...],
    output: str,
    limit: int,
    min_count: int,
    encoding: str,
    no_progress: bool,
    **flags: Any,
) -> None:
    """Rank the words of CORPUS that the dictionary lacks, as a CSV user dictionary."""
    from kugiri.discovery.ranking import discover_words
    from kugiri.segmenter import get_pipeline

    segmenter, tokenizer = build_pipeline(flags)
    if tokenizer is not None:
        raise click.UsageError(
            "discover-words needs unfiltered tokens; remove the filters or --preset"
        )
    if (mode := get_pipeline(segmenter).options.mode) != "normal":
        raise click.UsageError(f"--mode {mode} splits dictionary words; use --mode normal")
    reject_input_as_output(output, [*corpus, *list_input_paths(flags, segmenter)])
    is_progress_visible = not no_progress and sys.stderr is not None and sys.stderr.isatty()

    def iterate_lines() -> Iterator[str]:
        # The table is written after the progress line is erased, so both can share a terminal.
        with show_progress(corpus, "", is_progress_visible) as on_read:
            for path in corpus:
                for batch in read_lines(path, encoding, on_read):
                    yield from batch.lines

    def show_ranking_progress(fraction: float) -> None:
        if is_progress_visible:
            line = f"ranking ({fraction:.0%})"
            click.echo(
                f"\r{line}" if fraction < 1 else f"\r{' ' * len(line)}\r", nl=False, err=True
            )

    with open_output(output, "utf-8") as write_blocks:
        words = discover_words(iterate_lines(), segmenter, limit, min_count, show_ranking_progress)
        # A surface consists of letters, so it needs no escaping and is never a formula.
        rows = (f"{word},{count},{escape_csv_field(example)}\r\n" for word, count, example in words)
        write_blocks([(_HEADER + "".join(rows)).encode()])
