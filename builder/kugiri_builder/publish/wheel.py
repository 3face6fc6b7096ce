"""A data-only wheel whose one package is the artifact."""

import importlib.metadata
import logging
import zipfile
from pathlib import Path

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from kugiri_builder.directories import (
    create_output_file,
    create_scratch_directory,
    sanitize_file_name,
)
from kugiri_builder.errors import BuildError
from kugiri_builder.fetch.download import run_pip
from kugiri_builder.publish.contents import (
    build_release_version,
    collect_contents,
    get_distribution_name,
)
from kugiri_builder.publish.members import append_members, format_record_line, write_cached_members
from kugiri_formats.errors import ArtifactError
from kugiri_formats.extension import get_base
from kugiri_formats.layout import ENTRY_POINT_GROUP, METADATA_FILE
from kugiri_formats.metadata import Metadata
from kugiri_formats.reader import read_artifact
from kugiri_formats.verification import verify_artifact

log = logging.getLogger(__name__)

PYPI_FILE_LIMIT = 100 * 2**20
_WHEEL_FILE_TEXT = (
    "Wheel-Version: 1.0\nGenerator: kugiri-build\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
)
#: This text is part of every published wheel, so changing it changes their hashes.
_INIT_FILE_TEXT = '"""A Kugiri dictionary: this folder is the artifact."""\n'


def build_wheel(
    artifact: Path, output_directory: Path, post: int = 0, cache_directory: Path | None = None
) -> Path:
    """Write the artifact's wheel, deterministically, and return its path.

    `cache_directory` keeps the base's data files in compressed form, for later builds that change
    only the extension or the metadata. It does not affect the result.
    """
    metadata = verify_artifact(artifact).metadata
    package = get_distribution_name(metadata).replace("-", "_")
    version = build_release_version(metadata["version"], post, metadata["format_version"])
    if not metadata["notices"]:
        log.warning(
            "%s has no licence file; add one to its sources before you publish", metadata["name"]
        )
    info = f"{package}-{version}.dist-info"
    files = {
        f"{package}/{name}": content
        for name, content in collect_contents(artifact, metadata).items()
    }
    texts = {
        f"{package}/__init__.py": _INIT_FILE_TEXT,
        **{
            f"{info}/licenses/{sanitize_file_name(name)}": notice
            for name, notice in metadata["notices"].items()
        },
        f"{info}/METADATA": _format_core_metadata(metadata, version),
        f"{info}/WHEEL": _WHEEL_FILE_TEXT,
        f"{info}/entry_points.txt": f"[{ENTRY_POINT_GROUP}]\n{metadata['name']} = {package}\n",
    }
    files |= {name: text.encode() for name, text in texts.items()}

    target = output_directory / f"{package}-{version}-py3-none-any.whl"
    record = [format_record_line(name, content) for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    base_names = [f"{package}/{name}" for name in sorted(get_base(metadata, {})[0]["files"])]
    base_files = {name: files.pop(name) for name in base_names}
    with create_output_file(target) as temporary_path:
        if cache_directory:
            write_cached_members(temporary_path, base_files, cache_directory)
        else:
            append_members(temporary_path, base_files)
        append_members(temporary_path, files)
    if (size := target.stat().st_size) > PYPI_FILE_LIMIT:
        log.warning(
            "%s has %.0f MB, and PyPI takes files of up to 100 MB unless it has raised a "
            "project's limit; ask for that, or publish on another index",
            target.name,
            size / 2**20,
        )
    return target


def _build_license_header(license: str) -> tuple[str, str]:
    """Return the header name and value. License-Expression accepts only SPDX expressions."""
    try:
        return "License-Expression", canonicalize_license_expression(license)
    except InvalidLicenseExpression:
        return "License", license


def _format_core_metadata(metadata: Metadata, version: str) -> str:
    name, source = metadata["name"], metadata["source"]
    headers = [
        ("Metadata-Version", "2.4"),
        ("Name", get_distribution_name(metadata)),
        ("Version", version),
        ("Summary", f"{metadata['summary']}, for Kugiri"),
        _build_license_header(metadata["license"]),
        *(("License-File", sanitize_file_name(notice)) for notice in metadata["notices"]),
        ("Classifier", "Topic :: Text Processing :: Linguistic"),
        ("Description-Content-Type", "text/plain"),
    ]
    return "".join(f"{key}: {' '.join(value.split())}\n" for key, value in headers if value) + (
        f"\n{metadata['summary']}: version {metadata['version']}, "
        f"{metadata['counts']['entries']:,} entries, in format {metadata['format_version']}.\n\n"
        f'Install it beside Kugiri, and use kugiri.Segmenter("{name}").\n\n'
        f"Converted from {source['name']} (sha256 {source['sha256']}).\n"
    )


def install_wheel(wheel: Path) -> None:
    """Install the wheel for this interpreter, unless the same one is installed and valid.

    pip unlinks the old files and writes new ones, so processes that map them are unaffected.
    """
    if not _is_installed(wheel):
        log.info("installing %s", wheel.name)
        arguments = ("install", "--no-index", "--no-deps", "--force-reinstall", wheel.resolve())
        with create_scratch_directory(wheel) as scratch:
            error_output = run_pip(*arguments, temp_directory=scratch)
        if error_output is not None:
            raise BuildError(f"pip could not install {wheel}:\n{error_output}")


def _is_installed(wheel: Path) -> bool:
    package, version = wheel.name.split("-")[:2]
    try:
        installed = importlib.metadata.distribution(package)
        directory = Path(str(installed.locate_file(package)))
        read_artifact(directory)
    except (importlib.metadata.PackageNotFoundError, ArtifactError):
        return False
    with zipfile.ZipFile(wheel) as zipped:
        packed_metadata = zipped.read(
            f"{package}/{METADATA_FILE}"
        )  # it contains the other files' hashes
    return (
        installed.version == version and (directory / METADATA_FILE).read_bytes() == packed_metadata
    )
