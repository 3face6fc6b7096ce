"""Write each kind of MeCab source file, in UTF-8."""

import dataclasses
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl
import tomli_w

from kugiri.kernels.types import AnyArray
from kugiri_builder.compiler.presets import read_presets
from kugiri_builder.directories import sanitize_file_name
from kugiri_builder.recipe import PRESETS_FILE, RECIPE_FILE, Recipe
from kugiri_builder.recipe_keys import check_dicrc
from kugiri_builder.sources import text
from kugiri_builder.sources.chars import CharTable
from kugiri_builder.sources.csv_fields import quote_field
from kugiri_builder.sources.lexicon import NUMERIC_COLUMNS
from kugiri_formats.metadata import PosId, Presets

LEXICON_FILE = "lex.csv"
_MATRIX_CHUNK_SIZE = 1 << 22
#: mecab-dict-index needs the first key, and mecab the second. Kugiri assumes these values.
_REQUIRED_SETTINGS = {"cost-factor": "800", "bos-feature": "BOS/EOS"}


def write_text(path: Path, content: str) -> None:
    path.write_bytes(content.encode())


def write_rows(path: Path, rows: pl.DataFrame) -> None:
    """Write `rows` (surface, left_id, right_id, cost, and features already joined) as CSV."""
    fields = rows.select(
        quote_field(pl.col("surface")).alias("surface"), *NUMERIC_COLUMNS, "features"
    )
    with path.open("wb") as stream:
        fields.write_csv(stream, include_header=False, quote_style="never")


def write_matrix(directory: Path, matrix: AnyArray) -> None:
    """Write matrix.def into `directory`. `matrix` is indexed [left id, right id]."""
    left_id_count, right_id_count = matrix.shape
    step = max(_MATRIX_CHUNK_SIZE // left_id_count, 1)
    with (directory / text.MATRIX_FILE).open("wb") as stream:
        stream.write(f"{right_id_count} {left_id_count}\n".encode())
        for start in range(0, right_id_count, step):
            costs = matrix[:, start : start + step].T
            right, left = np.indices(costs.shape, np.int32).reshape(2, -1)
            block = pl.DataFrame({"right": right + start, "left": left, "cost": costs.ravel()})
            block.write_csv(stream, include_header=False, separator=" ")


def write_char_def(directory: Path, table: CharTable) -> None:
    names = [category["name"] for category in table.categories]
    lines = [
        f"{category['name']} {category['invoke']:d} {category['group']:d} {category['length']}"
        for category in table.categories
    ]
    classes = table.arrays["chars.class"]
    starts = np.flatnonzero(np.diff(classes.astype(np.int64), prepend=-1)).tolist()
    for start, stop in zip(starts, [*starts[1:], sys.maxunicode + 1], strict=True):
        primary, mask = (
            int(table.arrays[f"chars.{key}"][classes[start]]) for key in ("primary", "mask")
        )
        secondary = [name for bit, name in enumerate(names) if mask >> bit & 1 and bit != primary]
        if secondary or names[primary] != "DEFAULT":
            span = f"0x{start:04X}" + f"..0x{stop - 1:04X}" * (stop - start > 1)
            lines.append(" ".join([span, names[primary], *secondary]))
    write_text(directory / text.CHAR_FILE, "\n".join(lines) + "\n")


def write_settings(directory: Path, dicrc: Mapping[str, str], pos_ids: list[PosId]) -> None:
    """Write dicrc into `directory`, and pos-id.def if `pos_ids` is not empty."""
    check_dicrc(dict(dicrc))  # An artifact of release 0.2.0 may contain a line break.
    missing = {key: value for key, value in _REQUIRED_SETTINGS.items() if key not in dicrc}
    settings = {**dicrc, **missing, "config-charset": "UTF-8"}
    check_dicrc(settings)  # An older builder let a recipe store a line feed in a value.
    write_text(
        directory / text.DICRC_FILE, "".join(f"{key} = {settings[key]}\n" for key in settings)
    )
    if pos_ids:
        lines = (f"{rule['pattern']} {rule['id']}\n" for rule in pos_ids)
        write_text(directory / text.POS_ID_FILE, "".join(lines))


def write_recipe(
    directory: Path, recipe: Recipe, notices: Mapping[str, str], presets: Presets | None = None
) -> None:
    """Write the recipe, notices and presets, so that `directory` compiles on its own.

    presets: defaults to the presets in the recipe's files.
    """
    if presets := presets or read_presets(recipe):
        write_text(directory / PRESETS_FILE, tomli_w.dumps(presets))
    recipe = dataclasses.replace(recipe, presets=[PRESETS_FILE] if presets else [])
    names = []
    for name, notice in notices.items():
        name = sanitize_file_name(name)
        # The compiler must not mistake a notice for a source file.
        has_source_suffix = name.lower().endswith((".csv", ".def", ".toml", text.DICRC_FILE))
        names.append(f"{name}.txt" if has_source_suffix else name)
        write_text(directory / names[-1], notice)
    write_text(directory / RECIPE_FILE, recipe.to_standalone(names).to_toml())
