"""Build MeCab lexicons from CC-CEDICT and jieba's word list, filling each in from the other."""

import dataclasses
import math
from pathlib import Path

import polars as pl

from kugiri_builder.convert import writing
from kugiri_builder.convert.chinese_tables import (
    append_new_word_category,
    apply_character_pinyin,
    build_character_table,
    read_character_pinyin,
    read_jieba_tag_model,
)
from kugiri_builder.convert.word_lists import find_file, read_cedict, read_jieba, read_jieba_hmm
from kugiri_builder.errors import ErrorCollector
from kugiri_builder.recipe import Recipe
from kugiri_builder.sources.character_tables import format_character_tables
from kugiri_builder.sources.csv_fields import quote_field
from kugiri_builder.sources.data_files import DATA_SUFFIX
from kugiri_builder.sources.hmm import format_hmm
from kugiri_builder.sources.text import HMM_FILE, read_numbered_lines
from kugiri_formats.layout import Arrays
from kugiri_formats.metadata import Frequencies

#: The frequency of a CC-CEDICT word that is not in jieba: jieba's usual count for a rare word.
_UNLISTED_FREQUENCY = 3
#: Matches a definition that is only a cross-reference.
_CROSS_REFERENCE = r"^(?:(?:\w+ )?variant of|see|used in|surname|abbr\. for) [^/]*$"
#: A capitalized syllable. The capitals of a word such as A型 have no tone.
_NAME_PINYIN = r"\b[A-Z][a-z:]*[1-5]"
#: A surname, or a name with years of life, as in `Tsai Ing-wen (1956-)`.
_PERSON_DEFINITION = (
    r"^(?:two-character )?surname "
    r"|^[^/(]*\((?:c\. )?(?:\d{3,4}-(?:c\. )?\d*|-\d+)(?: ?BC)?\)"
)
_TOPONYM_DEFINITION = (
    r"(?i)^[^/]*\b(?:county|district|city|town|township|village|prefecture|province|banner|capital"
    r"|island|river|lake|mountain)s?(?: in| of|,|/|$| \()"
)


def convert_word_list(recipe: Recipe, source: Path, packages: list[Path], output: Path) -> Recipe:
    """Write the lexicon for `source` into `output`. Return `recipe` with its total frequency.

    packages: the recipe's unpacked packages: two word lists, and optionally pypinyin. `source` is
    the first one, or a replacement for it.
    """
    assert recipe.frequencies, "Recipe validates that a word-list converter has frequencies"
    is_jieba = recipe.converter == "jieba"
    words, total = read_jieba(source if is_jieba else packages[1])
    cedict, notice = read_cedict(packages[1] if is_jieba else source)
    character_pinyin = read_character_pinyin(packages[2]) if len(packages) > 2 else {}
    common_readings = _read_common_readings(recipe)
    senses = _rank_senses(cedict, words, common_readings, character_pinyin)
    if character_pinyin:
        senses = apply_character_pinyin(senses, character_pinyin, common_readings)
        _write_tables(output, build_character_table(senses, character_pinyin))
    if is_jieba:
        first_senses = senses.drop("frequency", "tag").unique("surface", keep="first")
        rows = words.join(first_senses, on="surface", how="left", maintain_order="left")
        writing.write_text(output / HMM_FILE, format_hmm(read_jieba_hmm(packages[0])))
    else:
        rows = senses.with_columns(pl.col("tag").fill_null(_infer_tag()))
        rows = rows.with_columns(
            pl.col("frequency").max().over("surface").fill_null(_UNLISTED_FREQUENCY)
        )
    frequencies: Frequencies = {"total": total, "scale": recipe.frequencies["scale"]}
    writing.write_rows(
        output / writing.LEXICON_FILE, _build_lexicon_rows(rows, recipe.fields, frequencies)
    )
    for name, path in recipe.data_files.items():
        (output / f"{name}{DATA_SUFFIX}").write_bytes(find_file(packages[0], [path]).read_bytes())
    writing.write_text(output / "NOTICE.CC-CEDICT", notice)
    return dataclasses.replace(recipe, frequencies=frequencies)


def add_new_word_tags(recipe: Recipe, packages: list[Path], output: Path) -> None:
    """Write tags.def into `output`, and append its tags to the char.def and unk.def there."""
    if recipe.new_word_tags and recipe.frequencies:
        tags, arrays = read_jieba_tag_model(packages[recipe.converter != "jieba"])
        _write_tables(output, arrays)
        cost = round(recipe.frequencies["scale"] * math.log(recipe.frequencies["total"]))
        append_new_word_category(output, tags, cost)


def _write_tables(output: Path, arrays: Arrays) -> None:
    for name, text in format_character_tables(arrays).items():
        writing.write_text(output / name, text)


def _infer_tag() -> pl.Expr:
    """Return the tag of a name that jieba lacks, or null. CC-CEDICT capitalizes a name's pinyin."""
    pinyin, definition = pl.col("pinyin"), pl.col("definition")
    return (
        pl.when(~pinyin.str.contains(_NAME_PINYIN))
        .then(None)
        .when(definition.str.contains(_PERSON_DEFINITION))
        .then(pl.lit("nr"))
        .when(definition.str.contains(_TOPONYM_DEFINITION))
        .then(pl.lit("ns"))
        .otherwise(pl.lit("nz"))
    )


def _read_common_readings(recipe: Recipe) -> dict[str, str]:
    """Return the pinyin by word, from the `word pinyin` lines of `recipe.common_readings`."""
    if not recipe.common_readings:
        return {}
    errors = ErrorCollector()
    lines = read_numbered_lines(recipe.resolve_path(recipe.common_readings), "utf-8", errors)
    errors.raise_if_any()
    return dict(line.strip().partition(" ")[::2] for _, line in lines if line[0] != "#")


def _build_lexicon_rows(
    rows: pl.DataFrame, fields: list[str], frequencies: Frequencies
) -> pl.DataFrame:
    """Return lexicon rows with `fields` filled from the columns of the same name, or with `*`."""
    rows = rows.rename({"tag": "part_of_speech"})
    field_values = [
        quote_field(pl.col(name)).fill_null("*") if name in rows else pl.lit("*") for name in fields
    ]
    cost = -frequencies["scale"] * (pl.col("frequency") / frequencies["total"]).log()
    return rows.select(
        "surface",
        left_id=0,
        right_id=0,
        cost=cost.round().cast(pl.Int64),
        features=pl.concat_str(field_values, separator=","),
    )


def _rank_senses(
    cedict: pl.DataFrame,
    words: pl.DataFrame,
    common_readings: dict[str, str],
    character_pinyin: dict[str, str],
) -> pl.DataFrame:
    """Return a row per spelling of each entry, with the frequency and tag of its simplified form.

    Homographs have equal costs, so the first row wins. CC-CEDICT does not mark the common reading,
    so homographs are sorted by these criteria: the reading in `common_readings`, the one in
    `character_pinyin`, definitions before cross-references, common nouns before proper nouns, the
    reading used in frequent words, and the number of senses.
    """
    entries = cedict.with_row_index("entry").join(
        words, left_on="simplified", right_on="surface", how="left"
    )
    spellings = pl.concat(
        [
            entries.with_columns(surface="simplified"),
            entries.filter(pl.col("traditional") != pl.col("simplified")).with_columns(
                surface="traditional"
            ),
        ]
    ).with_columns(syllables=pl.col("pinyin").str.to_lowercase())
    definition, self_reference = pl.col("definition"), "variant of " + pl.col("surface") + "["
    is_cross_reference = definition.str.contains(_CROSS_REFERENCE) | definition.str.contains(
        self_reference, literal=True
    )
    preferred_pinyin = pl.col("simplified").replace_strict(
        common_readings, default=None, return_dtype=pl.String
    )
    return spellings.join(
        _sum_reading_frequencies(entries), on=["simplified", "syllables"], how="left"
    ).sort(
        "surface",
        preferred_pinyin.ne_missing(pl.col("pinyin")),
        pl.col("surface")
        .replace_strict(character_pinyin, default=None, return_dtype=pl.String)
        .ne_missing(pl.col("syllables")),
        is_cross_reference,
        pl.col("pinyin") != pl.col("syllables"),
        -pl.col("reading_frequency").fill_null(0),
        -definition.str.count_matches("[/;]").cast(pl.Int64),
        "entry",
    )


def _sum_reading_frequencies(entries: pl.DataFrame) -> pl.DataFrame:
    """Return, per character and syllable, the total frequency of longer words with that reading."""
    return (
        entries.select(
            pl.col("simplified").str.split(""),
            "frequency",
            syllables=pl.col("pinyin").str.to_lowercase().str.split(" "),
        )
        .filter(
            pl.col("simplified").list.len() > 1,
            pl.col("simplified").list.len() == pl.col("syllables").list.len(),
        )
        .explode("simplified", "syllables")
        .group_by("simplified", "syllables")
        .agg(reading_frequency=pl.col("frequency").sum())
    )
