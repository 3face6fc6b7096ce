"""Read and validate the presets of a recipe."""

import logging
from pathlib import Path

import kugiri
from kugiri.errors import OptionError
from kugiri_builder.recipe import Recipe, open_toml
from kugiri_formats.metadata import Presets

log = logging.getLogger(__name__)


def read_presets(recipe: Recipe) -> Presets:
    """Return the presets by name. A preset in a later file overrides one of the same name."""
    presets: Presets = {}
    for path in (recipe.resolve_path(name) for name in recipe.presets):
        from kugiri.presets import check_preset  # imports every filter

        with open_toml(path, "docs/search.md describes presets") as table:
            for name, preset in table.items():
                check_preset(name, preset)
                presets[name] = preset
    return presets


def warn_of_incompatible_presets(artifact: Path, presets: Presets) -> None:
    """Log a warning for each preset that uses a tag or field that the dictionary lacks.

    This is not an error, because a recipe may also compile reduced or modified sources.
    """
    for name in presets:
        try:
            kugiri.Tokenizer.preset(artifact, name)
        except OptionError as error:
            log.warning("the preset %r is incompatible with this dictionary: %s", name, error)
