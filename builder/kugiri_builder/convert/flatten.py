"""Present a dictionary's built-in words as ordinary rows, for comparing and training."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from kugiri import Dictionary, load_dictionary
from kugiri.corpus import Sentence
from kugiri.dictionary.extension import ExtendedDictionary
from kugiri.dictionary.trie import build_trie
from kugiri.kernels.trie import SENTINEL, common_prefix_search
from kugiri.text.code_points import to_code_points
from kugiri.user_dictionary.extension import merge_words
from kugiri.user_dictionary.words import NO_ATTRIBUTES, UserWord, UserWords
from kugiri_builder.compiler.description import Origin
from kugiri_builder.compiler.dictionary import compile_dictionary
from kugiri_builder.convert.export import read_entry_rows, write_sources
from kugiri_builder.convert.extension_rows import apply_extension
from kugiri_builder.extend import write_extended_artifact
from kugiri_formats.layout import MAX_SURFACE_LENGTH
from kugiri_formats.metadata import Metadata
from kugiri_formats.reader import read_metadata


def read_flat_rows(dictionary: Dictionary) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the lexicon rows and the unknown-word rows, with the columns of `read_entry_rows`.

    An added word has the cost that an export gives it. The costs exclude the constant that added
    frequencies contribute to every entry, so the other rows equal those of the base.
    """
    rows = read_entry_rows(dictionary.metadata, dictionary.arrays)
    if not isinstance(dictionary, ExtendedDictionary):
        entry_count = dictionary.metadata["counts"]["entries"]
        return rows[:entry_count], rows[entry_count:]
    flat = apply_extension(dictionary, rows)
    cost = pl.col("cost") - flat.cost_offset
    return flat.lexicon.with_columns(cost), flat.unknown.with_columns(cost)


def flatten_artifact(path: Path, temp_directory: Path) -> Path:
    """Return an artifact that has the built-in words of the one at `path` as ordinary rows.

    It is `path` itself if there are none, and is otherwise built in `temp_directory`.
    """
    if "extension" not in (metadata := read_metadata(path)):
        return path
    sources, output = temp_directory / "flat.sources", temp_directory / "flat.artifact"
    sources.mkdir()
    write_sources(path, sources)
    compile_dictionary(sources, output, origin=Origin(metadata["source"]))
    return output


def restore_extension(seed: Dictionary, trained: Path, corpus: Sequence[Sentence]) -> Metadata:
    """Give the artifact `trained` an extension like that of `seed`, and return its metadata.

    `trained` comes from training the result of `flatten_artifact` on `corpus`, so the seed's words
    are ordinary rows in it. A word that the corpus does not contain becomes a user word again. One
    that the corpus always keeps whole is boosted, with its trained rows. Any other word, and any
    word with a stated cost, id or frequency, keeps only its trained rows.
    """
    dictionary = load_dictionary(trained)
    if not isinstance(seed, ExtendedDictionary):
        return dictionary.metadata
    _, words, _ = merge_words(seed, (), frozenset())
    token_counts = Counter(word for sentence in corpus for word in sentence.words)
    text_counts = _count_occurrences(words.surfaces, [sentence.text for sentence in corpus])
    # As in `compile_user_lexicon`, a list with any frequency has no boosted words.
    has_frequencies = seed.metadata["frequencies"] and any(
        attributes.frequency is not None for attributes in words.attributes
    )
    removed_words = set(seed.removed_words - token_counts.keys())
    rows: list[UserWord] = []
    for surface, reading, attributes in () if has_frequencies else words.iter_rows():
        is_stated = (attributes.left_id, attributes.right_id, attributes.cost) != (None,) * 3
        if is_stated or attributes.frequency == 0:
            continue
        if not text_counts[surface]:
            rows.append((surface, reading, attributes))
            if surface not in seed.base:
                removed_words.add(surface)  # The user word replaces its trained rows.
        elif text_counts[surface] == token_counts[surface]:
            rows.append((surface, "", NO_ATTRIBUTES))
    return write_extended_artifact(
        trained, dictionary, UserWords.from_rows(rows), frozenset(removed_words), {}
    )


def _count_occurrences(words: list[str], texts: list[str]) -> Counter[str]:
    """Return how often each of `words` occurs in `texts`, at token boundaries or not."""
    lengths = np.array(list(map(len, words)), np.int64)
    trie, order = build_trie(to_code_points("".join(words)), lengths)
    codes = np.append(to_code_points("\n".join(texts)).astype(np.int64), SENTINEL)
    matches = common_prefix_search(trie, codes, np.arange(len(codes) - 1), MAX_SURFACE_LENGTH)
    return Counter(words[index] for index in order[matches.first_entry].tolist())
