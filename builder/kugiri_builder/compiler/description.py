"""The parts of metadata.json that are computed from the recipe and the sources."""

import hashlib
import logging
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from kugiri_builder.errors import BuildError
from kugiri_builder.recipe import DEFAULT_NOTICE_PATTERNS, Recipe
from kugiri_formats.layout import Arrays
from kugiri_formats.metadata import Schema, Source

log = logging.getLogger(__name__)

#: The number of ancestor directories that are searched for `outer_notice`.
_OUTER_NOTICE_DEPTH = 2


class Origin(NamedTuple):
    """The origin of a source directory."""

    source: Source | None = None  # the package or archive
    notice_directories: tuple[Path, ...] = ()  # its other directories with licence files


def build_schema(recipe: Recipe, field_count: int) -> Schema:
    """Name `field_count` fields, and assign each role to its first candidate among them."""
    fields = (recipe.fields or ["pos"])[:field_count]
    fields += [f"field_{index}" for index in range(len(fields), field_count)]
    if len(set(fields)) < len(fields):
        raise BuildError(f"the rows have {field_count} features; name them all in the recipe")
    if field_count < len(recipe.fields):
        log.warning(
            "the rows end after %d of the recipe's %d fields", field_count, len(recipe.fields)
        )
    levels = [name for name in recipe.pos_levels if name in fields] or fields[:1]
    candidates = {"base_form": recipe.base_form, "reading": recipe.reading}
    roles = {
        role: next((name for name in names or () if name in fields), None)
        for role, names in candidates.items()
    }
    has_lemma = recipe.lemma and recipe.lemma["analysis"] in fields
    if has_lemma:
        candidates["base_form"] = []
    if missing := [role for role in roles if not roles[role] and candidates[role] != []]:
        log.warning(
            "no field gives %s, so tokens will return their surface instead. Name the fields and "
            "their roles in a recipe (see docs/building.md), or write `%s = []` there if the "
            "dictionary has no such field",
            " or ".join(missing),
            missing[0],
        )
    schema: Schema = {
        "fields": fields,
        "pos": levels[0],
        "pos_levels": levels,
        "base_form": roles["base_form"],
        "reading": roles["reading"],
    }
    if recipe.lemma and has_lemma:
        schema["lemma"] = recipe.lemma
    return schema


def read_notices(recipe: Recipe, directories: Sequence[Path]) -> dict[str, str]:
    """Return the notices by file name. A different text with the same name gets a suffix .N."""
    files = _read_matching_files(directories, recipe.notices)
    if recipe.outer_notice and not any(recipe.outer_notice in text for _, text in files):
        # Use only the default patterns: an untrusted recipe must not read other outside files.
        outer_files = _read_matching_files(
            directories[0].resolve().parents[:_OUTER_NOTICE_DEPTH], DEFAULT_NOTICE_PATTERNS
        )
        files += [(name, text) for name, text in outer_files if recipe.outer_notice in text]
    notices: dict[str, str] = {}
    for name, text in files:
        names = chain([name], (f"{name}.{number}" for number in count(2)))
        notices[next(candidate for candidate in names if notices.get(candidate, text) == text)] = (
            text
        )
    return notices


def _read_matching_files(
    directories: Sequence[Path], patterns: Sequence[str]
) -> list[tuple[str, str]]:
    # Invalid bytes are replaced, because a licence must be kept even if it contains some.
    return [
        (path.name, path.read_text("utf-8-sig", "replace"))
        for directory in directories
        for path in sorted(path for pattern in patterns for path in directory.glob(pattern))
        if path.is_file()
    ]


def identify_unpinned_source(arrays: Arrays) -> Source:
    """Identify a source directory by the hash of its arrays, which line endings do not affect."""
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(arrays[name].data)
    return {"name": "MeCab sources", "sha256": digest.hexdigest()}
