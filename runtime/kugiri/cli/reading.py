"""Read lines in batches of bounded size, each holding the input that is available so far."""

import codecs
import io
import sys
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from queue import Queue
from threading import Thread
from typing import NamedTuple

from kugiri.text.inputs import MAX_TEXT_LENGTH
from kugiri_formats.errors import SourceError, reject_workbook

STANDARD_STREAM = "-"
BATCH_BYTES = 640 << 10
BATCH_LINES = 1 << 15
_READ_BYTES = 1 << 17
_MAX_QUEUED_BLOCKS = 32
#: CR ends lines if the input has no LF up to this many characters after its first CR.
_CR_LOOKAHEAD = 1 << 16


class LineBatch(NamedTuple):
    """Consecutive lines of one file."""

    lines: list[str]
    file_name: str
    #: The number of lines in the file before this batch.
    line_offset: int
    #: Whether more input was already available. If not, the writer may be blocked on our output.
    has_pending_input: bool


def get_display_name(path: str) -> str:
    """Return the name that error messages use for the input `path`."""
    return "<stdin>" if path == STANDARD_STREAM else path


def read_lines(
    path: str, encoding: str, on_read: Callable[[int], None] = lambda byte_count: None
) -> Iterator[LineBatch]:
    """Yield the lines of `path` without their line ends, and call `on_read` with byte counts.

    Undecodable bytes and overlong lines raise SourceError, after all earlier lines were yielded.
    """
    partial_line: list[str] = []
    file_name, line_count = get_display_name(path), 0

    def build_error(message: str, hint: str) -> SourceError:
        return SourceError(file_name, line_count + 1, message, hint)

    try:
        blocks = _check_first_block(_read_available_blocks(path), file_name)
        for text, byte_count in _convert_cr_line_ends(_decode_blocks(blocks, encoding)):
            on_read(byte_count)
            partial_line.append(text)
            if "\n" in text:
                joined = "".join(partial_line)
                lines = (joined.replace("\r\n", "\n") if "\r" in joined else joined).split("\n")
                partial_line = [lines.pop()]
                for start in range(0, len(lines), BATCH_LINES):
                    batch = lines[start : start + BATCH_LINES]
                    yield LineBatch(batch, file_name, line_count + start, byte_count >= BATCH_BYTES)
                line_count += len(lines)
            elif sum(map(len, partial_line)) > MAX_TEXT_LENGTH:
                raise build_error(
                    f"the line has over {MAX_TEXT_LENGTH:,} characters", "add line breaks"
                )
    except UnicodeError as error:
        raise build_error(
            f"this is not {encoding} text ({getattr(error, 'reason', error)})",
            "specify the encoding, as in --encoding cp932, euc-jp, euc-kr, gb18030 or utf-16",
        ) from None
    if last_line := "".join(partial_line):
        yield LineBatch([last_line], file_name, line_count, False)


def read_all_lines(path: str, encoding: str) -> list[str]:
    """Return the lines that `read_lines` yields, as one list."""
    return [line for batch in read_lines(path, encoding) for line in batch.lines]


def _check_first_block(blocks: Iterator[bytes], file_name: str) -> Iterator[bytes]:
    """Yield `blocks`, or raise SourceError if the first starts with a workbook's signature."""
    first_block = next(blocks)
    reject_workbook(file_name, first_block)
    yield first_block
    yield from blocks


def _decode_blocks(blocks: Iterator[bytes], encoding: str) -> Iterator[tuple[str, int]]:
    """Yield the text and the byte count of each block, without the BOM at the start of the input.

    On a decoding error, the valid text before it is yielded first.
    """
    decoder = codecs.getincrementaldecoder(encoding)()
    bom = "\ufeff"
    for block in blocks:
        state = decoder.getstate()[1]
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            decoder.setstate((b"", state))
            yield decoder.decode(error.object[: error.start]).removeprefix(bom), 0
            raise
        yield text.removeprefix(bom), len(block)
        bom = "" if text else bom


def _convert_cr_line_ends(blocks: Iterator[tuple[str, int]]) -> Iterator[tuple[str, int]]:
    """Yield `blocks`, with LF as the line end if the input's lines end in CR alone.

    In input that has LF, a lone CR stays text, so that output lines correspond to input lines.
    """
    pending = ""  # the text from the first CR
    try:
        for text, byte_count in blocks:
            before_cr, cr, after_cr = ("", "", text) if pending else text.partition("\r")
            pending += cr + after_cr
            if "\n" in before_cr or "\n" in pending[:_CR_LOOKAHEAD]:
                text, pending = before_cr + pending, ""
                yield text, byte_count
                yield from blocks
                return
            yield before_cr, byte_count
            if len(pending) >= _CR_LOOKAHEAD:
                break
    except UnicodeError:
        yield pending.replace("\r", "\n"), 0
        raise
    decoder = io.IncrementalNewlineDecoder(None, translate=True)
    for text, byte_count in chain([(pending, 0)], blocks):
        yield decoder.decode(text), byte_count
    yield decoder.decode("", final=True), 0


def _read_available_blocks(path: str) -> Iterator[bytes]:
    """Yield blocks of all available bytes, up to about BATCH_BYTES each, and finally b"".

    A pipe's buffer is too small for an efficient batch, and only POSIX can test whether a read
    would block. A thread therefore reads ahead, and the available bytes are those in its queue.
    """
    queue: Queue[bytes | OSError] = Queue(_MAX_QUEUED_BLOCKS)
    Thread(target=_read_into_queue, args=(path, queue), daemon=True).start()
    buffer = bytearray()
    while isinstance(item := queue.get(), bytes) and item:
        buffer += item
        if queue.empty() or len(buffer) >= BATCH_BYTES:
            yield bytes(buffer)
            buffer.clear()
    if buffer:
        yield bytes(buffer)
    if isinstance(item, OSError):
        raise item
    yield b""


def _read_into_queue(path: str, queue: Queue[bytes | OSError]) -> None:
    # Reads are unbuffered, because Python cannot exit while a daemon thread holds a buffer's lock.
    try:
        if path != STANDARD_STREAM:
            with Path(path).open("rb", buffering=0) as file:
                _enqueue_blocks(file.read, queue)
        elif sys.stdin is None:
            raise OSError("standard input is closed")
        else:
            _enqueue_blocks(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer).read, queue)
    except OSError as error:
        queue.put(error)


def _enqueue_blocks(read: Callable[[int], bytes | None], queue: Queue[bytes | OSError]) -> None:
    while block := read(_READ_BYTES):
        queue.put(block)
    if block is None:
        raise OSError("the input is a non-blocking stream; pipe it through `cat`")
    queue.put(b"")
