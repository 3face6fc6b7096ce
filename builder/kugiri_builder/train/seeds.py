"""Load the seed from a directory of MeCab sources, an artifact or an installed name."""

import glob
import shutil
from pathlib import Path
from typing import NamedTuple

from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.loading import load_dictionary
from kugiri_builder.compiler.dictionary import resolve_recipe
from kugiri_builder.convert.flatten import flatten_artifact
from kugiri_builder.errors import BuildError, ErrorCollector
from kugiri_builder.fetch.locate import find_dictionary_directory
from kugiri_builder.pipeline import compile_source
from kugiri_builder.sources import text
from kugiri_builder.sources.settings import read_declared_encoding
from kugiri_builder.train.dictionary import TrainingDictionary
from kugiri_builder.train.templates import FEATURE_FILE, Templates, read_templates
from kugiri_formats.layout import METADATA_FILE
from kugiri_formats.verification import verify_artifact


class Seed(NamedTuple):
    dictionary: TrainingDictionary
    templates: Templates | None
    #: The seed as it was given. `dictionary` has its built-in words as ordinary rows.
    original: Dictionary


def load_seed(seed: str, temp_directory: Path, recipe: str | None, encoding: str | None) -> Seed:
    """Return the dictionary `seed`, and its templates if it has a feature.def.

    Sources are compiled into `temp_directory`, which must outlive the result.
    """
    directory = Path(seed)
    if not directory.is_dir() or (directory / METADATA_FILE).exists():
        if recipe or encoding:
            raise BuildError(
                f"{'--recipe' if recipe else '--encoding'} applies to a directory of sources, "
                f"but the seed {seed} is a compiled dictionary; "
                + (
                    "build the recipe, and pass its artifact as the seed"
                    if recipe
                    else "for the corpus, use --corpus-encoding"
                )
            )
        return _build_seed(load_dictionary(seed), None, temp_directory)
    directory, templates = find_dictionary_directory(directory) or directory, None
    if (directory / FEATURE_FILE).exists():
        charset = (
            encoding
            or resolve_recipe(directory, recipe).encoding
            or read_declared_encoding(directory)
        )
        errors = ErrorCollector()
        templates = read_templates(directory, text.resolve_codec(charset or "utf-8"), errors)
        errors.raise_if_any()
        if not any(
            directory.glob("matrix.*")
        ):  # A MeCab seed has no matrix, and all its ids are 0.
            copy = temp_directory / directory.resolve().name
            # The output, and so `temp_directory`, may be inside the seed.
            ignore = shutil.ignore_patterns(glob.escape(temp_directory.name))
            seed = str(shutil.copytree(directory, copy, ignore=ignore))
            Path(seed).chmod(0o700)
            Path(seed, text.MATRIX_FILE).write_text("1 1\n0 0 0\n", "ascii")
    compile_source(seed, temp_directory / "seed.artifact", recipe, encoding)
    return _build_seed(load_dictionary(temp_directory / "seed.artifact"), templates, temp_directory)


def _build_seed(original: Dictionary, templates: Templates | None, temp_directory: Path) -> Seed:
    artifact = verify_artifact(flatten_artifact(original.path, temp_directory))
    return Seed(TrainingDictionary.from_artifact(artifact), templates, original)
