"""Words that are built into an artifact behave as the same words do in a user dictionary."""

import itertools
import json
import math
import pickle
import random
import shutil
import subprocess

import pytest
from click.testing import CliRunner

from kugiri import ArtifactError, OptionError, Segmenter, Tokenizer, UserDictionary, load_dictionary
from kugiri.cli.app import kugiri
from kugiri.corpus import Sentence
from kugiri.filters import SplitUnits
from kugiri_builder.convert.export import export_sources
from kugiri_builder.convert.flatten import flatten_artifact, read_flat_rows, restore_extension
from kugiri_builder.extend import extend_artifact
from kugiri_formats.reader import read_artifact
from kugiri_formats.verification import verify_artifact
from kugiri_formats.writer import write_artifact
from tests.support.models import ToyModel

IPADIC_WORDS = [
    *("イタリア語", "事業年度", "ＮＡＢＥ－Ｘ", "Acme Cloud", "霞ケ関ビル", "東京"),
    ("鍋奉行", "名詞", "ナベブギョウ"),
    ("ググる", "動詞", "ググル"),
    ("東京スカイツリー", "東京 スカイツリー", "トウキョウ スカイツリー", "カスタム名詞"),
]
#: Per dictionary: the words to add, the words to remove, and a text that contains both.
CASES = {
    "ipadic": (
        IPADIC_WORDS,
        ["関西国際空港"],
        "ＮＡＢＥ－ＸとNABE-Xの事業年度を関西国際空港の鍋奉行が東京スカイツリーでググった",
    ),
    "sudachi": (
        ["Acme Cloud", "青鍋堂"],
        ["Xマス", "公務"],
        "国家公務員が青鍋堂のXマスとxマスをACME CLOUDとAcme Cloudで買う公務",
    ),
    "ko-dic": (
        ["푸른냄비", ("쿠기리", "NNP")],
        ["대한민국"],
        "대한민국에서 쿠기리가 푸른냄비를 샀다",
    ),
    "jieba": (["杭研大厦", "ＡＩ芯片"], ["网易"], "他来到了网易杭研大厦买AI芯片"),
    "cc-cedict": ([("云原生", "500", "nz"), ("科学院", "0")], ["中国"], "中国科学院的云原生"),
}
OPTION_SETS = [
    *({"mode": mode} for mode in ("normal", "decompose", "search", "full")),
    {"compat": "mecab"},
    {"algorithm": "mmseg"},
]


def describe_tokens(tokenizer, text):
    return [(token.surface, token.start, token.details) for token in tokenizer.segment(text)]


def extend_dictionary(base, output, words=(), removed_words=()):
    extend_artifact(load_dictionary(base).path, output, [UserDictionary(words)], removed_words)
    return output


@pytest.fixture(scope="module")
def extended_ipadic(tmp_path_factory):
    return extend_dictionary("ipadic", tmp_path_factory.mktemp("ipadic"), *CASES["ipadic"][:2])


@pytest.fixture
def extended_toy(tmp_path):
    model = ToyModel(1)
    words = ["山川ab", ("川山1", "川 山1", "a b", "N")]
    base = model.compile(tmp_path / "toy")
    return extend_dictionary(base, tmp_path / "extended", words, sorted(model.words)[:2])


@pytest.mark.parametrize("name", CASES)
def test_tokens_equal_those_of_user_words_in_every_mode_and_preset(name, tmp_path):
    words, removed_words, text = CASES[name]
    extended = extend_dictionary(name, tmp_path / "out", words, removed_words)
    changes = {"user_dictionary": words, "remove_words": removed_words}
    assert Segmenter(extended).surfaces(text) != Segmenter(name).surfaces(text)
    for options in OPTION_SETS:
        try:
            expected = describe_tokens(Segmenter(name, **changes, **options), text)
        except OptionError:  # The dictionary's algorithm lacks this option.
            continue
        assert describe_tokens(Segmenter(extended, **options), text) == expected
    for preset in load_dictionary(name).metadata["presets"]:
        actual, expected = (
            Tokenizer.preset(extended, preset),
            Tokenizer.preset(name, preset, **changes),
        )
        assert describe_tokens(actual, text) == describe_tokens(expected, text)
        for word in text, *(word for word in words if isinstance(word, str)):
            assert actual.positions(word, query=True) == expected.positions(word, query=True)
    shutil.rmtree(extended)


@pytest.mark.parametrize("seed", range(5))
def test_result_does_not_depend_on_where_words_are_added(seed, tmp_path):
    model, rng = ToyModel(seed), random.Random(seed)
    base, text = model.compile(tmp_path / "toy"), model.generate_text(600)
    spans = (text[start : start + rng.randint(2, 5)] for start in rng.sample(range(590), 60))
    words = [word for word in dict.fromkeys(spans) if word.isalnum()]
    first, second, removed_words = words[::2], words[1::2], rng.sample(sorted(model.words), 3)
    parent = extend_dictionary(base, tmp_path / "parent", first, removed_words)
    child = extend_dictionary(parent, tmp_path / "child", second)
    compiled = UserDictionary(second).compile(parent, tmp_path / "compiled")

    expected = Segmenter(base, user_dictionary=first + second, remove_words=removed_words)
    assert expected.surfaces(text) != Segmenter(parent).surfaces(text)
    for segmenter in (
        Segmenter(child),
        Segmenter(parent, user_dictionary=second),
        Segmenter(parent, user_dictionary=compiled),
        Segmenter(parent).with_words(second),
    ):
        assert describe_tokens(segmenter, text) == describe_tokens(expected, text)
    merged = extend_dictionary(base, tmp_path / "merged", first + second, removed_words)
    assert read_artifact(child).metadata == read_artifact(merged).metadata


def test_built_in_word_and_conjugated_form_can_be_removed(extended_ipadic, tmp_path):
    removed_words, text = ["鍋奉行", "ググっ"], "鍋奉行がググった"
    child = extend_dictionary(extended_ipadic, tmp_path / "child", [], removed_words)
    for segmenter in Segmenter(child), Segmenter(extended_ipadic, remove_words=removed_words):
        assert not set(removed_words) & set(segmenter.surfaces(text))
        assert segmenter.surfaces("ググれば事業年度") == ["ググれ", "ば", "事業年度"]


@pytest.mark.parametrize(
    ("name", "word", "missing_word"),
    [("sudachi", "Ｘマス", "Qマス"), ("jieba", "杭研", "的了的")],
)
def test_removal_warns_only_if_it_has_no_effect(name, word, missing_word, tmp_path, caplog):
    assert word not in load_dictionary(name)
    shutil.rmtree(extend_dictionary(name, tmp_path / "out", [], [word, missing_word]))
    assert caplog.messages == [f"remove_words: the dictionary has no {missing_word!r}"]


def test_removed_word_remains_a_unit_of_longer_words(tmp_path):
    extended = extend_dictionary("sudachi", tmp_path / "out", [], ["暮し"])
    assert Tokenizer(extended, [], [SplitUnits("A")])("1人暮し") == ["1人", "暮し"]
    assert "暮し" not in load_dictionary(extended)
    shutil.rmtree(extended)


def test_pickled_segmenter_keeps_built_in_words(extended_ipadic):
    tokenizer = Tokenizer.preset(extended_ipadic, "nouns")
    for original in tokenizer, tokenizer.segmenter, tokenizer.segmenter.with_words(["青鍋堂"]):
        assert pickle.loads(pickle.dumps(original)).surfaces("NABE-X") == ["NABE-X"]


def test_opening_neither_parses_nor_compiles_words(extended_toy, monkeypatch):
    for name in ("extension.parse_source_words", "dictionary.compile_user_lexicon"):
        monkeypatch.setattr(f"kugiri.user_dictionary.{name}", None)
    assert Segmenter(extended_toy).surfaces("山川ab") == ["山川ab"]


def test_base_files_are_unchanged(extended_ipadic):
    base, extended = (load_dictionary(name).metadata for name in ("ipadic", extended_ipadic))
    (added_file,) = extended["files"].keys() - base["files"].keys()
    assert added_file.startswith("extension-")
    assert (base["format_version"], extended["format_version"]) == (1, 2)
    assert extended["files"] | base["files"] == extended["files"]


def test_queries_include_added_words_and_exclude_removed_ones(extended_ipadic):
    dictionary, base = Segmenter(extended_ipadic).dictionary, load_dictionary("ipadic")
    assert [entry.details[7] for entry in dictionary.lookup("鍋奉行")] == ["ナベブギョウ"]
    assert dictionary.lookup("東京") == base.lookup("東京")
    words = ["ググっ", "事業年度", "事業年", "関西国際空港", ""]
    assert [word in dictionary for word in words] == [True, True, False, False, False]
    assert dictionary.complete("事業") == sorted([*base.complete("事業"), "事業年度"])
    assert dictionary.complete("関西国際", 1) == base.complete("関西国際")[1:2] != []
    assert dictionary.similar("霞ヶ関ビル") == [*base.similar("霞ヶ関ビル"), "霞ケ関ビル"]
    assert dictionary.similar("関西国際空港") == []


def test_lookup_shows_changed_frequencies(tmp_path):
    rows = [("中国", "9"), ("科学院", "0"), ("研究", "5", "nz")]
    dictionary = load_dictionary(extend_dictionary("jieba", tmp_path / "out", rows))
    total = dictionary.metadata["frequencies"]["total"]
    assert [entry.cost for entry in dictionary.lookup("中国")] == [round(1e6 * math.log(total / 9))]
    assert [entry.details[0] for entry in dictionary.lookup("研究")] == ["nz"]
    assert "科学院" not in dictionary
    assert "科学院" not in dictionary.complete("科学院")
    rows, base_rows = (read_flat_rows(d)[0] for d in (dictionary, load_dictionary("jieba")))
    changed = base_rows.join(rows, base_rows.columns, how="anti")
    assert sorted(changed["surface"]) == ["中国", "研究", "科学院"]


def test_info_counts_changes(extended_ipadic):
    output = " ".join(CliRunner().invoke(kugiri, ["info", str(extended_ipadic)]).stdout.split())
    assert "added entries 18, of 16 surfaces adjusted entries 1 removed words 1" in output


def test_added_word_is_its_own_base_form(extended_ipadic):
    tokens = Segmenter(extended_ipadic).segment("東京スカイツリーの事業年度")
    assert [token.details[6] for token in tokens] == ["東京", "スカイツリー", "の", "事業年度"]


def test_export_gives_costs_that_win_in_mecab_and_names_the_rest(
    tmp_path, compile_with_mecab, corpus, caplog
):
    batch = Segmenter("ipadic").segment_batch(corpus("ja-*")[:3000])
    compounds = dict.fromkeys(
        left.surface + right.surface
        for tokens in batch
        for left, right in itertools.pairwise(tokens)
        if left.pos == right.pos == "名詞" and left.end == right.start
    )
    words = [*IPADIC_WORDS, *list(compounds)[:500], "研究" * 100]
    stated = UserDictionary([("本を読む", "1285", "1285", "30000", "名詞")])
    extend_artifact(
        load_dictionary("ipadic").path,
        tmp_path / "out",
        [UserDictionary(words), stated],
        ["関西国際空港"],
    )
    assert "split even on their own" in caplog.text
    caplog.clear()
    (sources := tmp_path / "sources").mkdir()
    export_sources(tmp_path / "out", sources)

    surfaces = [word if isinstance(word, str) else word[0] for word in words] + ["本を読む"]
    command = ["mecab", "-d", compile_with_mecab(sources), "-F%m|", "-U%m|", "-E\\n"]
    lines = "\n".join([*surfaces, "関西国際空港", ""])
    *results, removed = subprocess.check_output(command, input=lines, encoding="utf-8").splitlines()
    expected = {word: f"{word}|" for word in surfaces} | {"東京スカイツリー": "東京|スカイツリー|"}
    failures = [
        word for word, result in zip(surfaces, results, strict=True) if result != expected[word]
    ]
    assert "本を読む" in failures
    assert len(failures) <= 3 < len(surfaces) / 50
    assert caplog.messages[0].endswith(": " + ", ".join(map(repr, failures)))
    assert removed == "関西|国際|空港|"


def test_extension_survives_training_unless_the_corpus_contradicts_it(
    build_toy_dictionary, tmp_path
):
    base = build_toy_dictionary(*(f"{char},100" for char in "山川海空森雲"), "森雲,100")
    words = ["山川", "海空", ("川海", "custom")]
    seed = load_dictionary(extend_dictionary(base, tmp_path / "seed", words, ["森雲"]))
    flat = flatten_artifact(seed.path, tmp_path)
    assert load_dictionary(flat).complete() == seed.complete()
    corpus = [Sentence("山川森海空", ["山川", "森", "海", "空"], [()] * 4, "corpus", 1)]
    restore_extension(seed, flat, corpus)
    restored = load_dictionary(flat)
    assert restored.complete() == seed.complete()
    assert [entry.details for entry in restored.lookup("川海")] == [("custom",)]
    assert json.loads(restored.get_source_words().rows)[0] == ["山川", "川海"]


def test_corrupt_base_is_not_copied(extended_toy, tmp_path):
    (path,) = extended_toy.glob("matrix-*")
    path.write_bytes(b"\x01\x02" + path.read_bytes()[2:])
    with pytest.raises(ArtifactError, match=f"{path.name} is corrupt"):
        extend_dictionary(extended_toy, tmp_path / "child", ["ab"])


def test_altered_byte_in_extension_is_reported(extended_toy):
    (path,) = extended_toy.glob("extension-*")
    original = path.read_bytes()
    for layout in read_artifact(extended_toy).metadata["files"][path.name]["arrays"].values():
        data = bytearray(original)
        data[layout["offset"]] ^= 1
        path.write_bytes(data)
        with pytest.raises(ArtifactError, match=f"{path.name} is corrupt"):
            Segmenter(extended_toy)


@pytest.mark.parametrize("name", ["user.hidden", "trie.first_entry", "features.0"])
def test_index_out_of_range_is_rejected_despite_valid_hash(extended_toy, name):
    _, metadata, arrays = read_artifact(extended_toy)
    array = arrays[f"extension.{name}"] = arrays[f"extension.{name}"].copy()
    array[0] = 1 << 20
    write_artifact(extended_toy, metadata, arrays)
    for open_artifact in Segmenter, verify_artifact:
        with pytest.raises(
            ArtifactError, match=rf"extension-\w+\.bin is corrupt: extension\.{name}"
        ):
            open_artifact(extended_toy)
