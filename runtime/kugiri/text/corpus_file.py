"""Decompress and decode a corpus within fixed limits, and iterate over its non-blank lines."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from kugiri.errors import OptionError
from kugiri.text.files import decode_text, split_lines
from kugiri_formats.errors import SourceError

MAX_CORPUS_BYTES = 1 << 30
MAX_LINE_LENGTH = 1_000_000
#: A gzip file may expand to _MIN_GZIP_LIMIT bytes, or to MAX_GZIP_RATIO times its size. Text
#: expands about 3 times, and MeCab's output about 10 times.
MAX_GZIP_RATIO, _MIN_GZIP_LIMIT = 100, 1 << 25
_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_SIZE = 1 << 20
_LINE_END = re.compile(r"\r\n?|\n")


class CorpusLines:
    """An iterable of (1-based line number, line) that omits blank lines and can be reused.

    Only one chunk of the text is split at a time, so memory does not depend on the line count.
    """

    def __init__(self, stream: BinaryIO, file_name: str, encoding: str, encoding_flag: str) -> None:
        """Read `stream`, which may be gzip-compressed.

        Raises:
            OptionError: `encoding` is not a text encoding.
            SourceError: The data is corrupt, is not in `encoding`, or exceeds a limit.
        """
        hint = (
            f"specify the encoding, as in {encoding_flag} cp932, euc-jp, euc-kr, gb18030 or utf-16"
        )
        try:
            "a".encode(encoding)
        except (LookupError, TypeError, ValueError):
            raise OptionError(f"unknown encoding {encoding!r}; {hint}") from None
        self.file_name = file_name
        self._text = decode_text(_read_data(stream, file_name), file_name, encoding, hint)

    def __iter__(self) -> Iterator[tuple[int, str]]:
        text, start, line_number = self._text, 0, 1
        while start < len(text):
            # The search is bounded, so that an overlong line is rejected before it is copied.
            search_start = start + _CHUNK_SIZE
            match = _LINE_END.search(text, search_start, search_start + MAX_LINE_LENGTH + 2)
            end = match.end() if match else search_start + MAX_LINE_LENGTH + 2
            end += text[end - 1 : end + 1] == "\r\n"
            lines = split_lines(text[start:end])
            for number, line in enumerate(lines, line_number):
                if len(line) > MAX_LINE_LENGTH:
                    problem = f"the line has over {MAX_LINE_LENGTH:,} characters"
                    hint = "write each sentence on its own line"
                    raise SourceError(self.file_name, number, problem, hint)
                if line and not line.isspace():
                    yield number, line
            start, line_number = end, line_number + len(lines) - 1

    def get_sample(self) -> list[str]:
        """Return the lines of about the first million characters."""
        sample, size = [], 0
        for _, line in self:
            sample.append(line)
            if (size := size + len(line)) >= _CHUNK_SIZE:
                break
        return sample


def _read_data(stream: BinaryIO, file_name: str) -> bytes:
    too_large = f"the size exceeds {MAX_CORPUS_BYTES:,} bytes", "split the file"
    data = _read_at_most(stream, MAX_CORPUS_BYTES)
    if data is not None and data.startswith(_GZIP_MAGIC):
        limit = min(max(MAX_GZIP_RATIO * len(data), _MIN_GZIP_LIMIT), MAX_CORPUS_BYTES)
        if limit < MAX_CORPUS_BYTES:
            problem = f"the gzip file expands to over {MAX_GZIP_RATIO} times its size"
            too_large = problem, "if it is a corpus, decompress it first"
        try:
            data = _read_at_most(gzip.GzipFile(fileobj=io.BytesIO(data)), limit)
        except (OSError, EOFError, zlib.error) as error:
            raise SourceError(file_name, None, f"the gzip file is corrupt: {error}") from None
    if data is None:
        raise SourceError(file_name, None, *too_large)
    return data


def _read_at_most(stream: BinaryIO | gzip.GzipFile, limit: int) -> bytes | None:
    """Return the rest of `stream`, or None if it has more than `limit` bytes."""
    buffer = io.BytesIO()
    while chunk := stream.read(_CHUNK_SIZE):
        buffer.write(chunk)
        if buffer.tell() > limit:
            return None
    return buffer.getvalue()
