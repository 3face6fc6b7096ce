"""Run the same programs on jieba and on its drop-in module."""

import io
import random
import re

import jieba as real_jieba
import jieba.posseg as real_posseg
import pytest

from kugiri import SourceError
from kugiri.integrations import jieba
from kugiri.integrations.jieba import posseg, vocabulary
from tests.support.jieba_peers import create_jieba_tokenizer, list_pairs
from tests.support.texts import SENTENCES

FRAGMENTS = [
    *["南京市长江大桥", "他来到了网易杭研大厦", "AT&T", "C++", "3.5%", "a-b", "5", "x", "v2.0"],
    *["，", "。”", " ", "\r\n", "\u3000", "あ", "_", "γ射线", "的", "龘"],
]
USER_FILE = (
    "云计算 5\n李小福 2 nr\n创新办 3 i\n\neasy_install 3 eng\n好用 300\n"
    "韩玉赏鉴 3 nz\n台中\n凱特琳 nz\nEdu Trust认证 2000\napp\n"
)
USER_TEXT = (
    "李小福是创新办主任也是云计算方面的专家，easy_install 好用，台中的凱特琳有Edu Trust认证apple"
)


@pytest.fixture(scope="module")
def texts(corpus):
    rng = random.Random(1)
    mixed = ["".join(rng.choices(FRAGMENTS, k=rng.randint(0, 8))) for _ in range(200)]
    return [*corpus("zh-gsd")[:500], *SENTENCES["zh"], *mixed]


@pytest.fixture
def tokenizers(monkeypatch):
    monkeypatch.setattr(real_jieba.finalseg, "Force_Split_Words", set())
    return create_jieba_tokenizer(), jieba.Tokenizer()


@pytest.fixture(scope="module")
def real_tagger():
    return real_posseg.POSTokenizer(create_jieba_tokenizer())


def cut_in_every_mode(tokenizer, text):
    return [
        *(tokenizer.lcut(text), list(tokenizer.cut(text, HMM=False))),
        *(tokenizer.lcut(text, cut_all=True), list(tokenizer.cut_for_search(text))),
        *(tokenizer.lcut_for_search(text, HMM=False), list(tokenizer.tokenize(text))),
        list(tokenizer.tokenize(text, mode="search")),
    ]


def assert_same_cuts(tokenizers, texts):
    expected, actual = tokenizers
    assert actual.total == expected.total
    for text in texts:
        assert cut_in_every_mode(actual, text) == cut_in_every_mode(expected, text), text


def test_every_mode_is_equal(tokenizers, texts):
    assert_same_cuts(tokenizers, [*texts, "\n".join(texts[:300])])


def test_module_functions_use_the_default_tokenizer():
    for sentence in ("网易杭研大厦", "网易杭研大厦".encode(), "网易杭研大厦".encode("gbk")):
        assert "/".join(jieba.cut(sentence)) == "网易/杭研/大厦"
    assert list(map(str, jieba.posseg.cut("我爱北京"))) == ["我/r", "爱/v", "北京/ns"]


def test_frequencies_are_equal(tokenizers):
    expected, actual = tokenizers
    by_frequency = sorted(expected.FREQ, key=expected.FREQ.get, reverse=True)
    for word in [*by_frequency[:3000], *by_frequency[::100], "无此词语", ""]:
        assert actual.get_FREQ(word) == expected.FREQ.get(word), word


def generate_changes(seed, lines, count):
    """Yield method names and arguments, on substrings that overlap and contain one another."""
    rng = random.Random(seed)
    for _ in range(count):
        line = rng.choice(lines)
        start = rng.randrange(len(line) - 1)
        word = line[start : start + rng.randint(2, 6)]
        yield rng.choice(
            [
                *[("add_word", word)] * 4,
                ("add_word", word, rng.randint(1, 100_000), rng.choice([None, "nz"])),
                ("del_word", word),
                ("suggest_freq", word, True),
                ("suggest_freq", word),
                ("suggest_freq", (word[:1], word[1:]), True),
            ]
        )


@pytest.mark.parametrize("cut_interval", [7, 1000])
def test_random_changes_give_equal_frequencies_and_words(tokenizers, corpus, cut_interval):
    lines = [re.sub("[^一-鿕，]", "", line) for line in corpus("zh-gsd") if len(line) > 20]
    lines = [line for line in lines if len(line) > 10][:6]
    expected, actual = tokenizers
    for index, (name, *arguments) in enumerate(generate_changes(cut_interval, lines, 200)):
        assert getattr(actual, name)(*arguments) == getattr(expected, name)(*arguments), arguments
        assert actual.total == expected.total, arguments
        if index % cut_interval == 0:
            assert actual.lcut(lines[0]) == expected.lcut(lines[0])
    assert_same_cuts(tokenizers, lines)
    taggers = real_posseg.POSTokenizer(expected), posseg.POSTokenizer(actual)
    for line in lines:
        assert list_pairs(taggers[1], line, HMM=False) == list_pairs(taggers[0], line, HMM=False)


def test_nested_words_are_compiled_once(tokenizers, corpus, monkeypatch):
    compilations = []
    from_words = vocabulary.UserDictionary.from_parsed_words
    monkeypatch.setattr(
        vocabulary.UserDictionary,
        "from_parsed_words",
        lambda words: compilations.append(words) or from_words(words),
    )
    lines = corpus("zh-gsd")[:40]
    runs = re.findall("[一-鿕]+", " ".join(lines))
    words = [run[i : i + size] for run in runs for i in range(len(run)) for size in (3, 5, 2)]
    for tokenizer in tokenizers:
        for word in words:
            tokenizer.add_word(word)
    assert not compilations
    assert [tokenizers[1].get_FREQ(w) for w in words] == [tokenizers[0].FREQ[w] for w in words]
    assert_same_cuts(tokenizers, [USER_TEXT])
    assert len(compilations) == 1


@pytest.mark.parametrize("open_source", [str, lambda path: io.BytesIO(path.read_bytes())])
def test_user_file_is_equal(tokenizers, tmp_path, open_source):
    path = tmp_path / "words.txt"
    path.write_bytes(("\ufeff" + USER_FILE.replace("\n", "\r\n")).encode())
    with path.open("rb") as file:
        tokenizers[0].load_userdict(file)
    tokenizers[1].load_userdict(open_source(path))
    assert_same_cuts(tokenizers, [USER_TEXT.removesuffix("apple")])
    assert tokenizers[1].lcut("apple") == tokenizers[0].lcut("apple") == ["app", "le"]
    assert ("凱特琳", "nz") in list_pairs(posseg.POSTokenizer(tokenizers[1]), USER_TEXT)


@pytest.mark.parametrize("separator", ["\t", ",", "  ", "\u3000"])
def test_user_file_with_another_separator_gives_the_same_words(tmp_path, separator):
    path = tmp_path / "words.txt"
    path.write_text("云计算 500 n\n创新办 3 i\n".replace(" ", separator), "utf-8")
    tokenizer = jieba.Tokenizer()
    tokenizer.load_userdict(path)
    assert (tokenizer.get_FREQ("云计算"), tokenizer.get_FREQ("创新办")) == (500, 3)


@pytest.mark.parametrize(
    ("data", "message"),
    [("好\n云计算\n".encode("gbk"), "1: this is not utf-8"), (b"a\n" + b"b" * 600, "2: a word")],
)
def test_invalid_user_file_names_its_line(tmp_path, data, message):
    (tmp_path / "words.txt").write_bytes(data)
    with pytest.raises(SourceError, match=f"words.txt:{message}"):
        jieba.Tokenizer().load_userdict(tmp_path / "words.txt")


def test_posseg_without_the_hmm_is_equal(real_tagger, texts):
    for text in texts:
        assert list_pairs(posseg, text, HMM=False) == list_pairs(real_tagger, text, HMM=False)


def test_posseg_differs_only_where_its_own_hmm_decides(real_tagger, texts, monkeypatch):
    """With posseg's HMM replaced by the Han words of `jieba.cut`, every pair is equal."""
    segmenter = jieba.dt.get_segmenter()
    monkeypatch.setattr(
        real_tagger,
        "_POSTokenizer__cut",
        lambda run: [real_posseg.pair(t.surface, t.pos) for t in segmenter.segment(run)],
    )
    for text in texts:
        assert list_pairs(posseg, text) == list_pairs(real_tagger, text)


def test_pair_matches_jieba_pair():
    def program(pair):
        first, second = pair("猫", "n"), pair("爱", "v")
        return repr(first), str(first), first.encode("utf-8"), second < first, len({first, first})

    assert program(posseg.pair) == program(real_posseg.pair)


@pytest.mark.parametrize(
    "use_feature",
    [
        lambda: jieba.cut("猫", use_paddle=True),
        lambda: posseg.cut("猫", use_paddle=True),
        lambda: jieba.enable_paddle(),
        lambda: jieba.get_DAG("猫"),
        lambda: jieba.dt.FREQ,
        lambda: jieba.Tokenizer(__file__),
        lambda: posseg.dt.tokenize("猫"),
        lambda: jieba.analyse.ChineseAnalyzer(),
        lambda: setattr(jieba, "re_han_default", re.compile("(.+)")),
    ],
)
def test_unsupported_features_say_so(use_feature):
    with pytest.raises(NotImplementedError, match="is not supported"):
        use_feature()


@pytest.mark.parametrize("arguments", [("猫", -1), ("猫", "many"), ("猫", 1, "n\nv")])
def test_invalid_word_changes_nothing(arguments):
    tokenizer = jieba.Tokenizer()
    with pytest.raises(ValueError, match=r"frequency|many|tag"):
        tokenizer.add_word(*arguments)
    assert tokenizer.total == jieba.Tokenizer().total
