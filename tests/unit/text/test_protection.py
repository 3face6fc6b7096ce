import copy
import pickle
import random
import re

import pytest

from kugiri import KugiriError, Segmenter
from kugiri.algorithms.selection import ALGORITHMS
from kugiri.text.protection import Protection

BUILTIN_PATTERNS = ["url", "email", "number", "grapheme"]


@pytest.mark.parametrize(
    ("pattern", "match"),
    [
        ("emoji", "👨\u200d👩\u200d👧\u200d👦"),
        ("emoji", "👍🏽"),
        ("emoji", "🇯🇵"),
        ("grapheme", "1\ufe0f\u20e3"),
        ("grapheme", "葛\U000e0100"),
        ("grapheme", "か\u3099"),
        ("grapheme", "\u1112\u1161\u11ab"),
        ("url", "https://example.com/a_(b)?c=1&d=%20#e"),
        ("url", "www.example.com"),
        ("email", "first.last+tag@mail.example.com"),
        ("hashtag", "#今日の鍋・2024"),
        ("hashtags", "＃냄비_대장"),
        ("mention", "@blue_kettle"),
        ("mention", "@blue.kettle@social.example"),
        ("number", "13.3"),
        ("number", "1,234,567.89"),
        ("number", "１３．３"),
        (r"[A-Z]+-\d+", "KG-42"),
        (re.compile("blue kettle", re.IGNORECASE), "Blue Kettle"),
    ],
)
def test_match_becomes_one_token(dictionary_name, pattern, match):
    for protect in pattern, [*BUILTIN_PATTERNS, pattern]:
        assert match in Segmenter(dictionary_name, protect=protect).surfaces(f"見{match}。")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_match_takes_precedence_over_user_word_in_every_algorithm(algorithm):
    segmenter = Segmenter("jieba", user_dictionary=["型号K"], algorithm=algorithm, protect=r"K-\d")
    assert segmenter.surfaces("型号K-4") == ["型号", "K-4"]


@pytest.mark.parametrize(
    ("protect", "text", "surfaces"),
    [
        ("url", "(http://example.com).", ["(", "http://example.com", ")."]),
        ("email", "a@example.com.", ["a@example.com", "."]),
        ("emoji", "🇯🇵🇰🇷😀😀", ["🇯🇵", "🇰🇷", "😀", "😀"]),
        (r"(?s).+", "猫が\r\n犬が\t鳥が", ["猫が", "犬が", "鳥が"]),
        (["猫が", "が犬", "猫が犬と"], "猫が犬と猫が犬", ["猫が犬と", "猫が", "犬"]),
        ("猫が$", "猫が\n猫が\n", ["猫", "が", "猫が"]),
        ("(?m)猫が$", "猫が\r\n猫が", ["猫が", "猫が"]),
        ("x*", "猫が", ["猫", "が"]),
    ],
)
def test_match_boundaries(protect, text, surfaces):
    assert Segmenter("ipadic", protect=protect).surfaces(text) == surfaces


@pytest.mark.parametrize("protect", [BUILTIN_PATTERNS, [*BUILTIN_PATTERNS, r"^猫.", r"a\s+1"]])
def test_batch_matches_single_calls_and_preserves_all_text(dictionary_name, protect):
    rng, segmenter = random.Random(0), Segmenter(dictionary_name, protect=protect)
    fragments = ["http://", "www.", "a@b.c", *"a1.,猫が😀 \n\0\u200d\u3099"]
    texts = ["".join(rng.choices(fragments, k=rng.randrange(9))) for _ in range(60)]
    for text, surfaces in zip(texts, segmenter.segment_batch(texts).surfaces(), strict=True):
        assert surfaces == segmenter.surfaces(text)
        assert "".join("".join(surfaces).split()) == "".join(text.split())


@pytest.mark.parametrize("unit", ["a@b.http://", "a_www.x@b.c,"])
def test_url_never_starts_inside_email_address(unit):
    """Each overlap restarts the URL search, which would take quadratic time."""
    urls, addresses = (
        Protection(name)._find_matches_by_line(unit * 3) for name in ("url", "email")
    )
    interior_offsets = {offset for start, end in addresses for offset in range(start + 1, end)}
    assert not interior_offsets & {start for start, _ in urls}


def test_every_nbest_path_contains_the_match():
    paths = Segmenter("ipadic", protect="number").segment_nbest("約13.3型です", 5)
    assert [any(t.surface == "13.3" for t in tokens) for tokens, _ in paths] == [True] * 5


def test_pickle_and_deepcopy_preserve_patterns():
    segmenter = Segmenter("ipadic", protect=iter(["number", re.compile("猫が")]))
    for clone in pickle.loads(pickle.dumps(segmenter)), copy.deepcopy(segmenter):
        assert clone.surfaces("猫が13.3") == ["猫が", "13.3"]


@pytest.mark.parametrize("protect", ["(", b"url", re.compile(b"a"), 3, [None], [["url"]], True])
def test_invalid_pattern_is_rejected(protect):
    with pytest.raises(KugiriError, match="protect"):
        Segmenter("ipadic", protect=protect)


@pytest.mark.parametrize("names", ["url,email", "URL, e-mail", ["urls", "Emails"]])
def test_builtin_names_accept_case_plural_and_comma_variants(names):
    surfaces = Segmenter("ipadic", protect=names).surfaces("http://a.example/bとc@d.example")
    assert surfaces == ["http://a.example/b", "と", "c@d.example"]


@pytest.mark.parametrize("names", ["emial", "url,emai"])
def test_misspelled_builtin_name_is_rejected(names):
    with pytest.raises(KugiriError, match="Did you mean 'email'"):
        Segmenter("ipadic", protect=names)


@pytest.mark.parametrize("name", ["phone", "gmail", "phone_number", "phone,date"])
def test_unknown_name_is_rejected(name):
    with pytest.raises(KugiriError, match=rf"unknown protect pattern.*write \(\?:{name}\)"):
        Segmenter("ipadic", protect=[name])


@pytest.mark.parametrize("pattern", ["(?:gmail)", "(?:url)", "Blue Kettle", "mp3"])
def test_other_strings_are_regular_expressions(pattern):
    literal = pattern.strip("(?:)")
    assert Segmenter("ipadic", protect=pattern).surfaces(f"a{literal}") == ["a", literal]


@pytest.mark.parametrize("text", ["C#で", "#1", "&#x41;", "a@b.example", "/#top", "@ 猫", "##"])
def test_text_without_a_hashtag_or_mention_has_no_match(text):
    assert Protection(["hashtag", "mention"]).find_bounds(text) == []


@pytest.mark.parametrize("depth", [300, 480, 2000])
def test_deeply_nested_pattern_works_or_is_rejected_briefly(depth):
    try:
        assert Segmenter("ipadic", protect="(" * depth + "猫が$" + ")" * depth).surfaces(
            "猫が"
        ) == ["猫が"]
    except KugiriError as error:
        assert depth > 300 and len(str(error)) < 300


@pytest.mark.parametrize(
    ("patterns", "text", "expected"),
    [
        ("number", "乃木坂46とWH-1000XM5", []),
        ("number", "46と乃木坂460", ["46", "460"]),
        ("number", "乃木坂46.5と13.3", ["46.5", "13.3"]),
        (["number", "emoji", "猫が"], "I❤NYと❤", ["❤"]),
        (["number", "(?:坂4)"], "乃木坂46", ["坂4"]),
    ],
)
def test_builtin_match_inside_a_user_word_is_ignored(patterns, text, expected):
    protection = Protection(patterns, ["乃木坂46", "WH-1000XM5", "I❤NY", "13.3"])
    bounds = protection.find_bounds(text)
    assert [text[a:b] for a, b in zip(bounds[::2], bounds[1::2], strict=True)] == expected


def test_number_does_not_split_a_user_word(dictionary_name):
    words = ["乃木坂46", "WH-1000XM5"]
    segmenter = Segmenter(dictionary_name, user_dictionary=words, protect=["number"])
    text = "乃木坂46、WH-1000XM5、13.3"
    for surfaces in segmenter.surfaces(text), segmenter.segment_batch([text]).surfaces()[0]:
        assert surfaces[::2] == [*words, "13.3"]
    with pytest.raises(KugiriError, match="unknown protect pattern 'phone'"):
        segmenter.replace(protect=("phone",))
