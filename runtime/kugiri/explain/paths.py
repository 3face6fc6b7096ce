"""Find paths through the lattice of one text, with each cost component itemized.

A path through given words is found by running the normal search on a subset of the candidates.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kugiri.algorithms.searcher import check_status
from kugiri.dictionary.features import NO_VALUE
from kugiri.errors import InputTooLargeError, OptionError
from kugiri.kernels.lattice.candidates import find_candidates
from kugiri.kernels.lattice.sentences import build_sentence_batch
from kugiri.kernels.lattice.viterbi import STATUS_NO_PATH, ViterbiResult, run_viterbi
from kugiri.kernels.trie import Matches, concatenate_matches
from kugiri.kernels.types import BoolArray
from kugiri.kernels.word_params import get_word_cost
from kugiri.segmenter import Segmenter, get_pipeline
from kugiri.text.inputs import check_text
from kugiri_formats.errors import KugiriError

MAX_TEXT_LENGTH = 5000


class NoPathError(KugiriError):
    """The lattice has no path through the given words."""


class Step(NamedTuple):
    """One word of a path, or the end of a sentence (EOS).

    Attributes:
        surface: The word, or "" for EOS.
        start: The character offset of the word in the text.
        end: The exclusive end offset.
        source: "system", "user", "unknown" or "EOS".
        entry: The index of the dictionary entry, or -1 for EOS.
        tag: Up to four part-of-speech levels, separated by commas.
        connection_cost: The cost of the connection from the previous step.
        word_cost: The cost of the entry.
        penalty: The length penalty of decompose mode plus the space penalty.
        total: The cumulative cost of the path, including this step.
    """

    surface: str
    start: int
    end: int
    source: str
    entry: int
    tag: str
    connection_cost: int
    word_cost: int
    penalty: int
    total: int


class Path(NamedTuple):
    """A path through the lattice: its `steps` in text order, and its total `cost`."""

    steps: list[Step]
    cost: int

    @property
    def surfaces(self) -> list[str]:
        """The words of the path, without the EOS steps."""
        return [step.surface for step in self.steps if step.surface]


class Span(NamedTuple):
    """A span of the text that must be one word. With `user_only`, it must be a user word."""

    start: int
    end: int
    user_only: bool = False


class PathFinder:
    """Finds the candidates of one text once, and searches them under different constraints."""

    def __init__(self, segmenter: Segmenter, text: str) -> None:
        check_text(text)
        if len(text) > MAX_TEXT_LENGTH:
            raise InputTooLargeError(
                f"text may have at most {MAX_TEXT_LENGTH:,} characters for an explanation, got "
                f"{len(text):,}; pass only the relevant sentence"
            )
        self.text = text
        viterbi = get_pipeline(segmenter).require_viterbi("showing the lattice")
        self._context, self._features = viterbi.context, get_pipeline(segmenter).lexicon.features
        with segmenter.dictionary.verify_on_error():
            prepared, starts, stops = viterbi.split_sentences(
                get_pipeline(segmenter).prepare_texts([text])
            )
            self._sentences = build_sentence_batch(
                prepared.codes, prepared.constraint_flags, starts, stops
            )
            self._candidates = find_candidates(self._context, self._sentences)
        self._first_user_entry = self._context.lexicon.first_user_entry
        self.best = self.find_best_path([])

    def list_candidate_spans(self, user_only: bool = False) -> list[Span]:
        """Return the unique spans of the candidate words, in text order."""
        matches, position = (
            concatenate_matches(self._candidates.matches),
            self._sentences.text_position,
        )
        if user_only:
            matches = matches.select(self._is_user_word(matches).nonzero()[0])
        pairs = zip(position[matches.start].tolist(), position[matches.end].tolist(), strict=True)
        return [Span(start, end, user_only) for start, end in sorted(set(pairs))]

    def find_occurrences(self, words: Sequence[str]) -> list[list[Span]]:
        """Return the spans of each occurrence of `words`, separated at most by whitespace."""
        if isinstance(words, str) or not words or not all(words):
            raise OptionError(f"words must be a list of one or more non-empty str, not {words!r}")
        pattern = "(?=" + r"\s*".join(f"({re.escape(word)})" for word in words) + ")"
        groups = range(1, len(words) + 1)
        occurrences = [
            [Span(*match.span(group)) for group in groups]
            for match in re.finditer(pattern, self.text)
        ]
        if not occurrences:
            raise OptionError(f"{' '.join(words)!r} does not occur in the text")
        return occurrences

    def find_best_path(self, spans: Sequence[Span]) -> Path:
        """Return the lowest-cost path on which each of the disjoint `spans` is one word."""
        compatible_matches = [
            matches.select(self._is_compatible(matches, spans).nonzero()[0])
            for matches in self._candidates.matches
        ]
        candidates = self._candidates._replace(matches=compatible_matches)
        result = run_viterbi(self._context, self._sentences, candidates)
        if result.status != STATUS_NO_PATH:
            check_status(self._context, result.status, len(self.text))
            path = self._build_path(result)
            if {span[:2] for span in spans} <= {(step.start, step.end) for step in path.steps}:
                return path
        raise NoPathError(self._describe_missing_path(spans))

    def _is_user_word(self, matches: Matches) -> BoolArray:
        return matches.first_entry >= self._first_user_entry

    def _is_compatible(self, matches: Matches, spans: Sequence[Span]) -> BoolArray:
        """Return whether each match equals one of `spans` or overlaps none of them."""
        start, end = (
            self._sentences.text_position[matches.start],
            self._sentences.text_position[matches.end],
        )
        is_compatible = np.ones(len(start), np.bool_)
        for span in spans:
            is_span = (start == span.start) & (end == span.end)
            if span.user_only:
                is_span &= self._is_user_word(matches)
            is_compatible &= is_span | (end <= span.start) | (start >= span.end)
        return is_compatible

    def _describe_missing_path(self, spans: Sequence[Span]) -> str:
        candidate_spans = {span[:2] for span in self.list_candidate_spans()}
        missing_words = [
            self.text[start:end] for start, end, _ in spans if (start, end) not in candidate_spans
        ]
        if missing_words:
            return (
                "the lattice has no such path: no dictionary word or unknown word covers "
                f"{', '.join(map(repr, missing_words))} at that offset. Add it as a user word. "
                "If it already is one, a longer word suppresses it; use the protect option"
            )
        return "the lattice has no such path: no words connect to the given words on both sides"

    def _build_path(self, result: ViterbiResult) -> Path:
        lattice, position = result.lattice, self._sentences.text_position
        nodes = np.sort(np.append(result.backtrack_best_paths(), result.eos_nodes))[::-1]
        predecessors = result.get_predecessors(nodes)
        is_word = predecessors < len(result.packed)  # False where the predecessor is BOS.
        step_costs = result.get_path_costs(nodes) - result.get_path_costs(predecessors) * is_word
        node_costs = get_word_cost(lattice.node_table.word_param[nodes])
        word_indexes, entries = lattice.word_index[nodes], lattice.entry[nodes]
        starts, ends = (
            position[lattice.get_word_starts(word_indexes)],
            position.take(lattice.word_end[word_indexes], mode="clip"),
        )
        word_costs = get_word_cost(self._context.lexicon.word_params[entries])
        is_eos = np.isin(nodes, result.eos_nodes)
        cost_columns = step_costs - node_costs, word_costs, node_costs, step_costs.cumsum()
        rows = np.array((is_eos, starts, ends, entries, *cost_columns)).T.tolist()

        steps = []
        for eos, start, end, entry, connection_cost, word_cost, node_cost, total in rows:
            if eos:
                steps.append(Step("", start, start, "EOS", -1, "", connection_cost, 0, 0, total))
            else:
                entry_fields = self._get_entry_source(entry), entry, self._format_tag(entry)
                costs = connection_cost, word_cost, node_cost - word_cost, total
                steps.append(Step(self.text[start:end], start, end, *entry_fields, *costs))
        return Path(steps, steps[-1].total)

    def _get_entry_source(self, entry: int) -> str:
        if entry in self._features.unknown_entries:
            return "unknown"
        return "user" if entry >= self._first_user_entry else "system"

    def _format_tag(self, entry: int) -> str:
        features = self._features
        pos_fields = list(map(features.get_field_index, features.schema["pos_levels"]))
        fields = pos_fields or range(features.field_count)
        levels = (features.get_value(entry, field) for field in fields[:4])
        return ",".join(level for level in levels if level and level != NO_VALUE) or NO_VALUE
