"""JSON Lines, TSV and CSV contain the same tokens as the API, for any text."""

import csv
import io
import json
import random
from pathlib import Path

import pytest

from kugiri import Segmenter, Tokenizer

FRAGMENTS = [
    "東京に行った",
    "한국어를",
    "我们学习",
    "ＡＢ㈱",
    *'"\\\t\r\0\x1b\x85\u2028, *😀a',
    '""',
]
_rng = random.Random(1)
LINES = ["", *("".join(_rng.choices(FRAGMENTS, k=8)) + "." for _ in range(60))]
TEXT = "\n".join(LINES)
FIELDS = "surface,start,end,byte_start,byte_end,pos,base_form,reading,is_unknown,details"
CONFIG = {
    "segmenter": {"dictionary": "ipadic"},
    "character_filters": [{"kind": "unicode_normalize", "args": {"kind": "nfkc"}}],
    "token_filters": [
        {"kind": "japanese_compound_word", "args": {"tags": ["名詞"]}},
        {"kind": "japanese_stop_tags", "args": {"tags": ["助詞"]}},
        {"kind": "japanese_base_form"},
    ],
}


def tokens_to_dicts(tokens):
    names = FIELDS.split(",")
    return [{n: getattr(t, n) for n in names} | {"details": list(t.details)} for t in tokens]


@pytest.fixture
def segment_to_json(run_kugiri):
    def segment_to_json(*arguments):
        output = run_kugiri("segment", "-Ojson", "--fields", FIELDS, *arguments, input=TEXT)
        return [json.loads(line) for line in output.splitlines()]

    return segment_to_json


def test_json_lines_match_api_tokens(segment_to_json, dictionary_name):
    batch = Segmenter(dictionary_name, keep_whitespace=True).segment_batch(LINES)
    assert segment_to_json("-d", dictionary_name, "--keep-whitespace") == [
        {"line": line_number, "text": line, "tokens": tokens_to_dicts(tokens)}
        for line_number, (line, tokens) in enumerate(zip(LINES, batch, strict=True), 1)
    ]


def test_tsv_round_trips_through_csv_reader(run_kugiri, dictionary_name):
    output = run_kugiri("segment", "-d", dictionary_name, "--keep-whitespace", "-Otsv", input=TEXT)
    rows = csv.DictReader(io.StringIO(output, newline=""), dialect="excel-tab", strict=True)
    batch = Segmenter(dictionary_name, keep_whitespace=True).segment_batch(LINES)
    assert [(int(r["line"]), r["surface"], int(r["end"]), r["reading"]) for r in rows] == [
        (line_number, token.surface, token.end, token.reading)
        for line_number, tokens in enumerate(batch, 1)
        for token in tokens
    ]


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ("--mode decompose", {"mode": "decompose"}),
        ("--disable-skip-whitespace", {"skip_whitespace": False}),
        ("--disable-unknown-word-ladder", {"unknown_word_ladder": False}),
        ("--max-grouping-len 1", {"max_grouping_len": 1}),
        ("--compat mecab", {"compat": "mecab"}),
        ("--algorithm backward", {"algorithm": "backward"}),
        ("--protect url --protect 東京に", {"protect": ["url", "東京に"]}),
        ("--remove-word 東京", {"remove_words": ["東京"]}),
        ("-d ko-dic --disable-space-penalty", {"dictionary": "ko-dic", "space_penalty": False}),
        (
            '-d ko-dic --space-penalty-rules {"rules":[]}',
            {"dictionary": "ko-dic", "space_penalty": {"rules": []}},
        ),
        ("-d jieba --no-hmm", {"dictionary": "jieba", "hmm": False}),
        ("-d jieba --mode search", {"dictionary": "jieba", "mode": "search"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_flag_sets_its_option(run_kugiri, arguments, options):
    text = (
        "Google が東京に関西国際空港 http://a.jp/b ヴァヴ 検索 검색 이 잘 된다 杭研大厦中国科学院"
    )
    text += " " + "x" * 30 + " 水落朋大は魑魅罔兩と龘靐齉爨"
    name = options.pop("dictionary", "ipadic")
    expected = tokens_to_dicts(Segmenter(name, **options).segment(text))
    assert expected != tokens_to_dicts(Segmenter(name).segment(text))
    output = run_kugiri("segment", *arguments.split(), "-Ojson", "--fields", FIELDS, input=text)
    assert json.loads(output)["tokens"] == expected


def test_config_applies_filters_and_flags_override_it(segment_to_json):
    Path("c.json").write_text(json.dumps(CONFIG))
    unidic_config = CONFIG | {"segmenter": {"dictionary": "unidic"}}
    for config, arguments in ((CONFIG, []), (unidic_config, ["-d", "unidic"])):
        batch = Tokenizer.from_config(config).segment_batch(LINES)
        records = segment_to_json("--config", "c.json", *arguments)
        assert [result["tokens"] for result in records] == list(map(tokens_to_dicts, batch))


def test_leading_whitespace_excludes_filtered_words(run_kugiri):
    Path("c.json").write_text(json.dumps(CONFIG))
    assert (
        run_kugiri("segment", "--config", "c.json", "-F%M|", input="猫が 走る") == "猫| 走る|EOS\n"
    )


@pytest.mark.parametrize("config", [CONFIG, {"segmenter": {"dictionary": "ipadic"}}])
def test_nbest_results_have_rank_and_cost(segment_to_json, config):
    Path("c.json").write_text(json.dumps(config))
    tokenizer = Tokenizer.from_config(config)
    assert segment_to_json("--config", "c.json", "-N3", "--unique", "--cost-threshold", 9000) == [
        {
            "line": line_number,
            "rank": rank,
            "cost": cost,
            "text": line,
            "tokens": tokens_to_dicts(tokens),
        }
        for line_number, line in enumerate(LINES, 1)
        for rank, (tokens, cost) in enumerate(tokenizer.segment_nbest(line, 3, True, 9000), 1)
    ]


def test_csv_has_the_fields_of_tsv_with_formulas_escaped(run_kugiri):
    text = TEXT + "\n=1+1 -2 @a ＝ＡＢ '= ;=1"
    tsv, csv_output = (
        run_kugiri("segment", "--keep-whitespace", "-O", f, input=text) for f in ("tsv", "csv")
    )
    assert csv_output.startswith("\ufeff")
    rows = list(csv.reader(io.StringIO(csv_output[1:], newline=""), strict=True))
    assert [r[1] for r in rows if r[1][1:] in [*"=+-@＝"]][:5] == ["'=", "'+", "'-", "'@", "'＝"]
    assert not [
        field for row in rows for field in row if field.lstrip().startswith(tuple("=+-@＝"))
    ]
    unescaped = [[field.removeprefix("'") for field in row] for row in rows]
    assert unescaped == list(csv.reader(io.StringIO(tsv, newline=""), dialect="excel-tab"))


@pytest.mark.parametrize("encoding", ["cp932", "utf-16", "utf-8-sig"])
def test_csv_in_another_encoding_has_no_extra_bom(invoke_kugiri, encoding):
    result = invoke_kugiri(
        "segment", "-Ocsv", "--fields=surface", "--output-encoding", encoding, input="猫"
    )
    assert result.stdout_bytes.decode(encoding) == '"line","surface"\r\n1,"猫"\r\n'


@pytest.mark.parametrize("flags", ["-l 1", "-l2", "--cost-factor=9", "-c 9 -t 0.1 -C -b 9999"])
def test_ignored_mecab_flags_are_accepted(run_kugiri, run_mecab, flags):
    arguments, text = [*flags.split(), "-F", r"%m %pc\n"], "東京都に行った\n"
    actual = run_kugiri("segment", "--compat", "mecab", *arguments, input=text)
    assert actual == run_mecab("ipadic", *arguments, input=text)
