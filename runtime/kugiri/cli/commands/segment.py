"""The subcommand `kugiri segment`."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import click

from kugiri.cli.batches import BestPathAnalyzer, NBestAnalyzer
from kugiri.cli.flags import (
    INPUT_FILE,
    Command,
    add_segmenter_flags,
    build_pipeline,
    decode_argument,
    encoding_flag,
    list_dictionary_names,
    normalize_encoding,
)
from kugiri.cli.formatting.formats import TEMPLATE_KINDS, build_output_format
from kugiri.cli.formatting.nodes import OutputBatch
from kugiri.cli.formatting.render import Renderer
from kugiri.cli.formatting.templates import PATH_COST_FIELDS
from kugiri.cli.reading import STANDARD_STREAM, LineBatch, read_lines
from kugiri.cli.writing import (
    list_input_paths,
    open_output,
    output_flag,
    reject_input_as_output,
    show_progress,
)
from kugiri.errors import InputTooLargeError
from kugiri.segmenter import get_pipeline
from kugiri_formats.errors import SourceError


def _create_template_flag(short_name: str, kind: str, help: str) -> Callable[[Command], Command]:
    return click.option(
        short_name, f"--{kind}-format", type=decode_argument, metavar="TEMPLATE", help=help
    )


def _add_ignored_mecab_flags(command: Command) -> Command:
    """Accept and ignore the mecab flags that affect none of Kugiri's output formats."""
    for short_name, long_name, value_type in [
        ("-c", "--cost-factor", click.INT),
        ("-b", "--input-buffer-size", click.INT),
        ("-C", "--allocate-sentence", click.BOOL),
    ]:
        command = click.option(
            short_name,
            long_name,
            type=value_type,
            is_flag=value_type is click.BOOL,
            hidden=True,
            expose_value=False,
        )(command)
    return command


@click.command("segment")
@click.argument("files", nargs=-1, type=INPUT_FILE)
@add_segmenter_flags
@click.option(
    "-O",
    "--output-format",
    "--output-format-type",
    metavar="NAME",
    help="mecab, wakati, json, tsv, csv, none, or a format defined in the dictionary's dicrc.",
)
@_create_template_flag("-F", "node", "The template for a word.")
@_create_template_flag("-U", "unk", "The template for an unknown word. [default: that of -F]")
@_create_template_flag("-B", "bos", "The template for the start of a line.")
@_create_template_flag("-E", "eos", "The template for the end of a line.")
@_create_template_flag("-S", "eon", "The template for the end of a line's N-best results.")
@click.option("--fields", metavar="A,B", help="The token fields to print in json, tsv and csv.")
@click.option(
    "-N", "--nbest", type=click.IntRange(1), metavar="N", help="Print the N best results."
)
@click.option("--unique", is_flag=True, help="With -N: one result per set of word boundaries.")
@click.option(
    "--cost-threshold",
    type=click.IntRange(0),
    metavar="COST",
    help="With -N: only results within COST of the best.",
)
@click.option("-m", "--marginal", is_flag=True, help="Print each word's marginal probability.")
@click.option(
    "-t",
    "--theta",
    type=float,
    metavar="X",
    help="With -m: a path's weight is exp(-X * cost). [default: 1 / the dictionary's cost factor]",
)
@click.option("-a", "--all-morphs", is_flag=True, help="Print every candidate word.")
@click.option(
    "-p",
    "--partial",
    is_flag=True,
    help="Read boundary and tag constraints; a line of EOS ends each sentence.",
)
@click.option("-l", "--lattice-level", type=int, default=0, hidden=True)
@output_flag
@encoding_flag
@click.option(
    "--output-encoding", type=normalize_encoding, metavar="NAME", help="[default: --encoding]"
)
@click.option("--no-progress", is_flag=True, help="Do not show progress on a terminal.")
@_add_ignored_mecab_flags
def segment_files(
    files: tuple[str, ...],
    output_format: str | None,
    fields: str | None,
    nbest: int | None,
    unique: bool,
    cost_threshold: int | None,
    marginal: bool,
    theta: float | None,
    all_morphs: bool,
    partial: bool,
    lattice_level: int,
    output: str,
    encoding: str,
    output_encoding: str | None,
    no_progress: bool,
    **flags: Any,
) -> None:
    """Split each line of FILES, or of standard input, into words."""
    files = files or (STANDARD_STREAM,)
    templates = {kind: flags.pop(f"{kind}_format") for kind in TEMPLATE_KINDS}
    if nbest is None and (unique or cost_threshold is not None):
        raise click.UsageError("--unique and --cost-threshold require -N")
    if nbest == 1:
        templates["eon"] = None  # MeCab treats -N 1 as a run without -N.
    if all_morphs and nbest:
        raise click.UsageError("-a prints every candidate word, so it cannot be combined with -N")
    nbest_arguments = (nbest, unique, cost_threshold) if nbest else None
    overrides = {kind: template for kind, template in templates.items() if template is not None}
    field_names = None if fields is None else [name.strip() for name in fields.split(",")]
    analyzer: BestPathAnalyzer
    if len(names := list_dictionary_names(flags)) > 1:
        from kugiri.cli import multilingual

        if marginal or all_morphs or partial:
            raise click.UsageError("-m, -a and -p cannot be combined with several dictionaries")
        mixed_tokenizer = multilingual.build_multilingual_tokenizer(names, flags)
        segmenters, is_filtered = multilingual.list_segmenters(mixed_tokenizer), True
        analyzer = multilingual.build_analyzer(mixed_tokenizer, nbest_arguments)
        selected_format = multilingual.build_multilingual_format(
            mixed_tokenizer, output_format, overrides, field_names, bool(nbest)
        )
    else:
        segmenter, tokenizer = build_pipeline(flags)
        as_mecab = get_pipeline(segmenter).options.compat is not None
        marginal |= lattice_level >= 2 and as_mecab  # -l 2 is MeCab's older form of -m.
        if marginal or all_morphs or partial:
            from kugiri.cli.full_lattice_batches import FullLatticeAnalyzer, FullLatticeOptions

            if tokenizer is not None:
                raise click.UsageError("-m, -a and -p cannot be combined with filters or --preset")
            options = FullLatticeOptions(marginal, theta, all_morphs, partial, nbest_arguments)
            analyzer = FullLatticeAnalyzer(segmenter, options)
        elif nbest_arguments:
            analyzer = NBestAnalyzer(segmenter, tokenizer, *nbest_arguments)
        else:
            analyzer = BestPathAnalyzer(segmenter, tokenizer)
        selected_format = build_output_format(
            segmenter.dictionary,
            output_format,
            overrides,
            field_names,
            nbest=bool(nbest),
            has_lattice_nodes=analyzer.has_lattice_nodes,
            as_mecab=as_mecab,
            marginal=marginal,
        )
        has_path_costs = not PATH_COST_FIELDS.isdisjoint(selected_format.list_formatters())
        if has_path_costs and not (marginal or all_morphs or partial):
            from kugiri.cli.full_lattice_batches import FullLatticeOptions, PathCostAnalyzer

            options = FullLatticeOptions(False, None, False, False, nbest_arguments)
            analyzer = PathCostAnalyzer(segmenter, options, analyzer)
        segmenters, is_filtered = [segmenter], tokenizer is not None
    renderer = Renderer(selected_format, is_filtered)
    input_paths = [path for source in segmenters for path in list_input_paths(flags, source)]
    reject_input_as_output(output, [*files, *input_paths])
    output_encoding = output_encoding or encoding
    bom = "\ufeff" if selected_format.requires_utf8_bom and output_encoding == "utf-8" else ""

    with (
        open_output(output, output_encoding) as write_blocks,
        show_progress(files, output, not no_progress) as on_read,
    ):
        write_blocks([(bom + selected_format.header).encode()])
        line_batches = chain.from_iterable(
            analyzer.prepare_input(read_lines(path, encoding, on_read)) for path in files
        )
        _write_in_background(
            _analyze_batches(analyzer, line_batches),
            lambda batch: write_blocks(renderer.render_batch(batch)),
        )


def _analyze_batches(
    analyzer: BestPathAnalyzer, line_batches: Iterable[LineBatch]
) -> Iterator[tuple[OutputBatch, bool]]:
    """Yield each OutputBatch and whether input is pending. Lines are numbered across files."""
    line_count = 0
    for lines, file_name, line_offset, has_pending_input in line_batches:
        try:
            for batch in analyzer.analyze_lines(lines, line_count + 1):
                yield batch, has_pending_input
        except InputTooLargeError as error:
            longest_index = lines.index(max(lines, key=len))
            raise SourceError(file_name, line_offset + longest_index + 1, str(error)) from None
        line_count += len(lines)


def _write_in_background(
    batches: Iterable[tuple[OutputBatch, bool]], write_batch: Callable[[OutputBatch], None]
) -> None:
    """Write each batch while the next is analyzed, or synchronously if no input is pending."""
    from concurrent.futures import Future, ThreadPoolExecutor

    pending_write: Future[None] | None = None
    with ThreadPoolExecutor(1) as executor:
        try:
            for batch, has_pending_input in batches:
                if pending_write:
                    pending_write.result()
                if has_pending_input:
                    pending_write = executor.submit(write_batch, batch)
                else:
                    write_batch(batch)
        finally:
            if pending_write:
                pending_write.result()
