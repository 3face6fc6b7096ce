"""Recipes: the settings of a dictionary that its MeCab sources do not specify."""

import dataclasses
import glob
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict

import tomli_w

import kugiri_recipes
from kugiri.errors import OptionError, format_unknown_name
from kugiri.text.files import decode_text
from kugiri_builder.artifacts import find_artifact, is_packed_artifact
from kugiri_builder.errors import BuildError
from kugiri_builder.recipe_keys import (
    APPENDED_KEYS,
    DATA_NAME_PATTERN,
    FILE_FORMAT_KEYS,
    FILE_KEYS,
    METADATA_KEYS,
    PACKAGE_KEY_PATTERNS,
    SOURCE_KEYS,
    UNIVERSAL_POS,
    check_dicrc,
    check_relative_path,
    is_word_file,
)
from kugiri_formats.errors import SourceError
from kugiri_formats.metadata import Frequencies, LemmaRule, SpacePenalty, find_type_error

BUNDLED_RECIPE_DIRECTORY = Path(kugiri_recipes.__file__).parent
#: A source directory may contain its own recipe under this name.
RECIPE_FILE = "recipe.toml"
PRESETS_FILE = "presets.toml"
#: A recipe's name becomes a package name and a directory name.
NAME_PATTERN = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
NAME_CONFLICT_MESSAGE = (
    "name must differ from that of the extended dictionary, or the wheel would replace its wheel"
)
DEFAULT_NOTICE_PATTERNS = ("COPYING*", "LICEN[SC]E*", "NOTICE*")


class Package(TypedDict):
    """A source that pip fetches."""

    package: str
    version: str
    sha256: str


@dataclass(frozen=True)
class Recipe:
    """The keys of a recipe file; see docs/building.md. Paths are relative to `directory`."""

    name: str = "custom"
    version: str = "0"
    summary: str = "A MeCab dictionary"
    license: str = ""
    notices: list[str] = field(default_factory=lambda: list(DEFAULT_NOTICE_PATTERNS))
    outer_notice: str = ""
    sample: str = ""

    packages: list[Package] = field(default_factory=list)
    source: str = ""
    source_sha256: str = ""
    converter: Literal["", "cc-cedict", "jieba", "sudachi"] = ""
    version_from_source: bool = False
    common_readings: str = ""
    new_word_tags: bool = False
    definitions: list[str] = field(default_factory=list)
    data_files: dict[str, str] = field(default_factory=dict)
    extra_rows: list[str] = field(default_factory=list)
    encoding: str = ""

    words: list[str] = field(default_factory=list)
    remove_words: list[str] = field(default_factory=list)
    words_format: str = ""
    words_encoding: str = ""
    words_columns: str = ""
    corrections: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    corpus_format: str = ""
    corpus_encoding: str = ""

    fields: list[str] = field(default_factory=list)
    ragged: bool = False
    pos_levels: list[str] = field(default_factory=list)
    # An empty list means that the dictionary has no such field, and None that it is unspecified.
    base_form: list[str] | None = None
    reading: list[str] | None = None
    lemma: LemmaRule | None = None

    skip_whitespace: bool = True
    join_numbers: bool = False
    space_penalty: SpacePenalty | None = None
    algorithm: Literal["viterbi", "jieba"] = "viterbi"
    frequencies: Frequencies | None = None
    dicrc: dict[str, str] = field(default_factory=dict)
    universal_pos: dict[str, list[str]] = field(default_factory=dict)
    presets: list[str] = field(default_factory=list)

    directory: Path = Path()
    #: The base directory of each file that is inherited from a parent recipe.
    inherited_directories: dict[str, Path] = field(default_factory=dict)
    #: The recipe that this one extends.
    parent: "Recipe | None" = None
    #: The artifact, wheel or archive that this recipe or an ancestor extends.
    base_artifact: Path | None = None
    #: The METADATA_KEYS that are set explicitly, and so replace those of `base_artifact`.
    overridden_keys: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if not NAME_PATTERN.fullmatch(self.name):
            raise BuildError(f"the name {self.name!r} must be lowercase words joined by dashes")
        if unknown_tags := self.universal_pos.keys() - UNIVERSAL_POS:
            raise BuildError(format_unknown_name("universal POS", min(unknown_tags), UNIVERSAL_POS))
        if len(set(self.fields)) < len(self.fields):
            duplicate = next(name for name in self.fields if self.fields.count(name) > 1)
            raise BuildError(f"fields contains {duplicate!r} more than once")
        role_fields = {*self.pos_levels, *(self.base_form or ()), *(self.reading or ())}
        if self.lemma:
            role_fields.add(self.lemma["analysis"])
            if self.base_form or not self.reading:
                raise BuildError("lemma requires a reading field, and replaces base_form")
        if undefined_fields := role_fields - set(self.fields):
            raise BuildError(f"{min(undefined_fields)!r} is given a role, but is not in fields")
        if self.frequencies and min(self.frequencies["total"], self.frequencies["scale"]) <= 0:
            raise BuildError(
                f"frequencies.total and frequencies.scale must be positive, got {self.frequencies}"
            )
        is_chinese = self.converter in ("cc-cedict", "jieba")
        if is_chinese and not (self.frequencies and len(self.packages) in (2, 3)):
            raise BuildError(
                f"converter {self.converter!r} requires frequencies and two packages, "
                "the first of which contains its word list; a third may supply pinyin"
            )
        if self.new_word_tags and not is_chinese:
            raise BuildError("new_word_tags requires the converter 'jieba' or 'cc-cedict'")
        for name in [*self.notices, *self.list_files(), *self.data_files.values()]:
            check_relative_path(name)
        if self.data_files and not is_chinese:
            raise BuildError(
                "data_files needs a word-list converter; with MeCab sources, put NAME.data.txt "
                "beside them"
            )
        for name in self.data_files:
            if not re.fullmatch(DATA_NAME_PATTERN, name):
                raise BuildError(f"data_files: the name {name!r} must match {DATA_NAME_PATTERN}")
        check_dicrc(self.dicrc)
        for encoding in filter(None, [self.words_encoding, self.corpus_encoding]):
            try:
                "".encode(encoding)
            except (LookupError, ValueError):
                raise BuildError(f"unknown encoding {encoding!r}") from None
        for package in self.packages:
            for key, value in package.items():
                if not re.fullmatch(PACKAGE_KEY_PATTERNS.get(key, ""), str(value)):
                    raise BuildError(f"packages: {key} cannot be {value!r}")

    @property
    def has_changes(self) -> bool:
        """Whether the recipe changes the dictionary after it is compiled."""
        return bool(self.words or self.remove_words or self.corrections or self.base_artifact)

    @property
    def uses_source_version(self) -> bool:
        """Whether a version that the source states replaces `version`."""
        return self.converter == "sudachi" and (self.version_from_source or self.version == "0")

    def list_levels(self) -> list["Recipe"]:
        """Return the ancestors and then this recipe, each with only its own APPENDED_KEYS items."""
        if not self.parent:
            return [self]
        own_items: dict[str, Any] = {
            key: getattr(self, key)[len(getattr(self.parent, key)) :] for key in APPENDED_KEYS
        }
        return [*self.parent.list_levels(), dataclasses.replace(self, **own_items, parent=None)]

    def to_standalone(self, notices: Iterable[str]) -> "Recipe":
        """Return the recipe to store with converted UTF-8 sources: `SOURCE_KEYS` are reset."""
        defaults = Recipe()
        cleared = {key: getattr(defaults, key) for key in SOURCE_KEYS}
        return dataclasses.replace(self, **cleared, notices=sorted(map(glob.escape, notices)))

    def list_files(self) -> list[str]:
        """Return the relative paths of the files that the recipe refers to, except `source`."""
        readings = filter(None, [self.common_readings])
        return [
            *(*self.definitions, *self.extra_rows, *readings, *self.presets, *self.words),
            *(*filter(is_word_file, self.remove_words), *self.corrections, *self.tests),
        ]

    def resolve_path(self, name: str) -> Path:
        return self.inherited_directories.get(name, self.directory) / name

    def to_toml(self) -> str:
        """Return the text of a recipe file with the keys that differ from their defaults."""
        defaults, values = vars(Recipe()), vars(self)
        return tomli_w.dumps(
            {key: values[key] for key in _FIELD_TYPES if values[key] != defaults[key]}
        )


_FIELD_TYPES = {
    key.name: key.type
    for key in dataclasses.fields(Recipe)
    if key.name
    not in ("directory", "inherited_directories", "parent", "base_artifact", "overridden_keys")
}
_KEY_TYPES = _FIELD_TYPES | {"extends": str}
RecipeLike = Recipe | str | PathLike[str]


def list_bundled_recipes() -> list[str]:
    return sorted(path.stem for path in BUNDLED_RECIPE_DIRECTORY.glob("*.toml"))


def load_recipe(recipe: RecipeLike, _descendants: tuple[Path, ...] = ()) -> Recipe:
    """Return the Recipe for a bundled recipe's name or the path of a recipe file.

    Raises:
        BuildError: There is no such recipe.
        SourceError: The recipe file is invalid.
    """
    if isinstance(recipe, Recipe):
        return recipe
    path = (
        BUNDLED_RECIPE_DIRECTORY / f"{recipe}.toml"
        if recipe in list_bundled_recipes()
        else Path(recipe)
    )
    if not path.is_file():
        raise BuildError(
            f"there is no recipe {str(recipe)!r}: give the path of a TOML file, "
            f"or one of {', '.join(list_bundled_recipes())}"
        )
    with open_toml(path, "docs/building.md lists the keys") as keys:
        if isinstance(file := keys.get("remove_words"), str) and is_word_file(file):
            keys["remove_words"] = [file]
        for key, value in keys.items():
            _check_key(key, value)
        if "extends" not in keys:
            return Recipe(**keys, directory=path.parent)
        if path.resolve() in _descendants:
            raise BuildError("the recipe extends itself")
        parent = _load_parent(keys.pop("extends"), path.parent, (*_descendants, path.resolve()))
        return _extend_recipe(parent, keys, path.parent)


def _load_parent(name: str, directory: Path, descendants: tuple[Path, ...]) -> Recipe:
    """Return the recipe that `extends = name` denotes. A built dictionary has an empty one."""
    if name in list_bundled_recipes():
        return load_recipe(name)
    location = find_artifact(name, directory) if name else None
    if location and (location.is_dir() or is_packed_artifact(location)):
        return Recipe(base_artifact=location)
    check_relative_path(name)
    if not location:
        raise BuildError(
            f"there is no recipe or dictionary {name!r} to extend: give a TOML file, an artifact, "
            f"a wheel, an installed name, or one of {', '.join(list_bundled_recipes())}"
        )
    return load_recipe(location, descendants)


def _extend_recipe(parent: Recipe, keys: dict[str, Any], directory: Path) -> Recipe:
    if keys.get("name", parent.name) == parent.name:
        raise BuildError(NAME_CONFLICT_MESSAGE)
    allowed_keys = {*METADATA_KEYS, *APPENDED_KEYS, *FILE_FORMAT_KEYS, "sample"}
    if parent.base_artifact and (source_keys := keys.keys() - allowed_keys):
        raise BuildError(
            f"{min(source_keys)} cannot be changed in a built dictionary; extend its recipe, "
            "or build from the sources that `kugiri-build export` writes"
        )
    child = Recipe(**{key: keys[key] for key in FILE_KEYS if key in keys})
    inherited = {name for name in [*parent.list_files(), parent.source] if name}
    directories = {
        name: parent.inherited_directories.get(name, parent.directory)
        for name in inherited - {*child.list_files(), child.source}
    }
    reset_keys: dict[str, Any] = {key: getattr(child, key) for key in FILE_FORMAT_KEYS}
    if "version" in keys:
        reset_keys["version_from_source"] = False
    if "source" in keys or "packages" in keys:
        reset_keys |= {"source": "", "source_sha256": ""}
        parent = remove_tests(parent)  # they describe the parent's source
    appended = {key: getattr(parent, key) + keys.get(key, []) for key in APPENDED_KEYS}
    return dataclasses.replace(
        parent,
        **reset_keys | keys | appended,
        directory=directory,
        inherited_directories=directories,
        parent=parent,
        overridden_keys=parent.overridden_keys | (keys.keys() & METADATA_KEYS),
    )


def remove_tests(recipe: Recipe) -> Recipe:
    """Return `recipe` without its tests or those of its ancestors."""
    return dataclasses.replace(
        recipe, tests=[], parent=recipe.parent and remove_tests(recipe.parent)
    )


@contextmanager
def open_toml(path: Path, hint: str) -> Iterator[dict[str, Any]]:
    """Yield the parsed file. Errors in it or in the block become SourceErrors that name it."""
    try:
        text = decode_text(path.read_bytes(), str(path), "UTF-8", "save it as UTF-8")
        yield tomllib.loads(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    except (OSError, ValueError, RecursionError, BuildError, OptionError) as error:
        raise SourceError(path, None, str(error), hint) from None


def _check_key(key: str, value: object) -> None:
    if key not in _KEY_TYPES:
        raise BuildError(format_unknown_name("recipe key", key, _KEY_TYPES))
    if problem := find_type_error(value, _KEY_TYPES[key], key):
        if key == "source":  # A truncated URL cannot be searched for credentials.
            raise BuildError("source must be one string")
        expects_list = find_type_error([], _KEY_TYPES[key]) is None and not isinstance(value, list)
        raise BuildError(problem + ("; write it as a list" if expects_list else ""))
