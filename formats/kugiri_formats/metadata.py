"""The schema of metadata.json as TypedDicts, which also drive its type check."""

import json
import types
import zlib
from collections.abc import Mapping
from typing import (
    Literal,
    NotRequired,
    TypedDict,
    get_args,
    get_origin,
    is_typeddict,
)

from kugiri_formats.layout import EXTENDED_FORMAT_VERSION, FORMAT_VERSION

#: The metadata keys, schema keys and arrays that a reader of format 1 does not know.
_FORMAT_2_PARTS = (
    "data_files",
    "extension",
    "join_numbers",
    "lemma",
    "readings.chars",
    "tags.chars",
)


class Source(TypedDict):
    name: str
    sha256: str


class LemmaRule(TypedDict):
    """How to derive base forms from morphemes, if no field holds them."""

    analysis: str  # the field of `form/tag/meaning` items with `+` between them
    tags: list[str]  # the tags of stems
    suffix: str  # what follows a stem in its base form


class Schema(TypedDict):
    """The names of the feature fields, and the fields that supply Token's attributes."""

    fields: list[str]
    pos: str | None  # the field for Token.pos
    pos_levels: list[str]  # all levels of the tag, coarsest first; tags match these by prefix
    base_form: str | None
    reading: str | None
    lemma: NotRequired[LemmaRule]


class Category(TypedDict):
    """A char.def category. Its id is its index in `categories`."""

    name: str
    invoke: bool
    group: bool
    length: int


class SpacePenaltyRule(TypedDict):
    pos: list[str]
    cost: int


class SpacePenalty(TypedDict):
    rules: list[SpacePenaltyRule]


class Frequencies(TypedDict):
    """Present if costs are derived from counts: cost = round(-scale * ln(count / total))."""

    total: int
    scale: int


class PosId(TypedDict):
    """A line of pos-id.def."""

    pattern: str
    id: int


class Counts(TypedDict):
    entries: int  # lexicon rows, without unk.def's
    surfaces: int
    longest_surface: int


class Extension(TypedDict):
    """The values of a user dictionary's metadata that differ from the system dictionary's."""

    counts: Counts
    frequencies: Frequencies | None


class ArrayLayout(TypedDict):
    dtype: str
    shape: list[int]
    offset: int


class File(TypedDict):
    size: int
    sha256: str
    arrays: dict[str, ArrayLayout]


#: Tokenizer configurations by name. The runtime validates each one when it is used.
Presets = dict[str, dict[str, object]]


class Description(TypedDict):
    """The metadata that the caller of `write_artifact` supplies."""

    kind: Literal["system", "user"]
    name: str
    version: str
    summary: str
    source: Source  # for a user dictionary, the system dictionary that it was compiled for
    license: str
    notices: dict[str, str]  # licence and notice files, by name
    schema: Schema
    counts: Counts
    categories: list[Category]
    skip_whitespace: bool
    space_penalty: SpacePenalty | None
    algorithm: str
    frequencies: Frequencies | None
    dicrc: dict[str, str]
    pos_ids: list[PosId]
    join_numbers: NotRequired[bool]  # whether the segmenter joins the tokens of a number
    presets: NotRequired[Presets]
    universal_pos: NotRequired[dict[str, list[str]]]  # tag prefixes by universal POS
    data_files: NotRequired[list[str]]  # the name of each array data.NAME
    extension: NotRequired[Extension]  # present if a recipe added or removed words


class Metadata(Description):
    """The contents of metadata.json: a description plus the layout of the data files."""

    format_version: int
    files: dict[str, File]
    checksum: NotRequired[int]  # see `compute_checksum`; release 0.1.0 wrote none


def get_format_version(description: Description, files: Mapping[str, File]) -> int:
    """Return the lowest format version that can store the artifact."""
    array_names = {name for file in files.values() for name in file["arrays"]}
    parts = {*description, *description["schema"], *array_names}
    return FORMAT_VERSION if parts.isdisjoint(_FORMAT_2_PARTS) else EXTENDED_FORMAT_VERSION


def compute_checksum(metadata: Metadata) -> int:
    """Return the CRC-32 of the numeric metadata, in which a change could pass all other checks."""
    parts: list[object] = [
        metadata["counts"],
        metadata["categories"],
        metadata["space_penalty"],
        metadata["frequencies"],
        metadata["pos_ids"],
        {
            name: layout
            for file in metadata["files"].values()
            for name, layout in file["arrays"].items()
        },
    ]
    if "extension" in metadata:
        parts.append(metadata["extension"])
    return zlib.crc32(json.dumps(parts, sort_keys=True).encode())


def find_type_error(value: object, expected_type: object, key_path: str = "") -> str | None:
    """Describe the first part of a JSON or TOML `value` that does not match `expected_type`.

    Returns None if all of it matches. `key_path` is the name of `value` in the message.
    """
    origin, args = get_origin(expected_type), get_args(expected_type)
    parts: list[tuple[object, object, str]] = []
    if origin is types.UnionType:  # always `X | None`
        return None if value is None else find_type_error(value, args[0], key_path)
    if origin is NotRequired:
        return find_type_error(value, args[0], key_path)
    if origin is Literal:
        return None if value in args else f"{key_path} is {value!r}, not one of {args}"
    if is_typeddict(expected_type) and isinstance(value, dict):
        for key, value_type in expected_type.__annotations__.items():
            if key in value:
                parts.append((value[key], value_type, f"{key_path}.{key}".lstrip(".")))
            elif get_origin(value_type) is not NotRequired:
                return f"{key_path}.{key} is missing".lstrip(".")
    elif origin is dict and isinstance(value, dict):
        parts = [(item, args[1], f"{key_path}.{key}") for key, item in value.items()]
    elif origin is list and isinstance(value, list):
        parts = [(item, args[0], f"{key_path}[{index}]") for index, item in enumerate(value)]
    elif expected_type not in (type(value), object):
        return f"{key_path or 'the top level'} has the wrong type: {value!r:.40}"
    return next(filter(None, (find_type_error(*part) for part in parts)), None)
