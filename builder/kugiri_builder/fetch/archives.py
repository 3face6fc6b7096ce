"""Extract tar, zip and zstd archives: only regular files, and only into the output directory."""

import contextlib
import logging
import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

import zstandard

from kugiri_builder.errors import BuildError, format_value

log = logging.getLogger(__name__)

#: The largest known sources, UniDic's, unpack to under half of this.
MAX_UNPACKED_BYTES = 16 << 30
MAX_FILES = 10_000
_ZIP_MAGIC = b"PK\x03\x04"
#: The exceptions that the readers raise for corrupt, encrypted or unsupported archives.
_CORRUPTION_ERRORS = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zstandard.ZstdError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RuntimeError,
    ValueError,
    OSError,
)

_Member = tuple[str, int, IO[bytes] | None]  # name, size, content (None for a link or a device)


def is_archive(path: Path) -> bool:
    try:
        return _read_magic(path) in (_ZIP_MAGIC, zstandard.FRAME_HEADER) or tarfile.is_tarfile(path)
    except _CORRUPTION_ERRORS:
        return False


def extract_archive(archive: Path, output_directory: Path, name: str) -> None:
    """Extract `archive` into `output_directory`. Messages refer to the archive as `name`."""
    total_size = 0
    try:
        for member_count, (member, size, content) in enumerate(_iterate_members(archive), 1):
            # PureWindowsPath recognizes the separators and drives of every platform.
            path = PureWindowsPath(member)
            if path.anchor or any(part == ".." or ":" in part for part in path.parts):
                raise BuildError(
                    f"{name} is unsafe: {format_value(member)} is outside the output directory"
                )
            total_size += size
            if total_size > MAX_UNPACKED_BYTES or member_count > MAX_FILES:
                raise BuildError(
                    f"{name} contains over {MAX_UNPACKED_BYTES >> 30} GiB or {MAX_FILES:,} files; "
                    "if you trust it, unpack it yourself and give the directory"
                )
            if content is None and path.suffix.lower() == ".csv":
                raise BuildError(
                    f"{name} contains {format_value(member)} as a link, whose words would be lost; "
                    "if you trust it, unpack it yourself and give the directory"
                )
            if content is None:
                log.warning(
                    "%s: skipped %s, which is not a regular file", name, format_value(member)
                )
                continue
            target = output_directory.joinpath(*path.parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            with content, target.open("wb") as stream:
                shutil.copyfileobj(content, stream, 1 << 20)
    except _CORRUPTION_ERRORS as error:
        raise BuildError(
            f"cannot unpack {name}: {error}; it must be a complete tar, zip or .tar.zst archive, "
            "and the disk must have space for it"
        ) from None


def _read_magic(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(4)


def _open_zip(archive: Path) -> zipfile.ZipFile:
    """Open `archive`. Windows writes member names in the local code page, and does not name it.

    In zipfile's default, CP437, the second byte of 表 or ソ would become a path separator.
    """
    for encoding in ("utf-8", "cp932", "gb18030"):
        with contextlib.suppress(UnicodeDecodeError):
            return zipfile.ZipFile(archive, metadata_encoding=encoding)
    return zipfile.ZipFile(archive)


def _iterate_members(archive: Path) -> Iterator[_Member]:
    if _read_magic(archive) == _ZIP_MAGIC:
        with _open_zip(archive) as zipped:
            for info in zipped.infolist():
                if not info.is_dir():
                    is_link = stat.S_ISLNK(info.external_attr >> 16)
                    yield info.filename, info.file_size, None if is_link else zipped.open(info)
    elif _read_magic(archive) == zstandard.FRAME_HEADER:
        with zstandard.open(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            yield from _iterate_tar_members(tar)
    else:
        with tarfile.open(archive) as tar:
            yield from _iterate_tar_members(tar)


def _iterate_tar_members(tar: tarfile.TarFile) -> Iterator[_Member]:
    for info in tar:
        if not info.isdir():
            yield info.name, info.size, tar.extractfile(info) if info.isreg() else None
    # tarfile treats a missing or corrupt header as the end of the archive. Reading further
    # also makes the decompressor verify its checksum.
    stream = tar.fileobj
    if stream.tell() < tar.offset + tarfile.BLOCKSIZE or stream.read(1 << 20).strip(b"\0"):
        raise tarfile.ReadError("the end-of-archive marker is missing")
