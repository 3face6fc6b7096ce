import json
import pickle
import random
import sys

import pytest
import transformers
from transformers.models import bert_japanese
from transformers.models.auto import tokenization_auto

from kugiri import OptionError, SourceError
from kugiri.integrations.transformers import BertJapaneseTokenizer, register

FRAGMENTS = [
    *(
        "令和",
        "元年",
        "の",
        "は",
        "に",
        "もも",
        "すもも",
        "東京都",
        "読ん",
        "だ",
        "ない",
        "命令",
        "和室",
    ),
    *("ｶﾞｲﾄﾞ", "ＢＥＲＴ", "Tea", "㈱", "3.14", "。", "、", "😀", "a" * 30, "[MASK]", "ヷヸ"),
    *("\n", "\n", "\r\n", "\r", "\t", " ", "\u3000"),
]
_rng = random.Random(2)
TEXTS = ["", "令和元年", *("".join(_rng.choices(FRAGMENTS, k=8)) for _ in range(400))]


@pytest.fixture(scope="module")
def vocab_file(tmp_path_factory):
    """Write each character as a first and as a continuing subword, so ids reveal all boundaries."""
    characters = sorted({*"".join(FRAGMENTS), *"ガイドBERTbert(株)"} - set("\n\r\t \u3000"))
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    path = tmp_path_factory.mktemp("bert") / "vocab.txt"
    path.write_text("\n".join([*special, *characters, *("##" + c for c in characters)]), "utf-8")
    return str(path)


def build_arguments(mecab_dic="ipadic", **overrides):
    return {"word_tokenizer_type": "mecab", "mecab_kwargs": {"mecab_dic": mecab_dic}, **overrides}


def encode_texts(tokenizer):
    return tokenizer(TEXTS)["input_ids"]


@pytest.mark.parametrize(
    "options",
    [
        build_arguments("ipadic"),
        build_arguments("unidic_lite"),
        build_arguments(mecab_kwargs=None),
        build_arguments(do_lower_case=True, never_split=["Tea"]),
        build_arguments(mecab_kwargs={"mecab_dic": "ipadic", "normalize_text": False}),
        build_arguments("unidic_lite", subword_tokenizer_type="character"),
        build_arguments(do_word_tokenize=False),
        {"word_tokenizer_type": "basic"},
    ],
)
def test_ids_equal_those_with_fugashi(vocab_file, options, monkeypatch):
    expected = encode_texts(transformers.BertJapaneseTokenizer(vocab_file, **options))
    monkeypatch.setitem(sys.modules, "fugashi", None)
    kugiri_tokenizer = BertJapaneseTokenizer(vocab_file, **options)
    assert encode_texts(kugiri_tokenizer) == expected
    assert encode_texts(pickle.loads(pickle.dumps(kugiri_tokenizer))) == expected


def test_saved_tokenizer_loads_with_kugiri_and_with_fugashi(vocab_file, tmp_path, monkeypatch):
    kugiri_tokenizer = BertJapaneseTokenizer(vocab_file, **build_arguments(do_lower_case=True))
    kugiri_tokenizer.add_tokens(["東京都"])
    kugiri_tokenizer.save_pretrained(tmp_path)
    transformers.BertConfig().save_pretrained(tmp_path)
    fugashi_tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert type(fugashi_tokenizer) is transformers.BertJapaneseTokenizer
    assert encode_texts(fugashi_tokenizer) == encode_texts(kugiri_tokenizer)

    monkeypatch.setitem(sys.modules, "fugashi", None)
    assert encode_texts(BertJapaneseTokenizer.from_pretrained(tmp_path)) == encode_texts(
        kugiri_tokenizer
    )
    # These undo `register` after the test, on Transformers 5 and 4 respectively.
    monkeypatch.setattr(tokenization_auto, "REGISTERED_TOKENIZER_CLASSES", {}, raising=False)
    monkeypatch.setattr(bert_japanese, "BertJapaneseTokenizer", type(fugashi_tokenizer))
    register()
    loaded = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert type(loaded) is BertJapaneseTokenizer
    assert encode_texts(loaded) == encode_texts(kugiri_tokenizer)


@pytest.mark.parametrize(
    "settings", [{"mecab_dic": "unidic"}, {"mecab_dic": "ipadic", "mecab_option": "-d neologd"}]
)
def test_unknown_mecab_dictionary_requires_kugiri_dictionary_which_is_saved(
    vocab_file, settings, tmp_path
):
    options = build_arguments(mecab_kwargs=settings)
    with pytest.raises(OptionError, match="kugiri_dictionary="):
        BertJapaneseTokenizer(vocab_file, **options)
    tokenizer = BertJapaneseTokenizer(vocab_file, kugiri_dictionary="ipadic", **options)
    tokenizer.save_pretrained(tmp_path)
    assert BertJapaneseTokenizer.from_pretrained(tmp_path).tokenize("令和") == ["令", "##和"]


def create_with_option(vocab_file, mecab_option, **arguments):
    settings = {"mecab_dic": "ipadic", "mecab_option": mecab_option}
    return BertJapaneseTokenizer(vocab_file, **build_arguments(mecab_kwargs=settings), **arguments)


USER_ROW = "もも和室,1285,1285,-5000,名詞,一般,*,*,*,*,もも和室,モモワシツ,モモワシツ\n"
USER_SUBWORDS = ["も", "##も", "##和", "##室"]


@pytest.mark.parametrize("dictionary", [None, "ipadic"])
def test_user_words_of_mecab_option_are_used_and_saved(vocab_file, tmp_path, dictionary):
    (words := tmp_path / "my words.csv").write_text(USER_ROW, "utf-8")
    (rc_file := tmp_path / "mecabrc").write_text(f"; comment\nuserdic = {words}\n", "utf-8")
    for option, paths in (f'-u "{words}"', None), (f"-r {rc_file}", None), ("-u absent.dic", words):
        tokenizer = create_with_option(
            vocab_file, option, kugiri_dictionary=dictionary, kugiri_user_dictionary=paths
        )
        tokenizer.save_pretrained(tmp_path)
        assert tokenizer.tokenize("もも和室") == USER_SUBWORDS
        assert BertJapaneseTokenizer.from_pretrained(tmp_path).tokenize("もも和室") == USER_SUBWORDS


@pytest.mark.parametrize("dictionary", [None, "ipadic"])
def test_mecab_option_is_never_ignored(vocab_file, dictionary):
    with pytest.raises(SourceError, match=r"(?s)absent\.dic.*kugiri_user_dictionary="):
        create_with_option(vocab_file, "-u absent.dic", kugiri_dictionary=dictionary)
    with pytest.raises(OptionError, match="-M"):
        create_with_option(vocab_file, "-M 3", kugiri_dictionary=dictionary)


def test_released_tokenizer_with_built_in_user_words_loads(vocab_file, tmp_path):
    arguments = {"kugiri_dictionary": "ipadic", "kugiri_user_dictionary": []}
    create_with_option(vocab_file, "-u absent.dic", **arguments).save_pretrained(tmp_path)
    config = json.loads((path := tmp_path / "tokenizer_config.json").read_text("utf-8"))
    del config["kugiri_user_dictionary"]  # Release 0.2.0 saved only `kugiri_dictionary`.
    path.write_text(json.dumps(config), "utf-8")
    assert BertJapaneseTokenizer.from_pretrained(tmp_path).tokenize("令和") == ["令", "##和"]
    with pytest.raises(SourceError, match=r"absent\.dic"):
        BertJapaneseTokenizer.from_pretrained(tmp_path, kugiri_dictionary="unidic")
