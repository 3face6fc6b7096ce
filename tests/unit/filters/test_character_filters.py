import pickle
import random
import re
import sys
import unicodedata

import numpy as np
import pytest

from kugiri import OptionError, Tokenizer
from kugiri.filters import IterationMarks, Normalize, Regex, Replace
from kugiri.filters.edits import EditedTexts, apply_character_filters

FORMS = ["NFC", "NFD", "NFKC", "NFKD"]
EDGE_CASE_CHARACTERS = (
    "aeＡ \n\0\ud800㈱½…ｶﾊｱﾞﾟかが゛\u3099\u0301\u0323\u0344\u0f73\ufe0f😀"
    "가각ㄱㅏㄳ\u1100\u1161\u11a8㉮\u0b47\u0b3e\u212bﷺ"
)


def generate_random_texts(alphabet, seed, count=400):
    rng = random.Random(seed)
    return ["".join(rng.choices(alphabet, k=rng.randrange(9))) for _ in range(count)]


def trace_character_spans(texts, filters):
    """Return, per text, each filtered character with its span in the original text."""
    edited = EditedTexts(texts, filters)
    start = np.setdiff1d(np.arange(edited.bounds[-1]), edited.bounds[1:] - 1)
    offsets, *spans = edited.restore_offsets(start, start + 1)
    starts, ends = (np.split(column, offsets[1:-1]) for column in spans)
    return [list(zip(*row, strict=True)) for row in zip(edited.texts, starts, ends, strict=True)]


def replace_with_reference_loop(text, pattern, replace):
    result, offset = [], 0
    for match in re.finditer(pattern, text) if text else ():
        result += [(text[i], i, i + 1) for i in range(offset, match.start())]
        start = min(match.start(), len(text) - 1)
        result += [(c, start, max(match.end(), start + 1)) for c in replace(match[0])]
        offset = match.end()
    return result + [(text[i], i, i + 1) for i in range(offset, len(text))]


@pytest.mark.parametrize("form", FORMS)
def test_normalize_matches_unicodedata_and_maps_each_span(form):
    texts = generate_random_texts(EDGE_CASE_CHARACTERS, 1, 1500)
    for text, characters in zip(
        texts, trace_character_spans(texts, [Normalize(form)]), strict=True
    ):
        assert "".join(c for c, _, _ in characters) == unicodedata.normalize(form, text)
        spans = list(dict.fromkeys((start, end) for _, start, end in characters))
        assert "".join(text[span_start:span_end] for span_start, span_end in spans) == text
        for span_start, span_end in spans:
            output = "".join(c for c, start, _ in characters if start == span_start)
            assert output == unicodedata.normalize(form, text[span_start:span_end])


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
def test_normalize_recomposes_every_decomposed_character(form):
    all_characters = map(chr, range(sys.maxunicode + 1))
    characters = [
        *filter(unicodedata.decomposition, all_characters),
        *map(chr, range(0xAC00, 0xAE00)),
    ]
    texts = characters + [unicodedata.normalize("NFD", c) for c in characters]
    assert apply_character_filters([Normalize(form)], texts) == [
        unicodedata.normalize(form, t) for t in texts
    ]


def test_normalize_reorders_long_run_of_combining_marks():
    normalized = apply_character_filters([Normalize()], ["a" + "\u0301\u0323" * 100_000])
    assert normalized == ["ạ" + "\u0323" * 99_999 + "\u0301" * 100_000]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("㈱山田", [("(", "㈱"), ("株", "㈱"), (")", "㈱"), ("山田", "山田")]),
        ("½", [("1", "½"), ("⁄", "½"), ("2", "½")]),
        ("ｶﾞｲﾄﾞだ", [("ガイド", "ｶﾞｲﾄﾞ"), ("だ", "だ")]),
        ("😀カ\u3099イト\u3099", [("😀", "😀"), ("ガイド", "カ\u3099イト\u3099")]),
    ],
)
def test_nfkc_token_offsets_cover_whole_original_characters(ipadic, text, expected):
    tokens = Tokenizer(ipadic, [Normalize()]).segment(text)
    assert [(t.surface, text[t.start : t.end]) for t in tokens] == expected
    in_bytes = [text.encode()[t.byte_start : t.byte_end].decode() for t in tokens]
    assert in_bytes == [original for _, original in expected]


def test_tokens_after_expanded_ellipsis_keep_their_offsets(ipadic):
    _, _, *dots, last = Tokenizer(ipadic, [Normalize()]).segment("待って…ね")
    assert "".join(t.surface for t in dots) == "..."
    assert {(t.start, t.end) for t in dots} == {(3, 4)}
    assert (last.surface, last.start, last.end) == ("ね", 4, 5)


def test_compatibility_jamo_do_not_extend_previous_syllable_span():
    assert [span for _, *span in trace_character_spans(["아ㅠㅠ"], [Normalize()])[0]] == [
        [0, 1],
        [1, 2],
        [2, 3],
    ]


@pytest.mark.parametrize("seed", range(12))
def test_replace_selects_leftmost_longest_match(seed):
    keys = [key[:3] for key in generate_random_texts("ab\0𠮷", seed, 8) if key]
    mapping = dict(
        zip(keys, (v[::3] for v in generate_random_texts("abXY", seed + 50)), strict=False)
    )
    pattern = "|".join(sorted(mapping, key=len, reverse=True))
    texts = generate_random_texts("aab\0𠮷c", seed + 100, 100)
    expected = [replace_with_reference_loop(text, pattern, mapping.get) for text in texts]
    assert trace_character_spans(texts, [Replace(mapping)]) == expected


def test_replace_handles_long_chain_of_overlapping_matches():
    assert apply_character_filters([Replace({"aa": "b"})], ["a" * 200_001]) == ["b" * 100_000 + "a"]


def test_replace_pickle_omits_caches():
    replace = Replace({"a": "b"})
    unused_pickle = pickle.dumps(replace)
    assert apply_character_filters([replace], ["a"]) == ["b"]
    assert pickle.dumps(replace) == unused_pickle
    assert apply_character_filters([pickle.loads(unused_pickle)], ["a"]) == ["b"]


@pytest.mark.parametrize("pattern", ["a+", "^a|b$", "[^a]+", "a*", "(?<=a)(?=b)", "$"])
@pytest.mark.parametrize("replacement", ["", "X", r"\1$1"])
def test_regex_replaces_literally_within_each_text(pattern, replacement):
    texts = generate_random_texts("ab\0", 2, 100)
    expected = [replace_with_reference_loop(text, pattern, lambda _: replacement) for text in texts]
    assert trace_character_spans(texts, [Regex(pattern, replacement)]) == expected


def test_offsets_map_back_through_every_filter(ipadic):
    filters = [Regex("<[^>]*>", ""), Normalize(), Replace({"(株)": "株式会社"})]
    text = "<b>㈱</b>ｶﾞｲﾄﾞ<br>"
    tokens = Tokenizer(ipadic, filters).segment(text)
    assert [(t.surface, text[t.start : t.end]) for t in tokens] == [
        ("株式会社", "㈱"),
        ("ガイド", "ｶﾞｲﾄﾞ"),
    ]


def test_iteration_marks_repeat_previous_characters_of_same_text():
    expected = {
        "時々": "時時",
        "𠮷々": "𠮷𠮷",
        "⺅々": "⺅⺅",
        "々と": "々と",
        "馬鹿々々しい": "馬鹿馬鹿しい",
        "いすゞ": "いすず",
        "ところゞゝゝ": "ところどころ",
        "じゝ": "じし",
        "サヽキ": "ササキ",
        "あゞ": "ああ",
        "「々」": "「々」",
    }
    assert apply_character_filters([IterationMarks()], list(expected)) == list(expected.values())
    assert apply_character_filters([IterationMarks(normalize_kana=False)], ["時々こゝ"]) == [
        "時時こゝ"
    ]
    assert apply_character_filters([IterationMarks(normalize_kanji=False)], ["時々こゝ"]) == [
        "時々ここ"
    ]


@pytest.mark.parametrize(
    ("create_filter", "message"),
    [
        (lambda: Normalize("nfck"), "Did you mean 'nf"),
        (lambda: Regex("(", ""), "invalid pattern"),
        (lambda: Regex(re.compile(b"a"), ""), "must be a string"),
        (lambda: Replace({"": "x"}), "cannot be empty"),
        (lambda: Replace({1: "x"}), "put it in quotes"),
        (lambda: IterationMarks("false"), "true or false"),
    ],
)
def test_invalid_arguments_are_rejected_at_construction(create_filter, message):
    with pytest.raises(OptionError, match=message):
        create_filter()
