"""The groups of recipe keys, and the checks of values that their types do not express."""

import re
from pathlib import PureWindowsPath

from kugiri_builder.errors import BuildError

#: The part-of-speech tags of Universal Dependencies, version 2.
UNIVERSAL_POS = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
)
#: A recipe that extends another appends to these lists, and overrides any other key.
APPENDED_KEYS = ("words", "remove_words", "corrections", "tests")
#: These describe the files in a recipe's own APPENDED_KEYS, so they are not inherited.
FILE_FORMAT_KEYS = (
    *("words_format", "words_encoding", "words_columns"),
    *("corpus_format", "corpus_encoding"),
)
#: The keys that say how to fetch, convert and change sources; finished sources do not need them.
SOURCE_KEYS = (
    *("packages", "source", "source_sha256", "converter", "version_from_source"),
    *("common_readings", "new_word_tags", "definitions", "data_files", "extra_rows", "encoding"),
    *APPENDED_KEYS,
    *FILE_FORMAT_KEYS,
)
#: The keys that can be changed in a built dictionary, because only its metadata contains them.
METADATA_KEYS = (
    *("name", "version", "summary", "license", "presets", "universal_pos"),
    *("skip_whitespace", "space_penalty", "dicrc"),
)
#: An item of `remove_words` with one of these extensions names a file.
_WORD_FILE_PATTERN = re.compile(r".+\.(txt|csv|tsv|xlsx(#.+)?)", re.IGNORECASE)
DATA_NAME_PATTERN = "[a-z][a-z0-9_]*"
_DICRC_KEY_PATTERN = re.compile(r"[^\s=;#\0][^\s=\0]*")
FILE_KEYS = ("source", "definitions", "extra_rows", "common_readings", "presets", *APPENDED_KEYS)
PACKAGE_KEY_PATTERNS = {
    "package": r"[A-Za-z0-9][A-Za-z0-9._-]*",
    "version": r"[A-Za-z0-9][A-Za-z0-9.!+_-]*",
    "sha256": r"[0-9a-fA-F]{64}",
}


def is_word_file(item: str) -> bool:
    """Return whether an item of `remove_words` names a file. Only its spelling decides."""
    return bool(_WORD_FILE_PATTERN.fullmatch(item))


def check_dicrc(settings: dict[str, str]) -> None:
    """Raise BuildError for a setting that one line of a dicrc file cannot represent."""
    for key, value in settings.items():
        if not _DICRC_KEY_PATTERN.fullmatch(key):
            raise BuildError(f"dicrc: {key!r} is not a valid key")
        if re.search(r"[\n\r\0]", value):
            raise BuildError(
                f"dicrc.{key} contains a line break or a NUL; for a template's \\n, "
                "write the value in single quotes, so that TOML keeps the backslash"
            )


def check_relative_path(name: str) -> None:
    """Reject paths that escape: a recipe may be untrusted, and its files go into a wheel."""
    path = PureWindowsPath(name)
    if path.anchor or not path.parts or ".." in path.parts or "**" in str(path):
        raise BuildError(
            f"{path.as_posix()!r} must be a relative path inside its directory, "
            "without '..' or '**'"
        )
