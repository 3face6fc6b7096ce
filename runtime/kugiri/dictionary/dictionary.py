"""A loaded system dictionary."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kugiri.arrays import concatenate_ranges
from kugiri.backend.engines import get_fastest_engine
from kugiri.caching import lazy_attribute
from kugiri.dictionary.char_property import load_char_property
from kugiri.dictionary.features import Features
from kugiri.errors import InputTooLargeError, OptionError
from kugiri.kernels.lookup import find_entry_range
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.primitives.graph import ConnectionMatrix
from kugiri.kernels.trie import SENTINEL, Matches, Trie, common_prefix_search
from kugiri.kernels.types import AnyArray, Int64Array
from kugiri.text.inputs import check_text
from kugiri_formats.layout import ENTRY, Arrays
from kugiri_formats.reader import Artifact, check_hashes

if TYPE_CHECKING:
    from kugiri.dictionary.word_list import WordList

#: The exceptions that corrupt dictionary arrays can cause.
CORRUPTION_ERRORS = (IndexError, ValueError, MemoryError, InputTooLargeError)


class Entry(NamedTuple):
    """One row of a dictionary.

    Attributes:
        surface: The word as it is written.
        left_id: The context id that connects the word to the preceding word.
        right_id: The context id that connects the word to the following word.
        cost: The word cost. A lower cost makes the word more likely.
        details: The feature values, in the order of `Dictionary.fields`.
    """

    surface: str
    left_id: int
    right_id: int
    cost: int
    details: tuple[str, ...]


class Dictionary:
    """A read-only, thread-safe system dictionary. Use `load_dictionary` to open one.

    `surface in dictionary` tests for a word, `lookup` returns its entries, and `complete` and
    `similar` search the surfaces. A pickle stores only the dictionary's name or path.

    Attributes:
        name: The dictionary's name, such as "ipadic".
        path: The directory of the artifact.
        fields: The names of the feature fields, in the order of `Token.details`.
        metadata: The contents of metadata.json, including "version" and "counts".
        arrays: The artifact's numpy arrays by name, as docs/format.md specifies them.
    """

    def __init__(
        self, artifact: Artifact, reopen: Callable[[], "Dictionary"] | None = None
    ) -> None:
        """Wrap `artifact`. A pickle stores the callable `reopen` instead of the arrays."""
        self.path, self.metadata, self.arrays = artifact
        self._reopen = reopen
        self.name = self.metadata["name"]
        self.fields = tuple(self.metadata["schema"]["fields"])
        self.trie = Trie.from_arrays(self.arrays)
        self.matrix = _load_connection_matrix(self.arrays)
        self.char_property = load_char_property(artifact)
        unknown_entries = range(self.metadata["counts"]["entries"], len(self.arrays["entries"]))
        self._word_params = self.arrays["entries"].view(ENTRY)
        self.features = Features(self.metadata["schema"], [self.arrays], unknown_entries)

    def __repr__(self) -> str:
        return f"<Dictionary {self.name} {self.metadata['version']}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, ()

    def __contains__(self, surface: str) -> bool:
        """Return whether any entry has exactly this surface."""
        return bool(self.get_entry_range(surface))

    def find_entries(
        self, slices: tuple[AnyArray, Int64Array, Int64Array]
    ) -> tuple[Int64Array, Int64Array]:
        """Look up many strings by exact match.

        Args:
            slices: A `(codes, start, end)` tuple, where string i is `codes[start[i]:end[i]]`.

        Returns:
            `(first_entry, entry_count)`, each with one element per string. Both elements are 0
            for a string that is not in the dictionary.
        """
        source_codes, start, end = slices
        lengths = end - start
        offsets = counts_to_offsets(lengths + 1)
        # One extra element is copied per string, to be overwritten by its terminator.
        indexes = concatenate_ranges(start, lengths + 1)
        codes = np.zeros(len(indexes), np.int64)
        if len(source_codes):
            codes[:] = source_codes.take(indexes, mode="clip")
        codes[offsets[1:] - 1] = SENTINEL
        matches = self._match_exactly(codes, offsets[:-1])
        string_index = offsets.searchsorted(matches.start)
        first_entry, entry_count = np.zeros((2, len(lengths)), np.int64)
        first_entry[string_index] = matches.first_entry
        entry_count[string_index] = matches.entry_count
        return first_entry, entry_count

    def get_entry_range(self, surface: str) -> range:
        """Return the indexes of the entries whose surface is `surface`; empty if there are none."""
        return range(*self._find_entry_range(surface) or (0,))

    @lazy_attribute
    def _find_entry_range(self) -> Callable[[str], list[int]]:
        return get_fastest_engine().bind(find_entry_range, self.trie)

    def _match_exactly(self, codes: Int64Array, starts: Int64Array) -> Matches:
        """Return the matches that extend from one of `starts` to the next SENTINEL in `codes`."""
        max_length = self.metadata["counts"]["longest_surface"]
        matches = common_prefix_search(self.trie, codes, starts, max_length)
        return matches.select((codes[matches.end] == SENTINEL).nonzero()[0])

    def lookup(self, surface: str) -> list[Entry]:
        """Return the entries whose surface is exactly `surface`, in source order.

        The list is empty if the dictionary does not contain the word.

        Raises:
            ArtifactError: The dictionary is corrupt.
        """
        check_text(surface)
        try:
            get_params, rows = self._word_params.item, self.features.rows
            entries = self.get_entry_range(surface)
            return [Entry._make((surface, *get_params(entry), rows[entry])) for entry in entries]
        except CORRUPTION_ERRORS:
            self.check_hashes()
            raise

    def complete(self, prefix: str = "", limit: int | None = None) -> list[str]:
        """Return the surfaces that start with `prefix`, in code point order.

        Args:
            prefix: The required prefix. The default matches every surface.
            limit: The maximum number of results, or None for all.

        Raises:
            ArtifactError: The dictionary's word list is corrupt.
        """
        return self._word_list.complete(prefix, limit)

    def similar(self, word: str) -> list[str]:
        """Return the surfaces that equal `word` up to variant characters (ヶ and ケ, 髙 and 高).

        The result includes `word` itself if the dictionary contains it.

        Raises:
            ArtifactError: The dictionary's word list is corrupt.
        """
        return self._word_list.find_variants(word)

    @lazy_attribute
    def _word_list(self) -> "WordList":
        from kugiri.dictionary.word_list import WordList

        self.check_hashes("words")  # A corrupt DAWG can cause an infinite loop.
        return WordList(self.arrays["words.dawg"])

    @contextmanager
    def verify_on_error(self) -> Iterator[None]:
        """Verify the file hashes if the block raises an error that corruption could cause."""
        try:
            yield
        except OptionError:  # It is a ValueError, but the caller's arguments cause it.
            raise
        except CORRUPTION_ERRORS:
            self.check_hashes()
            raise

    def check_hashes(self, name_prefix: str = "") -> None:
        """Verify the files whose names start with `name_prefix` against their stored hashes.

        This reads the files completely, so loading a dictionary does not call it.

        Raises:
            ArtifactError: A file's content does not match its hash.
        """
        files = self.metadata["files"]
        check_hashes(
            self.path, {name: files[name] for name in files if name.startswith(name_prefix)}
        )


def _load_connection_matrix(arrays: Arrays) -> ConnectionMatrix:
    costs, advantage = arrays["matrix"], arrays["pruning.advantage"]
    rank = arrays["pruning.rank"].astype(np.int64)
    return ConnectionMatrix(costs.ravel(), costs.shape[1], rank, advantage.ravel(), len(advantage))
