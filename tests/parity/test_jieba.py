"""Compare algorithm="jieba" with the jieba library."""

import copy
import random
from fractions import Fraction

import jieba
import pytest

from kugiri import Segmenter
from tests.support.texts import SENTENCES, generate_arbitrary_texts, load_translated_lines

MODES = {
    "hmm": ({}, lambda reference, text: reference.lcut(text)),
    "no_hmm": ({"hmm": False}, lambda reference, text: reference.lcut(text, HMM=False)),
    "search": ({"mode": "search"}, lambda reference, text: reference.lcut_for_search(text)),
    "full": (
        {"mode": "full"},
        lambda reference, text: list(filter(None, reference.lcut(text, True))),
    ),
}
FRAGMENTS = [
    *["中华人民共和国", "中国科学院计算所", "南京市长江大桥", "他来到了网易杭研大厦", "小明"],
    *["T恤衫", "AT&T", "C++", "c#", "γ射线", "IP地址", "江南style", "，", "。”", " ", "\r\n"],
    *"的了在是我有和就不人龘鿕鿖丂丄㐀",
]


@pytest.fixture(scope="module")
def reference():
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


@pytest.fixture(params=MODES)
def mode(request):
    return request.param


def assert_matches_jieba(reference, mode, texts, **options):
    settings, segment_with_jieba = MODES[mode]
    segmenter = Segmenter("jieba", keep_whitespace=True, **settings, **options)
    for text, words in zip(texts, segmenter.segment_batch(texts).surfaces(), strict=True):
        assert words == segment_with_jieba(reference, text), text


def generate_random_texts(seed, fragments, count, max_fragments=12):
    rng = random.Random(seed)
    return ["".join(rng.choices(fragments, k=rng.randint(0, max_fragments))) for _ in range(count)]


def test_real_sentences_match_jieba(reference, mode, corpus):
    assert_matches_jieba(reference, mode, corpus("zh-gsd"))


def test_mixed_script_text_matches_jieba(reference, mode):
    texts = [
        *SENTENCES["zh"],
        *generate_random_texts(1, FRAGMENTS, 400),
        *generate_arbitrary_texts(2, 200),
    ]
    assert_matches_jieba(reference, mode, texts)


def test_letters_digits_and_signs_join_as_in_jieba(reference, mode):
    assert_matches_jieba(reference, mode, generate_random_texts(3, "ab1122...%%+-_#C型 ", 1500, 16))


def test_hmm_ties_on_unseen_characters_match_jieba(reference):
    assert_matches_jieba(
        reference, "hmm", generate_random_texts(4, list(map(chr, range(0x4E00, 0x9FD6))), 500, 20)
    )


def test_long_block_matches_jieba(reference, mode):
    text = "".join(generate_random_texts(5, [*FRAGMENTS[:5], *"的了在是我有和就不人"], 300))
    assert len(text) > 4000
    assert_matches_jieba(reference, mode, [text, "龘丂丄" * 500])


def test_long_repetition_gets_forced_splits(caplog):
    text = "哈" * 25_000
    assert "".join(Segmenter("jieba").surfaces(text)) == text
    assert "forced 2 split(s)" in caplog.text


def test_hmm_is_enabled_only_if_the_dictionary_has_tables():
    assert "杭研" in Segmenter("jieba").surfaces("网易杭研大厦")
    assert "杭研" not in Segmenter("cc-cedict", algorithm="jieba").surfaces("网易杭研大厦")


def test_new_words_are_unknown_and_tagged_by_category():
    tokens = Segmenter("jieba").segment("杭研大厦iPhone，3.5%，5G")
    assert [(token.surface, token.pos, token.is_unknown) for token in tokens] == [
        ("杭研", "nr", True),
        ("大厦", "n", False),
        ("iPhone", "eng", True),
        ("，", "x", True),
        ("3.5%", "m", True),
        ("，", "x", True),
        ("5G", "eng", True),
    ]


def test_proper_nouns_from_posseg_are_tagged_as_nouns(reference, corpus):
    import jieba.posseg

    tagger, lines = jieba.posseg.POSTokenizer(reference), corpus("zh-gsd")
    tags = []
    for line, tokens in zip(lines, Segmenter("jieba").segment_batch(lines), strict=True):
        names = {word for word, tag in tagger.cut(line) if tag.startswith(("nr", "ns", "nt", "nz"))}
        tags += [token.pos for token in tokens if token.surface in names]
    # Django's translations, which replace the treebank if it is absent, have fewer proper nouns.
    assert len(tags) > (100 if lines == load_translated_lines("zh_Hans") else 500)
    assert sum(tag.startswith("n") for tag in tags) >= 0.95 * len(tags)


def test_overlapping_tokens_keep_their_offsets_in_a_batch():
    batch = Segmenter("jieba", "search").segment_batch(["科学院 好", None, "好科学院"])
    assert [tokens and [(token.start, token.end) for token in tokens] for tokens in batch] == [
        [(0, 2), (1, 3), (0, 3), (4, 5)],
        None,
        [(0, 1), (1, 3), (2, 4), (1, 4)],
    ]


def test_user_words_and_removed_words_match_jieba(reference, mode, tmp_path, monkeypatch):
    monkeypatch.setattr(jieba.finalseg, "Force_Split_Words", set())
    path = tmp_path / "words.txt"
    path.write_text("江大桥 20000 nr\n南京市 2 ns\n易杭 3 nz\n的了 9000000 x\n", "utf-8")
    reference = copy.copy(reference)
    reference.FREQ = reference.FREQ.copy()
    reference.load_userdict(str(path))
    removed_words = ["杭研", "科学院", "小明"]
    for word in removed_words:
        reference.del_word(word)
    texts = generate_random_texts(6, [*FRAGMENTS, "杭研"], 400)
    assert_matches_jieba(reference, mode, texts, user_dictionary=path, remove_words=removed_words)


@pytest.mark.parametrize(
    "fragments", [FRAGMENTS[:5] + FRAGMENTS[-16:-7], ["\r\n", "，", " ", "あ"], FRAGMENTS]
)
def test_long_text_on_multiple_threads_matches_jieba(reference, mode, fragments, small_tasks):
    assert_matches_jieba(
        reference, mode, ["".join(random.Random(7).choices(fragments, k=25_000))], threads=3
    )
    assert small_tasks.parallel_task_count


def test_route_ties_match_jieba_with_exact_arithmetic(reference):
    def compute_exact_route(sentence, dag, route):
        route[len(sentence)] = 1, 0
        for start in reversed(range(len(sentence))):
            counts = {
                last: reference.FREQ.get(sentence[start : last + 1]) or 1 for last in dag[start]
            }
            probabilities = {
                last: Fraction(count, reference.total) for last, count in counts.items()
            }
            route[start] = max((p * route[last + 1][0], last) for last, p in probabilities.items())

    exact_reference = copy.copy(reference)
    exact_reference.calc = compute_exact_route
    texts = generate_random_texts(
        8, [char * n for char in "哈看好天人的了" for n in (1, 2, 3, 5)], 300, 4
    )
    assert list(map(reference.lcut, texts)) != list(map(exact_reference.lcut, texts))
    assert_matches_jieba(exact_reference, "hmm", texts)
