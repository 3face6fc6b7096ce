"""Read the .dic and matrix.bin files of mecab-dict-index. Every stored size is validated."""

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.types import AnyArray, Int64Array
from kugiri_formats.errors import SourceError
from kugiri_formats.layout import MAX_SURFACE_LENGTH

_MAGIC, _VERSION = 0xEF718F77, 102
_HEADER = struct.Struct("<10I32s")
_UNIT = np.dtype([("base", "<i4"), ("check", "<u4")])
_TOKEN = np.dtype(
    [
        ("left_id", "<u2"),
        ("right_id", "<u2"),
        ("pos_id", "<u2"),
        ("cost", "<i2"),
        ("feature_offset", "<u4"),
        ("unused", "<u4"),
    ]
)
_MAX_KEY_BYTES = 4 * MAX_SURFACE_LENGTH


class DicSections(NamedTuple):
    """The contents of a .dic file, which stay mapped."""

    encoding: str
    matrix_shape: tuple[int, int]  # the counts of left ids and of right ids
    units: AnyArray  # the Darts double array
    tokens: AnyArray  # (entries,)
    feature_text: memoryview  # NUL-terminated strings


def require_valid(condition: object, path: Path, message: str) -> None:
    if not condition:
        hint = "the file is corrupt or not in MeCab 0.99x format; copy or compile it again"
        raise SourceError(path, None, message, hint)


def map_file(path: Path) -> memoryview:
    try:
        return np.memmap(path, mode="r").data if path.stat().st_size else memoryview(b"")
    except OSError as error:
        hint = "a compiled MeCab dictionary has sys.dic, unk.dic, matrix.bin and char.bin"
        raise SourceError(path, None, f"cannot be read: {error.strerror}", hint) from None


def read_dic_sections(path: Path) -> DicSections:
    """Return the sections of sys.dic, unk.dic or a user dictionary, or raise SourceError."""
    data = map_file(path)
    require_valid(len(data) >= _HEADER.size, path, f"the header is truncated at {len(data)} bytes")
    magic, version, _, count, right_count, left_count, *sizes, _, charset = _HEADER.unpack_from(
        data
    )
    require_valid(
        magic ^ _MAGIC == len(data),
        path,
        f"the file has {len(data):,} bytes, but its header specifies {magic ^ _MAGIC:,}",
    )
    require_valid(version == _VERSION, path, f"expected format version {_VERSION}, got {version}")
    trie_bytes, token_bytes, _ = sizes
    require_valid(
        _HEADER.size + sum(sizes) == len(data)
        and token_bytes == count * _TOKEN.itemsize
        and trie_bytes
        and not trie_bytes % _UNIT.itemsize,
        path,
        f"the section sizes {sizes} are inconsistent with the file size or the entry count {count}",
    )
    return DicSections(
        charset.partition(b"\0")[0].decode("ascii", "replace"),
        (left_count, right_count),
        np.frombuffer(data, _UNIT, trie_bytes // _UNIT.itemsize, _HEADER.size),
        np.frombuffer(data, _TOKEN, count, _HEADER.size + trie_bytes),
        data[_HEADER.size + trie_bytes + token_bytes :],
    )


def read_darts_keys(units: AnyArray, token_count: int, path: Path) -> tuple[bytes, Int64Array]:
    """Return a Darts double array's NUL-terminated keys in token order, and their token counts.

    A unit's check is its parent's base, and bases are unique, so all leaves can be traversed to the
    root in parallel.
    """
    base, check = units["base"].astype(np.int64), units["check"].astype(np.int64)
    leaves = np.flatnonzero((base < 0) & (check == np.arange(len(units))))
    value = -base[leaves] - 1
    order = value.argsort()
    leaves, first_token, homograph_counts = leaves[order], value[order] >> 8, value[order] & 0xFF
    is_contiguous = np.array_equal(
        np.append(first_token, token_count), counts_to_offsets(homograph_counts)
    )
    require_valid(is_contiguous, path, "the trie does not reference every entry exactly once")

    inner = np.flatnonzero((base > 0) & (base < len(units)) & (check < len(units)))
    unit_with_base = np.full(len(units), -1)
    unit_with_base[base[inner]] = inner

    lengths = np.zeros(len(leaves), np.int64)
    key, node, steps = np.arange(len(leaves), dtype=np.int32), leaves, list[tuple[AnyArray, ...]]()
    while len(key):
        unit = unit_with_base[node]
        require_valid(
            len(steps) <= _MAX_KEY_BYTES, path, "the trie has a cycle or an overlong surface"
        )
        require_valid(unit.min() >= 0, path, "the trie has a node without a parent")
        key, unit = key[unit > 0], unit[unit > 0]  # Unit 0 is the root.
        node = check[unit]
        byte = unit - node - 1
        require_valid(
            np.all((byte >= 0) & (byte <= 0xFF)), path, "the trie has an edge label outside 0..255"
        )
        steps.append((key, byte.astype(np.uint8)))
        lengths[key] += 1
    ends = counts_to_offsets(lengths + 1)
    keys = np.zeros(ends[-1], np.uint8)
    for distance, (key, byte) in enumerate(steps, 2):
        keys[ends[1:][key] - distance] = byte
    return keys.tobytes(), homograph_counts


def read_matrix_bin(path: Path) -> AnyArray:
    """Return the connection costs of matrix.bin, indexed [left id, right id]."""
    data = map_file(path)
    right_id_count, left_id_count = struct.unpack_from("<2H", bytes(data[:4]).ljust(4, b"\0"))
    is_valid_size = 4 < len(data) == 4 + 2 * right_id_count * left_id_count
    require_valid(
        is_valid_size,
        path,
        f"{len(data):,} bytes is the wrong size for a {right_id_count} × {left_id_count} matrix",
    )
    return np.frombuffer(data, "<i2", offset=4).reshape(left_id_count, right_id_count)
