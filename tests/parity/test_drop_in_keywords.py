"""Compare the drop-in module's keywords with those of jieba.analyse."""

import jieba.analyse as real_analyse
import jieba.posseg as real_posseg
import pytest

from kugiri import SourceError
from kugiri.integrations.jieba import analyse, posseg
from tests.support.jieba_peers import create_jieba_tokenizer


@pytest.fixture(scope="module")
def documents(corpus):
    lines = corpus("zh-gsd")[:500]
    return [*lines, "".join(lines[:100]), "", "。", "The cat AND the 猫咪 of 北京"]


@pytest.fixture
def real_tfidf(monkeypatch):
    extractor = real_analyse.default_tfidf
    monkeypatch.setattr(extractor, "tokenizer", create_jieba_tokenizer())
    return extractor


def test_tables_equal_those_of_jieba(real_tfidf):
    assert analyse.default_tfidf.idf_freq == real_tfidf.idf_freq
    assert analyse.default_tfidf.median_idf == real_tfidf.median_idf
    assert analyse.default_tfidf.stop_words == real_tfidf.STOP_WORDS


@pytest.mark.parametrize("options", [{"topK": 3}, {"topK": None, "withWeight": True}])
def test_extract_tags_is_equal(real_tfidf, documents, options):
    for text in documents:
        assert analyse.extract_tags(text, **options) == real_tfidf.extract_tags(text, **options)


class SameTags:
    """Gives jieba the drop-in module's pairs, because the two posseg have different HMMs."""

    def cut(self, text):
        return [real_posseg.pair(*item) for item in posseg.cut(text)]


@pytest.mark.parametrize("with_flag", [False, True])
@pytest.mark.parametrize("name", ["extract_tags", "textrank"])
def test_keywords_by_tag_are_equal_given_the_same_tags(documents, monkeypatch, name, with_flag):
    monkeypatch.setattr(real_analyse.default_tfidf, "postokenizer", SameTags())
    monkeypatch.setattr(real_analyse.default_textrank, "tokenizer", SameTags())
    options = {"withWeight": True, "allowPOS": ("n", "ns", "v", "eng"), "withFlag": with_flag}
    for text in documents[-150:]:
        actual, expected = (getattr(m, name)(text, **options) for m in (analyse, real_analyse))
        assert repr(actual) == repr(expected)


def test_custom_table_and_stop_words_are_equal(tmp_path):
    (tmp_path / "idf.txt").write_text("北京 2.5\n天安门 9\n广场 4\n", "utf-8")
    (tmp_path / "stop.txt").write_text("广场\n", "utf-8")
    results = []
    for module in (analyse, real_analyse):
        extractor = module.TFIDF(str(tmp_path / "idf.txt"))
        if module is real_analyse:
            extractor.tokenizer = create_jieba_tokenizer()
        extractor.set_stop_words(str(tmp_path / "stop.txt"))
        results.append(extractor.extract_tags("北京的天安门，广场很漂亮", withWeight=True))
    assert results[0] == results[1] == [("天安门", 3), ("很漂亮", 4 / 3), ("北京", 2.5 / 3)]


@pytest.mark.parametrize("text", ["北京 2\n广场\n", "北京 2\n广场 nan\n", "\n词 权重\n"])
def test_invalid_idf_line_is_reported(tmp_path, text):
    (tmp_path / "idf.txt").write_text(text, "utf-8")
    with pytest.raises(SourceError, match=r"idf\.txt:2: expected a word and its IDF"):
        analyse.TFIDF(tmp_path / "idf.txt")
