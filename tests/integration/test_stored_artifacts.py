"""Artifacts of format 1, kept as they were written. Never build them again to pass this test."""

from pathlib import Path

import pytest

from kugiri import Segmenter
from kugiri.segmenter import transform_user_words

pytestmark = pytest.mark.quick

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"


def list_token_rows(segmenter, text):
    return [(token.surface, *token.details) for token in segmenter.segment(text)]


def test_the_system_dictionary_gives_fixed_tokens():
    segmenter = Segmenter(FIXTURES / "system")
    assert list_token_rows(segmenter, "ぽなみるのるぺ zib qua ぺけ") == [
        ("ぽな", "N", "ポナ"),
        ("みる", "V", "ミル"),
        ("の", "P", "ノ"),
        ("るぺ", "N", "ル,ペ"),
        ("zib", "N", "ジブ"),
        ("qua", "N", "*"),
        ("ぺけ", "X", "*"),
    ]
    assert segmenter.segment_nbest("ぽなのるぺ", 1)[0][1] == 100 - 200 + 50 - 100 + 200


def test_the_compiled_user_dictionary_gives_fixed_tokens():
    segmenter = Segmenter(FIXTURES / "system", user_dictionary=FIXTURES / "user")
    assert list_token_rows(segmenter, "ぺけのぬぽぬ quax ぽなみ") == [
        ("ぺけ", "U", "ペケ"),
        ("の", "P", "ノ"),
        ("ぬ", "N", "*"),
        ("ぽぬ", "N", "*"),
        ("quax", "N", "*"),
        ("ぽなみ", "N", "ポナミ"),
    ]


def test_the_compiled_words_can_be_transformed():
    segmenter = Segmenter(FIXTURES / "system", user_dictionary=FIXTURES / "user")
    transformed = transform_user_words(
        segmenter, lambda words: [w.replace("け", "こ") for w in words]
    )
    assert list_token_rows(transformed, "ぺこ") == [("ぺこ", "U", "ペケ")]
