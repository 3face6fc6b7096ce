"""A gold corpus aligned with a dictionary: its word spans and the entries that match them."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from kugiri.corpus import Sentence
from kugiri.kernels.spans import TokenSpans
from kugiri.kernels.types import BoolArray, Int64Array
from kugiri.text.batch import TextBatch
from kugiri_builder.errors import format_value
from kugiri_builder.sources.csv_fields import unquote_field
from kugiri_builder.train.dictionary import TrainingDictionary
from kugiri_formats.errors import SourceError
from kugiri_formats.layout import MAX_SURFACE_LENGTH

log = logging.getLogger(__name__)

MAX_SENTENCE_LENGTH = 10_000
#: A file uses the dictionary's tag set if at least this fraction of its tagged words have a known
#: tag.
_MIN_KNOWN_TAG_RATIO = 0.75
_MAX_WARNINGS = 5
#: The first parser reads MeCab's fields or word/名詞-一般, and the second CoNLL-U's XPOS.
_TAG_PARSERS: list[Callable[[tuple[str, ...]], tuple[str, ...]]] = [
    lambda features: tuple(features[0].split("-")) if "-" in features[0] else features,
    lambda features: tuple(features[1].split("-")) if len(features) > 1 else (),
]


@dataclass(frozen=True)
class GoldCorpus:
    """The gold sentences, concatenated into `text`, and a table of their words.

    `words` has one row per word in text order, with the columns sentence, start and end (offsets
    into `text`), surface, and f0, f1, ... These last hold the word's values for the dictionary's
    feature fields, and are null where the corpus has none. Whitespace belongs to no word.
    """

    sentences: Sequence[Sentence]
    text: TextBatch
    words: pl.DataFrame
    word_index_at: Int64Array  # (characters,): the index of the word at each offset, or -1

    @classmethod
    def from_sentences(cls, sentences: Sequence[Sentence], dictionary: TrainingDictionary) -> Self:
        text = TextBatch.from_texts([sentence.text for sentence in sentences])
        word_rows: list[tuple[int, int, int, str]] = []
        tags: list[tuple[str, ...]] = []
        for index, (sentence, end) in enumerate(
            zip(sentences, text.offsets.tolist(), strict=False)
        ):
            _validate_sentence(sentence)
            for raw_word, values in zip(sentence.words, sentence.features, strict=True):
                if word := raw_word.strip():
                    start = text.string.index(word, end)
                    end = start + len(word)
                    word_rows.append((index, start, end, word))
                    tags.append(values)
        schema = {"sentence": pl.Int64, "start": pl.Int64, "end": pl.Int64, "surface": pl.String}
        words = pl.DataFrame(word_rows, schema, orient="row")
        word_sentences = [sentences[index] for index in words["sentence"]]
        parsed_tags = pl.Series(
            _parse_tags(tags, word_sentences, dictionary), dtype=pl.List(pl.String)
        )
        words = words.with_columns(
            parsed_tags.list.get(i, null_on_oob=True).alias(name)
            for i, name in enumerate(dictionary.fields)
        )
        return cls._from_words(sentences, text, words)

    @classmethod
    def _from_words(
        cls, sentences: Sequence[Sentence], text: TextBatch, words: pl.DataFrame
    ) -> Self:
        index_deltas = np.zeros(len(text.codes), np.int64)
        index_deltas[words["start"].to_numpy()] += np.arange(1, len(words) + 1)
        index_deltas[words["end"].to_numpy()] -= np.arange(1, len(words) + 1)
        return cls(sentences, text, words, index_deltas.cumsum() - 1)

    def get_column(self, name: str) -> Int64Array:
        return self.words[name].to_numpy()

    def log_warnings(self, sentence_indexes: Iterable[int], message: str) -> None:
        """Log `message` with the file and line of each sentence in `sentence_indexes`."""
        for index in sentence_indexes:
            log.warning(
                "%s:%d: %s", self.sentences[index].file, self.sentences[index].line, message
            )

    def match_spans(
        self, dictionary: TrainingDictionary, spans: TokenSpans
    ) -> tuple[Int64Array, Int64Array, Int64Array]:
        """Find the `spans` that equal a gold word and whose entry matches its tag.

        Returns the span indexes, the word indexes and the match scores, all (matches,).
        """
        span_index, word_index = self.find_equal_spans(spans)
        scores = compute_match_scores(dictionary, spans.entry[span_index], self.words[word_index])
        return span_index[scores > 0], word_index[scores > 0], scores[scores > 0]

    def find_equal_spans(self, spans: TokenSpans) -> tuple[Int64Array, Int64Array]:
        """Return the indexes of the `spans` that equal a gold word, and those of the words."""
        word_index = self.word_index_at[spans.start]
        is_word = (self.get_column("start")[word_index] == spans.start) & (
            self.get_column("end")[word_index] == spans.end
        )
        return np.flatnonzero(is_word), word_index[is_word]

    def without_tags(self, dictionary: TrainingDictionary, is_selected: BoolArray) -> Self:
        """Return a copy in which the words in `is_selected`, (words,), match any entry."""
        fields = pl.when(pl.Series(~is_selected)).then(pl.col(dictionary.fields))
        return replace(self, words=self.words.with_columns(fields))

    def without_words(self, is_selected: BoolArray) -> Self:
        """Return a copy in which the words in `is_selected`, (words,), count as whitespace."""
        return self._from_words(self.sentences, self.text, self.words.filter(~is_selected))

    def is_blank(self, spans: TokenSpans) -> BoolArray:
        """Return a mask of the `spans` that overlap no gold word."""
        covered = np.append(0, (self.word_index_at >= 0).cumsum())
        is_blank: BoolArray = covered[spans.start] == covered[spans.end]
        return is_blank


def compute_match_scores(
    dictionary: TrainingDictionary, entries: Int64Array, words: pl.DataFrame
) -> Int64Array:
    """Score how well `entries[i]` matches `words[i]`: 0 for a mismatch, higher per equal field.

    As in MeCab, an unknown word is compared in unk-eval-size fields instead of eval-size. A `*` in
    the corpus matches any value.
    """
    rows = dictionary.rows[entries]
    is_unknown = rows["is_unknown"].to_numpy()
    eval_size = np.where(
        is_unknown, dictionary.get_eval_size("unk-eval-size"), dictionary.get_eval_size()
    )
    scores, is_match = 2 - is_unknown.astype(np.int64), np.ones(len(rows), np.bool_)
    for field_index, name in enumerate(dictionary.fields):
        entry_values = rows.select(unquote_field(pl.col(name)).fill_null("*")).to_series()
        is_equal = (entry_values == words[name]).fill_null(False).to_numpy()
        is_wildcard = (words[name] == "*").fill_null(True).to_numpy()
        is_match &= is_equal | is_wildcard | (field_index >= eval_size)
        scores += 2 * (is_equal & (~is_wildcard | (field_index < dictionary.tag_width)))
    return scores * is_match


def _validate_sentence(sentence: Sentence) -> None:
    longest_word = max(sentence.words, key=len)
    if len(sentence.text) > MAX_SENTENCE_LENGTH:
        message = f"the sentence has over {MAX_SENTENCE_LENGTH:,} characters"
        raise SourceError(
            sentence.file, sentence.line, message, "are the sentence boundaries marked?"
        )
    if len(longest_word) > MAX_SURFACE_LENGTH:
        message = f"the word {format_value(longest_word)} has over {MAX_SURFACE_LENGTH} characters"
        raise SourceError(sentence.file, sentence.line, message)


def _parse_tags(
    tags: list[tuple[str, ...]], word_sentences: list[Sentence], dictionary: TrainingDictionary
) -> list[tuple[str, ...]]:
    """Return each word's values for the dictionary's fields, or () if its tag is not recognized.

    tags, word_sentences: the corpus features and the sentence of each word.
    """
    width = dictionary.tag_width
    entry_tags = dictionary.rows.select(
        unquote_field(pl.col(dictionary.fields[:width])).fill_null("*")
    ).unique()
    known_prefixes = {row[:size] for row in entry_tags.iter_rows() for size in range(1, width + 1)}

    def is_known(values: tuple[str, ...]) -> bool:
        tag = values[:width]
        while tag[-1:] == ("*",):
            tag = tag[:-1]
        return tag in known_prefixes

    indexes_by_file: dict[str, list[int]] = {}
    for index, values in enumerate(tags):
        if set(values) - {"", "*", "_"}:
            indexes_by_file.setdefault(word_sentences[index].file, []).append(index)
    result: list[tuple[str, ...]] = [()] * len(tags)
    for file, indexes in indexes_by_file.items():
        unique_tags = {tags[index] for index in indexes}
        parses = [
            {tag: parse_tag(tag) for tag in unique_tags if is_known(parse_tag(tag))}
            for parse_tag in _TAG_PARSERS
        ]
        counts = [sum(tags[index] in parse for index in indexes) for parse in parses]
        if max(counts) < _MIN_KNOWN_TAG_RATIO * len(indexes):
            log.warning("%s: the tags are not in the dictionary's tag set and are ignored", file)
            continue
        best_parse = parses[counts.index(max(counts))]
        unrecognized = [index for index in indexes if tags[index] not in best_parse]
        for index in unrecognized[:_MAX_WARNINGS]:
            message = "%s:%d: this sentence has the tag %s, which no entry has; it is ignored"
            log.warning(
                message,
                file,
                word_sentences[index].line,
                format_value(",".join(tags[index][:width])),
            )
        if len(unrecognized) > _MAX_WARNINGS:
            log.warning(
                "%s: %d more words have unrecognized tags", file, len(unrecognized) - _MAX_WARNINGS
            )
        for index in indexes:
            result[index] = best_parse.get(tags[index], ())
    return result
