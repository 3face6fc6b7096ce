"""List and decode the files of a source directory."""

import codecs
import contextlib
import logging
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from kugiri_builder.errors import BuildError, ErrorCollector
from kugiri_builder.sources.truncated_rows import find_truncated_rows, warn_of_truncated_rows
from kugiri_formats.errors import SourceError, reject_workbook

log = logging.getLogger(__name__)

MATRIX_FILE, CHAR_FILE, UNKNOWN_FILE = "matrix.def", "char.def", "unk.def"
DICRC_FILE, POS_ID_FILE, HMM_FILE = "dicrc", "pos-id.def", "hmm.def"
BLOCK_BYTES = 2 << 20
_ENCODING_HINT = "name the files' encoding with --encoding: UTF-8, EUC-JP, cp932, EUC-KR, ..."
#: MeCab charset names that Python lacks, or maps to a Shift JIS without ①, 髙 and the like.
_MECAB_CHARSETS = {"sjis": "cp932", "shift-jis": "cp932", "shift_jis": "cp932", "euc": "euc-jp"}


def list_lexicon_files(directory: Path) -> list[Path]:
    """Return the *.csv files in tie-breaking order, omitting editors' and Finder's dot files."""
    paths = directory.glob("[!.]*.[cC][sS][vV]")
    return sorted(paths, key=lambda path: path.name)


def reject_workbook_file(path: Path, name: str | Path) -> None:
    with path.open("rb") as stream:
        reject_workbook(name, stream.read(8))


def reject_unconverted_workbooks(directory: Path) -> None:
    """Reject a workbook if there is no CSV file; else warn of each without a CSV of its name."""
    csv_stems = {path.stem for path in list_lexicon_files(directory)}
    for path in sorted(directory.glob("[!.~]*")):
        if path.suffix.lower() in (".xlsx", ".ods", ".xls") and path.stem not in csv_stems:
            if not csv_stems:
                reject_workbook_file(path, path)
            log.warning("%s: skipped a workbook; if it contains words, save it as CSV", path)


def report_workbook(path: Path, head: bytes, errors: ErrorCollector) -> bool:
    """If `head` is the start of a workbook, add an error and return True."""
    try:
        reject_workbook(path, head)
    except SourceError as error:
        errors.add(path, None, error.problem, error.hint)
        return True
    return False


def resolve_codec(charset: str) -> str:
    """Return the Python codec name for the MeCab charset name `charset`."""
    encoding = _MECAB_CHARSETS.get(charset.lower(), charset)
    try:
        "a".encode(encoding).decode(encoding, "replace")
    except (LookupError, ValueError):
        raise BuildError(f"{charset!r} is not a text encoding; {_ENCODING_HINT}") from None
    return encoding


def read_utf8(
    path: Path, encoding: str, errors: ErrorCollector, *, skip_truncated_rows: bool = False
) -> bytes:
    """Return the file as UTF-8 with LF line endings, no BOM and no NUL; b"" after an error."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        errors.add(path, None, f"cannot be read: {error.strerror}", "is the source complete?")
        return b""
    return transcode_to_utf8(raw, path, encoding, errors, skip_truncated_rows=skip_truncated_rows)


def iterate_utf8_blocks(
    path: Path, encoding: str, errors: ErrorCollector
) -> Iterator[tuple[int, bytes]]:
    """Yield a lexicon file as in `read_utf8`, in blocks of whole lines: (first line, text)."""
    line_count = 0
    with contextlib.suppress(OSError, SourceError, UnicodeError, pl.exceptions.ComputeError):
        reject_workbook_file(path, path)
        for data in _transcode_blocks(path, encoding):
            if b"\0" in data:
                break
            yield line_count + 1, data if line_count else data.removeprefix(codecs.BOM_UTF8)
            line_count += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        else:
            return
    # Only the whole file shows whether it has a few truncated rows or is in another encoding.
    data = read_utf8(path, encoding, errors, skip_truncated_rows=True)
    yield line_count + 1, b"".join(data.split(b"\n", line_count)[line_count:])


def _transcode_blocks(path: Path, encoding: str) -> Iterator[bytes]:
    """Yield blocks of whole lines in UTF-8, with LF line endings."""
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    decoder, partial_line = codecs.getincrementaldecoder(encoding)(), b""

    def finish_block(data: bytes) -> bytes:
        if is_utf8:
            pl.Series([data]).cast(pl.String)  # validates much faster than `bytes.decode`
        return normalize_line_endings(data)

    with path.open("rb") as stream:
        # The size doubles within a very long line, which keeps the time linear.
        while raw := stream.read(max(BLOCK_BYTES, len(partial_line))):
            # Completing the line here usually avoids two copies of the block below.
            raw += stream.readline(BLOCK_BYTES >> 6)
            data = partial_line + (raw if is_utf8 else decoder.decode(raw).encode())
            # A final CR may be the first half of a CRLF.
            end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
            partial_line = data[end:]
            if end:
                yield finish_block(data[:end])
    if data := partial_line + decoder.decode(b"", final=True).encode():
        yield finish_block(data)


def transcode_to_utf8(
    raw: bytes,
    path: Path,
    encoding: str,
    errors: ErrorCollector,
    *,
    skip_truncated_rows: bool = False,
) -> bytes:
    """Like `read_utf8`, for bytes that are already in memory.

    `kugiri.text.files.decode_text` does not fit here: errors are collected instead of raised,
    they show the invalid bytes, and truncated rows can be skipped.
    """
    if report_workbook(path, raw, errors):
        return b""
    try:
        data = raw.decode(encoding).encode()
    except UnicodeError as error:
        if skip_truncated_rows and (
            truncated_indexes := find_truncated_rows(rows := raw.split(b"\n"), encoding)
        ):
            warn_of_truncated_rows(
                [(f"{path}:{i + 1}", rows[i].decode(errors="replace")) for i in truncated_indexes]
            )
            for index in truncated_indexes:
                rows[index] = b""  # preserves the later line numbers
            return transcode_to_utf8(b"\n".join(rows), path, encoding, errors)
        byte_offset = getattr(error, "start", 0)
        problem = (
            f"the bytes {raw[byte_offset : byte_offset + 4].hex(' ')} are not valid {encoding}"
        )
        errors.add(path, raw.count(b"\n", 0, byte_offset) + 1, problem, _ENCODING_HINT)
        return b""
    data = normalize_line_endings(data.removeprefix(codecs.BOM_UTF8))
    if (byte_offset := data.find(b"\0")) >= 0:
        hint = f"remove it; or, if this is UTF-16, {_ENCODING_HINT}"
        errors.add(
            path, data.count(b"\n", 0, byte_offset) + 1, "the line contains a NUL character", hint
        )
        return b""
    return data


def normalize_line_endings(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def read_numbered_lines(
    path: Path, encoding: str, errors: ErrorCollector
) -> Iterator[tuple[int, str]]:
    """Return the line number and text of each non-blank line of a small file."""
    lines = read_utf8(path, encoding, errors).decode().split("\n")
    return ((line_number, line) for line_number, line in enumerate(lines, 1) if line.strip())


def parse_bounded_integer(text: str, limit: int) -> int | None:
    """Return `text` as an integer in 0..limit, or None if it is not one."""
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) and int(text) <= limit else None
