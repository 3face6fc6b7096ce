"""The statistics of each candidate word, from a second pass over the segmented text."""

import numpy as np

from kugiri.discovery.blocks import FUNCTION, INSIDE, Block, Ngrams, is_letter
from kugiri.discovery.counter import KeyCounter, search_keys
from kugiri.kernels.types import AnyArray, Int64Array

CLASS_COUNT = FUNCTION + 1
_CODE_BITS = 21
_MAX_NEIGHBOR_PAIRS = 5_000_000


class CandidateStatistics:
    """Accumulates the occurrences of the candidates with the sorted hashes `keys`.

    Attributes:
        counts: (candidates,) the exact number of occurrences.
        first_classes: (candidates, CLASS_COUNT) how often the first token has each class.
        last_classes: The same for the last token.
        next_classes: The same for the label of the character after the candidate.
        tokens: The tokens of each candidate's first occurrence, joined by spaces.
        locations: (candidates, 2) the block index and the offset of that occurrence.
    """

    def __init__(self, keys: Int64Array) -> None:
        self._keys = keys
        # Indexed by the top 24 bits of a key, it rejects most other n-grams without a search.
        self._filter = np.zeros(1 << 24, np.bool_)
        self._filter[keys >> 40] = True
        self._neighbors = KeyCounter(_MAX_NEIGHBOR_PAIRS), KeyCounter(_MAX_NEIGHBOR_PAIRS)
        self.counts = np.zeros(len(keys), np.int64)
        self.first_classes, self.last_classes, self.next_classes = np.zeros(
            (3, len(keys), CLASS_COUNT), np.int64
        )
        self.tokens = [""] * len(keys)
        self.locations = np.zeros((len(keys), 2), np.int64)

    def add_block(self, block: Block, block_index: int) -> None:
        ngrams = Ngrams._make(map(np.concatenate, zip(*block.iterate_ngrams(), strict=True)))
        rows = self._filter[ngrams.key >> 40].nonzero()[0]
        rows = rows[ngrams.key[rows].argsort()]  # Sorted keys make the search cache-friendly.
        candidate, is_present = search_keys(self._keys, ngrams.key[rows])
        candidate, rows = candidate[is_present], rows[is_present]
        start, end = ngrams.start[rows], ngrams.end[rows]

        first_start = np.full(len(self._keys), np.iinfo(np.int64).max)
        is_new = self.counts[candidate] == 0
        np.minimum.at(first_start, candidate[is_new], start[is_new])
        is_first = start == first_start[candidate]
        columns = (column[is_first].tolist() for column in (candidate, start, end))
        labels = block.labels.tobytes()
        for index, word_start, word_end in zip(*columns, strict=True):
            chars = zip(block.text[word_start:word_end], labels[word_start:word_end], strict=True)
            self.tokens[index] = "".join(c if label == INSIDE else " " + c for c, label in chars)[
                1:
            ]
            self.locations[index] = block_index, word_start

        self.counts += np.bincount(candidate, minlength=len(self.counts))
        for histogram, offsets in (
            (self.first_classes, start),
            (self.last_classes, ngrams.last_start[rows]),
            (self.next_classes, end),
        ):
            np.add.at(histogram.reshape(-1), candidate * CLASS_COUNT + block.labels[offsets], 1)
        for counter, codes in zip(
            self._neighbors, (block.codes[start - 1], block.codes[end]), strict=True
        ):
            counter.add_keys((candidate << _CODE_BITS | codes)[is_letter(codes)])

    def compute_entropies(self) -> AnyArray:
        """Return the (2, candidates) entropy in bits of the left and the right neighbor.

        A neighbor that is not a letter marks a word boundary, so each one counts as distinct.
        """
        counts = np.maximum(self.counts, 1)
        sums = [
            np.bincount(pairs.keys >> _CODE_BITS, pairs.counts * np.log2(pairs.counts), len(counts))
            for pairs in self._neighbors
        ]
        entropies: AnyArray = np.maximum(np.log2(counts) - np.array(sums) / counts, 0)
        return entropies
