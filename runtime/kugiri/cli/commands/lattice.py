"""The subcommand `kugiri lattice`."""

from pathlib import Path
from typing import Any

import click

from kugiri.cli.flags import add_segmenter_flags, build_pipeline, decode_argument
from kugiri.cli.writing import list_input_paths, open_output, output_flag, reject_input_as_output

FORMATS = ("text", "dot", "svg", "png")


@click.command("lattice")
@click.argument("text", type=decode_argument)
@click.option(
    "--split",
    type=decode_argument,
    metavar="'A B'",
    help="Compare the best path with the lowest-cost path through these space-separated words, "
    "which cover all or part of TEXT.",
)
@click.option(
    "--word",
    type=decode_argument,
    metavar="WORD",
    help="Compare the best path with the lowest-cost path through this word.",
)
@click.option(
    "-O",
    "--output-format",
    type=click.Choice(FORMATS),
    help="svg and png require Graphviz. [default: the suffix of -o, otherwise text]",
)
@click.option(
    "--rivals",
    type=click.IntRange(0),
    metavar="N",
    help="Show the N alternative paths whose costs are closest to the best path's.",
)
@output_flag
@add_segmenter_flags
def show_lattice(
    text: str,
    split: str | None,
    word: str | None,
    output_format: str | None,
    rivals: int | None,
    output: str,
    **flags: Any,
) -> None:
    """Show the best path through TEXT with its costs, and compare it with alternatives."""
    from kugiri.explain import Explanation

    if split is not None and word is not None:
        raise click.UsageError("--split and --word are mutually exclusive")
    words = split.split() if split is not None else None if word is None else [word]
    suffix = Path(output).suffix.lower().removeprefix(".")
    output_format = output_format or (suffix if suffix in FORMATS else "text")
    segmenter, tokenizer = build_pipeline(flags)
    if tokenizer is not None:  # The lattice is built over the output of the character filters.
        text, words = tokenizer.filter_text(text), words and list(map(tokenizer.filter_text, words))
    reject_input_as_output(output, list_input_paths(flags, segmenter))

    explanation = Explanation(segmenter, text)
    if output_format == "text":
        data = f"{explanation.report(words, rivals)}\n".encode()
    else:
        data = explanation.draw(output_format, words, rivals)
    with open_output(output, "utf-8") as write_blocks:
        write_blocks([data])
