"""The subcommand `kugiri evaluate`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from kugiri.cli.flags import INPUT_FILE, add_segmenter_flags, build_pipeline, encoding_flag
from kugiri.cli.reading import STANDARD_STREAM, get_display_name, read_lines
from kugiri.corpus import FORMATS, Corpus, load_corpus, open_corpus
from kugiri.explain.display import format_table
from kugiri.segmenter import Segmenter, get_pipeline

if TYPE_CHECKING:
    from kugiri.evaluation import Comparison

_MAX_CELL_LENGTH = 40
_TAG_SET_NOTES = {
    "universal": "The tags are compared as universal parts of speech.",
    None: "The gold tags seem to be from another tag set. To score only words, pass --no-tags.",
}


def _parse_score(text: str) -> float:
    if not 0 <= (score := float(text)) <= 1:  # This also rejects NaN, which every score would pass.
        raise ValueError(f"{text} is not between 0 and 1")
    return score


@click.command()
@click.argument("gold", type=INPUT_FILE)
@click.option(
    "--text",
    type=INPUT_FILE,
    help="The unsegmented sentences, with their original spaces. [default: the text of GOLD]",
)
@click.option(
    "--predicted", type=INPUT_FILE, help="Score the words in this file instead of segmenting."
)
@click.option(
    "--gold-format", type=click.Choice(list(FORMATS)), help="[default: detected from the file]"
)
@click.option("--no-tags", is_flag=True, help="Score only the words, even if GOLD has tags.")
@click.option(
    "--errors",
    "error_count",
    type=click.IntRange(0),
    default=10,
    show_default=True,
    help="List this many of the most frequent errors on standard error.",
)
@click.option(
    "--min-f1",
    type=_parse_score,
    metavar="SCORE",
    help="Exit with status 1 if f1 or tag_f1 is below this number, from 0 to 1.",
)
@encoding_flag
@add_segmenter_flags
def evaluate(
    gold: str,
    text: str | None,
    predicted: str | None,
    gold_format: str | None,
    encoding: str,
    no_tags: bool,
    error_count: int,
    min_f1: float | None,
    **flags: Any,
) -> None:
    """Score words and tags against GOLD: spaced words, word/TAG, MeCab's format or CoNLL-U."""
    from kugiri.cli.scoring import compare_corpus

    if predicted and (text or any(value not in (None, ()) for value in flags.values())):
        raise click.UsageError("--predicted cannot be combined with --text or segmenter flags")
    gold_corpus = _open_corpus(gold, encoding, gold_format)
    # If format detection would mistake the gold words for word/TAG, it would do so here too.
    predicted_format = gold_format if gold_format == "words" else None
    source = _open_corpus(predicted, encoding, predicted_format) if predicted else None
    texts = None
    if text:
        texts = (
            line for batch in read_lines(text, encoding) for line in batch.lines if line.strip()
        )
    comparison, tag_set = compare_corpus(
        gold_corpus,
        source or _build_segmenter(flags),
        texts,
        score_tags=not no_tags,
        check_segmented=not gold_format,
    )
    scores = comparison.word_score._asdict()
    if comparison.has_tags:
        scores |= {f"tag_{name}": value for name, value in comparison.tag_score._asdict().items()}
    click.echo(format_table([(name, f"{value:.4f}") for name, value in scores.items()]))
    # Standard output has only the scores, for scripts.
    if comparison.has_tags and tag_set in _TAG_SET_NOTES:
        click.echo(_TAG_SET_NOTES[tag_set], err=True)
    if error_count and comparison.mismatches:
        click.echo("\n" + _format_mismatches(comparison, error_count), err=True)
    for name in "f1", "tag_f1":
        # The printed score is compared, so that copying it into --min-f1 passes.
        if min_f1 is not None and name in scores and _is_below(scores[name], min_f1):
            raise click.ClickException(f"{name} is {scores[name]:.6f}, below --min-f1 {min_f1:g}")


def _is_below(score: float, minimum: float) -> bool:
    """A minimum of 1 allows no error, although a score may be printed as 1.0000."""
    return score < minimum and (minimum == 1 or round(score, 4) < minimum)


def _open_corpus(path: str, encoding: str, corpus_format: str | None) -> Corpus:
    """Open a corpus file, or standard input for "-"."""
    if path != STANDARD_STREAM:
        return open_corpus(path, encoding, corpus_format)
    if sys.stdin is None:
        raise OSError("standard input is closed")
    name = get_display_name(path)
    return load_corpus(sys.stdin.buffer, name, encoding, corpus_format, "--encoding")


def _build_segmenter(flags: dict[str, Any]) -> Segmenter:
    segmenter, tokenizer = build_pipeline(flags)
    if tokenizer is not None:
        raise click.UsageError("filtered tokens cannot be scored; remove the filters or --preset")
    if (mode := get_pipeline(segmenter).options.mode) in ("search", "full"):
        raise click.UsageError(f"--mode {mode} produces overlapping tokens, which cannot be scored")
    return segmenter


def _format_mismatches(comparison: "Comparison", row_count: int) -> str:
    rows = [["count", "gold", "predicted", "line", "example"]]
    for mismatch, count in comparison.mismatches.most_common(row_count):
        cells = map(str, (count, *mismatch, *comparison.examples[mismatch]))
        rows.append(
            [cell[:_MAX_CELL_LENGTH] + "…" * (len(cell) > _MAX_CELL_LENGTH) for cell in cells]
        )
    return format_table(rows, numeric_columns=(0, 3))
