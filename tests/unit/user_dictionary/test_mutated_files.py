"""Seeded mutations of valid files are rejected with SourceError, or give words that pickle."""

import pickle
import random
import re

import pytest

from kugiri import SourceError, UserDictionary, load_dictionary

FILES = [
    "鍋奉行,名詞,ナベブギョウ\n朝鍋会,朝 鍋会,アサ ナベカイ,名詞 # note\nBlue Kettle",
    "用語集\nword,pos,reading,lemma,note\n青ナベ堂,名詞,アオナベドウ,青鍋堂,a",
    "!Microsoft IME\nなべ\t鍋\t名詞\tnote\nあさ\t朝\t抑制単語",
    "鍋奉行,1,1,5,名詞,一般\n朝鍋会,,,,名詞",
    'IndexForm,LeftId,POS1,ReadingForm,SplitA\n鍋,-1,名詞,ナベ\n鍋東京,1,名詞,ナベ,"U0/東京,3,トウ"',
]
VALUES = [
    "",
    "*",
    "-1",
    "5",
    '"',
    "#",
    "名詞",
    "ナベ",
    "鍋",
    "word",
    "U9",
    r"\u000a",
    "\x1b",
    "a/b",
]


@pytest.mark.parametrize("name", ["ipadic", "sudachi", "jieba"])
def test_mutated_file_is_rejected_or_keeps_its_words_in_a_pickle(tmp_path, name):
    rng, dictionary, accepted_count = random.Random(0), load_dictionary(name), 0
    for _ in range(300):
        parts = re.split(r"([,\t\n])", rng.choice(FILES))
        for _ in range(rng.randint(1, 2)):
            parts[rng.randrange(0, len(parts), 2)] = rng.choice(VALUES) + rng.choice(
                ["", "", *",\n"]
            )
        (path := tmp_path / "words.csv").write_text("".join(parts), "utf-8")
        user_dictionary = UserDictionary(path)
        copy = pickle.loads(pickle.dumps(user_dictionary))
        try:
            words = user_dictionary.parse(dictionary).words
        except SourceError as error:
            assert "\x1b" not in str(error)
            continue
        assert copy.parse(dictionary).words == words, "".join(parts)
        accepted_count += 1
    assert 50 < accepted_count < 280
