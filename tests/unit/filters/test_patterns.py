import re
import string

import pytest

from kugiri import OptionError, Tokenizer
from kugiri.filters import Regex
from kugiri.filters.characters.patterns import translate_pattern


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("[[:digit:]]+", "a_あ[３]"),
        ("[[:alpha:]あ]", "_12_[３]"),
        ("[[:^ascii:]]", "a12_[_]"),
        ("[^[:alnum:][:punct:]]", "a12_[_]"),
        (r"\x{3042}|[\u{61}]", "_12_[３]"),
        (r"(?<last>.)\z", "a12あ[３_"),
        (r"(?<=a)1|\[３\]", "a_2あ_"),
        (r"[(\[\]]", "a12あ_３_"),
        (re.compile(r"\d"), "a__あ[_]"),
    ],
)
def test_regex_accepts_rust_and_python_syntax(ipadic, pattern, expected):
    assert Tokenizer(ipadic, [Regex(pattern, "_")]).filter_text("a12あ[３]") == expected


@pytest.mark.parametrize(
    ("name", "members"),
    [("punct", string.punctuation), ("space", string.whitespace), ("xdigit", string.hexdigits)],
)
def test_posix_class_matches_exactly_its_members(name, members):
    characters = "".join(map(chr, range(0x3100)))
    assert set(re.findall(translate_pattern(f"[[:{name}:]]"), characters)) == set(members)
    assert set(re.findall(translate_pattern(f"[[:^{name}:]]"), characters)) == set(
        characters
    ) - set(members)


@pytest.mark.parametrize(
    "pattern",
    [r"\p{Han}", "[a-z&&[^x]]", "[0-9--4]", "[a[bc]]", "[[:digits:]]", "[:digit:]", r"\b{start}"],
)
def test_unsupported_rust_syntax_is_rejected(pattern):
    with pytest.raises(OptionError, match="Python's re has no"):
        Regex(pattern, "")


def test_word_boundary_escapes_in_config_are_rejected():
    with pytest.raises(OptionError, match="word boundaries in Lindera"):
        Tokenizer("ipadic", [{"kind": "regex", "args": {"pattern": r"\<a", "replacement": ""}}])
