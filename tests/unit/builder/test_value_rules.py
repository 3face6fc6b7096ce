"""The recipe keys `lemma` and `join_numbers`."""

import pytest

from kugiri import Segmenter
from kugiri_builder.compiler import compile_dictionary
from kugiri_builder.convert.export import export_sources
from kugiri_builder.recipe import load_recipe
from kugiri_formats.errors import SourceError

FILES = {
    "lex.csv": "갔,0,0,1,V+E,갔,가/V/*+았/E/*\n먹,0,0,1,V,먹,*\n1,0,0,1,N,1,*\n",
    "unk.def": "DEFAULT,0,0,9000,x\nSPACE,0,0,9000,x\n",
    "char.def": "DEFAULT 0 0 1\nSPACE 0 1 0\n0x0020 SPACE\n",
    "matrix.def": "1 1\n0 0 0\n",
    "recipe.toml": """
        fields = ["tag", "word", "morphemes"]
        reading = ["word"]
        lemma = { analysis = "morphemes", tags = ["V"], suffix = "다" }
        join_numbers = true
    """,
}


def test_rules_apply_and_survive_export(tmp_path):
    source, exported = tmp_path / "source", tmp_path / "exported"
    source.mkdir()
    exported.mkdir()
    for name, text in FILES.items():
        (source / name).write_text(text, "utf-8")
    assert compile_dictionary(source, tmp_path / "first")["format_version"] == 2
    export_sources(tmp_path / "first", exported)
    compile_dictionary(exported, tmp_path / "second")
    for name in "first", "second":
        tokens = Segmenter(tmp_path / name).segment("갔먹111")
        assert [token.base_form for token in tokens] == ["가다", "먹다", "111"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('analysis = "morphemes"', 'analysis = "parts"', "'parts' is given a role"),
        ('reading = ["word"]', "", "lemma requires a reading field"),
        (', suffix = "다"', "", "lemma.suffix is missing"),
    ],
)
def test_invalid_lemma_rule_is_rejected(tmp_path, old, new, message):
    (path := tmp_path / "recipe.toml").write_text(FILES["recipe.toml"].replace(old, new), "utf-8")
    with pytest.raises(SourceError, match=message):
        load_recipe(path)
