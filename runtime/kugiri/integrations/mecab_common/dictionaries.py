"""Resolve -d and -u, which in an existing program name files that MeCab compiled."""

import csv
from pathlib import Path

import numpy as np

from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.loading import (
    find_installed_dictionary,
    installed_dictionaries,
    load_dictionary,
)
from kugiri.dictionary.mecab_binary import (
    read_darts_keys,
    read_dic_sections,
    read_matrix_bin,
    require_valid,
)
from kugiri.errors import DictionaryNotFoundError
from kugiri.kernels.types import AnyArray
from kugiri.kernels.word_params import pack_word_param
from kugiri.user_dictionary.dictionary import UserDictionary
from kugiri.user_dictionary.words import EntryAttributes, UserWords
from kugiri_formats.errors import SourceError

#: The editions of IPADIC differ by one row, 令和.
_MAX_ADDED_ENTRIES = 1
#: Comparing every row of UniDic's matrix would read 140 MB.
_MATRIX_ROW_STEP = 64


def open_dictionary(source: str) -> tuple[Dictionary, Path | None]:
    """Return the dictionary for -d, and `source` as a path if it is one that MeCab compiled."""
    directory = Path(source)
    if find_installed_dictionary(source) or not (directory / "sys.dic").exists():
        return load_dictionary(source), None
    sections = read_dic_sections(directory / "sys.dic")
    for name in installed_dictionaries():
        dictionary = load_dictionary(name)
        if (
            dictionary.arrays["matrix"].shape == sections.matrix_shape
            and "extension" not in dictionary.metadata
            and _has_same_costs(dictionary, sections.tokens, directory / "matrix.bin")
        ):
            return dictionary, directory
    raise DictionaryNotFoundError(
        f"{directory} is a MeCab dictionary, and no installed Kugiri dictionary has its entries "
        f"and costs. Convert it with `kugiri-build compile`, and pass the output directory as -d"
    )


def _has_same_costs(dictionary: Dictionary, tokens: AnyArray, matrix_path: Path) -> bool:
    entry_count = dictionary.metadata["counts"]["entries"]
    if not 0 <= entry_count - len(tokens) <= _MAX_ADDED_ENTRIES:
        return False
    columns = (tokens[name].astype(np.int64) for name in ("left_id", "right_id", "cost"))
    expected = np.sort(pack_word_param(*columns))
    actual = np.sort(dictionary.arrays["entries"][:entry_count])
    # The added entries shift the rest of the sorted array.
    common_length = np.append(actual[: len(expected)] == expected, False).argmin()
    rows = slice(None, None, _MATRIX_ROW_STEP)
    return np.array_equal(
        expected[common_length:], actual[common_length + entry_count - len(tokens) :]
    ) and np.array_equal(read_matrix_bin(matrix_path)[rows], dictionary.arrays["matrix"][rows])


def open_user_dictionary(path: Path, dictionary: Dictionary) -> UserDictionary:
    """Open a user dictionary that mecab-dict-index compiled, or any that Kugiri reads."""
    if not _is_compiled_by_mecab(path):
        return UserDictionary(path)
    encoding, matrix_shape, units, tokens, feature_text = read_dic_sections(path)
    left_count, right_count = dictionary.arrays["matrix"].shape
    if matrix_shape != (left_count, right_count):
        raise SourceError(path, None, f"it was not compiled for the dictionary {dictionary.name}")
    are_ids_valid = (tokens["left_id"] < left_count) & (tokens["right_id"] < right_count)
    require_valid(are_ids_valid.all(), path, "a context id is out of range")
    keys, homograph_counts = read_darts_keys(units, len(tokens), path)
    text = bytes(feature_text)
    try:
        surfaces = np.array(keys.decode(encoding).split("\0")[:-1], object).repeat(homograph_counts)
        features = [
            text[offset : text.index(0, offset)].decode(encoding)
            for offset in tokens["feature_offset"].tolist()
        ]
        rows = [next(csv.reader([feature])) for feature in features]
    except (ValueError, LookupError, csv.Error) as error:
        raise SourceError(path, None, f"its {encoding} strings are invalid: {error}") from None
    parameters = tokens[["left_id", "right_id", "cost"]].tolist()
    attributes = [
        EntryAttributes("", None, left_id, right_id, cost, tuple(row))
        for (left_id, right_id, cost), row in zip(parameters, rows, strict=True)
    ]
    words = UserWords(surfaces.tolist(), [""] * len(attributes), attributes)
    return UserDictionary.from_parsed_words(words)


def _is_compiled_by_mecab(path: Path) -> bool:
    """The header's second field is the format version, 102. No text file has these bytes."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(8)[4:] == b"f\0\0\0"
