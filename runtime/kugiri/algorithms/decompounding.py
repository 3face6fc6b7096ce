"""mode="search": output each token, followed by the subtokens of which it is composed.

A word's subtokens are the lowest-cost path through it that has an inner boundary, and each subtoken
is split again recursively. So 東京都 yields 東京 but not 京都. Subtokens depend only on the surface
and never on the context, so a word has the same subtokens in a query as in a document.
"""

import re
from itertools import pairwise

import numpy as np

from kugiri.algorithms.search_context import build_viterbi_context
from kugiri.backend.engines import Engine
from kugiri.caching import BoundedCache
from kugiri.dictionary.components import build_boundary_reader
from kugiri.dictionary.lexicon import Lexicon
from kugiri.kernels.lattice.splits import rank_splits
from kugiri.kernels.output import OutputTables
from kugiri.kernels.scripts import KANJI, LATIN_LETTERS
from kugiri.kernels.search.subtokens import (
    MIN_COMPOUND_LENGTH,
    insert_subtokens,
    select_compounds,
)
from kugiri.kernels.spans import TokenSpans
from kugiri.options import Options
from kugiri.text.batch import TextBatch

#: The middle dot separates the components of a foreign name, which may be unknown words.
_MIDDLE_DOT, _NAME_COMPONENT = "・", re.compile("[^・]+|・")
_KATAKANA, _HANGUL, _LATIN = "[ァ-ヺーｦ-ﾟ]", "[가-힣]", f"[{LATIN_LETTERS}]"
#: In a phonetic script, short words match by coincidence: イル is not a component of スタイル. Each
#: pattern matches such a spurious boundary, which is written as a NUL between two subtokens.
_SPURIOUS_SPLIT = re.compile(
    "|".join(
        [
            "\0[ぁ-ゖーァィゥェォッャュョ々]",  # an inflection, or a non-initial character
            "[っッ]\0",
            f"^[{KANJI}]\0[{KANJI}][ぁ-ゖ]",  # a stem without its okurigana, as in 引越し
            f"{_LATIN}\0{_LATIN}",
            r"\d\0\d",
            f"(?<!{_KATAKANA}{{2}}){_KATAKANA}\0{_KATAKANA}",
            f"{_KATAKANA}\0{_KATAKANA}(?!{_KATAKANA}{{2}})",
            f"(?<!{_HANGUL}){_HANGUL}\0{_HANGUL}",
            f"{_HANGUL}\0{_HANGUL}(?!{_HANGUL})",
        ]
    )
)
#: The commonest words in which every boundary is spurious.
_INDIVISIBLE_WORD = re.compile(f"[^・][ぁ-ゖ]+|{_KATAKANA}{{,5}}|{_LATIN}+|[0-9]+")


class Decompounder:
    """Adds subtokens to the tokens of any algorithm, and caches them by surface."""

    def __init__(self, lexicon: Lexicon, engine: Engine) -> None:
        self._lexicon, self._engine = lexicon, engine
        self._rank_splits = engine.bind(rank_splits, build_viterbi_context(lexicon, Options()))
        #: Each subtoken's start, end and entry in turn, sorted by start and then longest first.
        self._cache = BoundedCache(self._compute_word_subtokens)
        self._read_boundaries = build_boundary_reader(lexicon.dictionary)

    def add_subtokens(self, text: TextBatch, tokens: TokenSpans) -> TokenSpans:
        """Return each token followed by its subtokens."""
        compounds = select_compounds(tokens, text.constraint_flags)
        slices = map(slice, tokens.start[compounds].tolist(), tokens.end[compounds].tolist())
        words = list(map(text.string.__getitem__, slices))
        return insert_subtokens(tokens, compounds, words, self._get_subtokens(words))

    def add_to_output(self, output: OutputTables) -> OutputTables:
        """Return the tables with which a short kernel also outputs subtokens."""
        return output._replace(has_subtokens=True, subtokens=self._cache)

    def _get_subtokens(self, words: list[str]) -> dict[str, list[int]]:
        """Look up many words, and search the uncached ones together, which is faster."""
        cached = {word: self._cache.get(word) for word in words}
        subtokens = {word: values for word, values in cached.items() if values is not None}
        uncached_words = [word for word in cached if word not in subtokens]
        # A word has fewer candidate splits than characters, and each is a copy of the word.
        sizes = np.fromiter(map(len, uncached_words), np.int64, len(uncached_words)) ** 2
        chunk_index = sizes.cumsum() // self._engine.sizes.chunk_size
        starts = np.unique(chunk_index, return_index=True)[1].tolist()
        for start, stop in pairwise([*starts, len(uncached_words)]):
            batch = uncached_words[start:stop]
            splits = self._find_best_splits(batch)
            # This caches the parts with one search.
            self._get_subtokens([part for item in splits.items() for part in _list_parts(*item)])
            for word in batch:
                values = self._add_nested_subtokens(word, splits.get(word, []))
                subtokens[word] = self._cache.store(word, values)
        return subtokens

    def _compute_word_subtokens(self, word: str) -> list[int]:
        if not self._read_boundaries and _INDIVISIBLE_WORD.fullmatch(word):
            return []
        return self._add_nested_subtokens(word, self._find_best_splits([word]).get(word, []))

    def _add_nested_subtokens(self, word: str, split: list[int]) -> list[int]:
        values = []
        for first in range(0, len(split), 3):
            start, end, _ = subtoken = split[first : first + 3]
            values += subtoken
            if end - start >= MIN_COMPOUND_LENGTH:
                inner = self._cache[word[start:end]]
                values += (value + start * (index % 3 < 2) for index, value in enumerate(inner))
        return values

    def _find_best_splits(self, words: list[str]) -> dict[str, list[int]]:
        """Return the best valid split of each word that has one, in the form of `_cache`."""
        copies: list[str] = []
        forced: list[int] = []
        offsets, listed_boundaries = [0], {}
        for word in words:
            listed = self._read_boundaries(word) if self._read_boundaries else None
            listed_boundaries[word] = listed
            for boundaries in _list_candidate_boundaries(word, listed):
                forced += map(offsets[-1].__add__, boundaries)
                offsets.append(offsets[-1] + len(word))
                copies.append(word)
        if not copies:
            return {}
        unknown = self._lexicon.features.unknown_entries
        order, unknown_counts, splits = self._rank_splits(
            "".join(copies), offsets, forced, unknown.start, unknown.stop
        )
        best_splits: dict[str, list[int]] = {}
        for index in order:
            word, split, unknown_count = copies[index], splits[index], unknown_counts[index]
            if word not in best_splits and self._is_valid_split(
                word, split, unknown_count, listed_boundaries[word]
            ):
                if unknown_count and _MIDDLE_DOT not in word:  # A name keeps unknown components.
                    split = [v for i, v in enumerate(split) if split[i - i % 3 + 2] not in unknown]
                best_splits[word] = split
        return best_splits

    def _is_valid_split(
        self, word: str, split: list[int], unknown_count: int, listed_boundaries: set[int] | None
    ) -> bool:
        if len(starts := split[::3]) < 2:
            return False
        if listed_boundaries is not None:
            return listed_boundaries.issuperset(starts[1:])
        if _MIDDLE_DOT in word:
            return True
        # An unknown word may consist of a dictionary word and one unknown component.
        if unknown_count > 1 or (unknown_count and word in self._lexicon.dictionary):
            return False
        if split[:2] == [0, starts[1]] and split[4:-1] == [len(word)]:
            return True  # The only boundary is the forced one, which is not spurious.
        surfaces = [word[start:end] for start, end in zip(starts, split[1::3], strict=True)]
        # Several single characters indicate a transliterated name, as in 亚利桑那.
        return sum(len(surface) == 1 for surface in surfaces) < 2 and not any(
            _SPURIOUS_SPLIT.search("\0".join(pair)) for pair in pairwise(surfaces)
        )


def _list_parts(word: str, split: list[int]) -> list[str]:
    """Return the parts of `word` that may have subtokens of their own."""
    spans = zip(split[::3], split[1::3], strict=True)
    return [word[start:end] for start, end in spans if end - start >= MIN_COMPOUND_LENGTH]


def _list_candidate_boundaries(word: str, listed_boundaries: set[int] | None) -> list[list[int]]:
    if listed_boundaries is not None:
        ordered = sorted(listed_boundaries)
        return [[boundary] for boundary in ordered] + [ordered] * (len(ordered) > 1)
    if _MIDDLE_DOT in word:
        return [[component.start() for component in _NAME_COMPONENT.finditer(word)][1:]]
    boundaries = range(1, len(word))
    return [
        [boundary]
        for boundary in boundaries
        if not _SPURIOUS_SPLIT.search(f"{word[:boundary]}\0{word[boundary:]}")
    ]
