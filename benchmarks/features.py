"""Time each option and interface against the default batch call or an equivalent peer."""

import random
import re
import time
from functools import partial
from itertools import product
from unittest import mock

import polars as pl

from benchmarks.corpus import make_batch_job
from benchmarks.goals import record_ratio
from benchmarks.peers import FILTERS, create_lindera, get_peers
from benchmarks.texts import sample_texts
from benchmarks.timing import make_loop_job, print_header, print_row, time_interleaved
from kugiri import Segmenter, Tokenizer
from kugiri.backend.engines import Engine


def time_features(texts, rounds):
    print_header("Job", "Text", "ms", "Baseline", "ms", "Speed ratio")
    for language, lines_by_kind in texts.items():
        for kind, lines in lines_by_kind.items():
            iterate_jobs = {
                "ja": _iterate_japanese_jobs,
                "ko": _iterate_korean_jobs,
                "zh": _iterate_chinese_jobs,
            }[language]
            for title, job, baselines, *goal in iterate_jobs(
                lines, kind == next(iter(lines_by_kind))
            ):
                seconds = time_interleaved({None: job} | baselines, rounds)
                baseline_fields = [""] * 3
                if best := min(baselines, key=seconds.get, default=None):
                    ratio = seconds[best] / seconds[None]
                    baseline_fields = [best, f"{seconds[best] * 1e3:,.0f}", f"{ratio:.2f}"]
                    if goal:
                        record_ratio(*goal, f"{title}, {kind}", ratio)
                print_row(title, kind, f"{seconds[None] * 1e3:,.0f}", *baseline_fields)


def measure_serial_fraction(lines_by_kind):
    """Print the fraction of a one-thread call outside `map_partitions`, and Amdahl's speedup."""
    print_header("Text", "Output", "Serial fraction", "8 cores over one")
    segmenter, map_partitions = Segmenter("ipadic", threads=1), Engine.map_partitions
    for (kind, lines), output in product(lines_by_kind.items(), ("surfaces", "tagged")):
        parallel_seconds, job = [], make_batch_job(segmenter, output, lines)

        def time_map_partitions(*arguments, parallel_seconds=parallel_seconds):
            start, result = time.perf_counter(), map_partitions(*arguments)
            parallel_seconds.append(time.perf_counter() - start)
            return result

        job()
        with mock.patch.object(Engine, "map_partitions", time_map_partitions):
            start, _ = time.perf_counter(), [job() for _ in range(3)]
            serial = 1 - sum(parallel_seconds) / (time.perf_counter() - start)
        print_row(kind, output, f"{serial:.0%}", f"{1 / (serial + (1 - serial) / 8):.1f}×")


def _iterate_japanese_jobs(lines, is_first_kind):
    """Yield (title, job, baseline jobs) for each Japanese case, followed by its goal if any."""
    segmenter = Segmenter("ipadic")
    default_baseline = {"default batch": make_batch_job(segmenter, "tagged", lines)}
    if is_first_kind:
        decompose = Segmenter("ipadic", "decompose")
        yield "decompose", make_batch_job(decompose, "tagged", lines), default_baseline
        words = _generate_user_words(lines, 100_000)
        with_words = Segmenter("ipadic", user_dictionary=words)
        yield "100,000 user words", make_batch_job(with_words, "tagged", lines), default_baseline
        yield "loading 100,000 user words", lambda: Segmenter("ipadic", user_dictionary=words), {}
    yield (
        "one long text",
        make_batch_job(segmenter, "tagged", ["".join(lines)]),
        default_baseline,
        "one long text",
    )

    documents = sample_texts(lines, 2000, 10)
    for title, unique in {"10-best": False, "10-best, unique": True}.items():
        nbest = partial(segmenter.segment_nbest, n=10, unique=unique)
        long_text_job = make_loop_job(nbest, ["".join(documents)])
        split_baseline = {"ten parts": make_loop_job(nbest, documents)}
        yield f"{title}, 20,000 characters", long_text_job, split_baseline

    fast_peers = {name: peer for name, peer in get_peers("ipadic").items() if not peer.is_slow}

    def stream_tokens():
        return sum(len([token.pos for token in tokens]) for tokens in segmenter.segment_iter(lines))

    def make_peer_stream_job(peer):
        return lambda: sum(len(peer.tagged(line)[1]) for line in lines)

    streams = {name: make_peer_stream_job(peer) for name, peer in fast_peers.items()}
    yield "segment_iter, with POS", stream_tokens, streams, "corpus through other interfaces"

    column = pl.Series(lines)
    tables = {name: _make_peer_table_job(peer, column) for name, peer in fast_peers.items()}
    yield (
        "polars token table",
        lambda: segmenter.segment_batch(column).to_polars(),
        tables,
        "corpus through other interfaces",
    )

    pipeline = Tokenizer.from_config({"segmenter": {"dictionary": "ipadic"}} | FILTERS["ipadic"])
    baseline = {
        "lindera": make_loop_job(
            create_lindera("ipadic", has_filters=True).tokenize_surfaces, lines
        )
    }
    yield (
        "NFKC and three token filters",
        make_batch_job(pipeline, "surfaces", lines),
        baseline,
        "corpus through other interfaces",
    )


def _iterate_korean_jobs(lines, is_first_kind):
    if not is_first_kind:
        return
    baseline = {
        "no penalty": make_batch_job(Segmenter("ko-dic", space_penalty=False), "tagged", lines)
    }
    yield "space penalty", make_batch_job(Segmenter("ko-dic"), "tagged", lines), baseline


def _iterate_chinese_jobs(lines, is_first_kind):
    if not is_first_kind:
        return
    baseline = {"rjieba": make_loop_job(get_peers("jieba")["rjieba"].surfaces, lines)}
    for algorithm in ("mmseg", "forward", "backward", "bidirectional"):
        segmenter = Segmenter("jieba", algorithm=algorithm)
        yield f"algorithm={algorithm}", make_batch_job(segmenter, "surfaces", lines), baseline


def _generate_user_words(lines, count):
    """Return compounds of the text's kanji and katakana runs, so that trie searches go deep."""
    rng = random.Random(0)
    parts = sorted(set(re.findall("[一-鿿]{2,}|[ァ-ヶー]{2,}", " ".join(lines))))
    return rng.sample(parts, min(len(parts) // 10, count // 2)) + [
        "".join(rng.choices(parts, k=2)) for _ in range(count - min(len(parts) // 10, count // 2))
    ]


def _make_peer_table_job(peer, column):
    """Return a job that builds a table of text index, surface and POS: a subset of Kugiri's."""

    def build_table():
        text_indexes, surfaces, tags = [], [], []
        for text_index, text in enumerate(column.to_list()):
            words, pos = peer.tagged(text)
            text_indexes += [text_index] * len(words)
            surfaces += words
            tags += pos
        return pl.DataFrame({"text": text_indexes, "surface": surfaces, "pos": tags})

    return build_table
