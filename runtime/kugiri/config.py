"""Read a Tokenizer configuration in Lindera's schema from a JSON or YAML file."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from kugiri.dictionary.loading import find_installed_dictionary
from kugiri.errors import DictionaryNotFoundError, OptionError
from kugiri.filters.base import validate_string
from kugiri.filters.registry import CHARACTER_FILTERS, TOKEN_FILTERS
from kugiri.filters.word_files import is_word_file_name
from kugiri.segmenter import CONFIG_KEYS
from kugiri.text.files import decode_text, is_word_list_filename, read_bytes
from kugiri.validation import check_keys
from kugiri_formats.errors import SourceError
from kugiri_formats.layout import METADATA_FILE

SECTIONS = ("segmenter", "character_filters", "token_filters")
#: The token filter arguments that can refer to a file.
FILE_ARGUMENTS = ("words", "synonyms")
_EXPLICIT_PATH = re.compile(r"(?:\.\.?|~)[/\\]\w|/\w[^/]*/\w|[A-Za-z]:[/\\]\w")
_FILE_URI = re.compile(r"file://(?:localhost(?=/))?(?:/(?=[A-Za-z]:))?", re.IGNORECASE)


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read a configuration file, and validate everything that does not require a dictionary.

    Args:
        path: A `.json` file is parsed as JSON, and any other file as YAML, which requires PyYAML.

    Returns:
        A dict for `Tokenizer.from_config`. Relative paths in it are resolved against the
        directory of the file.

    Raises:
        SourceError: The file cannot be read or parsed, or the configuration is invalid.
    """
    path = Path(path)
    data, base_directory = read_bytes(path), path.absolute().parent
    # Both JSON and YAML allow UTF-16 and a byte order mark.
    encoding = json.detect_encoding(data).upper()
    text = decode_text(data, str(path), encoding, "save the file as UTF-8")
    with locate_errors(path):
        try:
            config = (_parse_json if path.suffix.lower() == ".json" else _parse_yaml)(path, text)
        except RecursionError:
            raise OptionError("the configuration is nested too deeply") from None
        if config is None:
            raise OptionError(f"it is empty; expected any of the sections {', '.join(SECTIONS)}")
        if isinstance(config, dict) and "tokenizer" in config and "segmenter" not in config:
            config["segmenter"] = config.pop("tokenizer")  # The key in early Lindera versions.
        check_sections(config)
        segmenter = normalize_sources(config.get("segmenter") or {})
        for key in ("user_dictionary", "remove_words", "protect"):
            _check_words(key, segmenter.get(key))
        config["segmenter"] = _resolve_dictionary_paths(segmenter, base_directory)
        if isinstance(specs := config.get("token_filters"), list):
            config["token_filters"] = [
                _resolve_filter_paths(spec, base_directory) for spec in specs
            ]
        CHARACTER_FILTERS.build_filters(config.get("character_filters"))
        TOKEN_FILTERS.build_filters(config.get("token_filters"))
    return dict(config)


def normalize_sources(segmenter: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy with Lindera's `file://` URIs and {kind, path} mappings as paths or names."""
    normalized = dict(segmenter)
    for key in normalized.keys() & {"dictionary", "user_dictionary"}:
        source = normalized[key]
        if isinstance(source, Mapping) and source and source.keys() <= {"kind", "path"}:
            source = source.get("path") or (source.get("kind") if key == "dictionary" else source)
        normalized[key] = _convert_file_uri(source)
    return normalized


def check_sections(config: Mapping[str, Any]) -> None:
    check_keys("section", config, SECTIONS)
    check_keys("segmenter key", config.get("segmenter") or {}, CONFIG_KEYS)


@contextmanager
def locate_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    """Convert configuration errors raised in the block to a SourceError that names `path`."""
    try:
        yield
    except (OptionError, DictionaryNotFoundError) as error:
        raise SourceError(path, None, str(error)) from None


def _convert_file_uri(source: Any) -> Any:
    if type(source) is list:
        return [_convert_file_uri(item) if isinstance(item, str) else item for item in source]
    match = _FILE_URI.match(source) if isinstance(source, str) else None
    return Path(unquote(source[match.end() :])) if match else source


def _check_words(key: str, raw_value: Any) -> None:
    """Reject non-string words: YAML parses unquoted 007, NO and 1.10 as 7, False and 1.1."""
    if isinstance(raw_value, Path) or raw_value is None:
        return
    for item in raw_value if isinstance(raw_value, list | dict) else [raw_value]:
        if isinstance(item, list):  # A row is a word followed by tags, ids or a cost.
            words = item[:1] + [field for field in item if isinstance(field, bool)]
        else:
            words = [] if isinstance(item, Path | dict) else [item]
        for word in words:
            validate_string(f"each item of {key}", word)


def _resolve_dictionary_paths(segmenter: dict[str, Any], base_directory: Path) -> dict[str, Any]:
    def is_dictionary_name(source: str | Path) -> bool:
        if isinstance(source, Path):
            return False
        if source.startswith("embedded://"):
            return True
        # Path.exists would raise on a name that is too long.
        if os.path.exists(base_directory / source):  # noqa: PTH110
            return bool(find_installed_dictionary(source))
        return Path(source).name == source

    resolved = dict(segmenter)
    for key in ("dictionary", "user_dictionary"):
        source = segmenter.get(key)
        if isinstance(source, str | Path) and (
            key == "user_dictionary" or not is_dictionary_name(source)
        ):
            resolved[key] = str(_resolve_path(base_directory, source))
        elif isinstance(source, list):
            resolved[key] = _resolve_list_paths(source, base_directory)
            _reject_bare_directory_names(resolved[key], base_directory)
    return resolved


def _resolve_filter_paths(spec: Any, base_directory: Path) -> Any:
    args = spec.get("args") if isinstance(spec, dict) else None
    if isinstance(args, dict) and isinstance(args.get("synonyms"), str):
        synonyms_path = _resolve_path(base_directory, _convert_file_uri(args["synonyms"]))
        return spec | {"args": args | {"synonyms": synonyms_path}}
    if not isinstance(args, dict) or not isinstance(args.get("words"), str | list):
        return spec
    words = _convert_file_uri(args["words"])
    if isinstance(words, list):
        words = _resolve_list_paths(words, base_directory)
    elif isinstance(words, Path) or is_word_file_name(words):
        words = _resolve_path(base_directory, words)
    return spec | {"args": args | {"words": words}}


def _resolve_list_paths(items: list[Any], base_directory: Path) -> list[Any]:
    """Return `items` with each item that has the form of a path converted to a resolved Path."""

    def is_file(item: Any) -> bool:
        is_explicit = isinstance(item, str) and bool(_EXPLICIT_PATH.match(item))
        return isinstance(item, Path) or is_explicit or is_word_list_filename(item)

    return [_resolve_path(base_directory, item) if is_file(item) else item for item in items]


def _reject_bare_directory_names(items: list[Any], base_directory: Path) -> None:
    """The name of a compiled user dictionary would silently be taken for a word."""
    for item in items:
        is_word = isinstance(item, str) and item.strip("./")
        if is_word and os.path.isfile(base_directory / item / METADATA_FILE):  # noqa: PTH113
            raise OptionError(
                f"{item!r} could be a word or a compiled dictionary; write ./{item} or [{item}]"
            )


def _resolve_path(base_directory: Path, name: str | Path) -> Path:
    if "\0" in str(name):  # expanduser can raise on a NUL.
        return base_directory / name
    return base_directory / os.path.expanduser(name)  # noqa: PTH111


def _parse_json(path: Path, text: str) -> Any:
    def build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in pairs:
            if mapping.setdefault(key, value) not in [value]:  # `!=` would reject a NaN
                raise OptionError(f"the key {key!r} is given twice")
        return mapping

    try:
        return json.loads(text, object_pairs_hook=build_object) if text.strip() else None
    except json.JSONDecodeError as error:
        raise SourceError(path, error.lineno, f"not JSON: {error.msg}") from None


def _parse_yaml(path: Path, text: str) -> Any:
    try:
        import yaml
    except ImportError:
        hint = "pip install pyyaml (the extra `yaml`), or use a .json file"
        raise SourceError(path, None, "reading YAML needs PyYAML", hint) from None

    try:
        _reject_duplicate_keys(path, yaml.compose(text, yaml.SafeLoader), set())
        return yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise SourceError(path, line, f"not YAML: {error.problem}") from None
    except yaml.YAMLError as error:  # The text contains a character that YAML forbids.
        raise SourceError(path, None, f"not YAML: {str(error).splitlines()[0]}") from None
    except ValueError as error:  # An unquoted value has the form of a date but is invalid.
        raise SourceError(path, None, f"not YAML: {error}", "put the value in quotes") from None


def _reject_duplicate_keys(path: Path, node: Any, visited: set[int]) -> None:
    """PyYAML silently keeps the last duplicate, which could discard a whole list of filters."""
    if node is None or node.id == "scalar" or id(node) in visited:
        return
    visited.add(id(node))
    children, keys = node.value, set()
    if node.id == "mapping":
        children = [value for _, value in node.value]
        for key in (key for key, _ in node.value if key.id == "scalar"):
            if key.value in keys:
                raise SourceError(
                    path, key.start_mark.line + 1, f"the key {key.value!r} is given twice"
                )
            keys.add(key.value)
    for child in children:
        _reject_duplicate_keys(path, child, visited)
