"""Parse the binary files of mecab-dict-index. Every stored size is validated before use."""

from pathlib import Path

import numpy as np
import polars as pl

from kugiri.dictionary.mecab_binary import (
    map_file,
    read_darts_keys,
    read_dic_sections,
    require_valid,
)
from kugiri_builder.errors import BuildError
from kugiri_builder.sources.chars import CharTable
from kugiri_builder.sources.csv_fields import split_lines
from kugiri_builder.sources.text import resolve_codec
from kugiri_builder.sources.truncated_rows import find_truncated_rows, warn_of_truncated_rows
from kugiri_formats.metadata import Category

SYSTEM_FILE = "sys.dic"
_MAX_CATEGORIES, _NAME_BYTES, _CHAR_TABLE_LENGTH = 18, 32, 0xFFFF


def read_dic(path: Path) -> tuple[pl.DataFrame, str]:
    """Return the rows of sys.dic or unk.dic, in MeCab's order and with pos_id, and the encoding."""
    encoding, _, units, tokens, feature_text = read_dic_sections(path)
    blob = bytes(feature_text)
    try:
        encoding = resolve_codec(encoding)
    except BuildError:
        require_valid(False, path, f"unknown encoding {encoding!r}")

    count = len(tokens)
    keys, homograph_counts = read_darts_keys(units, count, path)
    surfaces, truncated_surfaces = _decode_strings(keys, encoding, path)
    require_valid(len(surfaces) == len(homograph_counts), path, "a surface contains a NUL")

    starts = np.append(0, np.flatnonzero(np.frombuffer(blob, np.uint8) == 0) + 1)[:-1]
    by_offset = tokens["feature_offset"].argsort()
    offsets_match = np.array_equal(tokens["feature_offset"][by_offset], starts)
    require_valid(offsets_match, path, "the feature offsets do not match the feature strings")
    feature_index = np.empty(count, np.int64)
    feature_index[by_offset] = np.arange(count)

    features, truncated_features = _decode_strings(blob, encoding, path)
    surface_index = np.arange(len(homograph_counts)).repeat(homograph_counts)
    columns = {name: tokens[name].copy() for name in ("left_id", "right_id", "cost", "pos_id")}
    rows = pl.DataFrame(columns).with_columns(
        surface=surfaces.gather(surface_index), features=features.gather(feature_index)
    )
    is_truncated = np.isin(surface_index, truncated_surfaces) | np.isin(
        feature_index, truncated_features
    )
    truncated = rows.filter(is_truncated).select(
        "surface", "left_id", "right_id", "cost", "features"
    )
    warn_of_truncated_rows([(str(path), ",".join(map(str, row))) for row in truncated.iter_rows()])
    return rows.filter(~is_truncated), encoding


def _decode_strings(data: bytes, encoding: str, path: Path) -> tuple[pl.Series, list[int]]:
    """Decode NUL-terminated strings, and list the indexes of those with a truncated character."""
    truncated: list[int] = []
    try:
        utf8 = data.decode(encoding).encode()
    except UnicodeError:
        truncated = find_truncated_rows(data.split(b"\0"), encoding)
        utf8 = data.decode(encoding, "replace").encode() if truncated else b""
    require_valid(utf8.count(0) == data.count(0), path, f"the text is not valid {encoding}")
    utf8 = utf8.replace(b"\r\0", b"\0")  # MeCab keeps the CR of a source with CRLF line ends.
    require_valid(b"\n" not in utf8 and b"\r" not in utf8, path, "an entry contains a line break")
    return split_lines(utf8.replace(b"\0", b"\n")), truncated


def read_char_bin(path: Path) -> CharTable:
    """Return the categories and the code point table of char.bin."""
    data = bytes(map_file(path))
    count = int.from_bytes(data[:4], "little")
    table_start = 4 + count * _NAME_BYTES
    is_valid_size = (
        0 < count <= _MAX_CATEGORIES and len(data) == table_start + 4 * _CHAR_TABLE_LENGTH
    )
    require_valid(
        is_valid_size,
        path,
        f"{len(data):,} bytes is the wrong size for a table of {count} categories",
    )
    padded = np.frombuffer(data, f"S{_NAME_BYTES}", count, 4).tolist()
    names = [name.partition(b"\0")[0].decode(errors="replace") for name in padded]
    require_valid("DEFAULT" in names, path, "the DEFAULT category is missing")

    # MeCab's table ends before U+FFFF, which is mapped to DEFAULT here. MeCab looks up all higher
    # code points as U+0000.
    char_infos = np.frombuffer(data, "<u4", offset=table_start)
    default = names.index("DEFAULT")
    infos, char_classes = np.unique(
        np.append(char_infos, [default << 18 | 1 << default, char_infos[0]]), return_inverse=True
    )
    primary = infos >> 18 & 0xFF
    require_valid(primary.max() < count, path, f"a character has a category outside 0..{count - 1}")

    # char.bin stores the settings of primary categories only, since MeCab uses no others.
    # `infos` is sorted, so a stored value overrides the one synthesized for U+FFFF.
    info_by_category = dict(zip(primary.tolist(), infos.tolist(), strict=True))
    categories: list[Category] = [
        {
            "name": name,
            "invoke": bool(info >> 31),
            "group": bool(info >> 30 & 1),
            "length": info >> 26 & 15,
        }
        for name, info in zip(
            names, (info_by_category.get(index, 0) for index in range(count)), strict=True
        )
    ]
    arrays = {"chars.class": char_classes, "chars.primary": primary, "chars.mask": infos & 0x3FFFF}
    return CharTable(categories, arrays)
