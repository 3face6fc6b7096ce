"""UserDictionary, and the construction of a Segmenter's lexicon from its user dictionaries."""

import os
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any, Self
from weakref import WeakValueDictionary

from kugiri.backend.engines import Engine, choose_engine
from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.loading import DictionarySource, load_dictionary
from kugiri.errors import OptionError
from kugiri.migrations.user_rows import read_stored_rows
from kugiri.text.files import is_word_list_filename
from kugiri.user_dictionary.artifact import (
    load_compiled_lexicon,
    open_compiled_dictionary,
    read_source_words,
    write_compiled_dictionary,
)
from kugiri.user_dictionary.compiler import compile_user_lexicon
from kugiri.user_dictionary.lexicon import UserLexicon
from kugiri.user_dictionary.raw_rows import (
    LIST_ORIGIN,
    RawRows,
    RawText,
    build_raw_rows,
    read_raw_text,
    validate_word_list,
)
from kugiri.user_dictionary.readers.columns import validate_columns
from kugiri.user_dictionary.readers.context import ParseContext
from kugiri.user_dictionary.readers.detection import (
    ParseResult,
    parse_user_dictionary,
    strip_source,
    validate_format,
)
from kugiri.user_dictionary.words import SurfaceTransform, UserWords
from kugiri_formats.reader import Artifact

_CONTENT_TYPES: dict[str, Any] = {
    "text": RawText,
    "rows": RawRows,
    "words": UserWords,
    "artifact": Artifact,
}
_lexicons: WeakValueDictionary[tuple[object, ...], UserLexicon] = WeakValueDictionary()


class UserDictionary:
    """User words from a file, a compiled directory or a list.

    Pass it to a Segmenter as `user_dictionary`. The source is read once, so later changes to it
    have no effect. Rows are parsed when they are used with a system dictionary, and an invalid row
    raises SourceError then. docs/user-words.md describes the formats.

    Args:
        words_or_path: The path of a text file or of a directory written by `compile`, or an
            iterable of words (str) and rows (sequences of fields).
        encoding: The encoding of a text file. The default is UTF-8.
        format: The name of a format, such as "plain", "mecab" or "jieba". By default it is detected
            from the content.
        columns: For a table, a mapping from roles ("word", "pos", "reading", "base_form",
            "segments", "left_id", "right_id", "cost") to its headers or to column numbers from 1,
            or the same as a str: "word=品名,reading=3". None as a value leaves that role unread.

    Raises:
        OptionError: `words_or_path` has an unsupported type, `encoding` or `format` is unknown, or
            `columns` is invalid.
        SourceError: The file cannot be read or decoded, or a listed word contains a line break or a
            tab.
        ArtifactError: The directory is not a valid compiled user dictionary.
    """

    __module__ = "kugiri"
    #: Whether `_content` is from a pickle of release 0.2.0, and must be read by its rules.
    _is_released = False
    #: The last dictionary that `parse` was called with, and its result.
    _parsed: tuple[Dictionary, ParseResult] | None = None

    def __init__(
        self,
        words_or_path: str | os.PathLike[str] | Iterable[Any],
        encoding: str | None = None,
        format: str | None = None,
        columns: str | Mapping[str, str | int | None] | None = None,
    ) -> None:
        self._format, self._columns = validate_format(format), validate_columns(columns)
        if self._columns:
            if self._format not in (None, "table"):
                raise OptionError(f"columns requires the format 'table', not {format!r}")
            self._format = "table"
        self._content: RawText | RawRows | UserWords | Artifact
        if not isinstance(words_or_path, str | os.PathLike):
            self._origin, self._content = LIST_ORIGIN, build_raw_rows(words_or_path)
            return
        path = Path(words_or_path)
        self._origin = str(path)
        is_directory = os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises on an overlong name)
        self._content = (
            open_compiled_dictionary(path) if is_directory else read_raw_text(path, encoding)
        )

    @classmethod
    def from_parsed_words(cls, words: UserWords) -> Self:
        """Internal: return a UserDictionary of `words`, which came from `parse`."""
        result = cls([])
        result._content = words
        return result

    def compile(self, dictionary: DictionarySource, output_path: str | os.PathLike[str]) -> Path:
        """Write the words to a directory that loads without parsing or cost estimation.

        Args:
            dictionary: The system dictionary, as a name, a path or a Dictionary. The output works
                only with this build of it.
            output_path: The directory to write.

        Returns:
            `output_path` as a Path, which can be passed to a Segmenter as `user_dictionary`.

        Raises:
            SourceError: A row is invalid, or the format is ambiguous.
            ArtifactError: `dictionary` is corrupt, or `output_path` cannot be replaced.
            DictionaryNotFoundError: `dictionary` is not installed.
            OptionError: The frequencies in the rows are too large.
        """
        system_dictionary, path = load_dictionary(dictionary), Path(output_path)
        words = self._parse_words(system_dictionary)
        compiled = compile_user_lexicon(words, UserLexicon(system_dictionary), choose_engine())
        write_compiled_dictionary(path, words, compiled, system_dictionary)
        return path

    def parse(self, dictionary: Dictionary) -> ParseResult:
        """Internal: return the format and the words, validated against `dictionary`."""
        parsed = self._parsed
        if parsed is None or parsed[0] is not dictionary:
            parsed = self._parsed = dictionary, self._parse_content(dictionary)
        return parsed[1]

    def resolve(self, dictionary: Dictionary) -> Self:
        """Internal: return an equivalent for `dictionary` that holds only the parsed words."""
        if isinstance(self._content, Artifact | UserWords):
            return self
        return self.from_parsed_words(self._parse_words(dictionary))

    def _parse_content(self, dictionary: Dictionary) -> ParseResult:
        content = self._content
        if isinstance(content, Artifact):
            return ParseResult("compiled", read_source_words(content, dictionary), [])
        if isinstance(content, UserWords):
            return ParseResult("respelled", content, [])
        if isinstance(content, RawRows) and self._format == "stored":
            context = ParseContext(content.origin, content.rows, dictionary)
            return ParseResult("stored", read_stored_rows(context, content.is_file), [])
        if self._is_released:
            from kugiri.migrations.user_files import parse_released_source

            return parse_released_source(content, dictionary, self._format)
        return parse_user_dictionary(content, dictionary, self._format, self._columns)

    def transform_surfaces(self, transform: SurfaceTransform, dictionary: Dictionary) -> Self:
        """Internal: return a copy with transformed surfaces, or self if none changes."""
        words = self._parse_words(dictionary)
        if (transformed := words.transform_surfaces(transform)) == words:
            return self
        result = self.from_parsed_words(transformed)
        result._origin = self._origin
        return result

    def __repr__(self) -> str:
        return f"<UserDictionary from {self._origin}>"

    def __getstate__(self) -> dict[str, Any]:
        """Return the words without their path and comments, in built-in types and arrays only."""
        content, format, columns = self._content, self._format, self._columns
        if isinstance(content, Artifact):
            metadata = content.metadata | {"name": "user"}
            content = content._replace(path=Path(LIST_ORIGIN), metadata=metadata)
        elif self._is_released and not isinstance(content, UserWords):
            from kugiri.migrations.user_files import strip_released_source

            content = strip_released_source(content)
        elif not isinstance(content, UserWords):
            content, format, columns = strip_source(content, format, columns)
        kind = next(name for name, cls in _CONTENT_TYPES.items() if isinstance(content, cls))
        values = content.to_bytes() if isinstance(content, UserWords) else tuple(content)
        options = {"format": format, "columns": columns, "is_released": self._is_released}
        return options | {"kind": kind, "content": values}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "kind" not in state:  # Up to release 0.2.0 it was `vars(self)`, in 0.1.0 with no format.
            vars(self).update({"_format": "stored", "_columns": {}, "_is_released": True} | state)
            return
        self._origin, self._format, self._columns = LIST_ORIGIN, state["format"], state["columns"]
        self._is_released, values = state["is_released"], state["content"]
        is_parsed = state["kind"] == "words"
        self._content = (
            UserWords.from_bytes(values) if is_parsed else _CONTENT_TYPES[state["kind"]](*values)
        )

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _parse_words(self, dictionary: Dictionary) -> UserWords:
        return self.parse(dictionary).words


def load_user_dictionaries(
    value: Any, encoding: str | None, user_format: str | None = None, user_columns: Any = None
) -> tuple[UserDictionary, ...]:
    """Convert `value`, a Segmenter's `user_dictionary` argument, to UserDictionary objects.

    `user_format` and `user_columns` apply to the files in `value`, or to the list itself if it
    names no files.
    """
    validate_format(user_format)
    validate_columns(user_columns)
    if value is None:
        return ()
    if isinstance(value, UserDictionary):
        return (value,)
    if isinstance(value, str | os.PathLike):
        return (UserDictionary(value, encoding, user_format, user_columns),)
    items = validate_word_list(value)
    source_types = {
        item_type
        for item_type in set(map(type, items))
        if issubclass(item_type, os.PathLike | UserDictionary)
    }
    if not source_types:
        _reject_filenames(items)
        return (UserDictionary(items, format=user_format, columns=user_columns),)
    sources = [item for item in items if type(item) in source_types]
    # Order breaks cost ties, and a set's iteration order varies between processes.
    if isinstance(value, Set):
        sources.sort(key=str)
    user_dictionaries = tuple(
        user_dictionary
        for source in sources
        for user_dictionary in load_user_dictionaries(source, encoding, user_format, user_columns)
    )
    words = [item for item in items if type(item) not in source_types]
    return user_dictionaries + load_user_dictionaries(words or None, None)


def validate_removed_words(value: Any) -> frozenset[str]:
    words = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [None]
    if value is not None and not all(isinstance(word, str) for word in words):
        raise OptionError(f"remove_words must be a list of words, got {value!r:.60}")
    return frozenset(filter(None, words))


def get_user_lexicon(
    dictionary: Dictionary,
    user_dictionaries: tuple[UserDictionary, ...],
    removed_words: frozenset[str],
    engine: Engine,
) -> UserLexicon:
    """Return the combined lexicon, cached so that Segmenters with the same words share it."""
    key = (dictionary, user_dictionaries, removed_words)
    if (lexicon := _lexicons.get(key)) is None:
        lexicon, uncompiled = UserLexicon(dictionary).remove_surfaces(removed_words), []
        for user_dictionary in user_dictionaries:
            if isinstance(user_dictionary._content, Artifact):
                lexicon = lexicon.add_compiled_lexicon(
                    load_compiled_lexicon(user_dictionary._content, dictionary)
                )
            else:
                uncompiled.append(user_dictionary._parse_words(dictionary))
        # All uncompiled words share one trie, so they add only one prefix search.
        if (words := UserWords.concatenate(uncompiled)).surfaces:
            lexicon = lexicon.add_compiled_lexicon(compile_user_lexicon(words, lexicon, engine))
        _lexicons[key] = lexicon
    return lexicon


def _reject_filenames(items: list[Any]) -> None:
    for item in items[:16]:
        if is_word_list_filename(item) and os.path.isfile(item):  # noqa: PTH113
            raise OptionError(
                f"user_dictionary: a str in a list is a word, but {item!r} names a file; "
                f"pass Path({item!r}) to read it"
            )
