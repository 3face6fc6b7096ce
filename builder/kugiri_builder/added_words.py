"""List the words of an extension, from its trie or from its source rows."""

import numpy as np

from kugiri.dictionary.trie import read_keys
from kugiri.kernels.trie import Trie
from kugiri.kernels.types import Int64Array
from kugiri.text.code_points import from_code_points
from kugiri.user_dictionary.words import UserWords
from kugiri_formats.layout import STRING_END


def read_surfaces(trie: Trie) -> tuple[list[str], Int64Array]:
    """Return the surfaces of `trie` in entry order, and the number of entries of each."""
    codes, lengths, slots = read_keys(trie)
    lines = from_code_points(np.insert(codes, lengths.cumsum(), ord(STRING_END)))
    return lines.split(STRING_END)[:-1], np.diff(trie.first_entry)[slots].astype(np.int64)


def list_expected_tokens(words: UserWords) -> dict[str, list[str]]:
    """Return the tokens that each added word should give as a text of its own."""
    rows = {surface: attributes for surface, _, attributes in words.iter_rows()}
    return {
        surface: list(attributes.segments or [surface])
        for surface, attributes in rows.items()
        if attributes.frequency != 0
    }
