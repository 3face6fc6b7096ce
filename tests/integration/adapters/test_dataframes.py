import random

import pandas as pd
import polars as pl
import pytest

from kugiri import FieldError, Tokenizer, filters
from kugiri.integrations import pandas as pandas_adapter
from kugiri.integrations import polars as polars_adapter

TEXTS = ["😀ＴＥＡを飲んだ", None, "", "を", "猫\0犬"]
EXPECTED_SURFACES = [["😀", "TEA", "飲ん", "だ"], None, [], [], ["猫", "\0", "犬"]]
ATTRIBUTES = ["surface", "start", "end", "pos", "base_form", "reading", "is_unknown"]


@pytest.fixture(scope="module")
def tokenizer(ipadic):
    return Tokenizer(ipadic, [filters.Normalize()], [filters.StopTags("助詞")])


@pytest.fixture(params=["polars", "pandas"])
def to_records(request):
    """Return a function that converts a batch to the library's table, and that to dicts."""
    if request.param == "polars":
        return lambda batch, *columns: batch.to_polars(*columns).to_dicts()
    return lambda batch, *columns: batch.to_pandas(*columns).to_dict("records")


def test_table_has_one_row_per_token(tokenizer, to_records):
    batch = tokenizer.segment_batch(TEXTS)
    tokens = [
        (index, token) for index, text_tokens in enumerate(batch) for token in text_tokens or ()
    ]
    assert to_records(batch) == [
        {"text_index": index} | {name: getattr(t, name) for name in ATTRIBUTES}
        for index, t in tokens
    ]
    assert to_records(batch, ["byte_start", "byte_end", "conjugation_form"]) == [
        {
            "byte_start": t.byte_start,
            "byte_end": t.byte_end,
            "conjugation_form": t["conjugation_form"],
        }
        for _, t in tokens
    ]


def test_empty_table_has_the_same_dtypes(tokenizer):
    empty, full = tokenizer.segment_batch([]), tokenizer.segment_batch(TEXTS)
    assert empty.to_polars().schema == full.to_polars().schema
    assert empty.to_pandas().dtypes.equals(full.to_pandas().dtypes)


def test_lone_surrogate_becomes_a_replacement_character(ipadic, to_records):
    rows = to_records(ipadic.segment_batch(["猫\ud800犬"]))
    assert [(r["surface"], r["start"]) for r in rows] == [("猫", 0), ("\ufffd", 1), ("犬", 2)]


def test_repeated_unknown_surfaces_are_interned(ipadic):
    rng = random.Random(0)
    words = ["".join(rng.choices("qxz", k=rng.randint(1, 6))) for _ in range(30_000)]
    batch = ipadic.segment_batch([" ".join(words[i : i + 10]) for i in range(0, len(words), 10)])
    assert batch.to_polars("surface").to_series().to_list() == words
    assert len(batch.get_categorical("surface").values) < 2 * len(set(words))


def test_unknown_column_is_reported_before_the_query_runs(tokenizer):
    with pytest.raises(FieldError, match="Did you mean 'byte_start'"):
        polars_adapter.tokenize("text", tokenizer, ["bytestart"])


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_expression_returns_lists_and_propagates_nulls(tokenizer, engine):
    query = pl.LazyFrame({"text": TEXTS * 50}).with_columns(
        words=polars_adapter.tokenize("text", tokenizer),
        tokens=polars_adapter.tokenize(pl.col("text"), tokenizer, ["surface", "end"]),
    )
    with pl.Config(streaming_chunk_size=7):
        frame = query.collect(engine=engine)
    assert frame.schema == query.collect_schema()
    assert frame["words"].to_list() == EXPECTED_SURFACES * 50
    assert frame["tokens"].to_list()[:5] == [
        tokens and [{"surface": t.surface, "end": t.end} for t in tokens]
        for tokens in tokenizer.segment_batch(TEXTS)
    ]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pl.Series([], dtype=pl.String), []),
        (pl.Series([None, None]), [None, None]),
        (pl.Series(["猫だ", None], dtype=pl.Categorical), [["名詞", "助動詞"], None]),
    ],
)
def test_expression_accepts_empty_null_and_categorical_columns(column, expected):
    result = column.to_frame("text").select(polars_adapter.tokenize("text", "ipadic", "pos"))
    assert result.schema == {"text": pl.List(pl.String)}
    assert result["text"].to_list() == expected


def test_query_streams_from_file_to_file(tokenizer, tmp_path):
    pl.DataFrame({"text": TEXTS * 200}).write_parquet(tmp_path / "in.pq", row_group_size=64)
    query = pl.scan_parquet(tmp_path / "in.pq").select(polars_adapter.tokenize("text", tokenizer))
    query.sink_parquet(tmp_path / "out.pq")
    assert pl.read_parquet(tmp_path / "out.pq")["text"].to_list() == EXPECTED_SURFACES * 200


@pytest.mark.parametrize("dtype", [object, str, "string", "category"])
def test_series_keeps_its_index_name_and_nulls(tokenizer, dtype):
    texts = pd.Series(TEXTS, index=[9, 9, 3, 2, 1], name="text", dtype=dtype)
    result = pandas_adapter.tokenize(texts, tokenizer)
    assert (result.name, list(result.index), result.tolist()) == (
        "text",
        [9, 9, 3, 2, 1],
        EXPECTED_SURFACES,
    )


def test_series_of_several_columns_contains_dicts(ipadic):
    result = pandas_adapter.tokenize(pd.Series(["猫", "犬"]), ipadic, ["reading", "end"])
    assert result.tolist() == [[{"reading": "ネコ", "end": 1}], [{"reading": "イヌ", "end": 1}]]


def test_non_string_text_is_rejected(ipadic):
    with pytest.raises(TypeError, match="must be a str, not int"):
        pandas_adapter.tokenize(pd.Series(["猫", 3]), ipadic)


@pytest.mark.parametrize("library", [pd, pl])
def test_dataframe_instead_of_a_column_is_rejected(ipadic, library):
    table = library.DataFrame({"text": ["猫"]})
    with pytest.raises(TypeError, match="pass a column"):
        ipadic.segment_batch(table)
    with pytest.raises(TypeError, match="pass a column"):
        next(ipadic.segment_iter(table))


def test_nat_is_treated_as_null(ipadic):
    assert ipadic.segment_batch(["猫", pd.NaT]).surfaces() == [["猫"], None]
