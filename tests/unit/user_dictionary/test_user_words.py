"""The effect of user words on segmentation."""

import copy
import pickle

import pytest

from kugiri import KugiriError, Segmenter, Tokenizer, UserDictionary
from kugiri.algorithms.selection import ALGORITHMS
from kugiri.explain import Explanation
from kugiri.filters import Normalize

SENTENCES = {
    "ipadic": ("鍋奉行", "昨日は{}が来た"),
    "unidic": ("鍋奉行", "昨日は{}が来た"),
    "ko-dic": ("냄비대장", "어제 {}에게 갔다"),
    "cc-cedict": ("火锅队长", "昨天{}来了"),
    "jieba": ("火锅队长", "昨天{}来了"),
}


def get_surfaces_and_details(segmenter, text):
    return [(token.surface, tuple(token.details)) for token in segmenter.segment(text)]


@pytest.mark.parametrize(
    ("dictionary_name", "algorithm"),
    # The jieba algorithm needs frequencies.
    [(name, a) for name in SENTENCES for a in ALGORITHMS if a != "jieba" or name == "jieba"],
)
def test_bare_word_is_one_token_in_a_sentence(dictionary_name, algorithm):
    word, sentence = SENTENCES[dictionary_name]
    segmenter = Segmenter(dictionary_name, algorithm=algorithm)
    assert word not in segmenter.surfaces(sentence.format(word))
    for user_word in word, "Blue Kettle", "鍋1,000", "鍋、釜。":
        assert user_word in segmenter.replace(user_dictionary=[user_word]).surfaces(
            sentence.format(user_word)
        )


@pytest.mark.parametrize(
    "numbers", [("", "", ""), (None, None, None), (-1, -1, -500), (1285, 1285, ""), ("", "", -500)]
)
def test_blank_ids_and_cost_are_inferred_and_explicit_ones_kept(numbers):
    segmenter = Segmenter("ipadic", user_dictionary=[("鍋奉行", *numbers, "名詞", "一般")])
    assert "鍋奉行" in segmenter.surfaces("昨日は鍋奉行が来た")
    if numbers[2] == -500:
        matrix = segmenter.dictionary.arrays["matrix"]
        assert segmenter.segment_nbest("鍋奉行", 1)[0][1] == matrix[1285, 0] - 500 + matrix[0, 1285]


def test_korean_ids_follow_the_final_consonant():
    segmenter = Segmenter("ko-dic", user_dictionary=["냄비대장", "냄비나라"])
    finals = [segmenter.segment(word)[0].details[2] for word in ("냄비대장", "냄비나라")]
    assert finals == ["T", "F"]


@pytest.mark.parametrize("word", ["Blue Kettle", "Wi-Fi", "COVID-19"])
def test_latin_name_is_one_token_before_any_korean_particle(word):
    segmenter = Segmenter("ko-dic", user_dictionary=[word])
    for particle in "이가을를은는":
        assert word in segmenter.surfaces(f"어제 {word}{particle} 왔다")


def test_bare_system_word_keeps_its_features(ipadic):
    segmenter = ipadic.replace(user_dictionary=["東京", "走る"])
    assert get_surfaces_and_details(segmenter, "東京を走る") == get_surfaces_and_details(
        ipadic, "東京を走る"
    )


def test_short_latin_word_does_not_split_an_alphanumeric_run(dictionary_name):
    segmenter = Segmenter(dictionary_name, user_dictionary=["AI", "20"])
    assert segmenter.surfaces("MAIL AIR AI 12034") == Segmenter(dictionary_name).surfaces(
        "MAIL AIR AI 12034"
    )


def test_kuromoji_row_is_output_as_its_segments(ipadic):
    segmenter = ipadic.replace(user_dictionary=[("朝鍋会", "朝 鍋会", "アサ ナベカイ", "催し")])
    tokens = [(t.start, t.end, t.pos, t.reading) for t in segmenter.segment("あの朝鍋会")]
    assert tokens[1:] == [(2, 3, "催し", "アサ"), (3, 5, "催し", "ナベカイ")]


def test_removed_word_matches_only_as_a_user_word(ipadic):
    segmenter = ipadic.replace(remove_words=["関西国際空港", "no such word"])
    assert segmenter.surfaces("関西国際空港") == ["関西", "国際", "空港"]
    assert segmenter.replace(user_dictionary=["関西国際空港"]).surfaces("関西国際空港") == [
        "関西国際空港"
    ]


@pytest.mark.parametrize("is_compiled", [False, True])
def test_words_are_normalised_like_the_text(tmp_path, is_compiled):
    words = UserDictionary(["ＮＡＢＥ－Ｘ", ("ｶﾞｽ鍋会", "ｶﾞｽ 鍋会", "", "名詞")])
    user_dictionary = words.compile("ipadic", tmp_path / "words") if is_compiled else words
    tokenizer = Tokenizer(Segmenter("ipadic", user_dictionary=user_dictionary), [Normalize("nfkc")])
    assert tokenizer.surfaces("ＮＡＢＥ－ＸとNABE-Xとガス鍋会") == (
        ["NABE-X", "と", "NABE-X", "と", "ガス", "鍋会"]
    )


def test_path_through_unselected_word_costs_more_than_the_best_path(ipadic):
    segmenter = ipadic.replace(user_dictionary=[("鍋奉行", 1285, 1285, 30000, "名詞")])
    explanation = Explanation(segmenter, "鍋奉行だ")
    alternative = explanation.path_through(["鍋奉行"])
    assert "鍋奉行" in alternative.surfaces and "鍋奉行" not in explanation.best.surfaces
    assert alternative.cost > explanation.best.cost


def test_compiled_words_equal_their_source(dictionary_name, tmp_path):
    word, sentence = SENTENCES[dictionary_name]
    words = UserDictionary([word, "中国", "AI", ("朝鍋会", "朝 鍋会", "a b", "x")])
    text = sentence.format(word) + "中国MAIL朝鍋会"
    compiled_directory = words.compile(dictionary_name, tmp_path / "words")
    assert get_surfaces_and_details(
        Segmenter(dictionary_name, user_dictionary=compiled_directory), text
    ) == get_surfaces_and_details(Segmenter(dictionary_name, user_dictionary=words), text)


def test_cost_tie_prefers_compiled_words(tmp_path):
    def build_user_dictionary(tag):
        return UserDictionary([("鍋奉行", 1285, 1285, 0, tag)])

    compiled_directory = build_user_dictionary("compiled").compile("ipadic", tmp_path / "words")
    for user_dictionaries in (
        [build_user_dictionary("plain"), compiled_directory],
        [compiled_directory, build_user_dictionary("plain")],
    ):
        assert (
            Segmenter("ipadic", user_dictionary=user_dictionaries).segment("鍋奉行")[0].pos
            == "compiled"
        )


def test_mismatched_or_corrupt_compiled_dictionary_is_rejected(tmp_path):
    compiled_directory = UserDictionary(["鍋奉行"]).compile("ipadic", tmp_path / "words")
    with pytest.raises(KugiriError, match=r"compiled for ipadic.*with unidic"):
        Segmenter("unidic", user_dictionary=compiled_directory)
    compiled_directory = UserDictionary(["鍋奉行"]).compile("ipadic", tmp_path / "other")
    [file] = compiled_directory.glob("user-*")
    file.write_bytes(file.read_bytes()[::-1])
    with pytest.raises(KugiriError, match=file.name):
        Segmenter("ipadic", user_dictionary=compiled_directory)


def test_copies_contain_user_words_but_not_the_system_dictionary(tmp_path):
    (path := tmp_path / "words.txt").write_text("鍋奉行\n", "utf-8")
    compiled_directory = UserDictionary(["朝鍋会"]).compile("ipadic", tmp_path / "compiled")
    segmenter = Segmenter(
        "ipadic",
        user_dictionary=[path, compiled_directory, "Blue Kettle"],
        remove_words=["関西国際空港"],
    )
    path.unlink()
    compiled_size = sum(file.stat().st_size for file in compiled_directory.iterdir())
    pickled = pickle.dumps(segmenter)
    assert len(pickled) < compiled_size + 10_000
    for clone in pickle.loads(pickled), copy.deepcopy(segmenter):
        assert clone.surfaces("鍋奉行と朝鍋会とBlue Kettleと関西国際空港") == (
            ["鍋奉行", "と", "朝鍋会", "と", "Blue Kettle", "と", "関西", "国際", "空港"]
        )
