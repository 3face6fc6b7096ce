"""The training pipeline, from a seed and a corpus to an artifact."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import polars as pl

from kugiri.backend.engines import choose_engine
from kugiri.corpus import Sentence, read_corpus, reject_unsegmented_corpus
from kugiri.evaluation import Score
from kugiri.kernels.types import BoolArray
from kugiri_builder.convert.flatten import restore_extension
from kugiri_builder.directories import create_scratch_directory
from kugiri_builder.errors import BuildError
from kugiri_builder.recipe import Recipe
from kugiri_builder.sources.csv_fields import ESCAPED_COMMA
from kugiri_builder.train.adapt import adapt_costs
from kugiri_builder.train.dictionary import TrainingDictionary
from kugiri_builder.train.gold import GoldCorpus
from kugiri_builder.train.new_words import is_missing_word
from kugiri_builder.train.privacy import DEFAULT_MIN_COUNT, is_private_word, is_rare_word
from kugiri_builder.train.retrain import retrain_costs
from kugiri_builder.train.scoring import compute_scores
from kugiri_builder.train.seeds import load_seed
from kugiri_formats.errors import SourceError
from kugiri_formats.metadata import Metadata

log = logging.getLogger(__name__)

#: By default, a corpus of at most this many sentences selects adaptation instead of retraining.
MAX_ADAPTATION_SENTENCES = 200
#: Limits on the text of a corpus, with one character for each sentence's end. Every lattice is
#: held in memory.
MAX_CORPUS_CHARACTERS, MAX_ADAPTATION_CHARACTERS = 20_000_000, 100_000
_DEFAULT_REGULARIZATION, _DEFAULT_ITERATIONS = 1.0, 200


class TrainingReport(NamedTuple):
    metadata: Metadata
    new_entry_count: int
    # The corpus words missing from the seed: surface, tag, count, is_private and is_rare.
    missing_words: pl.DataFrame
    before: dict[str, Score]  # the seed's scores on the dev corpus
    after: dict[str, Score]  # the trained dictionary's scores on the dev corpus
    added_words: pl.DataFrame  # the words that became entries: surface, count and features
    min_count: int  # the number of sentences that had to contain an added word


def read_sentences(paths: Sequence[Path], encoding: str, format: str | None) -> list[Sentence]:
    """Return the non-blank sentences of the files `paths`. `format=None` detects each format."""
    sentences: list[Sentence] = []
    character_count = 0
    for path in paths:
        file_sentences = []
        for sentence in read_corpus(path, encoding, format, "--corpus-encoding"):
            character_count += len(sentence.text) + 1
            if character_count > MAX_CORPUS_CHARACTERS:
                raise _make_size_error(sentence, adapt=False)
            if sentence.text.strip():
                file_sentences.append(sentence)
        if not file_sentences:
            raise SourceError(path, None, "the file contains no sentences")
        if not format:
            reject_unsegmented_corpus(file_sentences, "--corpus-format")
        sentences += file_sentences
    return sentences


def train_dictionary(
    seed: str,
    corpus: Sequence[Sentence],
    output: Path,
    *,
    dev: Sequence[Sentence] = (),
    adapt: bool | None = None,
    name: str | None = None,
    recipe: str | None = None,
    encoding: str | None = None,
    regularization: float = _DEFAULT_REGULARIZATION,
    iterations: int = _DEFAULT_ITERATIONS,
    threads: int | None = None,
    min_count: int | None = None,
) -> TrainingReport:
    """Train `seed` on `corpus`, write the artifact to the directory `output`, and report on it.

    The keyword arguments are the options of `kugiri-build train`, which docs/training.md describes.
    `adapt=None` chooses between adaptation and retraining by the size of `corpus`.
    """
    if name is not None:
        Recipe(name=name)  # Validate the name before the expensive steps.
    _check_corpus_size(corpus, bool(adapt))
    engine = choose_engine(threads)
    with create_scratch_directory(output) as scratch:
        dictionary, templates, original = load_seed(seed, scratch, recipe, encoding)
        gold = GoldCorpus.from_sentences(corpus, dictionary)
        dev_gold = GoldCorpus.from_sentences(dev, dictionary) if dev else None
        before = compute_scores(dictionary, dev_gold) if dev_gold else {}
        if adapt is None:
            has_costs = bool(dictionary.get_column("cost").any())
            adapt = len(corpus) <= MAX_ADAPTATION_SENTENCES and has_costs
            _check_corpus_size(corpus, adapt)
        # Adaptation compares all fields, because a correction may change only a reading.
        dictionary = replace(dictionary, compares_all_fields=adapt)
        if adapt and (regularization, iterations) != (_DEFAULT_REGULARIZATION, _DEFAULT_ITERATIONS):
            raise BuildError(
                "--regularization and --iterations apply to retraining, but this corpus is used "
                "for adaptation; remove them, or pass --retrain"
            )
        # A correction is written once, so adaptation needs the words of single sentences.
        min_count = min_count or (1 if adapt else DEFAULT_MIN_COUNT)
        is_missing, is_private = is_missing_word(dictionary, gold), is_private_word(gold)
        is_rare = is_rare_word(dictionary, gold, min_count)
        is_excluded = is_missing & (is_private | is_rare)
        missing_words = _count_missing_words(
            dictionary, gold, is_missing, is_private=is_private, is_rare=is_rare
        )
        seed_entry_count = len(dictionary.rows)
        size_summary = f"{len(corpus):,} sentences of {len(gold.words):,} words"
        log.info("%s %s", "adapting to" if adapt else "retraining on", size_summary)
        algorithm = dictionary.metadata["algorithm"]
        if adapt and algorithm not in ("viterbi", "jieba"):
            raise BuildError(
                f"the seed's algorithm {algorithm} cannot be adapted; add user words, or pass "
                "--retrain for a dictionary that uses algorithm viterbi"
            )
        if not adapt and algorithm != "viterbi":
            log.warning("the result will use algorithm viterbi instead of the seed's %s", algorithm)
            dictionary = dictionary.with_metadata(algorithm="viterbi")
        if dictionary.metadata["algorithm"] == "viterbi":
            dictionary = dictionary.with_mecab_cost_scale()
        if adapt:
            dictionary = adapt_costs(dictionary, gold, engine, is_excluded)
        else:
            prior_stddev = regularization**-0.5
            dictionary = retrain_costs(
                dictionary,
                templates,
                gold,
                engine,
                is_excluded=is_excluded,
                prior_stddev=prior_stddev,
                iterations=iterations,
            )
        name = name or f"{dictionary.metadata['name'].removesuffix('-trained')}-trained"
        dictionary.write_artifact(output, name)
        metadata = restore_extension(original, output, corpus)
        after = compute_scores(dictionary, dev_gold) if dev_gold else {}
        new_entry_count = len(dictionary.rows) - seed_entry_count
        added_words = _list_added_words(dictionary, gold)
        return TrainingReport(
            metadata, new_entry_count, missing_words, before, after, added_words, min_count
        )


def _check_corpus_size(corpus: Sequence[Sentence], adapt: bool) -> None:
    limit = MAX_ADAPTATION_CHARACTERS if adapt else MAX_CORPUS_CHARACTERS
    for sentence, size in zip(corpus, accumulate(len(s.text) + 1 for s in corpus), strict=True):
        if size > limit:
            raise _make_size_error(sentence, adapt)


def _make_size_error(sentence: Sentence, adapt: bool) -> SourceError:
    limit, method, hint = (
        (MAX_ADAPTATION_CHARACTERS, "adaptation", "retrain on it instead, with --retrain")
        if adapt
        else (MAX_CORPUS_CHARACTERS, "training", "use a sample of its sentences")
    )
    problem = f"the corpus exceeds {limit:,} characters here, the limit for {method}"
    return SourceError(sentence.file, sentence.line, problem, hint)


def _count_missing_words(
    dictionary: TrainingDictionary, gold: GoldCorpus, is_missing: BoolArray, **masks: BoolArray
) -> pl.DataFrame:
    """Return the surface, tag, count and `masks` of each missing word, most frequent first."""
    tag = pl.concat_str(dictionary.fields[: dictionary.tag_width], separator=",", ignore_nulls=True)
    words = gold.words.with_columns(**masks).filter(is_missing).group_by("surface", tag=tag)
    counts = words.agg(pl.len().cast(pl.Int64).alias("count"), pl.col(list(masks)).all())
    return counts.sort(-pl.col("count"), "surface", "tag")


def _list_added_words(dictionary: TrainingDictionary, gold: GoldCorpus) -> pl.DataFrame:
    """Return the surface, corpus count and features of each new word, most frequent first."""
    features = pl.concat_str(dictionary.fields, separator=",", ignore_nulls=True)
    words = dictionary.rows.filter("is_new").select(
        "surface", features=features.str.replace_all(ESCAPED_COMMA, ",", literal=True)
    )
    words = words.unique().join(gold.words["surface"].value_counts(), "surface", "left")
    count = pl.col("count").fill_null(0).cast(pl.Int64)
    return words.select("surface", count, "features").sort(-count, "surface", "features")
