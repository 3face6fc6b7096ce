"""Parse format version 1 of Sudachi's system.dic. Every stored size is validated before use."""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from kugiri.arrays import concatenate_ranges
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.types import AnyArray, Int64Array
from kugiri_builder.sources.csv_fields import split_lines
from kugiri_formats.errors import SourceError
from kugiri_formats.layout import MAX_SURFACE_LENGTH

POS_LEVELS = 6
_MAGIC, _VERSION, _FIXED_HEADER_BYTES = b"SudachiBinaryDic", 1, 40
_MAX_HEADER_BYTES = 1 << 16
_BLOCKS = ("ConnMatrix", "POS", "WordPointers", "TrieIndex", "Strings", "Entries")
#: The record of word id i starts at byte 8i, and is followed by its lists of C, B and A units.
_RECORD = np.dtype(
    [
        *((name, "<i2") for name in ("left_id", "right_id", "cost", "pos")),
        *((name, "<u4") for name in ("headword", "reading", "normalized", "dictionary")),
        ("key_bytes", "<i2"),
        *((name, "i1") for name in ("C", "B", "A", "structure", "synonyms", "user_data")),
    ]
)
_ID_BYTES, _ID_MASK = 8, (1 << 28) - 1
_LF = ord("\n")


class UnitLists(NamedTuple):
    """Word w splits into counts[w] units. `words` concatenates the units of all words."""

    counts: Int64Array
    words: Int64Array


class SystemFile(NamedTuple):
    release: str  # the header's comment, which holds the version in SudachiDict
    matrix: AnyArray  # [left id, right id]
    #: Columns: key (null for a word that occurs only as a unit), key_bytes, left_id, right_id,
    #: cost, headword, pos_0 to pos_5, normalized_form, dictionary_form and reading. Homographs keep
    #: their order.
    words: pl.DataFrame
    units: dict[str, UnitLists]  # for "A" and "B"


def read_system_file(path: Path) -> SystemFile:
    """Parse the system.dic at `path`. Raises SourceError if it is unreadable or corrupt."""
    try:
        return _parse_system_file(path, path.read_bytes())
    except OSError as error:
        raise SourceError(path, None, f"cannot be read: {error.strerror}") from None
    except (IndexError, ValueError) as error:
        # numpy bounds-checks every offset that is read from the file.
        raise SourceError(path, None, f"the file is corrupt: {error}", "fetch it again") from None


def _require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _parse_system_file(path: Path, data: bytes) -> SystemFile:
    release, blocks = _parse_header(path, data)
    keys, homograph_counts, indexed = _parse_index(blocks["TrieIndex"], blocks["WordPointers"])
    entries, text = blocks["Entries"], blocks["Strings"].view("<u2")

    # The indexed words come first, followed by the words that occur only as their units.
    lists = _read_unit_lists(entries, indexed)
    unit_only_ids = np.setdiff1d(np.concatenate([units.words for units in lists.values()]), indexed)
    ids = np.append(indexed, unit_only_ids)
    row_by_id = np.zeros(int(ids.max()) + 1, np.int64)
    row_by_id[ids] = np.arange(len(ids))
    units = {
        name: UnitLists(np.pad(count, (0, len(unit_only_ids))), row_by_id[words])
        for name, (count, words) in lists.items()
    }

    records = _read_records(entries, ids)
    pointers = {name: records[name] for name in ("headword", "reading")} | {
        f"{name}_form": _read_records(entries, records[name] & _ID_MASK)["headword"]
        for name in ("normalized", "dictionary")
    }
    key = keys.gather(np.arange(len(keys)).repeat(homograph_counts))
    tags = _parse_tags(blocks["POS"])
    _require(
        0 <= records["pos"].min() <= records["pos"].max() < len(tags),
        f"a POS id is outside 0..{len(tags) - 1}",
    )
    words = pl.DataFrame(
        {name: records[name].astype(np.int32) for name in ("left_id", "right_id", "cost")}
        | {"key_bytes": records["key_bytes"].astype(np.int64)}
    ).with_columns(
        *tags[records["pos"].astype(np.int64)],
        key=key.extend_constant(None, len(unit_only_ids)),
        **{name: _decode_strings(text, column) for name, column in pointers.items()},
    )
    right_id_count, left_id_count = blocks["ConnMatrix"][:4].view("<u2").tolist()
    matrix = blocks["ConnMatrix"][4:].view("<i2").reshape(left_id_count, right_id_count)
    for name, limit in (("left_id", left_id_count), ("right_id", right_id_count)):
        used = records[name][: len(indexed)]
        _require(0 <= used.min() <= used.max() < limit, f"a {name} is outside 0..{limit - 1}")
    return SystemFile(release, matrix, words, units)


def _parse_header(path: Path, data: bytes) -> tuple[str, dict[str, AnyArray]]:
    """Return the header's comment, and the bytes of each block by name."""
    hint = "use the system.dic of a SudachiDict release for SudachiPy 0.7, such as 20261015"
    truncation_error = SourceError(
        path, None, f"the file is truncated at {len(data):,} bytes", "fetch it again"
    )
    if not _MAGIC.startswith(data[: len(_MAGIC)]):
        message = "not a Sudachi dictionary, or one in the older format version 0"
        raise SourceError(path, None, message, hint)
    if len(data) < _FIXED_HEADER_BYTES:
        raise truncation_error
    if (version := int.from_bytes(data[len(_MAGIC) :][:8], "little")) != _VERSION:
        message = f"the file has format version {version}, and only version {_VERSION} is supported"
        raise SourceError(path, None, message, hint)

    stream = io.BytesIO(data[:_MAX_HEADER_BYTES])
    stream.seek(_FIXED_HEADER_BYTES)

    def read_varint() -> int:
        value = 0
        for shift in range(0, 63, 7):
            if not (byte := stream.read(1)):
                raise truncation_error
            value |= (byte[0] & 0x7F) << shift
            if byte[0] < 0x80:
                break
        return value

    def read_string() -> str:
        return stream.read(read_varint()).decode(errors="replace")

    comment, _signature, system_signature = read_string(), read_string(), read_string()
    read_varint(), read_varint()  # Skip the entry counts.
    block_ranges = {read_string(): (read_varint(), read_varint()) for _ in range(read_varint())}
    if system_signature:
        raise SourceError(
            path, None, "expected a system dictionary, got a Sudachi user dictionary", hint
        )
    if any(start + size > len(data) for start, size in block_ranges.values()):
        raise truncation_error
    _require(block_ranges.keys() >= set(_BLOCKS), f"missing one of the blocks {', '.join(_BLOCKS)}")
    return comment, {
        name: np.frombuffer(data, np.uint8, size, start)
        for name, (start, size) in block_ranges.items()
    }


def _parse_index(trie: AnyArray, pointers: AnyArray) -> tuple[pl.Series, Int64Array, Int64Array]:
    """Return the keys, the word count of each key, and the concatenated word ids.

    `pointers` is a sequence of LEB128 integers. A key's value is the byte offset of a count, which
    is followed by that many delta-encoded word ids.
    """
    keys, byte_offset = _read_darts_clone_keys(trie.view("<u4").astype(np.int64))
    bounds = np.append(0, np.flatnonzero(pointers < 0x80) + 1)
    shift = 7 * concatenate_ranges(np.zeros(len(bounds) - 1, np.int64), np.diff(bounds))
    numbers = np.add.reduceat((pointers[: bounds[-1]] & 0x7F) << shift, bounds[:-1])

    head = bounds.searchsorted(byte_offset)
    counts = numbers[head]
    is_valid = np.array_equal(bounds[head], byte_offset) and counts.min() >= 0
    _require(
        is_valid and counts.max() <= len(numbers) >= counts.sum(),
        "the WordPointers block is inconsistent",
    )
    totals = numbers.cumsum()
    return keys, counts, totals[concatenate_ranges(head + 1, counts)] - totals[head].repeat(counts)


def _read_darts_clone_keys(units: Int64Array) -> tuple[pl.Series, Int64Array]:
    """Return the keys and values of a darts-clone double array, sorted by value.

    A node's child is at the node's base XOR the child's byte, and its value is at the base itself.
    Bases are unique, so all keys can be traversed to the root in parallel.
    """
    index, byte = np.arange(len(units)), units & 0xFF
    base = index ^ (units >> 10 << (units >> 6 & 8))
    # An unused unit looks like a node whose base is its own index, so real nodes take precedence.
    is_node = (units >> 31 == 0) & (base != index)
    node_with_base = index.copy()
    node_with_base[base[is_node]] = index[is_node]

    node = np.flatnonzero(is_node & (units >> 8 & 1 == 1))
    _require(len(node), "the trie has no keys")
    values = units[base[node]] & 0x7FFFFFFF
    order = values.argsort()
    node, key = node[order], np.arange(len(node))
    lengths, steps = np.zeros(len(node), np.int64), list[tuple[Int64Array, AnyArray]]()
    while len(node):
        _require(len(steps) < 4 * MAX_SURFACE_LENGTH, "the trie has a cycle or an overlong key")
        steps.append((key, byte[node].astype(np.uint8)))
        lengths[key] += 1
        node = node_with_base[node ^ byte[node]]
        key, node = key[node != 0], node[node != 0]
    line_ends = counts_to_offsets(lengths + 1)[1:] - 1
    lines = np.full(line_ends[-1] + 1, _LF, np.uint8)
    for distance, (key, key_byte) in enumerate(steps, 1):
        lines[line_ends[key] - distance] = key_byte
    return _split_checked_lines(lines.tobytes().decode(), len(lengths)), values[order]


def _split_checked_lines(text: str, count: int) -> pl.Series:
    _require(text.count("\n") == count and "\r" not in text, "a word contains a line break")
    return split_lines(text.encode())


def _read_records(entries: AnyArray, ids: AnyArray) -> AnyArray:
    # Records overlap in this view, because ids are in units of 8 bytes.
    count = (len(entries) - _RECORD.itemsize) // _ID_BYTES + 1
    return np.ndarray((count,), _RECORD, entries.data, strides=(_ID_BYTES,))[ids]


def _read_unit_lists(entries: AnyArray, ids: Int64Array) -> dict[str, UnitLists]:
    """Return the A and B units of the words `ids`, as word ids.

    A negative count means that the list equals the preceding one, and is not stored again.
    """
    records, uint32_view = _read_records(entries, ids), entries[: len(entries) // 4 * 4].view("<u4")
    cursor = (ids * _ID_BYTES + _RECORD.itemsize) // 4
    first, count, lists = cursor, np.zeros(len(ids), np.int64), {}
    for name in "CBA":
        stored = records[name].astype(np.int64)
        first, count = np.where(stored < 0, first, cursor), np.where(stored < 0, count, stored)
        cursor = cursor + stored.clip(0)
        lists[name] = UnitLists(
            count, uint32_view[concatenate_ranges(first, count)].astype(np.int64) & _ID_MASK
        )
    return {name: lists[name] for name in "AB"}


def _decode_strings(text: AnyArray, pointers: AnyArray) -> pl.Series:
    """Decode the strings that `pointers` reference in `text`.

    A pointer packs a length and an offset in UTF-16 code units. Longer strings have a coarser
    alignment.
    """
    packed, inverse = np.unique(pointers, return_inverse=True)
    packed = packed.astype(np.int64)
    short_length = packed >> 27
    extra_bits = np.maximum(short_length - 19, 0)
    extra_length = (packed & 0x07FF0000) >> (28 - extra_bits) | 4096 >> (13 - extra_bits)
    length = short_length - extra_bits + extra_length
    alignment = np.maximum(extra_bits - 1, 0)
    start = (packed & 0x07FFFFFF >> alignment) << alignment
    _require(
        length.max() <= 4 * MAX_SURFACE_LENGTH,
        f"a string is longer than {4 * MAX_SURFACE_LENGTH} code units",
    )
    lines = np.append(text, np.uint16(0))[concatenate_ranges(start, length + 1)]
    lines[counts_to_offsets(length + 1)[1:] - 1] = _LF
    return _split_checked_lines(
        lines.astype("<u2").tobytes().decode("utf-16-le"), len(packed)
    ).gather(inverse)


def _parse_tags(block: AnyArray) -> pl.DataFrame:
    """Parse the POS block, in UTF-16 code units: a tag count, then each level's length and text."""
    units, offset, levels = block.view("<u2"), 1, []
    for _ in range(int(units[0]) * POS_LEVELS):
        size = int(units[offset])
        levels.append(units[offset + 1 : offset + 1 + size].tobytes().decode("utf-16-le"))
        offset += 1 + size
    return pl.DataFrame({f"pos_{level}": levels[level::POS_LEVELS] for level in range(POS_LEVELS)})
