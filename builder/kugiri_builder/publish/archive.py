"""A .tar.zst of the artifact, for deployment without pip."""

import io
import tarfile
from pathlib import Path

import zstandard

from kugiri_builder.directories import create_output_file, sanitize_file_name
from kugiri_builder.publish.contents import (
    build_release_version,
    collect_contents,
    get_distribution_name,
    open_content,
)
from kugiri_formats.verification import verify_artifact

_COMPRESSION_LEVEL = 9


def build_archive(artifact: Path, output_directory: Path, post: int = 0) -> Path:
    """Write the archive and return its path. It contains one directory, the dictionary's name."""
    metadata = verify_artifact(artifact).metadata
    distribution, release = (
        get_distribution_name(metadata),
        build_release_version(metadata["version"], post, metadata["format_version"]),
    )
    target = output_directory / f"{distribution}-{release}.tar.zst"
    files = collect_contents(artifact, metadata)
    files |= {
        f"licenses/{sanitize_file_name(name)}": notice.encode()
        for name, notice in metadata["notices"].items()
    }
    compressor = zstandard.ZstdCompressor(level=_COMPRESSION_LEVEL, write_checksum=True)
    with (
        create_output_file(target) as temporary_path,
        zstandard.open(temporary_path, "wb", compressor) as compressed,
        tarfile.open(fileobj=compressed, mode="w|") as tar,
    ):
        for name, content in files.items():
            with open_content(content) as stream:
                info = tarfile.TarInfo(f"{metadata['name']}/{name}")  # mtime 0, no owner
                info.size = stream.seek(0, io.SEEK_END)
                stream.seek(0)
                tar.addfile(info, stream)
    return target
