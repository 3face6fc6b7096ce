"""End-to-end builds: from a source to an artifact, and from a recipe to a cached wheel.

The steps are: compile the source, adapt it to `corrections`, add and remove words, run `tests`,
write the artifact, and pack the wheel. The result of the first two is cached. A step's modules are
imported only when it runs, since start-up is a fifth of the time of a small build.
"""

import contextlib
import dataclasses
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kugiri import load_dictionary
from kugiri_builder import cache
from kugiri_builder.directories import create_scratch_directory
from kugiri_builder.errors import BuildError
from kugiri_builder.fetch.download import is_url
from kugiri_builder.gates import check_sentences, read_gold_sentences
from kugiri_builder.recipe import Package, Recipe, RecipeLike, list_bundled_recipes, load_recipe
from kugiri_builder.recipe_keys import FILE_FORMAT_KEYS
from kugiri_formats.atomic import create_staging_directory
from kugiri_formats.metadata import Metadata
from kugiri_formats.reader import read_artifact
from kugiri_formats.writer import write_artifact

if TYPE_CHECKING:
    from kugiri_builder.prepare import BuildDirectories, FetchedSource

log = logging.getLogger(__name__)


@contextlib.contextmanager
def _fetch_temporarily(
    source: str, output: Path
) -> Iterator[tuple["FetchedSource", "BuildDirectories"]]:
    from kugiri_builder.prepare import BuildDirectories, fetch_source

    with create_scratch_directory(output) as scratch:
        directories = BuildDirectories(scratch, scratch, scratch / "sources")
        yield fetch_source(source, "", directories), directories


def compile_source(
    source: str,
    output: Path,
    recipe: RecipeLike | None = None,
    encoding: str | None = None,
    name: str | None = None,
) -> Metadata:
    """Compile a directory, archive or URL that contains MeCab sources or a compiled dictionary.

    A bundled recipe only describes `source`, which may be any lexicon, so its tests do not run.
    """
    from kugiri_builder.base_artifact import apply_corrections, compile_fetched_source
    from kugiri_builder.compiler.dictionary import resolve_recipe
    from kugiri_builder.prepare import find_dictionary

    with _fetch_temporarily(source, output) as (fetched, directories):
        recipe = load_recipe(recipe) if recipe else resolve_recipe(find_dictionary(fetched), None)
        _reject_source_options(recipe, source)
        levels = [
            dataclasses.replace(level, tests=[]) if level.name in list_bundled_recipes() else level
            for level in recipe.list_levels()
        ]
        recipe = dataclasses.replace(
            recipe, name=name or recipe.name, encoding=encoding or recipe.encoding
        )
        if not (recipe.has_changes or any(level.tests for level in levels)):
            compile_fetched_source(recipe, fetched, directories, output)
        else:
            base = directories.scratch / "base"
            compile_fetched_source(recipe, fetched, directories, base)
            apply_corrections(recipe, base)
            _finish_artifact(base, levels, {}, directories.scratch, output, run_tests=True)
    return read_artifact(output).metadata


def unpack_source(source: str, output: Path, encoding: str | None = None) -> None:
    """Write the sources and notices of the compiled dictionary in a directory, archive or URL."""
    from kugiri_builder.prepare import find_dictionary, unpack_compiled_dictionary

    with _fetch_temporarily(source, output) as (fetched, _):
        unpack_compiled_dictionary(
            output, Recipe(encoding=encoding or ""), fetched.root, find_dictionary(fetched)
        )


def build_recipe(
    recipe: RecipeLike,
    build_dir: Path,
    dist_dir: Path,
    *,
    source: str | None = None,
    sha256: str | None = None,
    encoding: str | None = None,
    post: int = 0,
    run_tests: bool = True,
) -> Path:
    """Build the artifact `build_dir`/artifacts/NAME and its wheel, and return the wheel's path.

    Nothing is rebuilt if the inputs, the code and the outputs are unchanged. If a test fails,
    neither output is written.

    Args:
        recipe: A bundled recipe's name, the path of a recipe file, or a Recipe.
        build_dir: The directory for downloads, converted sources and the artifact.
        dist_dir: The directory for the wheel.
        source: A directory, archive or URL to use instead of the recipe's source.
        sha256: The expected hash of the source.
        encoding: The source encoding, which overrides the recipe's.
        post: If not 0, the version gets the suffix .postN.
        run_tests: False skips the check of the recipe's `tests` and `corrections`.
    """
    from kugiri_builder.publish.contents import build_release_version
    from kugiri_builder.publish.wheel import build_wheel

    recipe = load_recipe(recipe)
    _reject_source_options(recipe, source or sha256 or encoding)
    recipe = dataclasses.replace(recipe, encoding=encoding or recipe.encoding)
    build_release_version(recipe.version, post)  # reject an invalid version early
    selected_source = source or _get_default_source(recipe)
    sha256 = (sha256 or ("" if source else recipe.source_sha256)).lower()
    artifact, stamp = build_dir / "artifacts" / recipe.name, build_dir / "stamps" / recipe.name
    converted = build_dir / "sources" / recipe.name
    is_local = isinstance(selected_source, str) and not is_url(selected_source)
    source_paths = [Path(str(selected_source))] if is_local else []
    if any(path.resolve().is_relative_to(converted.resolve()) for path in source_paths):
        raise BuildError(f"every build replaces {converted}; copy it elsewhere, and build the copy")

    # The lock serializes builds of one dictionary, so a second build finds the stamp up to date.
    with create_staging_directory(stamp) as scratch:
        cache.reject_edited_sources(converted, stamp)
        levels, labels = recipe.list_levels(), _get_labels(recipe)
        source_state = cache.stat_files(source_paths, excluded=[build_dir, dist_dir])
        base_hash = cache.hash_json(
            [
                _describe_base(recipe),
                selected_source,
                sha256,
                source_state,
                str(build_dir.resolve()),
                cache.compute_code_hash(),
            ]
        )
        settings = [base_hash, labels, post, run_tests, str(dist_dir.resolve())]
        input_hash = cache.hash_json([settings, *map(_describe_recipe, levels)])
        if outputs := cache.read_stamp(stamp, input_hash):
            log.info("%s is up to date", recipe.name)
            return dist_dir / outputs[-1].name

        read_gold_sentences(levels, ["corrections", "tests"])  # reject an invalid file early
        base = build_dir / "bases" / recipe.name if recipe.has_changes else scratch / "base"
        base_stamp = base.with_name(f"{base.name}.stamp")
        if not cache.read_stamp(base_stamp, base_hash):
            from kugiri_builder.base_artifact import build_base_artifact

            build_base_artifact(recipe, selected_source, sha256, build_dir, scratch, base)
            cache.write_stamp(base_stamp, base_hash, [base])
        _finish_artifact(base, levels, labels, scratch, artifact, run_tests)
        log.info("packing the wheel")
        member_cache = base.with_name(f"{base.name}.members") if recipe.has_changes else None
        wheel = build_wheel(artifact, dist_dir, post, member_cache)
        cache.write_stamp(stamp, input_hash, [artifact, wheel])
        return wheel


def _reject_source_options(recipe: Recipe, option_value: str | None) -> None:
    if recipe.base_artifact and option_value:
        raise BuildError(
            f"{recipe.name} extends a built dictionary, so it takes no source, hash or encoding; "
            "run `kugiri-build recipe` with only the recipe"
        )


def _get_default_source(recipe: Recipe) -> str | Package:
    if recipe.base_artifact:
        return str(recipe.base_artifact)
    if recipe.source:
        return recipe.source if is_url(recipe.source) else str(recipe.resolve_path(recipe.source))
    if not recipe.packages:
        raise BuildError(
            f"the recipe {recipe.name} has no default source; "
            "give a directory, an archive or a URL with --source (SOURCE= for make)"
        )
    return recipe.packages[0]


def _get_labels(recipe: Recipe) -> dict[str, str]:
    """Return the metadata that is set after the base is built, so that a change keeps it cached."""
    keys = {"summary", "license"} | (set() if recipe.uses_source_version else {"version"})
    if recipe.base_artifact:
        keys &= recipe.overridden_keys
    return {key: getattr(recipe, key) for key in sorted(keys)}


def _describe_recipe(recipe: Recipe) -> object:
    """Return a JSON value that changes if a key or a file of `recipe` does."""
    from kugiri_builder.word_files import get_file_path

    files = [get_file_path(recipe, name) for name in recipe.list_files()]
    return [recipe.to_toml(), cache.stat_files(files)]


def _describe_base(recipe: Recipe) -> object:
    """Like `_describe_recipe` for every level, but without the keys that later steps apply."""
    late_keys = [*_get_labels(recipe), "words", "remove_words", "tests", "sample"]
    late_keys += [key for key in FILE_FORMAT_KEYS if key.startswith("words_")]
    defaults: dict[str, Any] = {key: getattr(Recipe(), key) for key in late_keys}
    levels = [dataclasses.replace(level, **defaults) for level in recipe.list_levels()]
    overridden_keys = sorted(recipe.overridden_keys.difference(late_keys))
    return [recipe.uses_source_version, overridden_keys, *map(_describe_recipe, levels)]


def _finish_artifact(
    base: Path,
    levels: Sequence[Recipe],
    labels: dict[str, str],
    scratch: Path,
    output: Path,
    run_tests: bool,
) -> None:
    """Apply the words of `levels` to `base`, test the result, and only then write `output`."""
    from kugiri_builder.extend import extend_artifact
    from kugiri_builder.word_files import load_removed_words, load_user_words

    candidate = base
    # One step per level, so that a recipe can remove a word that its parent added, and conversely.
    for index, level in enumerate(levels):
        if level.words or level.remove_words:
            dictionary = load_dictionary(candidate)
            words = [load_user_words(level, name, dictionary, scratch) for name in level.words]
            candidate = scratch / f"level-{index}"
            extend_artifact(dictionary.path, candidate, words, load_removed_words(level))
    if run_tests and (sentences := read_gold_sentences(levels, ["corrections", "tests"])):
        own_files = {str(levels[-1].resolve_path(name)) for name in levels[-1].list_files()}
        check_sentences(candidate, sentences, own_files)
    _, metadata, arrays = read_artifact(candidate)
    description: Any = metadata | labels
    write_artifact(output, description, arrays)
