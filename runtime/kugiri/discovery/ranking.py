"""Rank the words that a dictionary lacks.

The text is read and segmented once, while its token n-grams are counted, and is kept in a temporary
file. A second pass collects statistics for the most frequent n-grams, and a third finds examples.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import numpy as np

from kugiri.discovery.blocks import Block
from kugiri.discovery.counter import KeyCounter
from kugiri.discovery.scoring import compute_scores
from kugiri.discovery.statistics import CandidateStatistics
from kugiri.kernels.scripts import LATIN_LETTERS
from kugiri.segmenter import Segmenter, get_pipeline
from kugiri.sentences.splitting import split_sentences
from kugiri.user_dictionary.words import compose_text

#: These three bound the memory, whatever the size of the corpus.
BLOCK_LENGTH = 1_000_000
MAX_NGRAMS = 8_000_000
MAX_CANDIDATES = 300_000
#: The maximum number of characters of an example on each side of its word.
_CONTEXT_LENGTH = 80
_LOOKUP_BATCH_SIZE = 4096
#: Part of a long line, up to a character that is not a letter if there is one.
_LINE_PART = re.compile(r".{1,50000}(?:\W|\Z)|.{1,50000}", re.DOTALL)
_MAX_LINE_LENGTH = 50_001
_LATIN_WORD = re.compile(f"[{LATIN_LETTERS}]+")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


class MissingWord(NamedTuple):
    surface: str
    occurrence_count: int
    example: str


def discover_words(
    lines: Iterable[str],
    segmenter: Segmenter,
    limit: int,
    min_count: int,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> list[MissingWord]:
    """Return up to `limit` words of `lines` that `segmenter` lacks, the most likely first.

    The tokens of `segmenter` must not overlap. `on_progress` receives the completed fraction of
    the second pass, which starts when `lines` is exhausted.
    """
    with TemporaryFile() as file:
        ngram_counts, block_offsets = KeyCounter(MAX_NGRAMS), []
        for block_lines in _group_lines(lines):
            block = Block.from_lines(block_lines, segmenter)
            ngram_counts.add_keys(np.concatenate([ngrams.key for ngrams in block.iterate_ngrams()]))
            block_offsets.append(file.tell())
            block.write(file)

        keys, _ = ngram_counts.select_most_common(MAX_CANDIDATES, min_count)
        statistics = CandidateStatistics(keys)
        file.seek(0)
        for block_index in range(len(block_offsets)):
            statistics.add_block(Block.read(file), block_index)
            on_progress((block_index + 1) / len(block_offsets))

        order = np.argsort(-compute_scores(statistics, ngram_counts), kind="stable").tolist()
        surfaces = dict(islice(_iterate_missing(order, statistics.tokens, segmenter), limit))
        examples = _find_examples(file, block_offsets, surfaces, statistics)
    return [
        MissingWord(surface, int(statistics.counts[candidate]), examples[candidate])
        for candidate, surface in surfaces.items()
    ]


def _group_lines(lines: Iterable[str]) -> Iterator[list[str]]:
    """Yield lists of about BLOCK_LENGTH characters, in the form in which user words match."""
    group, length = [], 0
    for line in lines:
        is_long = len(line) > _MAX_LINE_LENGTH
        for part in (match[0] for match in _LINE_PART.finditer(line)) if is_long else (line,):
            group.append(compose_text(part))
            length += len(part) + 1
            if length >= BLOCK_LENGTH:
                yield group
                group, length = [], 0
    if group:
        yield group


def _iterate_missing(
    order: list[int], spaced_tokens: list[str], segmenter: Segmenter
) -> Iterator[tuple[int, str]]:
    """Yield the index and surface of the candidates that are neither system nor user words."""
    removed_words = get_pipeline(segmenter).lexicon.removed_words
    for first in range(0, len(order), _LOOKUP_BATCH_SIZE):
        candidates = order[first : first + _LOOKUP_BATCH_SIZE]
        surfaces = [spaced_tokens[candidate].replace(" ", "") for candidate in candidates]
        results = segmenter.segment_batch(surfaces)
        for candidate, surface, tokens in zip(candidates, surfaces, results, strict=True):
            if len(surface) < 2 or _LATIN_WORD.fullmatch(surface):
                continue
            is_known_token = tokens and len(tokens) == 1 and not tokens[0].is_unknown
            if surface in removed_words or not (is_known_token or surface in segmenter.dictionary):
                yield candidate, surface


def _find_examples(
    file: IO[bytes],
    block_offsets: list[int],
    surfaces: dict[int, str],
    statistics: CandidateStatistics,
) -> dict[int, str]:
    """Return the sentence of the first occurrence of each candidate in `surfaces`."""
    occurrences = defaultdict(list)
    for candidate in surfaces:
        block_index, start = statistics.locations[candidate].tolist()
        occurrences[block_index].append((candidate, start))
    examples = {}
    for block_index, block_occurrences in occurrences.items():
        file.seek(block_offsets[block_index])
        text = Block.read(file).text
        for candidate, start in block_occurrences:
            examples[candidate] = _extract_sentence(text, start, start + len(surfaces[candidate]))
    return examples


def _extract_sentence(text: str, start: int, end: int) -> str:
    before = re.split("[\r\n]", text[max(start - _CONTEXT_LENGTH, 0) : start])[-1]
    after = re.split("[\r\n]", text[end : end + _CONTEXT_LENGTH])[0]
    sentences = split_sentences(before + text[start:end] + after)
    sentence = next(sentence for sentence in sentences if sentence.end > len(before))
    return _CONTROL_CHARACTERS.sub(" ", sentence.text)
