"""The `kugiri-build train` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kugiri.corpus import FORMATS
from kugiri.explain.display import format_table
from kugiri_builder.directories import create_output_file

if TYPE_CHECKING:
    from kugiri_builder.train.training import TrainingReport

_INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_MAX_LISTED_WORDS = 20


@click.command()
@click.argument("seed")
@click.option("--corpus", type=_INPUT_FILE, multiple=True, required=True, help="Gold sentences.")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The output directory.",
)
@click.option(
    "--dev", type=_INPUT_FILE, multiple=True, help="Score these sentences before and after."
)
@click.option(
    "--adapt/--retrain",
    "adapt",
    default=None,
    help="Fix only the seed's errors on the corpus, or learn all costs. "
    "[default: adapt for up to 200 sentences]",
)
@click.option(
    "--missing",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the corpus words that are missing from SEED to this file.",
)
@click.option(
    "--added",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the words that became entries to this file.",
)
@click.option(
    "--min-count",
    type=click.IntRange(1),
    help="Add a missing word only if this many distinct sentences contain it. "
    "[default: 2 in retraining, 1 in adaptation]",
)
@click.option(
    "--name", help="The dictionary's name. [default: SEED's name with the suffix -trained]"
)
@click.option("--recipe", help="For sources: a bundled recipe's name, or a TOML file.")
@click.option(
    "--encoding", help="The encoding of the sources. [default: the recipe's, the dicrc's or UTF-8]"
)
@click.option("--corpus-encoding", default="utf-8", show_default=True)
@click.option(
    "--corpus-format", type=click.Choice(list(FORMATS)), help="[default: detected for each file]"
)
@click.option(
    "--regularization",
    type=click.FloatRange(1e-6, 1e6),
    default=1.0,
    show_default=True,
    help="In retraining, a larger value keeps the costs closer to SEED's.",
)
@click.option(
    "--iterations",
    type=click.IntRange(1),
    default=200,
    show_default=True,
    help="The maximum number of iterations in retraining.",
)
@click.option("--threads", type=click.IntRange(1), help="[default: one for each core]")
def train(
    seed: str,
    corpus: tuple[Path, ...],
    output: Path,
    dev: tuple[Path, ...],
    missing: Path | None,
    added: Path | None,
    corpus_encoding: str,
    corpus_format: str | None,
    **options: Any,
) -> None:
    """Learn costs from a corpus, and write an artifact.

    SEED is a directory of MeCab sources, an artifact or the name of an installed dictionary. A
    corpus is in one of these formats: space-separated words, word/TAG, MeCab or CoNLL-U.
    """
    # Imported lazily, because scipy would slow the startup of every other command.
    from kugiri_builder.train import training

    for flag, path in ("--missing", missing), ("--added", added):
        if path and path.exists() and any(map(path.samefile, corpus + dev)):
            raise click.UsageError(f"{flag} would overwrite the corpus {path}")
        if path and path.resolve().is_relative_to(output.resolve()):
            raise click.UsageError(f"{flag} must be outside {output}, which is what you publish")
    if missing and added and missing.resolve() == added.resolve():
        raise click.UsageError("--missing and --added must be different files")
    sentences, dev_sentences = (
        training.read_sentences(paths, corpus_encoding, corpus_format) for paths in (corpus, dev)
    )
    report = training.train_dictionary(seed, sentences, output, dev=dev_sentences, **options)
    _print_report(report, output)
    missing_words = report.missing_words.select("surface", "count", "tag")
    for path, words in (missing, missing_words), (added, report.added_words):
        if path:
            with create_output_file(path) as staging:
                words.write_csv(staging, include_header=False, separator="\t", quote_style="never")


def _print_report(report: "TrainingReport", output: Path) -> None:
    """Words that were not added are only counted, because build logs are often public."""
    missing_words, added_words = report.missing_words, report.added_words
    if len(missing_words):
        click.echo(f"corpus words missing from the seed: {len(missing_words):,}")
    if private_count := len(missing_words.filter(is_private=True)):
        click.echo(f"not added, as part of an address, a URL or a long number: {private_count:,}")
    if rare_count := len(missing_words.filter(is_rare=True, is_private=False)):
        click.echo(
            f"not added, as seen in fewer than {report.min_count} sentences: {rare_count:,} "
            "(--min-count sets this number)"
        )
    if len(added_words):
        click.echo(f"added: {len(added_words):,}")
        rows = added_words.select("surface", "features").head(_MAX_LISTED_WORDS).rows()
        click.echo(format_table([("", *row) for row in rows]))
    if len(added_words) > _MAX_LISTED_WORDS:
        click.echo("  ... (--added FILE lists them all)")
    for label, before in report.before.items():
        click.echo(f"dev F1, {label}: {before.f1:.4f} before, {report.after[label].f1:.4f} after")
    entry_count = report.metadata["counts"]["entries"]
    click.echo(f"{output}: {entry_count:,} entries, {report.new_entry_count:,} new")
