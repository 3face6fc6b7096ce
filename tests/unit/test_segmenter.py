"""The Segmenter's public methods on arbitrary text, across threads and processes."""

import copy
import itertools
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from kugiri import FieldError, InputTooLargeError, OptionError, Segmenter
from kugiri.algorithms import search_context, searcher
from kugiri.kernels.lattice import nbest
from kugiri.text import inputs
from tests.support.texts import SENTENCES, generate_arbitrary_texts

OPTION_SETS = [
    {},
    {"keep_whitespace": True, "protect": ["url", "email", "number", "grapheme"]},
    {
        "user_dictionary": ["日本語東", "a b", "한국어사", "中国学"],
        "remove_words": ["の", "的", "이"],
    },
    {"algorithm": "viterbi", "compat": "mecab", "mode": "decompose"},
    {"algorithm": "viterbi", "skip_whitespace": False, "unknown_word_ladder": False},
    {"algorithm": "viterbi", "max_grouping_len": 1, "space_penalty": False, "protect": ["[a-c ]+"]},
    {"algorithm": "mmseg"},
    {"algorithm": "forward", "keep_whitespace": True},
    {"algorithm": "backward", "protect": ["number"]},
    {"algorithm": "bidirectional"},
]


@pytest.mark.parametrize("options", OPTION_SETS, ids=str)
def test_tokens_cover_arbitrary_text_and_all_methods_agree(dictionary_name, options, small_tasks):
    segmenter = Segmenter(dictionary_name, threads=1, **options)
    texts = generate_arbitrary_texts(len(str(options)), 60)
    texts.append("".join(texts[:25]).replace("\n", "").replace("\t", ""))
    single_results = [segmenter.segment(text) for text in texts]
    for text, tokens in zip(texts, single_results, strict=True):
        position, gaps = 0, ""
        for token in tokens:
            assert position <= token.start < token.end
            assert text[token.start : token.end] == token.surface
            gaps, position = gaps + text[position : token.start], token.end
        gaps += text[position:]
        assert not (gaps if options.get("keep_whitespace") else gaps.strip())

    batch = segmenter.segment_batch(texts)
    assert list(batch) == single_results == list(segmenter.segment_iter(texts))
    assert batch.surfaces() == [segmenter.surfaces(text) for text in texts]
    for name in ("pos", "base_form", "reading"):
        assert batch.column(name) == [
            [getattr(t, name) for t in tokens] for tokens in single_results
        ]
    assert (
        list(Segmenter(dictionary_name, threads=3, **options).segment_batch(texts))
        == single_results
    )
    assert small_tasks.parallel_task_count


def test_byte_offsets_index_utf8_encoding(ipadic):
    for text in generate_arbitrary_texts(5, 60):
        encoded = text.encode("utf-8", "surrogatepass")
        for token in ipadic.segment(text):
            token_bytes = encoded[token.byte_start : token.byte_end]
            assert token_bytes == token.surface.encode("utf-8", "surrogatepass")


def test_text_around_nul_or_long_whitespace_is_preserved(ipadic):
    assert ipadic.surfaces("東京\0大阪") == ["東京", "\0", "大阪"]
    assert ipadic.surfaces("東京" + " " * 70_000 + "大阪") == ["東京", "大阪"]


def test_crlf_and_lf_produce_same_tokens(dictionary_name):
    segmenter = Segmenter(dictionary_name)
    lines = [*SENTENCES["ja"], "", "😀", "abc ", *SENTENCES["ko"], *SENTENCES["zh"], ""]
    lf, crlf = (segmenter.segment(end.join(lines)) for end in ("\n", "\r\n"))
    assert [(t.surface, t.details) for t in crlf] == [(t.surface, t.details) for t in lf]


def test_missing_texts_produce_none(ipadic):
    texts = ["猫", None, float("nan"), "", pd.NA]
    batch = ipadic.segment_batch(texts)
    assert batch.surfaces() == [["猫"], None, None, [], None]
    assert batch[-1] is None
    assert list(ipadic.segment_iter(texts)) == list(batch)
    assert ipadic.segment_batch([]).surfaces() == []


@pytest.mark.parametrize("text", [None, float("nan"), b"abc", 7])
def test_segment_rejects_non_str(ipadic, text):
    with pytest.raises(TypeError, match="must be a str"):
        ipadic.segment(text)


def test_batch_rejects_single_str_and_non_str_items(ipadic):
    with pytest.raises(TypeError, match="got a single str"):
        ipadic.segment_batch("猫")
    with pytest.raises(TypeError, match="not int"):
        ipadic.segment_batch(["猫", 7])


def test_segment_iter_is_lazy_and_yields_results_before_error(ipadic):
    assert str(next(ipadic.segment_iter(itertools.repeat("猫")))[0]) == "猫"
    stream = ipadic.segment_iter(["猫", b"bytes"])
    assert str(next(stream)[0]) == "猫"
    with pytest.raises(TypeError):
        next(stream)


def test_input_exceeding_limit_is_rejected(ipadic, monkeypatch):
    with pytest.raises(InputTooLargeError, match="a batch may have"):
        ipadic.segment_batch(["a" * 2**20] * 2**11)
    monkeypatch.setattr(inputs, "MAX_TEXT_LENGTH", 1000)
    with pytest.raises(InputTooLargeError, match="1,001"):
        ipadic.segment_batch(["a", "a" * 1001])
    monkeypatch.setattr(search_context, "MAX_NODES", 1000)
    with pytest.raises(InputTooLargeError, match="1,000 nodes"):
        Segmenter("ipadic").segment_nbest("ア" * 500, 200)
    with pytest.raises(InputTooLargeError, match="too many nodes"):
        Segmenter("ipadic").segment("ア" * 200)
    with pytest.raises(InputTooLargeError, match="1,000 nodes"):
        Segmenter("ipadic").segment_batch(["ア" * 500])


def test_path_cost_overflow_is_rejected(ipadic):
    segmenter = ipadic.replace(user_dictionary=[("a", 1, 1, -(2**25), "名詞")])
    assert segmenter.segment_nbest("a " * 1000, 1)[0][1] < -(2**34)
    with pytest.raises(InputTooLargeError, match="64 bits"):
        segmenter.segment_nbest("a " * 100_000, 1)


class TestToken:
    def test_token_is_immutable_and_valid_after_later_calls(self, ipadic):
        worker = ipadic.new_worker()
        token = worker.segment("猫が鳴く")[2]
        worker.segment("まったく別の文です")
        assert (token.surface, token.start, token.pos, token.reading) == ("鳴く", 2, "動詞", "ナク")
        with pytest.raises(AttributeError):
            token.surface = "犬"

    def test_unknown_word_base_form_and_reading_default_to_surface(self, ipadic):
        (token,) = ipadic.segment("xyzzy")
        assert (token.is_unknown, token.base_form, token.reading) == (True, "xyzzy", "xyzzy")
        assert (len(token.details), token["pronunciation"]) == (7, "*")

    def test_unidic_base_forms_have_no_gloss(self):
        tokens = Segmenter("unidic").segment("コーヒーを飲んだ")
        assert [token.base_form for token in tokens] == ["コーヒー", "を", "飲む", "だ"]

    def test_quoted_features_are_unquoted(self):
        assert "動詞%F2@0,名詞%F1,形容詞%F2@-1" in Segmenter("unidic").segment("猫を")[1].details

    def test_unknown_field_error_suggests_closest_name(self, ipadic):
        with pytest.raises(FieldError, match="Did you mean 'reading'"):
            ipadic.segment("猫")[0]["readng"]

    def test_pickle_round_trip_preserves_offsets_and_features(self, ipadic):
        tokens = ipadic.segment("😀 猫が鳴く")
        restored = pickle.loads(pickle.dumps(tokens))
        assert restored == tokens
        assert (restored[1].byte_start, restored[1].reading) == (5, "ネコ")

    def test_html_repr_escapes_markup(self, ipadic):
        assert "<td>&lt;</td>" in ipadic.segment("<b")._repr_html_()


class TestConcurrency:
    def test_concurrent_calls_match_serial_result(self, ipadic):
        texts = generate_arbitrary_texts(7, 300)
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(ipadic.segment, texts)) == list(ipadic.segment_batch(texts))

    def test_pickle_is_small_and_preserves_options(self):
        segmenter = Segmenter("ipadic", mode="decompose")
        assert len(pickle.dumps(segmenter)) < 1000
        for clone in (pickle.loads(pickle.dumps(segmenter)), copy.deepcopy(segmenter)):
            assert clone.surfaces("関西国際空港") == ["関西", "国際", "空港"]

    @pytest.mark.filterwarnings("ignore:.*fork.*")
    @pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
    def test_segmenter_works_in_child_process_after_using_threads(self, method, small_tasks):
        ipadic = Segmenter("ipadic", threads=2)
        text = "猫が鳴く。" * 20_000
        expected = ipadic.surfaces(text)
        assert small_tasks.parallel_task_count
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.apply_async(ipadic.surfaces, [text]).get(60) == expected

    @pytest.mark.parametrize("threads", [1, 2])
    def test_sigint_cancels_remaining_batch_tasks(self, threads, small_tasks, monkeypatch, request):
        # A shell starts a background job with SIGINT ignored.
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
        small_tasks.resize(min_task_size=100, task_size=400)
        call_counter, get_range = itertools.count(), searcher.Windows.get_range

        def interrupt_at_20th_call(*arguments):
            if next(call_counter) == 20:
                os.kill(os.getpid(), signal.SIGINT)
            return get_range(*arguments)

        monkeypatch.setattr(searcher.Windows, "get_range", interrupt_at_20th_call)
        with pytest.raises(KeyboardInterrupt):
            Segmenter("ipadic", threads=threads).segment_batch(["猫が鳴く" * 25] * 20_000)
        assert next(call_counter) < 2500  # The whole batch has 5,000 tasks.

    def test_batch_works_after_main_thread_exits(self):
        code = """if True:
            import threading, kugiri
            def segment_after_exit():
                threading.main_thread().join()
                batch = kugiri.Segmenter("ipadic", threads=2).segment_batch(["a b"] * 100_000)
                print(len(batch.entry))
            threading.Thread(target=segment_after_exit).start()
        """
        assert subprocess.check_output([sys.executable, "-c", code], text=True) == "200000\n"


class TestWorker:
    def test_setters_change_worker_but_not_original_segmenter(self, ipadic):
        worker = ipadic.new_worker()
        worker.set_mode("decompose")
        worker.set_keep_whitespace(True)
        worker.reset()
        expected = ["関西", "国際", "空港", " "]
        for changed in (worker, worker.segmenter, pickle.loads(pickle.dumps(worker))):
            assert changed.surfaces("関西国際空港 ") == expected
        assert ipadic.surfaces("関西国際空港 ") == ["関西国際空港"]

    def test_scratch_memory_is_kept_and_shrinks_on_request_and_by_itself(self, ipadic):
        worker, text = ipadic.new_worker(), "アイウ" * 1000
        worker.reset()
        assert worker.scratch_bytes == 0
        worker.segment(text)
        large_size = worker.scratch_bytes
        assert (large_size > 1 << 20) == (worker.engine == "compiled")
        worker.shrink_to(100)
        assert worker.scratch_bytes <= large_size // 4
        worker.segment(text)
        assert worker.scratch_bytes >= large_size // 2
        for _ in range(600):
            worker.segment("猫")
        assert worker.scratch_bytes <= large_size // 4

    def test_scratch_memory_of_a_long_line_is_freed_when_the_call_ends(self, ipadic):
        worker = ipadic.new_worker()
        assert "".join(worker.surfaces("ア" * 60_000)) == "ア" * 60_000
        assert worker.scratch_bytes <= 64 << 20

    def test_shrink_to_validates_hint_and_preserves_results(self, ipadic):
        worker, text = ipadic.new_worker(), "関西国際空港で猫が鳴く。" * 10
        worker.set_mode("decompose")
        worker.shrink_to(10)
        assert worker.segment(text) == ipadic.replace(mode="decompose").segment(text)
        with pytest.raises(OptionError, match="text_len_hint"):
            worker.shrink_to(-1)


def test_segmentation_imports_no_optional_modules():
    optional_modules = (
        "{'polars', 'pandas', 'click', 'dawg_python', 'yaml', 'numba', 'kugiri_builder'}"
    )
    code = "import kugiri, sys; kugiri.Segmenter('ipadic').segment('a');"
    code += f"print({optional_modules} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_with_words_appends_to_existing_user_words(ipadic):
    first = ipadic.with_words(["鍋奉行"])
    assert first.with_words(["朝鍋会"]).surfaces("朝鍋会の鍋奉行") == ["朝鍋会", "の", "鍋奉行"]
    assert first.surfaces("朝鍋会の鍋奉行")[-2:] == ["の", "鍋奉行"]
    assert len(first.surfaces("朝鍋会")) > 1


@pytest.mark.parametrize(("length", "n"), [(20_000, 1000), (5, 10**9), (8_000_000, 1)])
def test_oversized_nbest_is_rejected_before_the_search(ipadic, length, n):
    with pytest.raises(InputTooLargeError, match="for N-best"):
        ipadic.segment_nbest("あ" * length, n)


def test_nbest_accepts_numpy_integers(ipadic):
    expected = ipadic.segment_nbest("猫が鳴く", 3, cost_threshold=9000)
    assert ipadic.segment_nbest("猫が鳴く", np.int64(3), cost_threshold=np.int32(9000)) == expected


def test_token_is_immutable(ipadic):
    (token,) = ipadic.segment("猫")
    for name in ("surface", "start", "end", "pos", "details", "other"):
        with pytest.raises(AttributeError):
            setattr(token, name, 1)
        with pytest.raises(AttributeError):
            delattr(token, name)


def test_pickled_token_holds_none_of_the_surrounding_text(ipadic):
    token = ipadic.segment("😀山田さんの猫")[-1]
    data = pickle.dumps(token)
    assert "山田".encode() not in data
    copy = pickle.loads(data)
    assert (copy, copy.byte_start, copy.byte_end, copy.reading) == (token, 19, 22, "ネコ")


@pytest.mark.parametrize("texts", [["猫が鳴いた", None, "ヷヸと😀"], [], [""]])
def test_pickled_batch_keeps_its_tokens(ipadic, texts):
    batch = ipadic.segment_batch(texts)
    copy = pickle.loads(pickle.dumps(batch))
    assert (list(copy), copy.column("base_form")) == (list(batch), batch.column("base_form"))
    assert (copy.byte_end.tolist(), copy.is_unknown.tolist()) == (
        batch.byte_end.tolist(),
        batch.is_unknown.tolist(),
    )


def test_pyarrow_arrays_are_accepted_as_texts(ipadic):
    import pyarrow as pa

    for texts in (pa.array(["猫が", None]), pa.chunked_array([["猫が"], [None]], pa.string())):
        assert ipadic.segment_batch(texts).surfaces() == [["猫", "が"], None]
        assert list(ipadic.segment_iter(texts)) == [ipadic.segment("猫が"), None]


def test_unique_nbest_skips_the_homographs_of_an_unambiguous_text(monkeypatch):
    monkeypatch.setenv("KUGIRI_ENGINE", "numpy")
    with mock.patch.object(nbest, "_build_branch", wraps=nbest._build_branch) as build_branch:
        assert len(Segmenter("ko-dic").segment_nbest("이 " * 4000, 2, unique=True)) == 1
    assert build_branch.call_count == 1


def test_long_unknown_words_that_share_a_prefix_keep_their_own_surfaces(ipadic):
    words = ["a" * 100 + suffix for suffix in "bcd"] * 100
    assert ipadic.segment_batch(words).surfaces() == [[word] for word in words]
