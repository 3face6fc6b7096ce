import pickle
import random
import shutil

import pytest
import spacy
from spacy.training import Example

from kugiri import Segmenter
from kugiri.errors import KugiriError, OptionError
from kugiri.integrations import spacy as adapter
from kugiri_formats.errors import ArtifactError

LANGUAGES = {"ipadic": "ja", "unidic": "ja", "ko-dic": "ko", "jieba": "zh", "cc-cedict": "zh"}


def create_pipeline(dictionary="ipadic", **options):
    """Create a blank pipeline. spaCy finds the tokenizer only through its entry point."""
    tokenizer = {"@tokenizers": "kugiri.Tokenizer.v1", "dictionary": dictionary, **options}
    return spacy.blank(LANGUAGES.get(dictionary, "ja"), config={"nlp": {"tokenizer": tokenizer}})


def get_annotations(doc):
    return [(t.text, t.whitespace_, t.tag_, t.pos_, t.lemma_, str(t.morph)) for t in doc]


def get_words(doc):
    return [token.text for token in doc]


@pytest.fixture(scope="module")
def nlp():
    return create_pipeline()


def test_docs_preserve_their_text_and_match_the_segmenter(dictionary_name):
    rng = random.Random(1)
    fragments = [
        *"  \n\t\r\0\u3000\xa0Ð。=|,😀",
        "\r\n",
        "東京",
        "読んだ",
        "갔다",
        "北京大学",
        "a1",
    ]
    texts = ["".join(rng.choices(fragments, k=rng.randrange(9))) for _ in range(300)]
    nlp, segmenter = create_pipeline(dictionary_name), Segmenter(dictionary_name)
    for text, doc in zip(texts, nlp.tokenizer.pipe(texts), strict=True):
        assert doc.text == text
        assert get_annotations(doc) == get_annotations(nlp(text))
        actual = [(token.idx, token.text) for token in doc if token.tag_ != "_SP"]
        assert actual == [(token.start, token.surface) for token in segmenter.segment(text)]


def test_whitespace_follows_spacys_rule(nlp):
    text = " a b  c\n d "
    expected = [(token.text, token.whitespace_) for token in spacy.blank("en")(text)]
    assert [(token.text, token.whitespace_) for token in nlp(text)] == expected
    assert {token.pos_ for token in nlp(text + "\u3000") if token.is_space} == {"SPACE"}


@pytest.mark.parametrize(
    ("dictionary", "text", "index", "expected"),
    [
        ("ipadic", "本を読んだ", 2, ("動詞-自立", "VERB", "読む", "Reading=ヨン")),
        ("ipadic", "東京へ", 0, ("名詞-固有名詞-地域-一般", "PROPN", "東京", "Reading=トウキョウ")),
        ("unidic", "本を読んだ", 2, ("動詞-一般", "VERB", "読む", "Reading=ヨン")),
        ("ko-dic", "학교에 갔다", 2, ("VV+EP", "VERB", "가다", "Reading=갔")),
        ("cc-cedict", "我爱北京", 2, ("ns", "PROPN", "北京", "Reading=Bei3 jing1")),
        ("jieba", "网易杭研大厦。", 1, ("nr", "PROPN", "杭研", "Reading=hang2 yan2")),
        ("jieba", "我爱の", 2, ("x", "X", "の", "")),
        ("jieba", "网易杭研大厦。", 3, ("x", "PUNCT", "。", "")),
    ],
)
def test_tokens_have_tag_pos_lemma_and_reading(dictionary, text, index, expected):
    assert get_annotations(create_pipeline(dictionary)(text))[index][2:] == expected


def test_artifact_without_universal_pos_sets_no_pos_and_warns_once(monkeypatch, caplog, ipadic):
    monkeypatch.delitem(ipadic.dictionary.metadata, "universal_pos")
    adapter._warn_missing_universal_pos.cache_clear()
    docs = [create_pipeline()("猫が\n鳴く。") for _ in range(2)]
    assert not docs[1].has_annotation("POS")
    assert docs[1][0].tag_ == "名詞-一般"
    assert caplog.text.count("make ipadic") == 1


def test_tokenizer_pipe_segments_in_batches_and_nlp_pipe_is_spacys(nlp, monkeypatch):
    assert "pipe" not in vars(nlp)
    batch_sizes, segment_batch = [], Segmenter.segment_batch
    monkeypatch.setattr(
        Segmenter,
        "segment_batch",
        lambda self, texts: batch_sizes.append(len(texts)) or segment_batch(self, texts),
    )
    texts = [f"猫が{number}匹" for number in range(25)]
    docs = list(nlp.pipe(nlp.tokenizer.pipe(iter(texts), batch_size=10)))
    assert batch_sizes == [10, 10, 5]
    assert [doc.text for doc in docs] == texts
    with pytest.raises(TypeError):
        list(nlp.tokenizer.pipe([None]))


def test_pipe_preserves_spacy_behaviour():
    nlp = create_pipeline()
    nlp.add_pipe("sentencizer")
    existing_doc = nlp.make_doc("犬")
    first, second = nlp.pipe([existing_doc, "猫だ。犬だ。"])
    assert first is existing_doc
    assert len(list(second.sents)) == 2
    with pytest.raises(ValueError, match="E1041"):
        list(nlp.pipe([None]))
    nlp.max_length = 3
    with pytest.raises(ValueError, match="E088"):
        list(nlp.pipe(["猫が鳴いた"]))
    nlp.tokenizer = spacy.tokenizer.Tokenizer(nlp.vocab)
    assert get_words(next(nlp.pipe(["猫と犬"]))) == ["猫と犬"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_pipe_works_in_several_processes(nlp):
    texts = ["本を読んだ", "猫 が鳴く"]
    docs = nlp.pipe(texts, n_process=2, batch_size=1)
    assert list(map(get_annotations, docs)) == [get_annotations(nlp(text)) for text in texts]


def test_annotations_are_valid_after_a_memory_zone(nlp):
    zoned_nlp = create_pipeline()
    with zoned_nlp.memory_zone():
        zoned_nlp("泳いだ")
    assert get_annotations(zoned_nlp("泳いだ")) == get_annotations(nlp("泳いだ"))


TEXT = "関西国際空港で東京スカイツリーの本"


@pytest.fixture
def custom_nlp(tmp_path):
    path = tmp_path / "words.csv"
    path.write_text("東京スカイツリー,カスタム名詞,トウキョウスカイツリー\n", "cp932")
    nlp = create_pipeline(mode="decompose", user_dictionary=str(path), encoding="cp932")
    path.unlink()
    return nlp


def test_saved_pipeline_keeps_options_and_user_words_without_their_file(custom_nlp, tmp_path):
    expected = get_annotations(custom_nlp(TEXT))
    assert get_words(custom_nlp(TEXT))[:5] == ["関西", "国際", "空港", "で", "東京スカイツリー"]
    custom_nlp.to_disk(tmp_path / "first")
    spacy.load(tmp_path / "first").to_disk(tmp_path / "second")
    shutil.rmtree(tmp_path / "first")
    assert get_annotations(spacy.load(tmp_path / "second")(TEXT)) == expected

    rebuilt = type(custom_nlp).from_config(custom_nlp.config).from_bytes(custom_nlp.to_bytes())
    assert get_annotations(rebuilt(TEXT)) == expected
    assert get_annotations(next(pickle.loads(pickle.dumps(custom_nlp)).pipe([TEXT]))) == expected


def test_inline_user_words_are_saved_and_config_can_override_them(tmp_path):
    create_pipeline(user_dictionary=[["東京スカイツリー", "名詞", "ツリー"]]).to_disk(tmp_path)
    assert str(spacy.load(tmp_path)(TEXT)[2].morph) == "Reading=ツリー"
    loaded = spacy.load(tmp_path, config={"nlp.tokenizer.user_dictionary": ["スカイツリー"]})
    assert get_words(loaded(TEXT))[2:4] == ["東京", "スカイツリー"]


def test_invalid_mode_missing_file_and_corrupt_data_are_reported(tmp_path):
    with pytest.raises(OptionError, match="overlap"):
        create_pipeline("jieba", mode="search")
    with pytest.raises(KugiriError, match=r"absent\.csv"):
        create_pipeline(user_dictionary=str(tmp_path / "absent.csv"))("猫")
    create_pipeline().to_disk(tmp_path)
    (tmp_path / "tokenizer").write_bytes(b"[]\n[")
    with pytest.raises(ArtifactError, match="corrupt"):
        spacy.load(tmp_path)


def test_trained_components_win_over_the_dictionary_and_tokens_are_scored(tmp_path):
    nlp = create_pipeline("jieba")
    nlp.add_pipe("tagger")
    nlp.add_pipe("morphologizer", config={"overwrite": False})
    nlp.add_pipe("trainable_lemmatizer", config={"min_tree_freq": 1})
    gold = {"tags": ["PN", "VV", "NR"], "pos": ["X", "SYM", "INTJ"], "lemmas": ["吾", "愛", "京"]}
    tokens = {"words": ["我", "爱", "北京"], "spaces": [False] * 3}
    examples = [Example.from_dict(nlp.make_doc("我爱北京"), gold | tokens)]
    spacy.util.fix_random_seed(0)
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(25):
        nlp.update(examples, sgd=optimizer)
    nlp.to_disk(tmp_path)
    expected = list(zip(*gold.values(), strict=True))
    for pipeline in (nlp, spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        for doc in (pipeline("我爱北京"), *pipeline.pipe(pipeline.tokenizer.pipe(["我爱北京"]))):
            assert [(token.tag_, token.pos_, token.lemma_) for token in doc] == expected
    scores = nlp.evaluate(examples)
    assert (scores["token_acc"], scores["token_f"], scores["tag_acc"]) == (1, 1, 1)
    with nlp.select_pipes(disable="tagger"):
        assert nlp("我爱北京")[2].tag_ == "ns"


def test_preset_sets_boundaries_and_norms_but_removes_no_token(tmp_path):
    nlp = create_pipeline(preset="search", mode="normal")
    nlp.to_disk(tmp_path)
    for pipeline in (nlp, spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        doc = pipeline("ｶﾞｲﾄﾞには 読んだ。")
        assert get_words(doc) == ["ｶﾞｲﾄﾞ", "に", "は", "読ん", "だ", "。"]
        assert (doc[0].norm_, doc[1].pos_, doc[3].norm_) == ("ガイド", "ADP", "読む")


@pytest.mark.parametrize(
    ("dictionary", "options"),
    [
        ("sudachi", {"split_mode": "A"}),
        ("ipadic", {"preset": "nouns"}),
        ("ko-dic", {"preset": "nouns"}),
    ],
)
def test_docs_of_a_preset_preserve_their_text(dictionary, options):
    rng = random.Random(3)
    fragments = [*"  \n\u3000\xad…㍿㈱ﬁ、", "ーーー", "漢字(かんじ)", "1,500", "ｶﾞ", "갔다", "猫が"]
    texts = ["".join(rng.choices(fragments, k=rng.randrange(7))) for _ in range(60)]
    docs = create_pipeline(dictionary, **options).tokenizer.pipe(texts)
    assert [doc.text for doc in docs] == texts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "search"}, "mode='normal'"),
        ({"preset": "noun"}, "nouns"),
        ({"split_mode": "A"}, "ipadic has none"),
        ({"split_mode": "D"}, "split_mode"),
    ],
)
def test_invalid_preset_or_split_mode_is_rejected(options, message):
    with pytest.raises(OptionError, match=message):
        create_pipeline(**options)


SUDACHI_TEXT = (
    "2024年に附属病院で 1,500円のシュミレーションを  検討している選挙管理委員会のイーアス"
)
SUDACHI_CONFIG = {"@tokenizers": "kugiri.Tokenizer.v1", "dictionary": "sudachi"}


def get_sudachi_annotations(doc):
    words = [token for token in doc if not token.is_space]
    # spaCy's tokenizer leaves commas in a reading, where they separate values.
    return get_words(doc), [
        (t.whitespace_, t.tag_, t.pos_, t.lemma_, t.norm_, str(t.morph).replace(",", "_"))
        for t in words
    ]


@pytest.fixture
def create_spacy_pipeline(monkeypatch):
    """Create spaCy's own Japanese pipeline, with the edition of SudachiDict that Kugiri has."""
    import sudachipy

    edition = "core" if len(Segmenter("sudachi").surfaces("国家公務員")) == 1 else "small"
    dictionary = sudachipy.Dictionary(dict=edition)
    monkeypatch.setattr("sudachipy.dictionary.Dictionary", lambda: dictionary)
    return lambda mode: spacy.blank("ja", config={"nlp": {"tokenizer": {"split_mode": mode}}})


@pytest.mark.parametrize("split_mode", [None, "B", "C"])
def test_saved_japanese_pipeline_takes_this_tokenizer(create_spacy_pipeline, split_mode, tmp_path):
    original = create_spacy_pipeline(split_mode)
    original.add_pipe("entity_ruler").add_patterns([{"label": "X", "pattern": [{"NORM": "付属"}]}])
    original.to_disk(tmp_path)
    loaded = spacy.load(tmp_path, config={"nlp": {"tokenizer": SUDACHI_CONFIG}})
    assert isinstance(loaded.tokenizer, adapter.SpacyTokenizer)
    other = spacy.load(
        tmp_path, config={"nlp.tokenizer": SUDACHI_CONFIG | {"dictionary": "unidic"}}
    )
    assert other("猫")[0].tag_ == "名詞-普通名詞-一般"
    loaded.to_disk(tmp_path)
    from_bytes = create_pipeline("sudachi")
    from_bytes.add_pipe("entity_ruler")
    from_bytes.from_bytes(original.to_bytes())
    expected = original(SUDACHI_TEXT)
    for nlp in (loaded, spacy.load(tmp_path), from_bytes):
        doc = nlp(SUDACHI_TEXT)
        assert get_sudachi_annotations(doc) == get_sudachi_annotations(expected)
        assert [span.text for span in doc.ents] == [span.text for span in expected.ents]


def test_ideographic_space_has_spacys_annotations(create_spacy_pipeline):
    pipelines = create_spacy_pipeline("A"), create_pipeline("sudachi", split_mode="A")
    expected, actual = (nlp("猫\u3000犬")[1] for nlp in pipelines)
    for name in ("text", "tag_", "lemma_", "norm_", "morph"):
        assert str(getattr(actual, name)) == str(getattr(expected, name))


def test_split_mode_a_matches_spacys_tokenizer(create_spacy_pipeline, shared):
    lines = (shared / "corpora" / "ja-gsd.txt").read_text("utf-8").splitlines()[:300]
    expected = map(get_words, create_spacy_pipeline("A").pipe(lines))
    actual = map(get_words, create_pipeline("sudachi", split_mode="A").tokenizer.pipe(lines))
    assert sum(a == b for a, b in zip(actual, expected, strict=True)) >= 0.99 * len(lines)


def test_bare_word_in_protect_is_a_literal_only_in_a_saved_pipeline(tmp_path):
    """Release 0.2.0 saved such a config, and took the word for a regular expression."""
    create_pipeline(protect=["(?:phone)"]).to_disk(tmp_path)
    config = tmp_path / "config.cfg"
    config.write_text(config.read_text("utf-8").replace("(?:phone)", "phone"), "utf-8")
    assert get_words(spacy.load(tmp_path)("smartphone")) == ["smart", "phone"]
    with pytest.raises(OptionError, match="unknown protect pattern 'phone'"):
        create_pipeline(protect=["phone"])("smartphone")
