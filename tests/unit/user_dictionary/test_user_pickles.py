"""A pickle holds only a user dictionary's words, and those of release 0.2.0 keep theirs."""

import gzip
import json
import pickle
from pathlib import Path

import pytest

from kugiri import Segmenter, Tokenizer, UserDictionary, load_dictionary
from kugiri.filters import Normalize

RELEASED_CASES = pickle.loads(
    gzip.decompress(
        (
            Path(__file__).parents[2] / "fixtures/release-0.2.0-user-files/files.pickle.gz"
        ).read_bytes()
    )
)
SUDACHI_HEADER = "IndexForm,LeftId,UserData,POS1,ReadingForm"


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("ipadic", "# SECRET\n青鍋堂", None),
        ("ipadic", "青鍋堂,名詞\n# SECRET\n朝鍋,朝 鍋,アサ ナベ,名詞 # SECRET", None),
        ("ipadic", "#SECRET\n青鍋堂,青鍋堂,アオナベドウ,名詞 # SECRET", None),
        ("ipadic", "SECRET\nword,note,SECRET\n青鍋堂,SECRET,SECRET", None),
        ("ipadic", "品名,SECRET\n青鍋堂,SECRET", "word=品名"),
        ("ipadic", "SECRET,青鍋堂", "word=2"),
        ("ipadic", "!Microsoft IME\n!Name:SECRET\nあお\t青鍋堂\t名詞\tSECRET", None),
        ("ipadic", "あお\t青鍋堂\t名詞\nひみつ\tSECRET\t抑制単語", None),
        ("sudachi", f"{SUDACHI_HEADER}\n青鍋堂,1,SECRET,名詞,アオ", None),
        ("ko-dic", "#SECRET\n青鍋堂\n세종시 세종 시 # SECRET", None),
        ("ko-dic", "#SECRET\n青鍋堂\tNNP\t3.0\t# SECRET", None),
        ("jieba", "# SECRET\n青鍋堂 5 n", None),
    ],
)
def test_pickle_holds_no_path_comment_or_unread_column(tmp_path, name, content, columns):
    (path := tmp_path / "SECRET.csv").write_text(content, "utf-8")
    source = UserDictionary(path, columns=columns)
    expected = Segmenter(name, user_dictionary=source).segment("青鍋堂")
    assert [token.surface for token in expected] == ["青鍋堂"]
    for user_dictionary in source, UserDictionary(source.compile(name, tmp_path / "SECRET")):
        segmenter = Segmenter(name, user_dictionary=user_dictionary)
        for value in user_dictionary, segmenter, Tokenizer(segmenter, [Normalize("nfkc")]):
            data = pickle.dumps(value)
            assert b"SECRET" not in data and "SECRET".encode("utf-16-le") not in data
        copy = pickle.loads(pickle.dumps(user_dictionary))
        assert Segmenter(name, user_dictionary=copy).segment("青鍋堂") == expected


@pytest.mark.parametrize("index", range(len(RELEASED_CASES)))
def test_released_pickle_gives_the_words_that_it_gave_then(index):
    name, data, expected = RELEASED_CASES[index]
    user_dictionary = pickle.loads(data)
    repickled = pickle.dumps(user_dictionary)
    assert b"words.csv" not in repickled and b"# note" not in repickled
    for copy in user_dictionary, pickle.loads(repickled):
        assert json.loads(copy.parse(load_dictionary(name)).words.to_bytes()) == expected


@pytest.mark.parametrize("name", ["protect", "table"])
def test_released_segmenter_keeps_its_patterns_and_words(name):
    path = Path(__file__).parents[2] / "fixtures/release-0.2.0-user-files/segmenters.pickle.gz"
    data, text, expected = pickle.loads(gzip.decompress(path.read_bytes()))[name]
    segmenter = pickle.loads(data)
    for copy in segmenter, segmenter.replace(threads=1), pickle.loads(pickle.dumps(segmenter)):
        assert [(token.surface, token.pos) for token in copy.segment(text)] == expected


def test_pickled_segmenter_and_spacy_tokenizer_hold_only_parsed_words(tmp_path):
    import spacy

    # Only a dictionary shows that this is an IME's file, in which `#` starts a comment.
    (path := tmp_path / "SECRET.txt").write_text("#SECRET\nあおなべどう\t青鍋堂", "utf-8")
    options = {"dictionary": "ipadic", "user_dictionary": str(path)}
    config = {"nlp": {"tokenizer": {"@tokenizers": "kugiri.Tokenizer.v1", **options}}}
    tokenizer = spacy.blank("ja", config=config).tokenizer
    assert b"SECRET" not in pickle.dumps([Segmenter(**options), tokenizer]) + tokenizer.to_bytes()
    copy = pickle.loads(pickle.dumps(tokenizer))
    assert (len(copy("青鍋堂")), copy.to_bytes()) == (1, tokenizer.to_bytes())
