"""Build added and removed words into an artifact, as an extension. See docs/format.md."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import dawg
import numpy as np

from kugiri import Dictionary, Segmenter, UserDictionary, load_dictionary
from kugiri.backend.engines import choose_engine
from kugiri.filters.edits import apply_character_filters
from kugiri.filters.registry import CHARACTER_FILTERS
from kugiri.kernels.trie import Trie
from kugiri.user_dictionary.dictionary import validate_removed_words
from kugiri.user_dictionary.extension import compile_extension, merge_words
from kugiri.user_dictionary.words import UserWords
from kugiri_builder.added_words import list_expected_tokens, read_surfaces
from kugiri_formats.layout import EXTENSION_PREFIX
from kugiri_formats.metadata import Description, Metadata
from kugiri_formats.writer import write_artifact

log = logging.getLogger(__name__)

_MAX_LISTED_WORDS = 10


def extend_artifact(
    base: Path,
    output: Path,
    user_dictionaries: Sequence[UserDictionary],
    removed_words: Sequence[str],
    changes: Mapping[str, object] | None = None,
) -> Metadata:
    """Write a copy of the artifact `base` with words added and removed, and return its metadata.

    The copy gives the tokens that `base` gives with the same `user_dictionary` and `remove_words`.
    The data files of `base` are unchanged, and the words are stored in one more file.

    Args:
        base: A system artifact. If it has built-in words, `removed_words` applies to them too.
        output: The artifact directory to create or replace.
        user_dictionaries: The words to add.
        removed_words: The surfaces to remove.
        changes: New values for keys of metadata.json, such as "name" and "version".

    Raises:
        SourceError: A row of `user_dictionaries` is invalid.
        ArtifactError: `base` is corrupt, or `output` cannot be written.
    """
    dictionary = load_dictionary(base)
    dictionary.check_hashes()  # Otherwise a corrupt file would be copied with a valid hash.
    if missing_words := _find_missing_words(dictionary, removed_words):
        log.warning("remove_words: the dictionary has no %s", _format_word_list(missing_words))
    dictionary, words, all_removed_words = merge_words(
        dictionary, tuple(user_dictionaries), validate_removed_words(removed_words)
    )
    added_count, removed_count = len(set(words.surfaces)), len(all_removed_words)
    log.info("words to add: %s; to remove: %s", f"{added_count:,}", f"{removed_count:,}")
    metadata = write_extended_artifact(output, dictionary, words, all_removed_words, changes or {})
    _warn_of_split_words(output, words)
    return metadata


def write_extended_artifact(
    output: Path,
    base: Dictionary,
    words: UserWords,
    removed_words: frozenset[str],
    changes: Mapping[str, object],
) -> Metadata:
    """Write `base`, which has no extension, with one that is compiled from the other arguments."""
    description, arrays = cast(Description, {**base.metadata, **changes}), dict(base.arrays)
    if words.surfaces or removed_words:
        description["extension"], added_arrays = compile_extension(
            base, words, removed_words, choose_engine()
        )
        word_list = dawg.CompletionDAWG(read_surfaces(Trie.from_arrays(added_arrays))[0])
        added_arrays["words.dawg"] = np.frombuffer(word_list.tobytes(), np.uint8)
        arrays |= {EXTENSION_PREFIX + name: array for name, array in added_arrays.items()}
    return write_artifact(output, description, arrays)


def _find_missing_words(dictionary: Dictionary, words: Sequence[str]) -> list[str]:
    """Return the words whose removal has no effect, even on a preset or on jieba's HMM."""
    words = [word for word in words if word not in dictionary]
    if words and "hmm.chars" in dictionary.arrays:
        results = zip(words, Segmenter(dictionary).segment_batch(words).surfaces(), strict=True)
        words = [word for word, tokens in results if tokens != [word]]
    for preset in dictionary.metadata.get("presets", {}).values() if words else ():
        filters = CHARACTER_FILTERS.build_filters(cast(Any, preset.get("character_filters")))
        pairs = zip(words, apply_character_filters(filters, words), strict=True)
        words = [word for word, transformed in pairs if transformed not in dictionary]
    return words


def _warn_of_split_words(artifact: Path, words: UserWords) -> None:
    expected = list_expected_tokens(words)
    results = zip(expected, Segmenter(artifact).segment_batch(expected).surfaces(), strict=True)
    if split_words := [word for word, tokens in results if tokens != expected[word]]:
        log.warning(
            "these words are split even on their own; omit their costs or frequencies: %s",
            _format_word_list(split_words),
        )


def _format_word_list(words: list[str]) -> str:
    more = f" and {len(words) - _MAX_LISTED_WORDS:,} more" * (len(words) > _MAX_LISTED_WORDS)
    return ", ".join(map(repr, words[:_MAX_LISTED_WORDS])) + more
