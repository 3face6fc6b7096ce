"""The names, element types and data files of an artifact's arrays. See docs/format.md."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

FORMAT_VERSION = 1
#: The version of an artifact with an extension, which a reader of version 1 must not ignore.
EXTENDED_FORMAT_VERSION = 2
#: An extension stores the arrays of a user dictionary in this file, with this prefix on each name.
EXTENSION_FILE, EXTENSION_PREFIX = "extension", "extension."
METADATA_FILE = "metadata.json"
ALIGNMENT = 64
#: A wheel's entry point in this group maps the dictionary name to the artifact's package.
ENTRY_POINT_GROUP = "kugiri.dictionaries"

#: These limits keep the trie search linear and a packed path cost within int64.
MAX_SURFACE_LENGTH = 512
MAX_WORD_COST = 2**25
MAX_CATEGORIES = 31
MAX_UNKNOWN_LENGTH = 15  # the `length` column of char.def
MAX_POS_ID = 0xFFFF
#: Up to this sum of frequencies, float64 represents every integer exactly.
MAX_FREQUENCY_TOTAL = 2**53

#: One lexicon row. It is 8 bytes, so that the lattice loads a row with one gather.
ENTRY = np.dtype([("left_id", "<u2"), ("right_id", "<u2"), ("cost", "<i4")])
#: Terminates each string in `strings.text`. Sources are read by line, so no feature contains it.
STRING_END = "\n"
STRING_ENCODING = "utf-16-le"
#: The feature id of a field past the end of a short row. Its string is empty.
ABSENT = 0

#: The value of `trie.child` for a node without children.
LEAF = -(2**30)
#: The roles in `user.favoured`: a later entry of a word, the first entry of a word that a longer
#: overlapping word cannot suppress, and the first entry of a word that it can.
CONTINUATION, UNSUPPRESSIBLE, SUPPRESSIBLE = range(3)

#: The unit of `pruning.advantage`, as a power of two, and its value for "no bound".
ADVANTAGE_SHIFT, UNBOUNDED = 7, 255

Arrays = dict[str, NDArray[Any]]


class ArraySpec(NamedTuple):
    """The stem of an array's data file, its allowed element types, and its number of axes."""

    file: str
    dtypes: tuple[str, ...]
    ndim: int = 1


DATA_FILE = "data"
ARRAYS = {
    # kugiri.kernels.trie describes the trie. A surface is identified by its slot.
    "trie.shift": ArraySpec("lexicon", ("<i4",)),
    "trie.check": ArraySpec("lexicon", ("<i4",)),
    "trie.child": ArraySpec("lexicon", ("<i4",)),
    # (slots + 1,): slot s owns entries first[s]..first[s + 1], homographs in source order.
    "trie.first_entry": ArraySpec("lexicon", ("<i4",)),
    # ENTRY records: the lexicon's rows in slot order, then unk.def's rows in category order.
    "entries": ArraySpec("lexicon", ("<i8",)),
    # (categories + 1,): category c owns entries first[c]..first[c + 1], in unk.def order.
    "unknown.first_entry": ArraySpec("lexicon", ("<i4",)),
    # The class of each code point. Code points past the end use the last element's class.
    "chars.class": ArraySpec("lexicon", ("|u1",)),
    # Per class: its primary category, and bit c set for each category c that it has.
    "chars.primary": ArraySpec("lexicon", ("|u1",)),
    "chars.mask": ArraySpec("lexicon", ("<u4",)),
    # [left id of the later word, right id of the earlier word]
    "matrix": ArraySpec("matrix", ("<i2",), 2),
    # The frequency rank of each right id. Unranked ids share the last rank.
    "pruning.rank": ArraySpec("matrix", ("<u2",)),
    # [a, b]: for every left id, cost(rank a) - cost(rank b) < (value + 1) << ADVANTAGE_SHIFT.
    "pruning.advantage": ArraySpec("matrix", ("|u1",), 2),
    # Every distinct feature value in UTF-16, exactly as in the source, including CSV quotes.
    "strings.text": ArraySpec("features", ("<u2",)),
    # (strings + 1,): string i and its STRING_END are text[offset[i]:offset[i + 1]].
    "strings.offset": ArraySpec("features", ("<u4",)),
    # features.0, features.1, ...: per entry, the id of that field's string.
    "features": ArraySpec("features", ("|u1", "<u2", "<u4")),
    # The bytes of a dawg2 CompletionDAWG of all surfaces.
    "words.dawg": ArraySpec("words", ("|u1",)),
    # Optional, jieba's character HMM as natural logs, states in the order B, E, M, S:
    # start (4,), transition (from, to), emission (state, column of the character in hmm.chars).
    "hmm.start": ArraySpec("hmm", ("<f8",)),
    "hmm.transition": ArraySpec("hmm", ("<f8",), 2),
    "hmm.chars": ArraySpec("hmm", ("<u4",)),
    "hmm.emission": ArraySpec("hmm", ("<f8",), 2),
    # Optional, a reading per character: code points in ascending order, and (characters, bytes)
    # of UTF-8 that is padded with zeros.
    "readings.chars": ArraySpec("readings", ("<u4",)),
    "readings.text": ArraySpec("readings", ("|u1",), 2),
    # Optional, the costs of tagging a new word: code points in ascending order, and
    # (2 + 3 * characters, unk.def rows of NEW_WORD_CATEGORY).
    "tags.chars": ArraySpec("tags", ("<u4",)),
    "tags.costs": ArraySpec("tags", ("<u2",), 2),
    # Optional, data.NAME: the UTF-8 text of each of the metadata's `data_files`.
    DATA_FILE: ArraySpec(DATA_FILE, ("|u1",)),
    # Only user dictionaries have these.
    "user.recosted": ArraySpec("user", ("<i8",), 2),
    "user.hidden": ArraySpec("user", ("<i8",)),
    "user.removed": ArraySpec("user", ("<u4",)),
    "user.keeps_runs": ArraySpec("user", ("|u1",)),
    "user.pieces": ArraySpec("user", ("<i8",), 2),
    "user.words": ArraySpec("user", ("|u1",)),
    # Optional. Without it no word is boosted, and only the costs in `entries` apply.
    "user.favoured": ArraySpec("user", ("<i8",), 2),
    # Only extensions have this: the code points of `remove_words`, each followed by STRING_END.
    "user.remove_words": ArraySpec("user", ("<u4",)),
}
#: The char.def category whose unk.def rows are the tags of the words that the HMM finds.
NEW_WORD_CATEGORY = "NEW_WORD"
#: The log probability of an event that did not occur in training; jieba's MIN_FLOAT.
HMM_MIN_LOG_PROBABILITY = -3.14e100


def get_feature_array_name(field_index: int) -> str:
    return f"features.{field_index}"


def get_data_array_name(name: str) -> str:
    return f"{DATA_FILE}.{name}"


def get_array_spec(name: str) -> ArraySpec:
    local_name = name.removeprefix(EXTENSION_PREFIX)
    group = local_name.partition(".")[0]
    spec = ARRAYS[group if group in ("features", DATA_FILE) else local_name]
    return spec if local_name == name else spec._replace(file=EXTENSION_FILE)
