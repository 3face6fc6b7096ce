"""Sudachi's user CSV gives the tokens that SudachiPy gives after `sudachipy ubuild`."""

import csv
import json
import random
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest
import sudachipy

from kugiri import Segmenter, SourceError, Tokenizer
from kugiri.filters import SplitUnits

HEADER = (
    "IndexForm,LeftId,RightId,Cost,Headword,POS1,POS2,POS3,POS4,POS5,POS6,Reading_Form,"
    "Normalized_Form,Dictionary_Form,Mode,Split_A,Split_B,WordStructure,Synonym_Groups,Split_C"
)
NAME, VERB = "名詞,固有名詞,一般,*,*,*", "動詞,一般,*,*,五段-ラ行"
TOKYO = "東京,名詞,固有名詞,地名,一般,*,*,トウキョウ"
UNITS = f"ヌポヌ,{NAME},ヌポヌ/{TOKYO}"
ROWS = f"""青鍋堂,4786,4786,-5000,,{NAME},アオナベドウ,,,C,,,,,
青ナベ堂,4786,4786,-5000,,{NAME},アオナベドウ,青鍋堂,,C,,,,,
あお鍋堂,4786,4786,-5000,,{NAME},アオナベドウ,"青鍋堂,{NAME},アオナベドウ",,C,,,,,
nabex,4786,4786,-5000,NabeX,名詞,固有名詞,商品,*,*,*,ナベックス,,,C,,,,,
ヌポヌ,-1,-1,0,,{NAME},ヌポヌ,,,A,,,,,
ヌポヌ東京,4786,4786,-5000,,{NAME},ヌポヌトウキョウ,,,C,"{UNITS}","{UNITS}",,,
ぬぽる,1414,1414,-5000,,{VERB},終止形-一般,ヌポル,,,A,,,,,
ぬぽっ,1431,1431,-5000,,{VERB},連用形-促音便,ヌポッ,ぬぽる,"ぬぽる,{VERB},終止形-一般,ヌポル",A,,,,,
"""
WORDS = ["青鍋堂", "青ナベ堂", "あお鍋堂", "NabeX", "nabex", "ヌポヌ東京", "ぬぽる", "ぬぽっ"]
V0_ROWS = f"""ヌポヌ,-1,-1,0,ヌポヌ,{NAME},ヌポヌ,ヌポヌ,*,A,*,*,*
ヌポヌ東京,4786,4786,-5000,ヌポヌ東京,{NAME},ヌポヌトウキョウ,ヌポヌ東亰,*,C,"U0/{TOKYO}",*,*
ぬぽる,1414,1414,-5000,ぬぽる,{VERB},終止形-一般,ヌポル,ぬぽる,*,A,*,*,*
ぬぽっ,1431,1431,-5000,ぬぽっ,{VERB},連用形-促音便,ヌポッ,ぬぽる,U2,A,*,*,*
"""


def write_source(directory, content):
    (path := directory / "user.csv").write_text(content, "utf-8")
    return path


def assert_same_tokens(path, words):
    system, output = files("sudachidict_core") / "resources/system.dic", path.with_suffix(".dic")
    command = [Path(sys.executable).with_name("sudachipy"), "ubuild", "-s", system, "-o", output]
    subprocess.run([*command, path], check=True, capture_output=True)
    peer = sudachipy.Dictionary(config=json.dumps({"userDict": [str(output)]}), dict="core")
    segmenter = Segmenter("sudachi", user_dictionary=path)
    for mode in "ABC":
        tokenizer = Tokenizer(segmenter, token_filters=[SplitUnits(mode)] if mode != "C" else [])
        for word in words:
            assert [(t.surface, *t.details[:9]) for t in tokenizer.segment(word)] == [
                (
                    m.surface(),
                    *m.part_of_speech(),
                    m.normalized_form(),
                    m.dictionary_form(),
                    m.reading_form(),
                )
                for m in peer.tokenizer(mode).tokenize(word)
            ]


def test_columns_are_read_by_their_header(tmp_path):
    columns = list(zip(*csv.reader([HEADER, *ROWS.splitlines()]), strict=True))
    random.Random(1).shuffle(columns)
    with (path := tmp_path / "user.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(zip(*columns, strict=True))
    assert_same_tokens(path, WORDS)


def test_rows_without_a_header_keep_their_forms_and_units(tmp_path):
    assert_same_tokens(write_source(tmp_path, V0_ROWS), ["ヌポヌ東京", "ぬぽる", "ぬぽっ"])


def test_word_with_c_units_is_output_as_them(tmp_path):
    row = f'ヌポヌ東京,4786,4786,-5000,,{NAME},ヌポヌトウキョウ,,,C,,,,,"{UNITS}"'
    segmenter = Segmenter("sudachi", user_dictionary=write_source(tmp_path, f"{HEADER}\n{row}"))
    tokens = segmenter.segment("ヌポヌ東京")
    assert [(t.surface, t.reading) for t in tokens] == [("ヌポヌ",) * 2, ("東京", "トウキョウ")]


@pytest.mark.parametrize("name", ["sudachi", "ipadic"])
@pytest.mark.parametrize("format", [None, "sudachi"])
@pytest.mark.parametrize(
    "content", [f"{HEADER}\n{ROWS}", V0_ROWS.replace("-1,", "-1.0,")], ids=["V1", "V0"]
)
def test_hidden_word_and_header_are_not_added(tmp_path, name, format, content):
    segmenter = Segmenter(name, user_dictionary=write_source(tmp_path, content), user_format=format)
    assert all(segmenter.segment(word)[0].is_unknown for word in ["ヌポヌ", "IndexForm"])
    assert segmenter.segment("ぬぽった")[0].base_form == "ぬぽる"


def test_system_line_number_is_resolved_by_the_remaining_text(tmp_path):
    path = write_source(tmp_path, V0_ROWS.replace(TOKYO, "12345"))
    tokenizer = Tokenizer(Segmenter("sudachi", user_dictionary=path), token_filters=[SplitUnits()])
    assert [token.reading for token in tokenizer.segment("ヌポヌ東京")] == ["ヌポヌ", "トウキョウ"]


@pytest.mark.parametrize(
    ("units", "message"),
    [("U0/U0", "exactly one split"), ("U9/U0", "missing row"), ("U0/東京", "is not `headword")],
)
def test_invalid_units_are_reported(tmp_path, units, message):
    path = write_source(tmp_path, V0_ROWS.replace(f"U0/{TOKYO}", units))
    with pytest.raises(SourceError, match=f"user.csv:2: .*{message}"):
        Segmenter("sudachi", user_dictionary=path)
