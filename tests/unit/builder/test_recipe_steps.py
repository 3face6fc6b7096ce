"""The steps that follow compilation: `corrections`, `words`, `remove_words` and `tests`."""

import logging
import zipfile

import openpyxl
import pytest

from kugiri import KugiriError, Segmenter, SourceError, load_dictionary
from kugiri_builder.gates import check_sentences, read_gold_sentences
from kugiri_builder.pipeline import build_recipe, compile_source
from kugiri_builder.recipe import Recipe, list_bundled_recipes, load_recipe

ROWS = [
    *("東,名詞,一般,ヒガシ", "京,名詞,一般,キョウ", "都,名詞,接尾,ト", "の,助詞,連体化,ノ"),
    *("東京,名詞,地域,トウキョウ", "京都,名詞,地域,キョウト", "鍋,名詞,一般,ナベ"),
]
BASE_FILES = {
    "source/lex.csv": "".join(row.replace(",", ",1,1,1000,", 1) + "\n" for row in ROWS),
    "source/unk.def": "DEFAULT,1,1,9000,名詞,一般\nSPACE,0,0,9000,空白\n",
    "source/char.def": "DEFAULT 0 0 1\nSPACE 0 1 0\n0x0020 SPACE\n",
    "source/matrix.def": "2 2\n0 0 0\n0 1 0\n1 0 0\n1 1 0\n",
    "base.toml": """name = "base"
        version = "7"
        source = "source"
        fields = ["pos", "detail", "kana"]
        pos_levels = ["pos", "detail"]
        base_form = []
        reading = ["kana"]
        universal_pos = {NOUN = ["名詞"], PROPN = ["名詞,地域"], ADP = ["助詞"]}
    """,
}
TERMS = "青鍋堂,名詞,アオナベドウ\n"


class Project:
    def __init__(self, root):
        self.root, self.artifact = root, root / "build/artifacts/acme"
        self.write(BASE_FILES)

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content.encode() if type(content) is str else content)

    def write_workbook(self, name, **sheets):
        workbook = openpyxl.Workbook()  # Its first sheet stays empty.
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            for row in rows:
                sheet.append(row)
        workbook.save(self.root / name)

    def build(self, keys, files=(), extends="base.toml", **options):
        self.write({"acme.toml": f"extends = '{extends}'\nname = 'acme'\n{keys}\n", **dict(files)})
        directories = self.root / "build", self.root / "dist"
        return build_recipe(self.root / "acme.toml", *directories, **options)

    def segment(self, text):
        return Segmenter(self.artifact).surfaces(text)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def format_conllu(*rows):
    return "".join(
        f"{number}\t{word}\t_\t{upos}\t{xpos}\t_\t_\t_\t_\tSpaceAfter=No{misc}\n"
        for number, (word, upos, xpos, misc) in enumerate(rows, 1)
    )


@pytest.mark.parametrize(
    ("gold", "correct", "wrong"),
    [
        ("東京 の 鍋\n", "東京", "東 京"),
        ("東京/名詞 の/助詞\n", "助詞", "助"),
        ("東京/名詞-地域 の/助詞\n", "地域", "一般"),
        ("東京/名詞/トウキョウ の/助詞/*\n", "トウキョウ", "トンキン"),
        ("東京\t名詞,*,トウキョウ\nの\t助詞\nEOS\n", "トウキョウ", "トンキン"),
        ("東京\t名詞,地域\nの\t助詞\nEOS\n", "名詞", "名詩"),
        (format_conllu(("東京", "X", "名詞-地域", ""), ("の", "_", "_", "")), "地域", "一般"),
        (format_conllu(("東京", "PROPN", "_", ""), ("の", "ADP", "_", "")), "PROPN", "NOUN"),
        (format_conllu(("鍋", "_", "_", "|Reading=ナベ")), "ナベ", "カ"),
    ],
)
def test_failing_test_names_its_line_and_writes_no_output(project, gold, correct, wrong):
    with pytest.raises(SourceError, match=r"gold\.txt:2: .*expected .*, got "):
        project.build("tests = ['gold.txt']", {"gold.txt": "\n" + gold.replace(correct, wrong)})
    assert not project.artifact.exists()
    assert not (project.root / "dist").exists()
    assert project.build("tests = ['gold.txt']", {"gold.txt": gold}).exists()


def test_failing_test_keeps_the_previous_outputs(project):
    wheel = project.build("tests = ['gold.txt']", {"gold.txt": "東京 の 鍋\n京都 の 鍋\n"})
    content, keys = wheel.read_bytes(), "tests = ['gold.txt']\nremove_words = ['京都']"
    with pytest.raises(SourceError, match=r"gold\.txt:2: expected 京都, got 京 / 都$"):
        project.build(keys)
    assert (wheel.read_bytes(), project.segment("京都")) == (content, ["京都"])
    project.build(keys, run_tests=False)
    assert project.segment("京都") == ["京", "都"]
    with pytest.raises(SourceError):
        project.build(keys)
    with pytest.raises(SourceError, match="expected 京都"):
        compile_source(
            str(project.root / "source"), project.root / "out", project.root / "acme.toml"
        )


def test_sentence_of_child_replaces_inherited_test(project):
    parent = "extends = 'team.toml'\nname = 'parent'\ntests = ['gold.txt']"
    project.write({"team/parent.toml": parent, "team/gold.txt": "京都 の 鍋\n"})
    project.write({"team/team.toml": BASE_FILES["base.toml"].replace('"source"', '"../source"')})
    with pytest.raises(SourceError, match=r"team.gold\.txt:1: .*\n.*your recipe's tests"):
        project.build("remove_words = ['京都']", extends="team/parent.toml")
    keys = "remove_words = ['京都']\ntests = ['gold.txt']"
    project.build(keys, {"gold.txt": "京 都 の 鍋\n"}, extends="team/parent.toml")


@pytest.mark.parametrize("name", list_bundled_recipes())
def test_bundled_tests_hold_for_the_installed_dictionary(name):
    sentences = read_gold_sentences(load_recipe(name).list_levels(), ["tests"])
    assert len(sentences) >= 3
    check_sentences(name.removesuffix("-neologd").removesuffix("-cwj"), sentences, set())


@pytest.mark.parametrize("key", ["words", "remove_words", "tests", "corrections"])
@pytest.mark.parametrize("content", ["", "\ufeff\r\n \r\n"])
def test_empty_file_is_rejected(project, key, content):
    with pytest.raises(SourceError, match=r"a\.txt: the file contains no (words|sentences)"):
        project.build(f"{key} = ['a.txt']", {"a.txt": content})


@pytest.mark.parametrize(
    ("key", "encoding_key", "content", "expected"),
    [
        ("words", "words_encoding", TERMS, ["青鍋堂", "京都"]),
        ("remove_words", "words_encoding", "京都\r\n", ["青", "鍋", "堂", "京", "都"]),
        ("tests", "corpus_encoding", "京都 の 鍋\r\n", ["青", "鍋", "堂", "京都"]),
    ],
)
def test_recipe_names_the_encoding(project, key, encoding_key, content, expected):
    with pytest.raises(SourceError, match=encoding_key) as raised:
        project.build(f"{key} = ['a.txt']", {"a.txt": content.encode("cp932")})
    assert "--" not in raised.value.hint
    project.build(f"{key} = ['a.txt']\n{encoding_key} = 'cp932'")
    assert project.segment("青鍋堂京都") == expected


def test_recipe_maps_the_columns_of_a_workbook(project):
    project.write_workbook("a.xlsx", A=[["品番", "品名"], ["A001", "青鍋堂"], ["A002", "赤鍋"]])
    with pytest.raises(SourceError, match="words_columns") as raised:
        project.build("words = ['a.xlsx']")
    assert "--user" not in str(raised.value)
    assert "Python" not in str(raised.value)
    project.build("words = ['a.xlsx']\nwords_columns = 'word=品名'")
    assert project.segment("青鍋堂A001") == ["青鍋堂", "A", "0", "0", "1"]


def test_each_level_has_its_own_encoding_and_overrides_its_parent(project):
    parent = """extends = 'base.toml'
        name = 'parent'
        words = ['a.csv']
        words_encoding = 'cp932'
        remove_words = ['京都']"""
    project.write({"parent.toml": parent, "a.csv": "青鍋\n赤鍋\n".encode("cp932")})
    keys = "words = ['b.csv']\nremove_words = 'removed.txt'"
    project.build(keys, {"b.csv": "京都\n", "removed.txt": "赤鍋\n"}, extends="parent.toml")
    assert project.segment("青鍋赤鍋京都") == ["青鍋", "赤", "鍋", "京都"]


def test_missing_file_of_removed_words_is_not_read_as_a_word(project):
    with pytest.raises(SourceError, match=r"removed\.txt: there is no such file"):
        project.build("remove_words = ['removed.txt']")


@pytest.mark.parametrize("content", ["京都,鍋\n", "京都,名詞\n東京,名詞\n"])
def test_table_of_removed_words_is_rejected(project, content):
    with pytest.raises(SourceError, match="one word per line"):
        project.build("remove_words = ['a.csv']", {"a.csv": content})


def test_workbook_builds_the_same_wheel_as_its_csv(project):
    rows = [
        ["surface", "reading", "cost"],
        ["青鍋堂", "アオナベドウ", -300.0],
        [],
        [109, "トウキュウ"],
    ]
    files = {"a.csv": "surface,reading,cost\n青鍋堂,アオナベドウ,-300\n109,トウキュウ,\n"}
    expected = project.build("words = ['a.csv']\nremove_words = ['京都']", files).read_bytes()
    project.write_workbook("a.xlsx", 用語=rows)
    project.write_workbook("b.xlsx", 用語=rows, 削除=[["京都"]])
    for name in "a.xlsx", "b.xlsx#用語":
        wheel = project.build(f"words = ['{name}']\nremove_words = ['b.xlsx#削除']")
        assert wheel.read_bytes() == expected
    project.write_workbook("b.xlsx", 用語=rows, 削除=[["東京"]])
    project.build("words = ['b.xlsx#用語']\nremove_words = ['b.xlsx#削除']")
    assert project.segment("東京の109") == ["東", "京", "の", "109"]


@pytest.mark.parametrize(
    ("name", "sheets", "message"),
    [
        ("a.xlsx", {"A": [["鍋"]], "B": [["メモ"]]}, r"sheets A, B\n.*a\.xlsx#A"),
        ("a.xlsx#C", {"A": [["鍋"]]}, "sheets Sheet, A"),
        ("a.xlsx", {}, "contains no words"),
        ("a.xlsx", {"A": [["鍋"], [], ["#N/A"]]}, r"a\.xlsx:3: .*#N/A"),
        ("a.xlsx", {"A": [["surface", "cost"], [], ["鍋", "high"]]}, r"a\.xlsx:3: "),
        ("text.xlsx", {}, r"text\.xlsx: this is not a valid \.xlsx"),
    ],
)
def test_invalid_workbook_is_reported_with_its_cause(project, name, sheets, message):
    project.write_workbook("a.xlsx", **sheets)
    with pytest.raises(SourceError, match=message):
        project.build(f"words = ['{name}']", {"text.xlsx": TERMS})


def test_base_is_not_recompiled_for_other_words_or_versions(project, caplog):
    project.build("words = ['a.csv']", {"a.csv": "赤鍋\n"})
    with caplog.at_level(logging.INFO):
        content = project.build("words = ['a.csv']\nversion = '8'", {"a.csv": TERMS}).read_bytes()
    assert "compiling" not in caplog.text
    fresh = build_recipe(project.root / "acme.toml", project.root / "fresh", project.root / "fresh")
    assert fresh.read_bytes() == content
    assert fresh.name.endswith(".8-py3-none-any.whl")


def test_corrections_are_learned_reproducibly(project, tmp_path_factory):
    keys = "corrections = ['fixes.txt']\nwords = ['a.csv']"
    project.build("")
    other_split = {"東京 都": "東 京都", "東 京都": "東京 都"}[" ".join(project.segment("東京都"))]
    files = {"fixes.txt": f"{other_split} の 青鍋堂\n", "a.csv": TERMS}
    wheel = project.build(keys, files)
    assert project.segment("東京都の青鍋堂") == [*other_split.split(), "の", "青鍋堂"]
    assert Segmenter(project.artifact).segment("東京都の青鍋堂")[-1].reading == "アオナベドウ"
    assert Project(tmp_path_factory.mktemp("copy")).build(keys, files).read_bytes() == (
        wheel.read_bytes()
    )
    project.build(keys, {"fixes.txt": "東 京 都 の 鍋\n"})
    assert project.segment("東京都の鍋") == ["東", "京", "都", "の", "鍋"]


def test_contradictory_corrections_fail_the_build(project):
    with pytest.raises(SourceError, match=r"fixes\.txt:[12]: expected"):
        project.build("corrections = ['fixes.txt']", {"fixes.txt": "東京 都\n東 京都\n"})


@pytest.mark.parametrize("kind", ["artifact", "wheel", "installed"])
def test_recipe_extends_a_built_dictionary(project, monkeypatch, kind):
    project.write(
        {"p.toml": "extends = 'base.toml'\nname = 'p9'\nwords = ['p.csv']", "p.csv": "赤鍋"}
    )
    wheel = build_recipe(project.root / "p.toml", project.root / "p", project.root / "p")
    zipfile.ZipFile(wheel).extractall(project.root / "site")
    monkeypatch.syspath_prepend(project.root / "site")
    monkeypatch.setattr("kugiri.dictionary.loading._installed_paths", {})
    extends = {"artifact": "p/artifacts/p9", "wheel": f"p/{wheel.name}", "installed": "p9"}[kind]
    project.build("words = ['a.csv']\nsummary = 'Ours'", {"a.csv": TERMS}, extends)
    metadata = load_dictionary(project.artifact).metadata
    assert [metadata[key] for key in ("name", "version", "summary")] == ["acme", "7", "Ours"]
    assert project.segment("赤鍋の青鍋堂") == ["赤鍋", "の", "青鍋堂"]


def test_change_of_extended_artifact_causes_a_rebuild(project):
    for rows, expected in ("青,1,1,0,名詞,一般,アオ", ["赤", "鍋"]), ("赤鍋,1,1,0,a,b,c", ["赤鍋"]):
        project.write({"source/more.csv": rows})
        compile_source(str(project.root / "source"), project.root / "out")
        project.build("", extends="out")
        assert project.segment("赤鍋") == expected


@pytest.mark.parametrize(
    ("base_name", "keys", "options", "message"),
    [
        ("acme", "", {}, "name must differ"),
        ("base", "fields = ['a']", {}, "fields cannot be changed in a built dictionary"),
        ("base", "", {"source": "source"}, "takes no source"),
    ],
)
def test_invalid_extension_of_artifact_is_rejected(project, base_name, keys, options, message):
    compile_source(str(project.root / "source"), project.root / "out", Recipe(name=base_name))
    with pytest.raises(KugiriError, match=message):
        project.build(keys, extends="out", **options)
