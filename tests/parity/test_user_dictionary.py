"""Compare user dictionaries with those of MeCab and jieba."""

import random
import subprocess
import sys
from pathlib import Path

import fugashi
import ipadic
import jieba
import pytest

from kugiri import Segmenter
from tests.support.mecab import find_differing_lines


def test_rows_with_explicit_ids_match_mecab(tmp_path):
    rng, fragments = random.Random(0), ["鍋", "奉行", "東京", "の", "が", "来た", "AI", "ガス", "1"]
    words = sorted({"".join(rng.choices(fragments, k=rng.randint(1, 3))) for _ in range(80)})
    rows = (
        f"{word},{rng.randrange(1, 1316)},{rng.randrange(1, 1316)},{rng.randint(-2000, 9000)},"
        f"名詞,一般,*,*,*,*,{word},ユーザー,ユーザー\n"
        for word in words
    )
    source, compiled_path = tmp_path / "words.csv", tmp_path / "words.dic"
    source.write_text("".join(rows), "utf-8")
    build_script = "import sys, fugashi; fugashi.build_dictionary(sys.argv[1])"
    system_directory = Path(ipadic.DICDIR)
    arguments = (
        f"mecab-dict-index -f utf8 -t utf8 -d {system_directory} -u {compiled_path} {source}"
    )
    subprocess.run([sys.executable, "-c", build_script, arguments], check=True, capture_output=True)
    tagger = fugashi.GenericTagger(f'{ipadic.MECAB_ARGS} -u "{compiled_path}"')

    def parse_with_mecab(line):
        return [(word.surface, word.feature_raw) for word in tagger(line)]

    lines = ["".join(rng.choices(fragments, k=8)) for _ in range(500)]
    assert sum("ユーザー" in str(parse_with_mecab(line)) for line in lines) > 100
    segmenter = Segmenter("ipadic", user_dictionary=source, compat="mecab")
    assert find_differing_lines(segmenter, parse_with_mecab, lines) == []


@pytest.mark.parametrize("hmm", [False, True])
def test_jieba_file_matches_load_userdict(jieba_reference, hmm):
    tokenizer, path = jieba_reference
    rng = random.Random(0)
    fragments = ["火锅", "队长", "云", "计算", "中", "将", "台", "的", "北京", "大学", "凯", "，"]
    lines = ["".join(rng.choices(fragments, k=7)) for _ in range(500)]
    # These lines have a cost tie, which jieba breaks by floating-point rounding.
    lines = [line for line in lines if "云云云" not in line]
    segmenter = Segmenter("jieba", user_dictionary=path, hmm=hmm)
    expected = [tokenizer.lcut(line, HMM=hmm) for line in lines]
    assert segmenter.segment_batch(lines).surfaces() == expected
    assert Segmenter("jieba", hmm=hmm).segment_batch(lines).surfaces() != expected


@pytest.fixture(scope="module")
def jieba_reference(tmp_path_factory):
    directory = tmp_path_factory.mktemp("jieba")
    path = directory / "words.txt"
    path.write_text(
        "云计算 5\n火锅队长 2 nr\n凯台 nz\n台中\n中将 0\n北京大学 1\n的云 90000 n\n云计算 50\n",
        "utf-8",
    )
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    with pytest.MonkeyPatch.context() as patch, path.open("rb") as file:
        patch.setattr(jieba.finalseg, "Force_Split_Words", set())  # global state in jieba
        tokenizer.load_userdict(file)
        yield tokenizer, path
