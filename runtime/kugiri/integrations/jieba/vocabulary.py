"""jieba's mutable word frequencies, and the immutable Segmenters that they compile to."""

import math
import re
from itertools import accumulate, chain

from kugiri.caching import BoundedCache
from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.features import NO_VALUE
from kugiri.errors import OptionError
from kugiri.kernels.jieba.blocks import FIRST_HAN, LAST_HAN
from kugiri.segmenter import Segmenter
from kugiri.user_dictionary.dictionary import UserDictionary
from kugiri.user_dictionary.words import EntryAttributes, UserWords
from kugiri_formats.layout import ENTRY, MAX_SURFACE_LENGTH

HAN_RANGE = f"{chr(FIRST_HAN)}-{chr(LAST_HAN)}"
#: jieba searches only within runs of these, so a word with another character never matches.
BLOCK = re.compile(f"[{HAN_RANGE}a-zA-Z0-9+#&._%-]+")
#: The tag of a word that has none.
NO_TAG = "x"
#: A row with this surface adds its frequency to the total, and the next row removes the word.
_PLACEHOLDER = "\uffff"

#: The mode, and whether the HMM is used.
Variant = tuple[str, bool]
NO_HMM: Variant = ("normal", False)


class Vocabulary:
    """A dictionary and the changes to it. A change is compiled when a text next needs it.

    The caller must hold a lock around every method.
    """

    def __init__(self, dictionary: Dictionary) -> None:
        if not (frequencies := dictionary.metadata["frequencies"]):
            raise OptionError(f"the dictionary {dictionary.name} has no word frequencies")
        self.dictionary, self._scale = dictionary, frequencies["scale"]
        self.total = self._system_total = frequencies["total"]
        self._costs = dictionary.arrays["entries"].view(ENTRY)["cost"]
        self._system_frequencies = BoundedCache(self._read_system_frequency)
        self._frequencies: dict[str, int] = {}
        self._tags: dict[str, str] = {}
        self._prefixes: set[str] = set()
        #: jieba's HMM never again produces a word that was once deleted.
        self._deleted_words: set[str] = set()
        self._rows: dict[str, EntryAttributes] = {}
        #: The words that changed after `_compiled` was built, with their frequencies in it.
        self._pending: dict[str, int] = {}
        self._compiled = Segmenter(dictionary, algorithm="jieba", hmm=False, keep_whitespace=True)

    def get_frequency(self, word: str) -> int:
        """Return the frequency of `word`, which is 0 if it is not a word."""
        frequency = self._frequencies.get(word)
        return self._system_frequencies[word] if frequency is None else frequency

    def is_prefix(self, text: str) -> bool:
        """Return whether a word, or a deleted word, starts with `text`."""
        return bool(text) and (text in self._prefixes or bool(self.dictionary.complete(text, 1)))

    def set_word(self, word: str, frequency: int, tag: str | None) -> None:
        if frequency < 0 or len(word) > MAX_SURFACE_LENGTH:
            raise OptionError(
                f"a word needs a frequency of at least 0 and at most {MAX_SURFACE_LENGTH} "
                f"characters, but {word!r:.40} has frequency {frequency} and length {len(word)}"
            )
        if tag and not (isinstance(tag, str) and tag.isprintable()):
            raise OptionError(f"tag must be a printable str, not {tag!r:.40}")
        self._pending.setdefault(word, self.get_frequency(word))
        self._frequencies[word] = frequency
        self.total += frequency  # jieba does not subtract the previous frequency.
        self._prefixes.update(accumulate(word))
        if tag:
            self._tags[word] = tag
        if not frequency:
            self._deleted_words.add(word)

    def create_segmenter(self, variant: Variant) -> Segmenter:
        """Return a Segmenter that has every change."""
        self._compile_changes()
        mode, uses_hmm = variant
        if variant == NO_HMM:
            return self._compiled
        return self._compiled.replace(mode=mode, hmm=None if uses_hmm else False)

    def split_word(self, word: str) -> list[str]:
        """Return `word` as it would be cut without the HMM.

        Adding a word calls this, so it must not compile. Only a route through a pending word can
        beat that of the compiled Segmenter, unless a word on that route has become rarer.
        """
        pending, split = self._pending, self._compiled.surfaces
        spans = self._find_pending_spans(word) if pending else []
        if self.get_frequency(word) and word not in pending and BLOCK.fullmatch(word):
            spans.append((0, len(word)))  # A total that has grown favors fewer words.
        if not spans:
            return split(word)

        # The best route through each prefix at which a span starts, and through the whole word.
        best_routes: dict[int, list[str]] = {0: []}
        for stop in sorted({len(word), *[start for start, _ in spans if start]}):
            routes = [split(word[:stop])]
            for start, end in spans:
                if end <= stop and self.get_frequency(part := word[start:end]):
                    suffix = word[end:stop]
                    rest = split(suffix) if len(suffix) > 1 else suffix
                    routes.append([*best_routes[start], part, *rest])
            for part in pending.keys() & chain(*routes):
                if self._frequencies[part] < pending[part]:
                    return self.create_segmenter(NO_HMM).surfaces(word)
            best_routes[stop] = max(routes, key=self._score_route) if routes[1:] else routes[0]
        return best_routes[len(word)]

    def _find_pending_spans(self, word: str) -> list[tuple[int, int]]:
        spans, prefixes, length = [], self._prefixes, len(word)
        for start in range(length):
            end = start + 1
            while end <= length and (part := word[start:end]) in prefixes:
                if part in self._pending and BLOCK.fullmatch(part):
                    spans.append((start, end))
                end += 1
        return spans

    def _score_route(self, route: list[str]) -> tuple[float, list[int]]:
        """Return the log probability, and the lengths, because ties prefer a longer first word."""
        log_total = math.log(self.total)
        log_probabilities = [
            math.log(frequency) - log_total
            if (frequency := self.get_frequency(word))
            else -log_total * len(word)
            for word in route
        ]
        return math.fsum(log_probabilities), list(map(len, route))

    def _read_system_frequency(self, word: str) -> int:
        if not (entries := self.dictionary.get_entry_range(word)):
            return 0
        cost: int = min(map(self._costs.item, entries))
        return round(self._system_total * math.exp(-cost / self._scale))

    def _build_attributes(self, word: str) -> EntryAttributes:
        """A row that has a cost and every feature is compiled with nothing inferred."""
        features, entries = self.dictionary.features, self.dictionary.get_entry_range(word)
        details = list(features.rows[entries[0]]) if entries else [NO_VALUE] * features.field_count
        if (field := features.role_fields["pos"]) is not None:
            details[field] = self._tags.get(word) or (details[field] if entries else NO_TAG)
        return EntryAttributes("", self._frequencies[word], 0, 0, 0, tuple(details))

    def _compile_changes(self) -> None:
        if not self._pending:
            return
        for word in filter(BLOCK.fullmatch, self._pending):
            self._rows[word] = self._build_attributes(word)
        surfaces, attributes = list(self._rows), list(self._rows.values())
        surplus = self.total - self._system_total - sum(row.frequency or 0 for row in attributes)
        if surplus:
            surfaces += _PLACEHOLDER, _PLACEHOLDER
            attributes += EntryAttributes(frequency=surplus), EntryAttributes(frequency=0)
        words = UserWords(surfaces, [""] * len(surfaces), attributes)
        self._compiled = self._compiled.replace(
            user_dictionary=UserDictionary.from_parsed_words(words),
            remove_words=self._deleted_words,
        )
        self._pending.clear()
