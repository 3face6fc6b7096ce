"""Evaluate a dictionary under training on a corpus, using the runtime's own search."""

import numpy as np
import polars as pl

from kugiri.evaluation import Score, evaluate
from kugiri.kernels.spans import TokenSpans
from kugiri.kernels.types import BoolArray
from kugiri.segmenter import Segmenter
from kugiri_builder.sources.csv_fields import unquote_field
from kugiri_builder.train.dictionary import TrainingDictionary
from kugiri_builder.train.gold import GoldCorpus

_SCORED_TAG_FIELDS = 4


def find_best_path(
    dictionary: TrainingDictionary,
    gold: GoldCorpus,
    *,
    hmm: bool | None = None,
    keep_blank_nodes: bool = False,
) -> TokenSpans:
    """Return the tokens of the corpus, with offsets into `gold.text`.

    hmm: the Segmenter's option.
    keep_blank_nodes: whether to include the whitespace that is a node of the lattice.
    """
    keep_whitespace = keep_blank_nodes and not dictionary.metadata["skip_whitespace"]
    segmenter = Segmenter(dictionary.runtime_dictionary, hmm=hmm, keep_whitespace=keep_whitespace)
    batch = segmenter.segment_batch([sentence.text for sentence in gold.sentences])
    text_offset = gold.text.offsets[batch.text_index]
    path = TokenSpans(batch.start + text_offset, batch.end + text_offset, batch.entry)
    return path if keep_blank_nodes else path.select(np.flatnonzero(~gold.is_blank(path)))


def is_misanalyzed(dictionary: TrainingDictionary, gold: GoldCorpus, path: TokenSpans) -> BoolArray:
    """Return a mask, (gold words,), of the words that `path` omits or tags incorrectly."""
    is_error = np.ones(len(gold.words), np.bool_)
    is_error[gold.match_spans(dictionary, path)[1]] = False
    return is_error


def compute_scores(dictionary: TrainingDictionary, gold: GoldCorpus) -> dict[str, Score]:
    """Return scores by label: for words and, if the corpus is tagged, for words with tags."""
    texts = [sentence.text for sentence in gold.sentences]
    batch = Segmenter(dictionary.runtime_dictionary).segment_batch(texts)
    scores = {"words": evaluate(batch.surfaces(), [sentence.words for sentence in gold.sentences])}
    fields = dictionary.fields[: min(dictionary.tag_width, _SCORED_TAG_FIELDS)]
    if fields := [name for name in fields if gold.words[name].is_not_null().any()]:
        path = find_best_path(dictionary, gold)
        predicted = dictionary.rows[path.entry].select(unquote_field(pl.col(fields)).fill_null("*"))
        predicted = predicted.with_columns(start=path.start, end=path.end)
        expected = gold.words.select("start", "end", pl.col(fields).fill_null("*"))
        correct_count = len(predicted.join(expected, expected.columns))
        label = "words and tags" + f" ({len(fields)} fields)" * (len(fields) > 1)
        scores[label] = Score.from_counts(correct_count, len(predicted), len(expected))
    return scores
