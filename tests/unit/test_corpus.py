import gzip
import io
import random
import tracemalloc
import unicodedata

import pytest
from click.testing import CliRunner

from kugiri import OptionError, SourceError
from kugiri.cli.commands.evaluate import evaluate
from kugiri.corpus import Sentence, load_corpus, parse_corpus, read_corpus
from kugiri.text import corpus_file
from kugiri.text.eojeol import align_morphemes


def format_conllu_row(word_id, word, tag="X", misc="SpaceAfter=No"):
    return f"{word_id}\t{word}\t{word}\t{tag}\t_\t_\t0\tdep\t_\t{misc}\n"


GOLD_CORPORA = {
    "words": "猫 が 鳴く\n犬 だ\n",
    "tagged": "猫/名詞 が/助詞 鳴く/動詞\n犬/名詞 だ/助動詞\n",
    "readings": "猫/名詞/ねこ が/助詞/が 鳴く/動詞/なく\n犬/名詞/いぬ だ/助動詞/だ\n",
    "underscores": "猫_N が_P 鳴く_V\n犬_N だ_AUX\n",
    "mecab": "# 1\n猫\t名詞,*\nが\t助詞,*\n鳴く\t動詞,*\nEOS\n犬\t名詞,*\nだ\t助動詞,*\nEOS\n",
    "columns": "猫\tN\nが\tP\n鳴く\tV\n\n犬\tN\nだ\tAUX\n",
    "conllu": "".join(["# 1\n", *map(format_conllu_row, [1, 2, 3], ["猫", "が", "鳴く"]), "\n"])
    + "".join([*map(format_conllu_row, [1, 2], ["犬", "だ"]), "\n"]),
}


def parse_text(text, **options):
    return list(parse_corpus(text.encode(), "gold", **options))


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("name", GOLD_CORPORA)
def test_identical_segmentation_scores_1_in_every_format(tmp_path, name, compress):
    path = tmp_path / "gold"
    path.write_bytes(compress(GOLD_CORPORA[name].replace("\n", "\r\n").encode("utf-8-sig")))
    assert [s.words for s in read_corpus(path)] == [["猫", "が", "鳴く"], ["犬", "だ"]]
    for arguments in (["-d", "ipadic"], ["--predicted", str(path)]):
        result = CliRunner().invoke(evaluate, [str(path), *arguments])
        assert result.stdout.split()[1:6:2] == ["1.0000"] * 3


def test_conllu_preserves_spaces_and_skips_empty_nodes():
    rows = [
        format_conllu_row("1-2", "du", misc="_"),
        format_conllu_row(1, "de"),
        format_conllu_row(2, "le"),
        format_conllu_row("2.1", "x"),
    ]
    rows += [
        format_conllu_row("3-4", "나는"),
        format_conllu_row(3, "나", "PRON"),
        format_conllu_row(4, "는"),
    ]
    (sentence,) = parse_text("# text\n" + "".join(rows))
    assert (sentence.text, sentence.words, sentence.line) == ("du 나는", ["du", "나", "는"], 2)
    assert sentence.features[1] == ("PRON", "_", "나", "_", "SpaceAfter=No")


def test_mecab_surface_may_equal_eos_or_comment_marker():
    features = [("記号", "1,2"), ("名詞",), ("空白",)]
    assert parse_text('EOS\n#\t記号,"1,2"\nEOS\t名詞\n\u3000\t空白\nEOS\n') == [
        Sentence("#EOS\u3000", ["#", "EOS", "\u3000"], features, "gold", 2)
    ]


@pytest.mark.parametrize(
    ("line", "text", "words"),
    [
        ("1/2/m //w [中央/n 电台/n]nt [/w", "1/2/中央电台[", ["1/2", "/", "中央", "电台", "["]),
        ("나/NP+는/JX C++/SL", "나는 C++", ["나", "는", "C++"]),
        ("時速 5 km/h の 1/2", "時速5km/hの1/2", ["時速", "5", "km/h", "の", "1/2"]),
    ],
)
def test_slash_is_tag_separator_only_if_most_words_are_tagged(line, text, words):
    assert parse_text(line)[0][:2] == (text, words)


def test_explicit_format_disables_detection():
    assert parse_text("km/h m/s", format="words")[0].words == ["km/h", "m/s"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (GOLD_CORPORA["tagged"] + "鳥 だ/助動詞", "3: '鳥' is not word/TAG"),
        (GOLD_CORPORA["mecab"] + "鳥 名詞", "9: expected a word, a tab"),
        (GOLD_CORPORA["conllu"] + "1\t鳥", "9: expected a number"),
        (GOLD_CORPORA["conllu"] + format_conllu_row(5, "鳥"), "9: expected word 3"),
        ("中\tB\n国\tE\n", " most lines hold a character"),
        ("a b\n猫".encode("cp932"), "2: this is not utf-8"),
        (gzip.compress(b"a b", mtime=0)[:-5], " the gzip file is corrupt"),
        (b"PK\x03\x04\x14\0\0\0", ".*workbook"),
    ],
    ids=range(8),
)
def test_malformed_corpus_error_reports_location(data, message):
    with pytest.raises(SourceError, match=f"gold:{message}"):
        list(parse_corpus(data if isinstance(data, bytes) else data.encode(), "gold"))


def test_treebank_sentence_text_matches_text_comments(shared):
    path = shared / "corpora" / "zh-gsd.conllu.gz"
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    texts = [line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")]
    assert [sentence.text for sentence in read_corpus(path)] == texts


@pytest.mark.parametrize(
    ("form", "lemma", "xpos", "expected"),
    [
        ("친구가", "친구+가", "ncn+jcs", "친구/ncn 가/jcs"),
        ("친구가", "친구 가", "NNG+JKS", "친구/NNG 가/JKS"),
        ("친구가", "친구+가", "_", "친구/_ 가/_"),
        ("갔다", "가+았+다", "VV+EP+EF", "갔/VV+EP 다/EF"),
        ("간다", "가+ㄴ다", "VV+EF", "간다/VV+EF"),
        ("가도", "가+아+도", "VV+EC+JX", "가/VV+EC 도/JX"),
        ("친구다", "친구+이+다", "NNG+VCP+EF", "친구/NNG 다/VCP+EF"),
        ("해봤다", "하+아+보+았+다", "VV+EC+VX+EP+EF", "해/VV+EC 봤/VX+EP 다/EF"),
        ("공부하였다", "공부+하+었+다", "NNG+XSV+EP+EF", "공부/NNG 하/XSV 였/EP 다/EF"),
        ("아름다운", "아름답+ㄴ", "VA+ETM", "아름다운/VA+ETM"),
        ("C++", "C++", "SL", "C++/SL"),
        ("1+1행사", "1+1행사", "NNG", "1+1행사/NNG"),
        ("갔", "가", "VV+EP", "갔/VV+EP"),
    ],
)
def test_korean_conllu_is_split_into_morphemes(form, lemma, xpos, expected):
    (sentence,) = parse_text(f"1\t{form}\t{lemma}\tX\t{xpos}\t_\t0\troot\t_\t_\n")
    pairs = zip(sentence.words, sentence.features, strict=True)
    assert " ".join(f"{word}/{features[1]}" for word, features in pairs) == expected
    assert sentence.text == form


def test_korean_morphemes_are_read_from_original_lemma():
    (sentence,) = parse_text("1\t있는\t있\tAUX\tpx+etm\t_\t0\taux\t_\tOrigLemma=있+는\n")
    assert sentence.words == ["있", "는"]


def test_korean_conllu_without_morphemes_is_rejected():
    with pytest.raises(SourceError, match=r"gold:2: '친구가' has the tags NNG\+JKS"):
        parse_text("# text\n1\t친구가\t친구\tNOUN\tNNG+JKS\t_\t0\troot\t_\t_\n")


def test_aligned_tokens_cover_the_form_and_all_morphemes():
    rng = random.Random(0)
    for _ in range(5000):
        form, *morphemes = (
            "".join(rng.choices("가갔이다ㄴ", k=rng.randint(1, size)))
            for size in [6, *[2] * rng.randint(1, 5)]
        )
        tokens = align_morphemes(form, morphemes)
        assert "".join(surface for surface, _ in tokens) == form
        assert [m for _, indexes in tokens for m in morphemes[indexes]] == morphemes
        assert all(surface and morphemes[indexes] for surface, indexes in tokens)


@pytest.mark.parametrize("encoding", ["nope", "hex", "undefined", "mecab", "", None, "a\0"])
def test_unknown_encoding_raises_option_error(tmp_path, encoding):
    (tmp_path / "gold").write_bytes(b"")
    with pytest.raises(OptionError, match="encoding"):
        read_corpus(tmp_path / "gold", encoding)


@pytest.mark.parametrize("unit", [b"\n", b"a b\n", b"a "])
def test_gzip_bomb_is_rejected_before_it_is_expanded(unit):
    data = gzip.compress(unit * (1 << 22)) * 64
    tracemalloc.start()
    try:
        with pytest.raises(SourceError, match="expands to over 100 times"):
            parse_corpus(data, "gold")
        assert tracemalloc.get_traced_memory()[1] < 150e6
    finally:
        tracemalloc.stop()


def test_overlong_line_is_rejected_with_its_number():
    with pytest.raises(SourceError, match="gold:2: the line has over 1,000,000"):
        parse_text("猫 だ\n" + "a " * 2_000_000)


def test_long_run_of_joined_morphemes_is_split():
    (sentence,) = parse_text("나/A+" * 199_999 + "다/B")
    assert len(sentence.words) == 200_000
    with pytest.raises(SourceError, match="gold:1: '/A' is not word/TAG"):
        parse_text("/A+" * 200_000, format="tagged")


@pytest.mark.parametrize("name", GOLD_CORPORA)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_sentences_are_independent_of_chunk_size(monkeypatch, name, line_end):
    text = (GOLD_CORPORA[name] + "\n\ufeff") * 3
    expected = parse_text(text)
    corpus_format = load_corpus(io.BytesIO(text.encode()), "gold", "utf-8", None, "").format
    for chunk_size in range(12, 40):
        monkeypatch.setattr(corpus_file, "_CHUNK_SIZE", chunk_size)
        assert parse_text(text.replace("\n", line_end), format=corpus_format) == expected


@pytest.mark.parametrize("separator", [",", ";", '"\t"'])
def test_conllu_with_other_separators_is_not_read_as_words(separator):
    with pytest.raises(SourceError, match="gold:2: expected a number"):
        parse_text(GOLD_CORPORA["conllu"].replace("\t", separator))


def test_decomposed_hangul_is_split_between_syllables():
    row = unicodedata.normalize("NFD", "1\t갔다\t가+았+다\tX\tVV+EP+EF\t_\t0\troot\t_\t_")
    assert [unicodedata.normalize("NFC", word) for word in parse_text(row)[0].words] == ["갔", "다"]
