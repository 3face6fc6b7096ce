"""Build a recipe's *base artifact*: the dictionary before words are added or removed."""

import contextlib
import dataclasses
import logging
from collections.abc import Iterator
from pathlib import Path

from kugiri import load_dictionary
from kugiri_builder.artifacts import unpack_artifact
from kugiri_builder.cache import replace_sources
from kugiri_builder.compiler.dictionary import compile_dictionary
from kugiri_builder.compiler.presets import read_presets, warn_of_incompatible_presets
from kugiri_builder.errors import BuildError
from kugiri_builder.fetch.download import get_cache_path, is_url
from kugiri_builder.gates import read_gold_sentences
from kugiri_builder.prepare import BuildDirectories, FetchedSource, fetch_source, prepare_sources
from kugiri_builder.recipe import NAME_CONFLICT_MESSAGE, Package, Recipe
from kugiri_formats.errors import KugiriError
from kugiri_formats.reader import read_artifact
from kugiri_formats.writer import write_artifact

log = logging.getLogger(__name__)


def build_base_artifact(
    recipe: Recipe, source: str | Package, sha256: str, build_dir: Path, scratch: Path, output: Path
) -> None:
    """Write the artifact `output`, and keep the download and converted sources in `build_dir`."""
    if recipe.base_artifact:
        _copy_extended_artifact(recipe, recipe.base_artifact, scratch, output)
    else:
        directories = BuildDirectories(build_dir / "downloads", scratch, scratch / "sources")
        stored_sources = build_dir / "sources" / recipe.name, build_dir / "stamps" / recipe.name
        with _evict_download_on_error(source, sha256, directories.downloads):
            fetched = fetch_source(source, sha256, directories)
            compile_fetched_source(recipe, fetched, directories, output, stored_sources)
    apply_corrections(recipe, output)


def apply_corrections(recipe: Recipe, artifact: Path) -> None:
    """Adapt `artifact`, in place, to the sentences in `recipe.corrections`."""
    if not (sentences := read_gold_sentences(recipe.list_levels(), ["corrections"])):
        return
    from kugiri_builder.train.training import train_dictionary  # imports scipy

    source_name = read_artifact(artifact).metadata["source"]["name"]
    seed = str(artifact.resolve())
    report = train_dictionary(seed, sentences, artifact, adapt=True, name=recipe.name)
    if words := " ".join(report.added_words["surface"].unique(maintain_order=True)):
        log.info("added these words of the corrections: %s", words)
    # The wheel credits the source, which training names after the seed.
    _, metadata, arrays = read_artifact(artifact)
    metadata["source"]["name"] = f"{source_name}, corrected"
    write_artifact(artifact, metadata, arrays)


def compile_fetched_source(
    recipe: Recipe,
    fetched: FetchedSource,
    directories: BuildDirectories,
    output: Path,
    stored_sources: tuple[Path, Path] | None = None,
) -> None:
    """Convert `fetched` if necessary, and compile it to the artifact `output`.

    stored_sources: the directory in which to keep converted sources, and the build's stamp.
    """
    recipe = dataclasses.replace(recipe, words=[], remove_words=[], corrections=[])
    directory, recipe, origin = prepare_sources(recipe, fetched, directories)
    if stored_sources:
        replace_sources(stored_sources[0], directories.converted, stored_sources[1])
        if directory == directories.converted:
            directory = stored_sources[0]
            recipe = dataclasses.replace(recipe, directory=directory)
    log.info("compiling %s", directory)
    compile_dictionary(directory, output, recipe=recipe, origin=origin)


@contextlib.contextmanager
def _evict_download_on_error(source: str | Package, sha256: str, cache: Path) -> Iterator[None]:
    """If the block fails, remove the cached download of a URL that no hash has verified."""
    try:
        yield
    except KugiriError:
        is_unverified = isinstance(source, str) and is_url(source) and not sha256
        if is_unverified and (path := get_cache_path(str(source), cache)).exists():
            path.unlink(missing_ok=True)
            log.warning("removed the download from %s; the next build fetches it again", cache)
        raise


def _copy_extended_artifact(recipe: Recipe, location: Path, scratch: Path, output: Path) -> None:
    """Copy the built dictionary at `location` to `output`, with the metadata that `recipe` sets."""
    from kugiri_builder.extend import extend_artifact

    dictionary = load_dictionary(unpack_artifact(location, scratch / "unpacked"))
    if dictionary.name == recipe.name:
        raise BuildError(NAME_CONFLICT_MESSAGE)
    presets = read_presets(recipe)
    values = vars(recipe) | {
        "presets": presets,
        "dicrc": recipe.dicrc | dictionary.metadata["dicrc"],
    }
    changes = {key: values[key] for key in recipe.overridden_keys}
    extend_artifact(dictionary.path, output, [], [], changes)
    warn_of_incompatible_presets(output, presets)
