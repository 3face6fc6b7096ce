"""Compare a gold corpus with a Segmenter or another corpus, one batch of sentences at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, tee
from typing import NamedTuple, TypeVar

from kugiri.cli.tag_sets import (
    DEFAULT_TAG_FIELDS,
    DictionaryTags,
    WordTags,
    list_sentence_tags,
    select_tag_set,
)
from kugiri.corpus import Corpus, Sentence, reject_unsegmented_corpus
from kugiri.evaluation import Comparison, EvaluationError, pair_lines
from kugiri.segmenter import Segmenter
from kugiri_formats.errors import SourceError

#: The number of characters in a batch. The first batch also decides the tag set.
_BATCH_SIZE = 1 << 17
_Item = TypeVar("_Item")


class _Line(NamedTuple):
    words: list[str]
    tags: list[WordTags]


class _Predictions(NamedTuple):
    lines: Iterator[_Line]
    tag_fields: Sequence[int]  # the fields of MeCab's format that form the tag
    known_levels: list[str]  # the levels of the dictionary's tags


class Result(NamedTuple):
    comparison: Comparison
    tag_set: str | None  # the result of `select_tag_set`


def compare_corpus(
    gold: Corpus,
    source: Segmenter | Corpus,
    texts: Iterable[str] | None,
    *,
    score_tags: bool,
    check_segmented: bool,
) -> Result:
    """Score `source` against `gold`.

    Args:
        gold: The gold corpus.
        source: The Segmenter to run, or the predicted corpus.
        texts: The texts for the Segmenter, or None for those of `gold`.
        score_tags: Whether to score tags, if both sides have them.
        check_segmented: Whether to reject a gold corpus in which most sentences are one word.

    Raises:
        SourceError: The sides have different texts, or `gold` has no words.
    """
    sentences = _skip_blank(gold.sentences)
    if not (sample := _take_batch(sentences, lambda sentence: sentence.text)):
        raise SourceError(gold.file, None, "there are no gold words to score against")
    if check_segmented:
        reject_unsegmented_corpus(sample, "--gold-format")
    sentences = chain(sample, sentences)
    score_tags &= gold.format != "words"
    if isinstance(source, Segmenter):
        if texts is None:
            sentences, copies = tee(sentences)
            texts = (sentence.text for sentence in copies)
        lines, tag_fields, known_levels = _segment_texts(source, iter(texts))
    else:
        score_tags &= source.format != "words"
        lines, tag_fields, known_levels = _read_predictions(source)

    tag_set: str | None = "specific"
    if score_tags:
        first_lines = list(islice(lines, len(sample)))
        lines = chain(first_lines, lines)
        tag_set = select_tag_set(
            [tags for item in sample for tags in list_sentence_tags(item, gold.format, tag_fields)],
            [tags for line in first_lines for tags in line.tags],
            known_levels,
        )
    field = WordTags._fields.index(tag_set or "specific")

    comparison = Comparison()
    # After an error, `pending` starts with the gold sentence that caused it, if there is one.
    sentences, pending = tee(sentences)
    try:
        for line, sentence in pair_lines(lines, sentences):
            tags = None
            if score_tags:
                gold_tags = list_sentence_tags(sentence, gold.format, tag_fields)
                tags = [word[field] for word in line.tags], [word[field].name for word in gold_tags]
            comparison.add_line(line.words, sentence.words, tags, sentence.line)
            next(pending)
    except EvaluationError as error:
        line_number = next((sentence.line for sentence in pending), None)
        other_file = "--text" if isinstance(source, Segmenter) else source.file
        hint = f"{other_file} must have the same sentences in the same order"
        raise SourceError(gold.file, line_number, error.problem, hint) from None
    return Result(comparison, tag_set)


def _skip_blank(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    return (sentence for sentence in sentences if sentence.text.strip())


def _take_batch(items: Iterator[_Item], get_text: Callable[[_Item], str]) -> list[_Item]:
    """Return the next `items`, of about _BATCH_SIZE characters in all."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        if (size := size + len(get_text(item))) >= _BATCH_SIZE:
            break
    return batch


def _read_predictions(corpus: Corpus) -> _Predictions:
    lines = (
        _Line(sentence.words, list_sentence_tags(sentence, corpus.format, DEFAULT_TAG_FIELDS))
        for sentence in _skip_blank(corpus.sentences)
    )
    return _Predictions(lines, DEFAULT_TAG_FIELDS, [])


def _segment_texts(segmenter: Segmenter, texts: Iterator[str]) -> _Predictions:
    tags = DictionaryTags(segmenter.dictionary, segmenter.segment_batch([""]).features)

    def iter_lines() -> Iterator[_Line]:
        while batch_texts := _take_batch(texts, str):
            batch = segmenter.segment_batch(batch_texts)
            # A batch can have entries of its own, so entry indexes are not cached across batches.
            batch_tags = DictionaryTags(segmenter.dictionary, batch.features)
            token_tags = map(batch_tags.__getitem__, batch.entry.tolist())
            for words in batch.surfaces():
                yield _Line(words or [], list(islice(token_tags, len(words or ()))))

    return _Predictions(iter_lines(), tags.fields, tags.list_levels())
