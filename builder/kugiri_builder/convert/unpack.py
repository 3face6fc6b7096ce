"""Convert a compiled MeCab dictionary back to sources."""

from pathlib import Path

import polars as pl

from kugiri.dictionary.mecab_binary import read_matrix_bin
from kugiri_builder.convert import mecab_files, writing
from kugiri_builder.errors import ErrorCollector
from kugiri_builder.sources import text
from kugiri_builder.sources.settings import read_declared_encoding, read_dicrc, read_pos_ids
from kugiri_formats.metadata import PosId

_MAX_TAG_LEVELS = 6
_MAX_POS_ID_RULES = 2000


def is_compiled(directory: Path) -> bool:
    """Return whether `directory` contains a compiled dictionary without its sources."""
    has_sources = (directory / text.MATRIX_FILE).is_file() and text.list_lexicon_files(directory)
    return (directory / mecab_files.SYSTEM_FILE).is_file() and not has_sources


def unpack_dictionary(compiled: Path, output: Path, text_encoding: str = "") -> None:
    """Write UTF-8 sources into the directory `output`. Homographs keep MeCab's order.

    text_encoding: the encoding of dicrc and pos-id.def. The binary files declare their own.
    """
    lexicon, encoding = mecab_files.read_dic(compiled / mecab_files.SYSTEM_FILE)
    unknown, _ = mecab_files.read_dic(compiled / "unk.dic")
    chars = mecab_files.read_char_bin(compiled / "char.bin")
    matrix = read_matrix_bin(compiled / "matrix.bin")

    errors = ErrorCollector()
    encoding = text.resolve_codec(text_encoding or read_declared_encoding(compiled) or encoding)
    dicrc = read_dicrc(compiled, encoding, errors)
    pos_ids = read_pos_ids(compiled, encoding, errors)
    errors.raise_if_any()

    writing.write_rows(output / writing.LEXICON_FILE, lexicon)
    writing.write_rows(output / text.UNKNOWN_FILE, unknown)
    writing.write_char_def(output, chars)
    writing.write_matrix(output, matrix)
    writing.write_settings(
        output, dicrc, pos_ids or _recover_pos_ids(pl.concat([lexicon, unknown]))
    )


def _recover_pos_ids(rows: pl.DataFrame) -> list[PosId]:
    """Rebuild pos-id.def, which packages omit, from the fewest fields that determine every id."""
    if rows["pos_id"].n_unique() < 2:
        return []
    for levels in range(1, _MAX_TAG_LEVELS + 1):
        pattern = pl.col("features").str.extract(rf"^[^,\s]*(?:,[^,\s]*){{0,{levels - 1}}}", 0)
        rules = rows.select(pattern=pattern, id="pos_id").unique()
        if len(rules) > _MAX_POS_ID_RULES or "" in rules["pattern"]:
            break
        if rules["pattern"].is_unique().all():
            # `*` matches any value and the first match wins, so specific patterns are sorted first.
            wildcards = pl.col("pattern").str.count_matches("*", literal=True)
            ordered = rules.sort(wildcards, "id", "pattern")
            return [{"pattern": pattern, "id": pos_id} for pattern, pos_id in ordered.iter_rows()]
    return []
