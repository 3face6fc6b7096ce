"""The MultilingualTokenizer, which routes each run of a text to the Tokenizer of its language."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from kugiri.caching import lazy_attribute
from kugiri.multilingual.batch import BatchPart, MultilingualBatch
from kugiri.multilingual.languages import TokenizerSource, build_tokenizers
from kugiri.multilingual.particles import ParticleTokenizer
from kugiri.multilingual.routing import ROUTING_VERSION, Route, Router, Run
from kugiri.multilingual.terms import (
    add_document_terms,
    add_query_terms,
    merge_terms,
    shift_positions,
)
from kugiri.multilingual.tokens import MultilingualToken, merge_nbest, merge_tokens
from kugiri.output.tokens import Token
from kugiri.search.fingerprints import hash_values
from kugiri.search.positions import Position, find_matches, split_query
from kugiri.segmenter import Segmenter, get_pipeline
from kugiri.text.inputs import check_text, collect_texts, stream_batches
from kugiri.tokenizer import Tokenizer, to_tokenizer

RunTokenizer = Tokenizer | ParticleTokenizer
#: From this many samples, one batch is faster than a call for each.
_MIN_BATCH_SIZE = 8


class MultilingualTokenizer:
    """Tokenizes any mix of Japanese, Korean, Chinese and English, with a dictionary per language.

    It has the text methods of a `Tokenizer`, with the same arguments and errors. It is immutable,
    thread-safe and picklable. Offsets refer to the whole text, and each token has a `language`:

        tokenizer = MultilingualTokenizer(["ipadic", "ko-dic", "cc-cedict"], preset="search")
        tokenizer("本を読んだ。책을 읽었다.")  # ['本', '読む', '책', '읽']

    Args:
        dictionaries: At most one dictionary, Segmenter or Tokenizer per language. The language is
            detected from the dictionary's words, unless this is a mapping with the keys "ja", "ko"
            or "zh". The first analyzes text in none of their languages. Han characters that fit
            Japanese and Chinese equally well go to the earlier of the two.
        preset: The preset of each dictionary, such as "search", or None for no filters.
        **options: `character_filters`, `token_filters` and Segmenter options, such as
            `user_dictionary`, for each dictionary. A Segmenter or a Tokenizer is used unchanged.

    Raises:
        TypeError: `dictionaries` is not a list or a mapping.
        OptionError: `dictionaries` is empty, has two of one language, or has one of no detectable
            language. The errors of `Tokenizer.preset` also apply.
    """

    __module__ = "kugiri"

    def __init__(
        self,
        dictionaries: Iterable[TokenizerSource] | Mapping[str, TokenizerSource],
        preset: str | None = None,
        **options: Any,
    ) -> None:
        self._tokenizers = build_tokenizers(dictionaries, preset, options)
        self._default_tokenizer = next(iter(self._tokenizers.values()))
        self._particle_tokenizers = {k: ParticleTokenizer(t) for k, t in self._tokenizers.items()}
        self._router = Router(list(self._tokenizers), self._count_words)

    @property
    def tokenizers(self) -> Mapping[str, Tokenizer]:
        """The Tokenizer of each language, by "ja", "ko" or "zh"."""
        return MappingProxyType(self._tokenizers)

    @lazy_attribute
    def segmenter(self) -> "MultilingualTokenizer":
        """A MultilingualTokenizer with the same Segmenters and no filters."""
        return MultilingualTokenizer({key: t.segmenter for key, t in self._tokenizers.items()})

    def filter_text(self, text: str) -> str:
        """Return `text` after the character filters of each run's language."""
        runs = self._route_text(text).runs
        return "".join(
            self._get_tokenizer(run).filter_text(text[run.start : run.end]) for run in runs
        )

    def segment(self, text: str) -> list[MultilingualToken]:
        """Return the filtered tokens of `text`, each with its `language`."""
        runs = self._route_text(text).runs
        return merge_tokens(
            text,
            [(run, self._get_tokenizer(run).segment(text[run.start : run.end])) for run in runs],
        )

    def surfaces(self, text: str) -> list[str]:
        """Return the surfaces of the filtered tokens of `text`."""
        surfaces = []
        for run in self._route_text(text).runs:
            surfaces += self._get_tokenizer(run).surfaces(text[run.start : run.end])
        return surfaces

    __call__ = surfaces

    def segment_batch(self, texts: Iterable[str | None]) -> MultilingualBatch:
        """Return a `TokenBatch` that also has the column "language"."""
        text_list, missing = collect_texts(texts)
        run_lists = [route.runs for route in self._router.route_texts(text_list)]
        # A language without runs still contributes the names of its fields.
        groups: dict[RunTokenizer, Any] = dict.fromkeys(self._tokenizers.values(), ([], [], []))
        groups |= self._group_runs(text_list, run_lists)
        parts = [
            BatchPart(tokenizer.segment_batch(run_texts), runs, np.array(indexes, np.int64))
            for tokenizer, (run_texts, runs, indexes) in groups.items()
        ]
        return MultilingualBatch(text_list, missing, parts)

    def segment_iter(self, lines: Iterable[str | None]) -> Iterator[list[Token] | None]:
        """Yield the list of tokens of each line, or None for a missing value, in bounded memory."""
        for batch in stream_batches(lines):
            yield from self.segment_batch(batch)

    def segment_nbest(
        self, text: str, n: int, unique: bool = False, cost_threshold: int | None = None
    ) -> list[tuple[list[MultilingualToken], int]]:
        """Return the N-best segmentations as `(tokens, cost)`. A cost is the sum over the runs."""
        results = []
        for run in self._route_text(text).runs:
            segment_nbest = self._get_tokenizer(run).segment_nbest
            results.append(
                (run, segment_nbest(text[run.start : run.end], n, unique, cost_threshold))
            )
        return merge_nbest(text, results, n, cost_threshold)

    def positions(self, text: str, query: bool = False) -> list[Position]:
        """Return the terms of a document or a query, grouped by position for a search index.

        Han characters that could be Japanese or Chinese have the terms of both analyses.
        """
        runs, alternatives = self._route_text(text)
        positions = self._list_positions(text, runs, query)
        if not alternatives:
            return positions
        others = self._list_positions(text, alternatives, query)
        if query:
            return add_query_terms(positions, others, self._normalize_runs(text, alternatives))
        return add_document_terms(positions, others)

    def extract_terms(self, text: str, query: bool = False) -> list[str]:
        """Return the terms of `positions` as a flat list, for BM25 and other bags of words."""
        check_text(text)
        terms = []
        for part in split_query(text) if query else (text,):
            runs, alternatives = self._router.route_text(part)
            part_terms = self._extract_run_terms(part, runs, query)
            # With run terms a query needs no second analysis, whose words would only add noise.
            if alternatives and not (query and part_terms and self._has_run_terms):
                others = self._extract_run_terms(part, alternatives, query)
                if query and part_terms:
                    normalized_query = self._normalize_runs(part, alternatives)
                    others = [term for term in others if term in normalized_query]
                part_terms = merge_terms(part_terms, others)
            terms += part_terms
        return terms

    def extract_terms_batch(
        self, texts: Iterable[str | None], query: bool = False
    ) -> list[list[str] | None]:
        """Return `extract_terms` for each of `texts`, or None for a missing value."""
        text_list, missing = collect_texts(texts)
        results: list[list[str] | None]
        if query:
            results = [self.extract_terms(text, True) for text in text_list]
        else:
            routes = self._router.route_texts(text_list)
            terms = self._extract_batch_terms(text_list, [route.runs for route in routes])
            others = self._extract_batch_terms(text_list, [route.alternatives for route in routes])
            results = list(map(merge_terms, terms, others))
        for index in missing:
            results[index] = None
        return results

    def find_matches(self, text: str, query: str) -> list[tuple[int, int]]:
        """Return the `(start, end)` character offsets to highlight in `text`, in order."""
        return find_matches(self, text, query)

    @lazy_attribute
    def fingerprint(self) -> str:
        """A hash of all that determines the index terms. Rebuild an index when it changes."""
        tokenizers = [(key, tokenizer.fingerprint) for key, tokenizer in self._tokenizers.items()]
        return hash_values([ROUTING_VERSION, tokenizers])

    def __repr__(self) -> str:
        return f"MultilingualTokenizer({self._tokenizers!r})"

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self._tokenizers,)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _route_text(self, text: str) -> Route:
        check_text(text)
        return self._router.route_text(text)

    def _get_tokenizer(self, run: Run) -> RunTokenizer:
        if run.starts_with_particle:
            return self._particle_tokenizers[run.language]
        return self._tokenizers.get(run.language, self._default_tokenizer)

    def _group_runs(
        self, texts: Sequence[str], run_lists: Iterable[Sequence[Run]]
    ) -> dict[RunTokenizer, tuple[list[str], list[Run], list[int]]]:
        """Return, by tokenizer, the texts of its runs, the runs, and the indexes of their texts."""
        groups: dict[RunTokenizer, tuple[list[str], list[Run], list[int]]]
        groups = defaultdict(lambda: ([], [], []))
        for text_index, (text, text_runs) in enumerate(zip(texts, run_lists, strict=True)):
            for run in text_runs:
                run_texts, runs, text_indexes = groups[self._get_tokenizer(run)]
                run_texts.append(text[run.start : run.end])
                runs.append(run)
                text_indexes.append(text_index)
        return groups

    def _list_positions(self, text: str, runs: Sequence[Run], is_query: bool) -> list[Position]:
        positions = []
        for run in runs:
            run_positions = self._get_tokenizer(run).positions(text[run.start : run.end], is_query)
            positions += shift_positions(run_positions, run.start)
        return positions

    def _extract_run_terms(self, text: str, runs: Sequence[Run], is_query: bool) -> list[str]:
        terms = []
        for run in runs:
            terms += self._get_tokenizer(run).extract_terms(text[run.start : run.end], is_query)
        return terms

    def _extract_batch_terms(
        self, texts: list[str], run_lists: list[Sequence[Run]]
    ) -> list[list[str]]:
        term_lists: dict[RunTokenizer, Iterator[Any]] = {
            tokenizer: iter(tokenizer.extract_terms_batch(run_texts))
            for tokenizer, (run_texts, _, _) in self._group_runs(texts, run_lists).items()
        }
        results: list[list[str]] = [[] for _ in texts]
        for terms, runs in zip(results, run_lists, strict=True):
            for run in runs:
                terms += next(term_lists[self._get_tokenizer(run)])
        return results

    def _normalize_runs(self, text: str, runs: Sequence[Run]) -> str:
        return " ".join(
            self._get_tokenizer(r).filter_text(text[r.start : r.end]) for r in runs
        ).lower()

    @lazy_attribute
    def _has_run_terms(self) -> bool:
        """Whether Han characters match however they are segmented, as they do in search mode."""
        segmenters = (tokenizer.segmenter for tokenizer in self._tokenizers.values())
        return all(get_pipeline(segmenter).options.mode == "search" for segmenter in segmenters)

    @lazy_attribute
    def _word_segmenters(self) -> dict[str, Segmenter]:
        """Segmenters that know the user words, and whose tokens do not overlap."""
        return {key: t.segmenter.replace(mode="normal") for key, t in self._tokenizers.items()}

    def _count_words(self, language: str, samples: list[str]) -> list[int]:
        """Return the number of words in each sample. Each character of an unknown word is one."""
        segmenter = self._word_segmenters[language]
        is_batch = len(samples) >= _MIN_BATCH_SIZE
        token_lists = (
            segmenter.segment_batch(samples) if is_batch else map(segmenter.segment, samples)
        )
        return [
            sum(len(token.surface) if token.is_unknown else 1 for token in tokens or ())
            for tokens in token_lists
        ]


def to_any_tokenizer(
    source: MultilingualTokenizer | TokenizerSource,
) -> MultilingualTokenizer | Tokenizer:
    return source if isinstance(source, MultilingualTokenizer) else to_tokenizer(source)
