"""What each release pickled or saved still loads. Never write the fixtures again to pass."""

import gzip
import io
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import kugiri
from kugiri import Decompose, Segmenter, filters, load_dictionary, migrations

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMAT_1, RELEASE_2 = FIXTURES / "format-1", FIXTURES / "release-0.2.0"
ANALYZERS, VALUES = (
    pickle.loads(gzip.decompress((RELEASE_2 / "pickles" / f"{name}.pickle.gz").read_bytes()))
    for name in ("analyzers", "values")
)
PUBLIC_MODULES = {
    *("kugiri", "kugiri.corpus", "kugiri.errors", "kugiri.evaluation", "kugiri.explain"),
    *("kugiri.filters", "kugiri.search", "kugiri_formats.errors"),
    *("kugiri.integrations.spacy", "kugiri.integrations.transformers"),
}


def load_first_release(name):
    return pickle.loads((FORMAT_1 / "pickles" / f"{name}.pickle").read_bytes())


def load_value(name):
    return pickle.loads(VALUES[name])


def list_pickled_modules(value):
    modules = set()

    class RecordingUnpickler(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    RecordingUnpickler(io.BytesIO(pickle.dumps(value))).load()
    return {module for module in modules if module.startswith("kugiri")}


@pytest.mark.parametrize(
    "name", ["segmenter", "worker", "tokenizer", "readings", "korean", "chinese"]
)
def test_first_release_analyzer_gives_its_recorded_tokens(name):
    analyzer, text, expected = load_first_release("analyzers")[name]
    assert [(t.surface, t.start, t.end, t.pos) for t in analyzer.segment(text)] == expected


def test_first_release_results_keep_their_values(ipadic):
    values = load_first_release("values")
    assert values["tokens"] == ipadic.segment("😀 猫が鳴いた")
    assert [(t.byte_start, t.pos, t.base_form) for t in values["tokens"]][3] == (11, "動詞", "鳴く")
    assert values["dictionary"] is load_dictionary("ipadic")
    assert values["entry"] == ipadic.dictionary.lookup("今日")[0]
    assert values["decompose"] == Decompose(6)
    assert values["score"].f1 == 1
    assert values["path"].surfaces == ["猫", "が", "鳴く"]
    assert str(values["error"]) == "words.csv:3: a fault\n  hint: a hint"


@pytest.mark.parametrize("name", ["file", "compiled"])
def test_first_release_user_dictionary_keeps_every_row(name):
    segmenter = Segmenter(FORMAT_1 / "system", user_dictionary=load_first_release("values")[name])
    tokens = segmenter.segment("ぺけのぬぽぬ ぽなみ")
    assert [token.surface for token in tokens] == ["ぺけ", "の", "ぬ", "ぽぬ", "ぽなみ"]
    assert tokens[0].details == ("U", "ペケ")


def test_first_release_transformed_user_words_keep_their_surfaces():
    user_dictionary = load_first_release("values")["respelled"]
    segmenter = Segmenter(FORMAT_1 / "system", user_dictionary=user_dictionary)
    assert [(t.surface, t.is_unknown) for t in segmenter.segment("ぺこ")] == [("ぺこ", False)]


def add_base_form(surface, start, end, details):
    """Release 0.2.0 left the base form of an uncompiled user word as `*`; it is now the surface."""
    user_words = "ＮＡＢＥ－Ｘ", "NABE-X", "青鍋堂", "関西", "国際", "空港"
    if details[6] == "*" and surface in user_words:
        details = [*details[:6], surface, *details[7:]]
    return [surface, start, end, details]


def apply_recipe_changes(name, surface, start, end, details):
    """A pickle names its dictionary, so it gets the values that the recipes changed after 0.2.0."""
    if surface == "杭研" and details == ["n"]:
        details = ["nr"]
    elif surface == "杭":
        details = ["hang2" if value == "Hang2" else value for value in details]
    elif surface == "1,500" and name in ("preset-sudachi-search", "JoinNumbers"):
        details = [surface if value == "イチ,ゴレイレイ" else value for value in details]
    return [surface, start, end, details]


@pytest.mark.parametrize("name", ANALYZERS)
def test_analyzer_gives_its_recorded_tokens_and_pickles_through_public_names(name):
    data, text, expected = ANALYZERS[name]
    if name == "Compound":  # Release 0.2.0 left the reading of a compound as `*`.
        (details,) = [details for surface, _, _, details in expected if surface == "三万五千"]
        details[7] = "サンマンゴセン"
    analyzer = pickle.loads(data)
    if name in ("Segmenter-user-file", "Segmenter-user-list", "Segmenter-respelled"):
        expected = [add_base_form(*token) for token in expected]
    expected = [apply_recipe_changes(name, *token) for token in expected]
    if name == "SplitUnits":  # sudachi now joins the five tokens of 1,500.
        index = [token[:2] for token in expected].index(["1", 74])
        expected[index : index + 5] = [["1,500", 74, 79, expected[index][3][:6]]]
    for copy in (analyzer, pickle.loads(pickle.dumps(analyzer))):
        assert [
            [t.surface, t.start, t.end, list(t.details)] for t in copy.segment(text)
        ] == expected
    assert list_pickled_modules(analyzer) <= PUBLIC_MODULES


def test_results_keep_their_values(ipadic):
    tokens = load_value("tokens")
    assert tokens == ipadic.segment("😀 猫が鳴いた")
    assert (tokens[3].byte_start, tokens[3].byte_end, tokens[3].base_form) == (11, 17, "鳴く")
    assert load_value("unknown_token").is_unknown
    assert load_value("nbest") == ipadic.segment_nbest("猫が鳴く", 2)
    assert load_value("dictionary") is ipadic.dictionary
    assert load_value("entry") == ipadic.dictionary.lookup("今日")[0]
    assert load_value("decompose") == Decompose(6)
    assert load_value("score").f1 == 1
    assert load_value("path").surfaces == ["猫", "が", "鳴く"]
    assert [position.terms[0] for position in load_value("positions")] == ["猫", "鳴く"]
    assert load_value("sentence").words == ["猫", "が"]
    assert load_value("options").mode == "normal"
    errors = load_value("errors")
    assert all(isinstance(error, kugiri.KugiriError) for error in errors)
    assert str(errors[2]) == "words.csv:3: c\n  hint: d"


@pytest.mark.parametrize("name", sorted(VALUES.keys() - {"options"}))
def test_value_pickles_through_public_names(name):
    assert list_pickled_modules(load_value(name)) <= PUBLIC_MODULES


@pytest.mark.parametrize(
    ("name", "dictionary"),
    [("user_file", "ipadic"), ("user_list", "ipadic"), ("user_format", "jieba")],
)
def test_user_dictionary_keeps_its_words(name, dictionary):
    assert "青鍋堂" not in load_dictionary(dictionary)
    tokens = Segmenter(dictionary, user_dictionary=load_value(name)).segment("青鍋堂")
    assert [(token.surface, token.is_unknown) for token in tokens] == [("青鍋堂", False)]


def test_compiled_user_dictionary_keeps_its_words():
    for source in (RELEASE_2 / "compiled-user", load_value("user_compiled")):
        segmenter = Segmenter(FORMAT_1 / "system", user_dictionary=source)
        assert segmenter.surfaces("ぺけのぬぽぬ ぽなみ") == ["ぺけ", "の", "ぬ", "ぽぬ", "ぽなみ"]


def test_spacy_pipeline_keeps_its_options_and_words():
    import spacy

    for nlp in (spacy.load(RELEASE_2 / "spacy-pipeline"), load_value("spacy")):
        expected = ["青鍋堂", "と", "成田", "国際", "空港"]
        assert [token.text for token in nlp("青鍋堂と成田国際空港")] == expected
        assert [token.text for token in next(nlp.pipe(["青鍋堂と成田国際空港"]))] == expected


def test_transformers_tokenizer_keeps_its_ids():
    from kugiri.integrations.transformers import BertJapaneseTokenizer

    saved = BertJapaneseTokenizer.from_pretrained(RELEASE_2 / "bert-tokenizer")
    for tokenizer in (saved, load_value("bert")):
        assert tokenizer("本を読んだ")["input_ids"] == [2, 5, 6, 7, 8, 9, 3]


def test_every_public_filter_has_a_fixture():
    assert set(filters.__all__) - set(ANALYZERS) == {
        *("KoreanIrregularStems", "RemoveInvisible"),  # newer than the fixtures
        "CharacterFilter",
        "TokenFilter",
        "with_surface",
    }


@pytest.mark.parametrize(("old_name", "new_name"), migrations.MOVED_NAMES.items())
def test_each_moved_name_resolves_to_its_successor(old_name, new_name):
    find_class = pickle.Unpickler(io.BytesIO()).find_class
    assert find_class(*old_name.rsplit(".", 1)) is find_class(*new_name.rsplit(".", 1))


def test_old_pickle_loads_before_kugiri_is_imported():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)[0])"
    assert subprocess.check_output(
        [sys.executable, "-c", code], input=VALUES["decompose"]
    ).split() == [b"6"]
