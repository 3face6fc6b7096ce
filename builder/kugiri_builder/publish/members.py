"""Write the members of a wheel deterministically, and cache the ones that are slow to compress."""

import base64
import hashlib
import io
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path

from kugiri_builder.publish.contents import open_content
from kugiri_formats.reader import compute_sha256

Members = Mapping[str, Path | bytes]


def append_members(archive_path: Path, members: Members) -> None:
    """Add `members` to a new or existing zip file, with a fixed timestamp, platform and mode."""
    with zipfile.ZipFile(archive_path, "a") as archive:
        for name, content in members.items():
            info = zipfile.ZipInfo(name)  # dated 1980
            info.compress_type, info.create_system = zipfile.ZIP_DEFLATED, 3
            info.external_attr = 0o100644 << 16
            with open_content(content) as stream:
                info.file_size = stream.seek(0, io.SEEK_END)
                stream.seek(0)
                with archive.open(info, "w") as member:
                    shutil.copyfileobj(stream, member, 1 << 20)


def write_cached_members(archive_path: Path, members: Members, cache_directory: Path) -> None:
    """Create the zip file of `members`, by copying it from `cache_directory` if it is there.

    The names of `members` must determine their contents, as those of data files do. The directory
    holds one zip file. Its name includes its hash, so a partial or altered file is not used.
    """
    key = hashlib.sha256("\n".join(members).encode()).hexdigest()
    for cached_path in list(cache_directory.glob("*.zip")):
        if cached_path.stem == f"{key[:16]}-{compute_sha256(cached_path)[:16]}":
            shutil.copyfile(cached_path, archive_path)
            return
        cached_path.unlink()
    append_members(archive_path, members)
    cache_directory.mkdir(parents=True, exist_ok=True)
    name = f"{key[:16]}-{compute_sha256(archive_path)[:16]}.zip"
    shutil.copyfile(archive_path, cache_directory / name)


def format_record_line(name: str, content: Path | bytes) -> str:
    """Return the line for one member in the wheel's RECORD file."""
    with open_content(content) as stream:
        digest = base64.urlsafe_b64encode(hashlib.file_digest(stream, "sha256").digest())
        return f"{name},sha256={digest.decode().rstrip('=')},{stream.seek(0, io.SEEK_END)}\n"
