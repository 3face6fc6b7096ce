import pytest
from click.testing import CliRunner

from kugiri import KugiriError
from kugiri.cli import scoring
from kugiri.cli.commands.evaluate import evaluate as evaluate_command
from kugiri.evaluation import Comparison, Score, evaluate


def test_score_is_micro_averaged_over_lines():
    predicted = [["研究生", "命", "起源"], ["你好"]]
    gold = [["研究", "生命", "起", "源"], ["你好"]]
    assert evaluate(predicted, gold) == pytest.approx((1 / 4, 1 / 5, 2 / 9))


def test_word_at_different_offset_is_incorrect():
    assert evaluate([["人", "人人"]], [["人人", "人"]]) == Score(0, 0, 0)


def test_whitespace_and_empty_lines_are_ignored():
    predicted = [["New York", " ", "\u3000", "市", "\r\n"], [], None]
    assert evaluate(iter(predicted), [["NewYork", "", "市"], [""], []]) == Score(1, 1, 1)


@pytest.mark.parametrize(
    ("predicted", "gold", "message"),
    [
        ([["a"], ["b", "c"]], [["a"], ["b", "d"]], "line 2: .* character 2: .*'c'.*'d'"),
        ([["a"]], [["a"], ["b"]], "line 2: the predicted lines end"),
        ([["a"], []], [["a"]], "line 2: the gold lines end"),
        (["a b"], [["a", "b"]], "line 1: expected a list of words"),
        ([[]], [[]], "no gold words"),
    ],
)
def test_incomparable_lines_are_rejected(predicted, gold, message):
    with pytest.raises(KugiriError, match=message):
        evaluate(predicted, gold)


def test_mismatches_span_the_words_between_shared_boundaries():
    comparison = Comparison()
    for line_number in 7, 9:
        comparison.add_line(["a", "bc", "d", " ", "ef"], ["a", "b", "cd", "ef"], None, line_number)
    assert comparison.mismatches == {("b cd", "bc d"): 2}
    assert comparison.examples == {("b cd", "bc d"): (7, "a[bcd]ef")}


@pytest.fixture
def run_evaluate(tmp_path):
    def run_evaluate(gold, *flags, predicted=None):
        source = ["-d", "ipadic"]
        if predicted:
            (tmp_path / "predicted").write_text(predicted, "utf-8")
            source = ["--predicted", str(tmp_path / "predicted")]
        arguments = ["-", *source, *flags]
        return CliRunner().invoke(evaluate_command, arguments, gold, catch_exceptions=False)

    return run_evaluate


def parse_scores(result):
    return {name: float(value) for name, value in map(str.split, result.stdout.splitlines())}


def format_conllu(*tag_pairs):
    rows = enumerate(zip(["猫", "が"], tag_pairs, strict=True), 1)
    return "".join(
        f"{i}\t{word}\t_\t{upos}\t{xpos}\t_\t0\tdep\t_\tSpaceAfter=No\n"
        for i, (word, (upos, xpos)) in rows
    )


@pytest.mark.parametrize(
    ("gold", "tag_f1"),
    [
        ("猫 が", None),
        ("猫/名詞 が/助詞-格助詞", 1),
        ("猫/名詞,一般 が/助詞,係助詞", 0.5),
        ("猫/名詞/ねこ が/助詞/が", 1),
        ("猫/動詞 が/名詞", 0),
        ("猫/名 が/助", 0),
        ("猫/FOO が/BAR", 0),
        ("猫_NOUN が_ADP", 1),
        ("猫\t名詞,一般,*,*,*,*,猫,ネコ,ネコ\nが\t助詞,係助詞,*,*\nEOS", 0.5),
        ("猫\t*,*\nが\t動詞,*\nEOS", 0.5),
        (format_conllu(("X", "名詞-一般"), ("X", "助詞")), 1),
        (format_conllu(("NOUN", "動詞"), ("ADP", "名詞")), 0),
        (format_conllu(("NOUN", "NN"), ("VERB", "PS")), 0.5),
        (format_conllu(("VERB", "_"), ("_", "_")), 0.5),
        (format_conllu(("_", "_"), ("_", "_")), None),
    ],
)
def test_command_scores_tags_where_the_gold_has_them(run_evaluate, gold, tag_f1):
    scores = parse_scores(run_evaluate(gold))
    assert (scores["f1"], scores.get("tag_f1")) == (1, tag_f1)


@pytest.mark.parametrize(
    ("predicted", "tag_f1"),
    [("猫 が", None), ("猫/N が/N", 0.5), ("猫\tN,x\nが\tP,y\nEOS", 1), ("猫が/N", 0)],
)
def test_command_scores_tags_of_a_predicted_file(run_evaluate, predicted, tag_f1):
    assert parse_scores(run_evaluate("猫/N が/P", predicted=predicted)).get("tag_f1") == tag_f1


def test_command_result_is_independent_of_batch_size(run_evaluate, monkeypatch):
    gold = "猫/名詞 が/助詞\n東京都/名詞 に/助詞\n\n犬/動詞 だ/助動詞\n" * 3
    expected = run_evaluate(gold).output
    monkeypatch.setattr(scoring, "_BATCH_SIZE", 3)
    assert run_evaluate(gold).output == expected


def test_command_lists_the_most_frequent_errors(run_evaluate):
    gold = "犬/動詞 だ/助動詞\n" + "東京都/名詞 に/助詞\n" * 2
    assert [line.split() for line in run_evaluate(gold).stderr.splitlines()[2:]] == [
        ["2", "東京都", "東京", "都", "2", "[東京都]に"],
        ["1", "犬/動詞", "犬/名詞-一般", "1", "[犬]だ"],
    ]
    assert "犬" not in run_evaluate(gold, "--errors", "1").stderr
    assert run_evaluate(gold, "--errors", "0").stderr == ""


@pytest.mark.parametrize(
    ("gold", "flags", "exit_code"),
    [
        ("東京都 に 住む", "--min-f1 0.57", 0),
        ("東京都 に 住む", "--min-f1 0.58", 1),
        ("猫/名詞 が/助詞", "--min-f1 1", 0),
        ("猫/動詞 が/助詞", "--min-f1 0.6", 1),
        ("猫/動詞 が/助詞", "--min-f1 0.6 --no-tags", 0),
        ("猫 が", "--min-f1 95", 2),
        ("猫 が", "--min-f1 nan", 2),
    ],
)
def test_min_f1_sets_the_exit_status(run_evaluate, gold, flags, exit_code):
    assert run_evaluate(gold, *flags.split()).exit_code == exit_code
