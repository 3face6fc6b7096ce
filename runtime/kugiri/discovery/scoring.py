"""Score candidates by count, cohesion, the variety of their neighbors, and parts of speech."""

from itertools import accumulate

import numpy as np

from kugiri.discovery.blocks import FUNCTION, OTHER_CONTENT, PREDICATE, hash_strings
from kugiri.discovery.counter import KeyCounter
from kugiri.discovery.statistics import CandidateStatistics
from kugiri.kernels.types import AnyArray

#: A single unknown token has no split to measure. It already comes out whole, so it matters less
#: than a word whose parts never occur apart, which has cohesion 1.
_UNKNOWN_TOKEN_COHESION = 0.14
#: Added to the entropy, so that a candidate with one fixed neighbor is ranked low but not dropped.
_ENTROPY_OFFSET = 0.1


def compute_scores(statistics: CandidateStatistics, ngram_counts: KeyCounter) -> AnyArray:
    """Return the (candidates,) scores. A higher one is more likely a missing word."""
    counts = statistics.counts
    lengths = np.array([len(tokens) - tokens.count(" ") for tokens in statistics.tokens], np.int64)
    variety = statistics.compute_entropies().min(axis=0) + _ENTROPY_OFFSET
    # Parts of speech are evidence and not a filter: the fragments of a missing word are mistagged.
    tag_evidence = (
        statistics.next_classes[:, FUNCTION]
        - 2 * statistics.first_classes[:, FUNCTION]
        - 3 * statistics.last_classes[:, FUNCTION]
        - statistics.first_classes[:, OTHER_CONTENT]
        - statistics.last_classes[:, PREDICATE]
    )
    cohesion = _compute_cohesion(statistics, ngram_counts)
    scores: AnyArray = counts * cohesion * variety * np.exp(tag_evidence / counts) / lengths
    return scores


def _compute_cohesion(statistics: CandidateStatistics, ngram_counts: KeyCounter) -> AnyArray:
    """Return count / sqrt(left part's count * right part's count) at each one's weakest split."""
    candidates, left_parts, right_parts = [], [], []
    for candidate, spaced_tokens in enumerate(statistics.tokens):
        tokens = spaced_tokens.split(" ")
        word = "".join(tokens)
        for offset in accumulate(map(len, tokens[:-1])):
            candidates.append(candidate)
            left_parts.append(word[:offset])
            right_parts.append(word[offset:])
    index = np.array(candidates, np.int64)
    counts = statistics.counts[index].astype(np.float64)
    left_counts, right_counts = (
        np.maximum(ngram_counts.get_counts(hash_strings(parts)), counts)
        for parts in (left_parts, right_parts)
    )
    cohesion = np.full(len(statistics.counts), _UNKNOWN_TOKEN_COHESION)
    cohesion[index] = 1
    np.minimum.at(cohesion, index, counts / np.sqrt(left_counts * right_counts))
    return cohesion
