"""The top level of the compiler: read the sources, build the arrays, write the artifact."""

import logging
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path

import numpy as np

from kugiri_builder.compiler.description import (
    Origin,
    build_schema,
    identify_unpinned_source,
    read_notices,
)
from kugiri_builder.compiler.entries import index_entries, sort_by_surface
from kugiri_builder.compiler.features import build_feature_arrays
from kugiri_builder.compiler.presets import read_presets, warn_of_incompatible_presets
from kugiri_builder.compiler.pruning import build_pruning_arrays
from kugiri_builder.compiler.words import build_word_list
from kugiri_builder.errors import BuildError, ErrorCollector
from kugiri_builder.recipe import RECIPE_FILE, Recipe, RecipeLike, load_recipe
from kugiri_builder.sources import text
from kugiri_builder.sources.character_tables import read_character_tables
from kugiri_builder.sources.chars import read_char_def
from kugiri_builder.sources.data_files import list_data_names, read_data_files
from kugiri_builder.sources.hmm import read_hmm
from kugiri_builder.sources.lexicon import read_lexicon, read_unknown, replace_features
from kugiri_builder.sources.matrix import read_matrix, read_matrix_header
from kugiri_builder.sources.settings import read_declared_encoding, read_dicrc, read_pos_ids
from kugiri_formats.metadata import Description, Metadata
from kugiri_formats.writer import write_artifact

log = logging.getLogger(__name__)


def resolve_recipe(directory: Path, recipe: RecipeLike | None) -> Recipe:
    """Return `recipe` if given, else the recipe file in `directory`, else the default recipe."""
    recipe_file = directory / RECIPE_FILE
    return load_recipe(recipe or (recipe_file if recipe_file.is_file() else Recipe()))


def compile_dictionary(
    source_dir: str | PathLike[str],
    output_dir: str | PathLike[str],
    *,
    recipe: RecipeLike | None = None,
    encoding: str | None = None,
    origin: Origin | None = None,
) -> Metadata:
    """Compile the MeCab sources in `source_dir` to an artifact, and return its metadata.

    Args:
        source_dir: A directory with *.csv, matrix.def, char.def and unk.def.
        output_dir: The artifact directory. An existing system dictionary is replaced atomically.
        recipe: A bundled recipe's name, the path of a recipe file, or a Recipe. The default is
            recipe.toml in `source_dir`, if that exists.
        encoding: The source encoding. The default is the recipe's, else the dicrc's, else UTF-8.
        origin: The package or archive that the sources came from, to record in the metadata.

    Returns:
        The contents of the artifact's metadata.json.

    Raises:
        SourceError: The recipe or the sources are invalid. Nothing is written, and the message
            lists up to 50 errors of the sources.
        BuildError: `source_dir` has no lexicon, `recipe` or `encoding` is unknown, or the recipe
            has `words`, `remove_words` or `corrections`, which need `kugiri-build`.
        ArtifactError: `output_dir` cannot be written, or contains other files.
    """
    directory = Path(source_dir)
    recipe = resolve_recipe(directory, recipe)
    if recipe.has_changes:
        raise BuildError(
            "a recipe that has words, remove_words or corrections, or extends a built dictionary, "
            "needs `kugiri-build recipe`"
        )
    encoding = text.resolve_codec(
        encoding or recipe.encoding or read_declared_encoding(directory) or "utf-8"
    )
    text.reject_unconverted_workbooks(directory)
    if not (paths := text.list_lexicon_files(directory)):
        problem = "contains no *.csv lexicon" if directory.is_dir() else "is not a directory"
        raise BuildError(
            f"{directory} {problem}; "
            "MeCab sources are a directory of *.csv, matrix.def, char.def and unk.def"
        )

    presets = read_presets(recipe)
    errors = ErrorCollector()
    header = read_matrix_header(directory / text.MATRIX_FILE, errors)
    chars = read_char_def(directory / text.CHAR_FILE, encoding, errors)
    category_names = [category["name"] for category in chars.categories] if chars.arrays else None
    dicrc, pos_ids = (
        read_dicrc(directory, encoding, errors),
        read_pos_ids(directory, encoding, errors),
    )
    arrays = chars.arrays | read_character_tables(directory, encoding, errors)
    arrays |= read_data_files(directory)
    if recipe.algorithm == "jieba" or (directory / text.HMM_FILE).exists():
        arrays |= read_hmm(directory / text.HMM_FILE, encoding, errors)

    # polars and numpy release the GIL, so these threads run in parallel.
    with ThreadPoolExecutor() as pool:
        matrix = header and pool.submit(read_matrix, directory / text.MATRIX_FILE, header, errors)
        unknown = read_unknown(
            directory / text.UNKNOWN_FILE, encoding, category_names, header, errors
        )
        if features := (recipe.dicrc | dicrc).get("unk-feature"):
            unknown = replace_features(unknown, features, directory / text.DICRC_FILE, errors)
        lexicon, fields = read_lexicon(paths, encoding, recipe, header, unknown, errors)
        if errors and matrix:
            matrix.result()  # so that its errors are reported too
        errors.raise_if_any()
        assert matrix  # an invalid header is an error

        log.info("indexing %s entries", f"{len(lexicon):,}")
        sorted_rows = sort_by_surface(lexicon)
        words = pool.submit(build_word_list, sorted_rows["surface"])
        entries, entry_order, weights = index_entries(lexicon, unknown, sorted_rows)
        del sorted_rows
        arrays |= entries | {"matrix": matrix.result()}
        errors.raise_if_any()
        pruning = pool.submit(build_pruning_arrays, dict(arrays), weights)
        schema = build_schema(recipe, fields.count_fields())
        arrays |= build_feature_arrays(fields, entry_order)
        del fields
        arrays |= pruning.result() | words.result()

    source, notice_directories = origin or Origin()
    notices = read_notices(recipe, [directory, *notice_directories])
    if recipe.outer_notice and not any(recipe.outer_notice in text for text in notices.values()):
        log.warning(
            "found no licence file that names %s; before you publish, copy that project's into "
            "the source, under a name such as COPYING.2",
            recipe.outer_notice,
        )
    description: Description = {
        "kind": "system",
        "name": recipe.name,
        "version": recipe.version,
        "summary": recipe.summary,
        "source": source or identify_unpinned_source(arrays),
        "license": recipe.license,
        "notices": notices,
        "schema": schema,
        "counts": {
            "entries": len(lexicon),
            "surfaces": int(np.count_nonzero(np.diff(arrays["trie.first_entry"]))),
            "longest_surface": int(lexicon["surface"].str.len_chars().to_numpy().max(initial=0)),
        },
        "categories": chars.categories,
        "skip_whitespace": recipe.skip_whitespace,
        "space_penalty": recipe.space_penalty,
        "algorithm": recipe.algorithm,
        "frequencies": recipe.frequencies,
        "dicrc": recipe.dicrc | dicrc,
        "pos_ids": pos_ids,
    }
    if recipe.join_numbers:
        description["join_numbers"] = True
    if data_names := list_data_names(arrays):
        description["data_files"] = data_names
    if recipe.universal_pos:
        description["universal_pos"] = recipe.universal_pos
    if presets:
        description["presets"] = presets
    metadata = write_artifact(Path(output_dir), description, arrays)
    warn_of_incompatible_presets(Path(output_dir), presets)
    return metadata
