"""Convert pypinyin's character table and jieba's tagging HMM, without importing either."""

import json
import unicodedata
from pathlib import Path

import numpy as np
import polars as pl

from kugiri_builder.convert.word_lists import find_file, read_literal
from kugiri_builder.errors import BuildError
from kugiri_builder.sources.character_tables import MAX_TAG_COST, POSITIONS, build_reading_arrays
from kugiri_builder.sources.text import CHAR_FILE, UNKNOWN_FILE
from kugiri_formats.layout import NEW_WORD_CATEGORY, Arrays

_TONE_MARKS = "\u0304\u0301\u030c\u0300"
_TO_ASCII = str.maketrans({"\u0308": ":"} | dict.fromkeys(_TONE_MARKS + "\u0302"))
#: CC-CEDICT's pinyin for a character whose reading it does not know.
_UNKNOWN_PINYIN = "xx5"
#: In rows that are ranked within each surface, the row that a lone Han character gets.
_IS_CHARACTER_DEFAULT = (
    pl.col("surface").str.contains(r"^\p{Han}$") & pl.col("surface").is_first_distinct()
)
#: The cost of one nat.
_COST_SCALE = 100
_NAME_TAG = "nr"


def read_character_pinyin(package: Path) -> dict[str, str]:
    """Return each Han character's commonest reading, written as CC-CEDICT does: lu:4 for lǜ."""
    path = find_file(package, ["pinyin_dict.json"])
    try:
        table = json.loads(path.read_bytes())
        readings = {
            chr(int(code)): _number_tone(text.split(",")[0]) for code, text in table.items()
        }
    except (ValueError, AttributeError) as error:
        raise BuildError(f"{path} is not a table of pinyin by code point: {error}") from None
    # Radicals and compatibility ideographs are read as the characters that they normalize to.
    for code in (*range(0x2E80, 0x2FE0), *range(0xF900, 0xFB00), *range(0x2F800, 0x2FA20)):
        if reading := readings.get(unicodedata.normalize("NFKC", chr(code))):
            readings.setdefault(chr(code), reading)
    return {char: text for char, text in readings.items() if unicodedata.category(char) != "Co"}


def apply_character_pinyin(
    senses: pl.DataFrame, character_pinyin: dict[str, str], common_readings: dict[str, str]
) -> pl.DataFrame:
    """Return the ranked `senses` with the pinyin of each character's first row in lower case.

    That row takes the reading in `character_pinyin` if it has none, or if its definition gives that
    one as an alternative, as 壳 qiao4 does ke2. Other disagreements are mostly the table's archaic
    or Taiwanese readings, so CC-CEDICT's stays.
    """
    table_pinyin = pl.col("surface").replace_strict(
        character_pinyin, default=None, return_dtype=pl.String
    )
    alternatives = pl.col("definition").str.replace_all(r"Taiwan pr\.", "")
    is_alternative = alternatives.str.contains("pr. [" + table_pinyin + "]", literal=True)
    uses_table = is_alternative & ~pl.col("simplified").is_in(list(common_readings))
    uses_table |= (pl.col("pinyin") == _UNKNOWN_PINYIN) & table_pinyin.is_not_null()
    default_pinyin = pl.when(uses_table).then(table_pinyin).otherwise("syllables")
    return senses.with_columns(
        pinyin=pl.when(_IS_CHARACTER_DEFAULT).then(default_pinyin).otherwise("pinyin")
    )


def build_character_table(senses: pl.DataFrame, character_pinyin: dict[str, str]) -> Arrays:
    """Return the `readings.*` arrays, with each character's reading inside an unlisted word.

    It is the lone character's, unless that has the neutral tone of a particle, as 地 de5 does.
    """
    defaults = senses.filter(_IS_CHARACTER_DEFAULT).filter(
        pl.col("pinyin").str.contains(r"^\S+[1-4]$")
    )
    readings = character_pinyin | dict(defaults.select("surface", "pinyin").iter_rows())
    return build_reading_arrays({ord(char): reading for char, reading in readings.items()})


def _number_tone(syllable: str) -> str:
    letters = unicodedata.normalize("NFD", syllable)
    tone = next((number for number, mark in enumerate(_TONE_MARKS, 1) if mark in letters), 5)
    return f"{letters.translate(_TO_ASCII)}{tone}"


def read_jieba_tag_model(package: Path) -> tuple[list[str], Arrays]:
    """Return the tags and the `tags.*` arrays, from the literals in jieba's posseg/*.py.

    A word of n characters takes the states B, M (n - 2 times) and E of one tag. The rows for a
    middle character include one M to M transition, and the row for the length has the rest.
    """
    start, transition, emission = (
        read_literal(package, f"posseg/prob_{name}.py") for name in ("start", "trans", "emit")
    )
    # posseg gives a character that this table lists no other state, whatever its emissions are.
    allowed_states = read_literal(package, "posseg/char_state_tab.py")
    emission = {
        state: {c: log for c, log in logs.items() if state in allowed_states.get(c, [state])}
        for state, logs in emission.items()
    }
    tags = sorted(tag for state, tag in emission if state == "B" and emission[state, tag])
    chars = sorted({char for tag in tags for state in POSITIONS for char in emission[state, tag]})
    rows = np.empty((2 + len(POSITIONS) * len(chars), len(tags)))
    unseen = -MAX_TAG_COST / _COST_SCALE
    for column, tag in enumerate(tags):
        b_to_e, b_to_m, m_to_m, m_to_e = (
            transition[source, tag].get((target, tag), unseen)
            for source, target in ("BE", "BM", "MM", "ME")
        )
        m_to_m = max(m_to_m, b_to_m + m_to_e + start["B", tag])  # keeps every cost non-negative
        rows[:2, column] = start["B", tag] + np.array([b_to_e, b_to_m + m_to_e - m_to_m])
        first, middle, last = (
            np.array([emission[state, tag].get(char, unseen) for char in chars])
            for state in POSITIONS
        )
        # posseg may also end a word in the state M. That matters for names, where M is common.
        if tag == _NAME_TAG:
            last = np.maximum(last, middle + b_to_m - b_to_e)
        rows[2:, column] = np.stack([first, middle + m_to_m, last], axis=1).ravel()
    costs = np.clip(np.rint(-_COST_SCALE * rows), 0, MAX_TAG_COST).astype("<u2")
    return tags, {"tags.chars": np.array(list(map(ord, chars)), "<u4"), "tags.costs": costs}


def append_new_word_category(directory: Path, tags: list[str], cost: int) -> None:
    """Add a category with one unk.def row per tag. It has no characters, so no lattice uses it."""
    lines = {
        CHAR_FILE: [f"{NEW_WORD_CATEGORY} 0 0 1"],
        UNKNOWN_FILE: [f"{NEW_WORD_CATEGORY},0,0,{cost},{tag}" for tag in tags],
    }
    for name, new_lines in lines.items():
        path = directory / name
        path.write_bytes("\n".join([path.read_text("utf-8-sig").rstrip(), *new_lines, ""]).encode())
