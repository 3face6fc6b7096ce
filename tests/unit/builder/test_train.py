"""Tests of `kugiri-build train`, on a toy language."""

import random
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from scipy import optimize

from kugiri import Segmenter, UserDictionary
from kugiri.backend.engines import choose_engine
from kugiri.corpus import parse_corpus
from kugiri.dictionary.loading import load_dictionary
from kugiri_builder.errors import BuildError
from kugiri_builder.extend import extend_artifact
from kugiri_builder.train import training
from kugiri_builder.train.crf import Crf
from kugiri_builder.train.gold import GoldCorpus
from kugiri_builder.train.keys import NO_KEY, hash_value, hash_values
from kugiri_builder.train.lattices import build_shards
from kugiri_builder.train.seeds import load_seed
from kugiri_builder.train.templates import RewriteRule, apply_rewrite_rules
from kugiri_builder.train.training import read_sentences, train_dictionary
from kugiri_formats.errors import SourceError
from kugiri_formats.verification import verify_artifact
from tests.support.builder import run_builder

WORDS = {"名詞": "猫 犬 鳥 庭 はと にわ 山", "助詞": "は に と が", "動詞": "鳴く 走る 山 とぶ"}
FEATURES = "UNIGRAM U:%F[0]/%t\nUNIGRAM W:%F[0],%F?[1]\nBIGRAM B:%L[0],%L[1]/%R[0]\n"
REWRITES = "".join(
    f"[{side} rewrite]\n(助詞|接続詞),*  $1,$2\n*,*  $1,*\n" for side in ("left", "right")
)


def generate_sentences(count, seed):
    choose = random.Random(seed).choice
    tags = ["名詞", "助詞", "名詞", "助詞", "動詞"]
    return [[(choose(WORDS[tag].split()), tag) for tag in tags] for _ in range(count)]


def format_mecab_corpus(sentences):
    return "".join(
        "".join(f"{w}\t{tag},{w}\n" for w, tag in sentence) + "EOS\n" for sentence in sentences
    )


def get_tagged_words(segmenter, text):
    return [(token.surface, token.pos) for token in segmenter.segment(text)]


class ToyLanguage:
    """Dictionary sources whose costs are all 0, and a corpus for them."""

    def __init__(self, source):
        self.source, self.corpus, self.output = source, source.root / "corpus", source.output
        rows = (f"{w},0,0,0,{tag},{w}\n" for tag, words in WORDS.items() for w in words.split())
        source.write("lex.csv", "".join(rows))
        source.write("matrix.def", "1 1\n0 0 0\n")
        unknown = (f"{name},0,0,0,名詞,*\n" for name in ("KANJI", "DEFAULT", "SPACE", "ALPHA"))
        source.write("unk.def", "".join(unknown))
        self.write_corpus(format_mecab_corpus(generate_sentences(60, 1)))

    def write_corpus(self, corpus):
        self.corpus.write_text(corpus, "utf-8")

    def use_templates(self):
        self.source.write("feature.def", FEATURES)
        self.source.write("rewrite.def", REWRITES)
        (self.source.directory / "matrix.def").unlink()

    def train(self, *flags):
        return run_builder(
            "train", self.source.directory, "--corpus", self.corpus, "-o", self.output, *flags
        )

    def read_output_files(self):
        return {path.name: path.read_bytes() for path in self.output.iterdir()}


@pytest.fixture
def toy(source):
    return ToyLanguage(source)


@pytest.mark.parametrize("has_templates", [False, True])
def test_retraining_generalizes_to_unseen_sentences(toy, has_templates):
    if has_templates:
        toy.use_templates()
    unseen, dev = generate_sentences(40, 2), toy.source.root / "dev"
    dev.write_text(format_mecab_corpus(unseen), "utf-8")
    output = toy.train("--dev", dev)
    verify_artifact(toy.output)
    segmenter = Segmenter(toy.output)
    assert [
        get_tagged_words(segmenter, "".join(word for word, _ in sentence)) for sentence in unseen
    ] == unseen
    assert "dev F1, words and tags: 0." in output
    assert output.count("before, 1.0000 after") == 2


def test_rewrite_rules_determine_shared_context_ids(toy):
    toy.use_templates()
    toy.train()
    lookup = load_dictionary(toy.output).lookup
    cat, dog, wa, ga = (lookup(word)[0] for word in "猫犬はが")
    assert cat.right_id == dog.right_id != 0
    assert wa.right_id != ga.right_id
    assert wa.left_id == ga.left_id  # No template references %R[1].


def test_first_matching_rewrite_rule_is_applied():
    fields = [
        hash_values(pl.Series(values)) for values in (["a", "b", "c", "a"], ["x", "y", "z", None])
    ]
    rules = [RewriteRule(["(a|b)", "x"], ["$2", "k"]), RewriteRule(["(a|b)", "*"], ["$1"])]
    first, second = (column.tolist() for column in apply_rewrite_rules(fields, rules))
    assert first == list(map(hash_value, "xbca"))
    assert second == [hash_value("k"), NO_KEY, hash_value("z"), NO_KEY]


def test_expected_counts_equal_numerical_gradient(toy, tmp_path):
    toy.write_corpus("猫 は にわ に とぶ\nはと が 山 と 鳴く\n")
    dictionary = load_seed(str(toy.source.directory), tmp_path, None, None).dictionary
    gold = GoldCorpus.from_sentences(read_sentences([toy.corpus], "utf-8", None), dictionary)
    crf = Crf(dictionary, build_shards(dictionary, gold, hold_out=False), 800, choose_engine())
    scores = np.random.default_rng(0).normal(size=len(crf.seed_scores))

    def compute_loss(trial_scores):
        full, gold_paths = crf.compute_expectations(trial_scores)
        return full.log_partition - gold_paths.log_partition

    full, gold_paths = crf.compute_expectations(scores)
    assert compute_loss(scores) > 0.1
    assert full.counts - gold_paths.counts == pytest.approx(
        optimize.approx_fprime(scores, compute_loss, 1e-6), abs=1e-4
    )


def test_artifact_is_independent_of_thread_count(toy):
    toy.write_corpus(
        format_mecab_corpus([*generate_sentences(60, 1), [("象", "名詞"), ("が", "助詞")]])
    )
    toy.train("--threads", 1)
    first = toy.read_output_files()
    shutil.rmtree(toy.output)
    toy.train("--threads", 4)
    assert toy.read_output_files() == first


def test_missing_words_are_reported_and_added(toy):
    extra = [[("子猫", "名詞"), ("が", "助詞"), ("猫", "動詞")], [("子猫", "名詞"), ("は", "助詞")]]
    toy.write_corpus(format_mecab_corpus(generate_sentences(60, 1) + extra))
    missing = toy.source.root / "missing.tsv"
    added = toy.source.root / "added.tsv"
    output = toy.train("--missing", missing, "--added", added, "--min-count", 1)
    assert "missing from the seed: 2\nadded: 2\n  猫    動詞,猫\n  子猫  名詞,子猫\n" in output
    assert added.read_text("utf-8").splitlines()[1] == "子猫\t2\t名詞,子猫"
    assert missing.read_text("utf-8") == "子猫\t2\t名詞\n猫\t1\t動詞\n"
    dictionary = load_dictionary(toy.output)
    assert [entry.details for entry in dictionary.lookup("猫")] == [("名詞", "猫"), ("動詞", "猫")]
    assert dictionary.complete("子") == ["子猫"]


def test_new_word_may_contain_commas_and_quotes(toy):
    toy.write_corpus(
        format_mecab_corpus(generate_sentences(60, 1)) + '1,0"\t名詞,"1,0"\nが\t助詞,が\nEOS\n'
    )
    toy.train("--min-count", 1)
    assert load_dictionary(toy.output).lookup('1,0"')[0].details == ("名詞", "1,0")


PRIVATE_WORDS = [
    *("taro@example.com", "ｔａｒｏ＠ｅｘａｍｐｌｅ．ｊｐ", "@taro_y", "https://example.com/a?b=c"),
    *("example.com/reset", "090-1234-5678", "４１１１１１１１１１１１", "〇九〇一二三四五六七八"),
    *("10.0.0.1", "fe80::1", "AB12CD34EF56", "港区芝公園4-2-8", "芝公園四丁目", "테헤란로152"),
]


def format_noun_sentences(nouns, particles):
    sentences = [[(noun, "名詞"), (particle, "助詞")] for noun in nouns for particle in particles]
    return format_mecab_corpus(sentences)


def find_published_words(artifact, words):
    """Search the trie, the word list and the raw bytes, which include the string table."""
    dictionary = load_dictionary(artifact)
    data = b"".join(path.read_bytes() for path in artifact.iterdir())
    return [
        word
        for word in words
        if word in dictionary
        or dictionary.complete(word)
        or any(word.encode(codec) in data for codec in ("utf-8", "utf-16-le"))
    ]


def test_retraining_publishes_no_word_of_a_single_sentence(toy):
    corpus = format_mecab_corpus(generate_sentences(60, 1))
    corpus += format_noun_sentences(["鬼瓦権造"], "が") + format_noun_sentences(["子猫"], "がは")
    corpus += format_noun_sentences(["署名花子"], "ががが")
    corpus += format_mecab_corpus([[("二度太郎", "名詞"), ("と", "助詞"), ("二度太郎", "名詞")]])
    toy.write_corpus(corpus)
    words = ["鬼瓦権造", "署名花子", "二度太郎", "子猫"]
    output = toy.train()
    verify_artifact(toy.output)
    assert find_published_words(toy.output, words) == ["子猫"]
    assert [word for word in words if word in output] == ["子猫"]
    assert "fewer than 2 sentences: 3" in output
    toy.train("--min-count", 1)
    assert find_published_words(toy.output, words) == words


@pytest.mark.parametrize("method", ["--retrain", "--adapt"])
def test_training_publishes_no_address_url_or_long_number(toy, method):
    public_words = ["3.5", "2024", "PS5", "市川"]
    corpus = format_noun_sentences(PRIVATE_WORDS + public_words, "がは")
    for pieces in ["hanako", "@", "intranet", ".", "test"], ["080", "-", "9876", "-", "5432"]:
        corpus += format_mecab_corpus(
            [[*((piece, "名詞") for piece in pieces), (particle, "助詞")] for particle in "がは"]
        )
    toy.write_corpus(format_mecab_corpus(generate_sentences(60, 1)) + corpus)
    output = toy.train(method, "--min-count", 1)
    assert find_published_words(toy.output, [*PRIVATE_WORDS, "hanako", "intranet"]) == []
    dictionary = load_dictionary(toy.output)
    assert [word for word in ["9876", *public_words] if word in dictionary] == public_words
    assert "a URL or a long number: 23" in output


@pytest.mark.parametrize(
    "flags",
    [("--recipe", "x.toml"), ("--encoding", "cp932"), ("--iterations", 5), ("--regularization", 2)],
)
def test_flag_without_effect_is_rejected(toy, flags):
    toy.write_corpus("猫 が 鳴く\n")
    with pytest.raises(BuildError, match=flags[0]):
        run_builder("train", "ipadic", "--corpus", toy.corpus, "-o", toy.output, *flags)
    assert not toy.output.exists()


@pytest.mark.parametrize("has_templates", [False, True])
def test_exported_sources_give_same_analysis_in_mecab(toy, compile_with_mecab, has_templates):
    if has_templates:
        toy.use_templates()
    else:
        (toy.source.directory / "dicrc").unlink()
    toy.train()
    run_builder("export", toy.output, "-o", toy.source.root / "export")
    compiled_directory = compile_with_mecab(toy.source.root / "export")
    if not shutil.which("mecab"):
        pytest.skip("mecab is not installed")
    unseen = generate_sentences(20, 3)
    lines = "".join("".join(word for word, _ in sentence) + "\n" for sentence in unseen)
    command = ["mecab", "-r", compiled_directory / "dicrc", "-d", compiled_directory]
    output = subprocess.run(command, input=lines.encode(), capture_output=True, check=True).stdout
    assert output.decode() == format_mecab_corpus(unseen)


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ("猫\t名詞,猫\nが\nEOS\n", "corpus:2: expected a word, a tab"),
        ("猫が鳴く\n犬が走る\n", "corpus:1: this and most other sentences hold one word"),
        ("猫 が\n犬 " + "あ" * 513, "corpus:2: the word .* has over 512"),
        ("猫 が\n" + "犬 " * 10_001, "corpus:2: the sentence has over 10,000"),
        ("猫 が\n犬 \0 は\n", "(?s)holds NULs.*--corpus-encoding"),
        ("\n", "corpus: the file contains no sentences"),
    ],
    ids=range(6),
)
def test_invalid_corpus_is_reported_with_its_line(toy, corpus, message):
    toy.write_corpus(corpus)
    with pytest.raises(SourceError, match=message):
        toy.train()
    assert not toy.output.exists()


def test_invalid_templates_and_rules_are_reported_with_their_lines(toy):
    toy.source.write("feature.def", "# comment\nUNIGRAM U:%L[0]\nTRIGRAM T:%F[0]\n")
    toy.source.write("rewrite.def", "*,* $1\n")
    with pytest.raises(SourceError, match=r"(?s)feature.def:2: .*def:3: .*rewrite.def:1: "):
        toy.train()


def test_unrecognized_tag_is_reported_and_adds_no_entry(toy, caplog):
    toy.write_corpus(
        format_mecab_corpus([[("猫", "名刺"), ("が", "助詞")], *generate_sentences(60, 1)])
    )
    assert "entries, 0 new" in toy.train()
    assert "corpus:1: this sentence has the tag '名刺'" in caplog.text


def test_sentence_without_gold_path_is_skipped(toy, caplog):
    toy.source.append("char.def", "0x002A SPACE\n")
    toy.write_corpus(format_mecab_corpus([[("猫", "名詞"), ("*", "名詞"), ("*が", "助詞")]]))
    toy.write_corpus(format_mecab_corpus(generate_sentences(60, 1)) + toy.corpus.read_text("utf-8"))
    toy.train()
    assert caplog.text.count("skipped a sentence") == 1
    assert "corpus:361: skipped a sentence" in caplog.text
    assert get_tagged_words(Segmenter(toy.output), "山が山に山")[-1] == ("山", "動詞")


@pytest.mark.parametrize(("flag", "method"), [("--adapt", "adaptation"), ("--retrain", "training")])
def test_oversized_corpus_is_rejected_before_the_seed_is_read(toy, monkeypatch, flag, method):
    monkeypatch.setattr(training, "MAX_ADAPTATION_CHARACTERS", 10)
    monkeypatch.setattr(training, "MAX_CORPUS_CHARACTERS", 20)
    toy.write_corpus("猫 が 鳴く\n" * (3 if flag == "--adapt" else 5))
    with pytest.raises(SourceError, match=f"corpus:[35]: .* the limit for {method}"):
        run_builder("train", "no-such-seed", "--corpus", toy.corpus, "-o", toy.output, flag)


def test_seed_keeps_its_built_in_words_when_adapted_in_place(toy):
    toy.train()
    extended = toy.source.root / "extended"
    extend_artifact(toy.output, extended, [UserDictionary(["山猫", "庭鳥"])], ["はと"])
    train_dictionary(str(extended), list(parse_corpus("庭 鳥 が 鳴く".encode(), "a")), extended)
    verify_artifact(extended)
    segmenter = Segmenter(extended)
    assert segmenter.surfaces("庭鳥が鳴く") == ["庭", "鳥", "が", "鳴く"]
    assert segmenter.surfaces("山猫が走る") == ["山猫", "が", "走る"]
    assert "はと" not in segmenter.dictionary


def test_output_may_be_inside_a_mecab_seed(toy):
    toy.use_templates()
    toy.output = toy.source.directory / "trained"
    toy.train()
    assert Segmenter(toy.output).surfaces("猫が鳴く") == ["猫", "が", "鳴く"]
