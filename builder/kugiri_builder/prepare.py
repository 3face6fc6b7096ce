"""Turn a pinned package, directory, archive or URL into a directory of MeCab sources."""

import dataclasses
import logging
import shutil
from pathlib import Path
from typing import NamedTuple

from kugiri_builder.compiler.description import Origin, read_notices
from kugiri_builder.convert import writing
from kugiri_builder.convert.chinese import add_new_word_tags, convert_word_list
from kugiri_builder.convert.sudachi import convert_system_file, find_system_file
from kugiri_builder.convert.unpack import is_compiled, unpack_dictionary
from kugiri_builder.directories import create_output_directory
from kugiri_builder.errors import BuildError
from kugiri_builder.fetch import archives, download, locate
from kugiri_builder.recipe import RECIPE_FILE, Package, Recipe, load_recipe
from kugiri_builder.sources.text import reject_workbook_file
from kugiri_formats.metadata import Source
from kugiri_formats.reader import compute_sha256

log = logging.getLogger(__name__)

#: Members of an .xlsx and an .ods file, which distinguish them from zip archives of sources.
_ZIPPED_WORKBOOK_MEMBERS = ("[Content_Types].xml", "META-INF/manifest.xml")


class BuildDirectories(NamedTuple):
    downloads: Path  # the download cache
    scratch: Path  # for unpacked archives; must outlive the compiler's run
    converted: Path  # for sources that need conversion; must not exist


class PreparedSources(NamedTuple):
    directory: Path
    recipe: Recipe
    origin: Origin


class FetchedSource(NamedTuple):
    root: Path  # a directory, or a single file that is not an archive
    source: Source | None


def fetch_source(
    source: str | Package, sha256: str, directories: BuildDirectories
) -> FetchedSource:
    """Download and extract `source` as needed. `sha256` is its expected hash, or empty."""
    if not isinstance(source, str):
        path = download.fetch_package(source, directories.downloads)
        name = f"{source['package']} {source['version']}"
    elif download.is_url(source):
        from kugiri_builder.fetch.http_client import fetch_url

        path, name = (
            fetch_url(source, sha256, directories.downloads),
            download.get_url_file_name(source),
        )
    elif (path := Path(source)).is_file():
        name = path.name
        download.check_hash(path, sha256, source)
    elif not path.is_dir():
        raise BuildError(
            f"the source {source} does not exist; give a directory, an archive or a URL"
        )
    elif sha256:
        raise BuildError(f"{source} is a directory, which has no sha256 to check")
    else:
        return FetchedSource(path, None)
    identity: Source = {"name": name, "sha256": compute_sha256(path)}
    if not archives.is_archive(path):
        reject_workbook_file(path, name)
        return FetchedSource(path, identity)
    root = directories.scratch / identity["sha256"][:12]
    if not root.exists():
        log.info("unpacking %s", name)
        root.mkdir()
        archives.extract_archive(path, root, name)
    if any((root / member).is_file() for member in _ZIPPED_WORKBOOK_MEMBERS):
        reject_workbook_file(path, name)
    return FetchedSource(root, identity)


def find_dictionary(fetched: FetchedSource) -> Path:
    root, source = fetched
    if source and root.is_file():
        raise BuildError(
            f"{source['name']} is not a complete tar, zip or .tar.zst archive; "
            "give an archive, or the directory that contains the dictionary"
        )
    return locate.find_dictionary_directory(root) or root


def prepare_sources(
    recipe: Recipe, fetched: FetchedSource, directories: BuildDirectories
) -> PreparedSources:
    """Use MeCab sources in place, and convert any other format to UTF-8 MeCab sources."""
    root, source = fetched
    if recipe.converter == "sudachi" and (system_file := find_system_file(root)):
        _convert_sudachi(recipe, root, system_file, directories)
    elif recipe.converter == "sudachi" and not locate.find_dictionary_directory(root):
        raise BuildError(
            "the source holds no system.dic; give a SudachiDict wheel or archive, or that file"
        )
    elif recipe.converter and not locate.find_dictionary_directory(root):
        packages = [fetch_source(package, "", directories).root for package in recipe.packages]
        log.info("converting the word list to MeCab sources")
        notices = read_notices(
            recipe,
            [path for root in packages for path in locate.list_notice_directories(root, root)],
        )
        with create_output_directory(directories.converted) as staging:
            recipe = convert_word_list(recipe, root, packages, staging)
            _add_recipe_files(recipe, staging, notices)
            add_new_word_tags(recipe, packages, staging)
    elif is_compiled(directory := find_dictionary(fetched)):
        unpack_compiled_dictionary(directories.converted, recipe, root, directory)
    else:
        return PreparedSources(
            directory, recipe, Origin(source, locate.list_notice_directories(root, directory))
        )
    converted_recipe = load_recipe(directories.converted / RECIPE_FILE)
    return PreparedSources(directories.converted, converted_recipe, Origin(source))


def _convert_sudachi(
    recipe: Recipe, root: Path, system_file: Path, directories: BuildDirectories
) -> None:
    """The recipe's first package is the dictionary, and the others supply notices that it omits."""
    log.info("converting %s to MeCab sources", system_file.name)
    notice_directories = (
        system_file.parent,
        *locate.list_notice_directories(root, system_file.parent),
    )
    # A bare system.dic comes without a licence file, so the first package must supply that too.
    packages = recipe.packages[1:] if read_notices(recipe, notice_directories) else recipe.packages
    with create_output_directory(directories.converted) as staging:
        converted_recipe = convert_system_file(recipe, system_file, staging)
        version = (converted_recipe if recipe.uses_source_version else recipe).version
        recipe = dataclasses.replace(converted_recipe, version=version)
        for package in packages:
            package_root = fetch_source(package, "", directories).root
            notice_directories += locate.list_notice_directories(
                package_root, locate.find_dictionary_directory(package_root) or package_root
            )
        _add_recipe_files(recipe, staging, read_notices(recipe, notice_directories))


def unpack_compiled_dictionary(output: Path, recipe: Recipe, root: Path, directory: Path) -> None:
    """Convert the compiled dictionary in `directory`, which is `root` or a descendant of it."""
    log.info("converting the compiled dictionary to MeCab sources")
    with create_output_directory(output) as staging:
        unpack_dictionary(directory, staging, recipe.encoding)
        _add_recipe_files(
            recipe, staging, read_notices(recipe, locate.list_notice_directories(root, directory))
        )


def _add_recipe_files(recipe: Recipe, directory: Path, notices: dict[str, str]) -> None:
    """Copy the recipe's files and the notices into `directory`, to make it self-contained."""
    for name in recipe.definitions:
        shutil.copyfile(recipe.resolve_path(name), directory / Path(name).name)
    # The prefix sorts these files after the lexicon, whose rows therefore win ties.
    for name in recipe.extra_rows:
        shutil.copyfile(recipe.resolve_path(name), directory / f"more-{Path(name).stem}.csv")
    writing.write_recipe(directory, recipe, read_notices(recipe, [directory]) | notices)
