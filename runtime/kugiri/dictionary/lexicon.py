"""The words available to a Segmenter: the system dictionary's, followed by user words."""

import numpy as np

from kugiri.dictionary.dictionary import Dictionary
from kugiri.kernels.lexicon import LexiconArrays, Segments, UserTries
from kugiri.kernels.trie import Trie
from kugiri.kernels.types import Int64Array

_ZERO = np.zeros(1, np.int64)
EMPTY_TRIE = Trie._make([np.zeros(0, np.int32)] * 4)
_EMPTY_USER_TRIES = UserTries(EMPTY_TRIE, _ZERO, _ZERO)
_EMPTY_SEGMENTS = Segments(_ZERO, _ZERO[:0], _ZERO[:0], _ZERO[:0])
_EMPTY_MASK = np.zeros(0, np.bool_)


class Lexicon:
    """The lexicon of a system dictionary without user words. User dictionaries extend it.

    Attributes:
        arrays: The arrays that the kernels read.
        features: The features, with the same entry indexes as `arrays`.
        frequencies: How word costs map to corpus counts, if the costs were derived from counts.
        removed_words: The surfaces that the user removed.
    """

    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary = dictionary
        self.features = dictionary.features
        self.frequencies = dictionary.metadata["frequencies"]
        self.removed_words: frozenset[str] = frozenset()
        self.arrays = LexiconArrays(
            system_trie=dictionary.trie,
            user_tries=_EMPTY_USER_TRIES,
            max_surface_length=dictionary.metadata["counts"]["longest_surface"],
            word_params=dictionary.arrays["entries"],
            first_user_entry=len(dictionary.arrays["entries"]),
            is_removed=_EMPTY_MASK,
            requires_alnum_boundary=_EMPTY_MASK,
            segments=_EMPTY_SEGMENTS,
            boosted_entry=np.zeros(0, np.int32),
            is_suppressible=_EMPTY_MASK,
        )

    @property
    def entries(self) -> Int64Array:
        return self.arrays.word_params

    @property
    def max_surface_length(self) -> int:
        return self.arrays.max_surface_length
