"""A system dictionary into which a recipe has built user words and removed words."""

from collections.abc import Callable
from operator import methodcaller
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kugiri.backend.engines import get_fastest_engine
from kugiri.caching import lazy_attribute
from kugiri.dictionary.dictionary import Dictionary, Entry
from kugiri.dictionary.features import Features
from kugiri.kernels.lookup import find_entry_range
from kugiri.kernels.trie import Trie
from kugiri.kernels.types import AnyArray
from kugiri.text.code_points import from_code_points
from kugiri_formats.extension import get_base, get_extension
from kugiri_formats.layout import ENTRY, EXTENSION_FILE, STRING_END
from kugiri_formats.reader import Artifact, build_inconsistency_error
from kugiri_formats.validation import find_extension_error

if TYPE_CHECKING:
    from kugiri.dictionary.word_list import WordList


class SourceWords(NamedTuple):
    """The input from which an extension is compiled."""

    rows: bytes  # in the form of the array `user.words`
    removed_words: tuple[str, ...]


class ExtendedDictionary(Dictionary):
    """A Dictionary whose artifact has an extension.

    `in`, `lookup`, `complete` and `similar` include the extension. The members that deal in entry
    indexes, such as `trie` and `find_entries`, cover only the base: a Segmenter applies the
    extension to `base` as it applies a user dictionary, which is why both give the same tokens.

    Attributes:
        base: The dictionary without the extension.
        transformed_words: The source words after a Tokenizer's character filters, or None if a
            Segmenter can use the compiled extension.
    """

    def __init__(self, artifact: Artifact, reopen: Callable[[], Dictionary] | None = None) -> None:
        super().__init__(artifact, reopen)
        self.base = Dictionary(Artifact(self.path, *get_base(self.metadata, self.arrays)))
        self.transformed_words: SourceWords | None = None

    @lazy_attribute
    def extension(self) -> Artifact:
        """The extension as an artifact of kind "user". It is verified on first use."""
        self.check_hashes(EXTENSION_FILE)
        if invalid_part := find_extension_error(self.metadata, self.arrays):
            artifact = Artifact(self.path, self.metadata, self.arrays)
            raise build_inconsistency_error(artifact, invalid_part)
        return Artifact(self.path, *get_extension(self.metadata, self.arrays))

    @lazy_attribute
    def removed_words(self) -> frozenset[str]:
        """The surfaces that `remove_words` or a row of frequency 0 removes from the base."""
        arrays = self.extension.arrays
        return frozenset(
            _split_words(np.append(arrays["user.removed"], arrays["user.remove_words"]))
        )

    def count_adjusted_entries(self) -> int:
        """Return the number of base entries whose cost the extension overrides or boosts."""
        arrays = self.extension.arrays
        entries = arrays["user.recosted"][0]
        if "user.favoured" in arrays:
            entries = np.union1d(entries, arrays["user.favoured"][0])
        return int(np.count_nonzero(entries >= 0))

    def get_source_words(self) -> SourceWords:
        """Return the words that a Segmenter applies to `base`."""
        arrays = self.extension.arrays
        return self.transformed_words or SourceWords(
            arrays["user.words"].tobytes(), _split_words(arrays["user.remove_words"])
        )

    def with_transformed_words(
        self, rows: bytes, removed_words: tuple[str, ...]
    ) -> "ExtendedDictionary":
        """Return a copy that shares the arrays, and for which a Segmenter compiles these words."""
        copy = object.__new__(ExtendedDictionary)
        vars(copy).update(vars(self), transformed_words=SourceWords(rows, removed_words))
        return copy

    def __reduce__(self) -> tuple[Any, ...]:
        if not (self.transformed_words and self._reopen):
            return super().__reduce__()
        return methodcaller("with_transformed_words", *self.transformed_words), (self._reopen(),)

    def __contains__(self, surface: str) -> bool:
        return bool(self._get_kept_entry_range(surface) or self._find_added_entry_range(surface))

    def lookup(self, surface: str) -> list[Entry]:
        entries = [
            entry._replace(cost=self._cost_overrides.get(index, entry.cost))
            for entry, index in zip(
                self.base.lookup(surface), self._get_kept_entry_range(surface), strict=False
            )
        ]
        get_params, rows = (
            self.extension.arrays["entries"].view(ENTRY).item,
            self._added_features.rows,
        )
        added = range(*self._find_added_entry_range(surface) or (0,))
        return entries + [
            Entry._make((surface, *get_params(index), rows[index])) for index in added
        ]

    def _get_kept_entry_range(self, surface: str) -> range:
        entries = self.base.get_entry_range(surface)
        return range(0) if entries.start in self._hidden_entries else entries

    def complete(self, prefix: str = "", limit: int | None = None) -> list[str]:
        base_limit = None if limit is None else limit + len(self.removed_words)
        surfaces = self._merge_surfaces(
            self.base.complete(prefix, base_limit), self._added_word_list.complete(prefix, limit)
        )
        return sorted(surfaces)[:limit]

    def similar(self, word: str) -> list[str]:
        surfaces = self._merge_surfaces(
            self.base.similar(word), self._added_word_list.find_variants(word)
        )
        return sorted(surfaces, key=word.__ne__)  # As in the base, `word` itself comes first.

    def _merge_surfaces(self, base_surfaces: list[str], added_surfaces: list[str]) -> list[str]:
        kept_surfaces = [surface for surface in base_surfaces if surface not in self.removed_words]
        return list(dict.fromkeys(kept_surfaces + added_surfaces))

    @lazy_attribute
    def _find_added_entry_range(self) -> Callable[[str], list[int]]:
        return get_fastest_engine().bind(find_entry_range, Trie.from_arrays(self.extension.arrays))

    @lazy_attribute
    def _added_word_list(self) -> "WordList":
        from kugiri.dictionary.word_list import WordList

        return WordList(self.extension.arrays["words.dawg"])

    @lazy_attribute
    def _added_features(self) -> Features:
        return Features(self.metadata["schema"], [self.extension.arrays], range(0))

    @lazy_attribute
    def _hidden_entries(self) -> frozenset[int]:
        return frozenset(self.extension.arrays["user.hidden"].tolist())

    @lazy_attribute
    def _cost_overrides(self) -> dict[int, int]:
        entries, word_params = self.extension.arrays["user.recosted"]
        return dict(zip(entries.tolist(), word_params.view(ENTRY)["cost"].tolist(), strict=True))


def _split_words(code_points: AnyArray) -> tuple[str, ...]:
    return tuple(from_code_points(code_points).split(STRING_END)[:-1])
