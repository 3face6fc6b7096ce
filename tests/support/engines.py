"""Run the engines in other processes, and calls that together reach every exported kernel."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import kugiri
from kugiri import Segmenter, Tokenizer
from kugiri.analysis.constraints import Constraints
from kugiri.analysis.full_lattice import build_full_lattices
from kugiri.backend.engines import choose_engine
from kugiri.kernels.search.terms import to_utf8_rows
from kugiri.segmenter import get_pipeline

CHECKOUT = Path(__file__).parents[2]
needs_compiled_engine = pytest.mark.skipif(
    choose_engine().name != "compiled", reason="runs only on the compiled engine"
)
JAPANESE, CHINESE = "関西国際空港でＴシャツとﾊﾞｯｸﾞを買った。", "他来到了网易杭研大厦，研究生命起源。"


def run_python(*arguments, **variables):
    """Return the output of a Python subprocess. KUGIRI_ENGINE is unset unless in `variables`."""
    environment = {k: v for k, v in os.environ.items() if k != "KUGIRI_ENGINE"} | variables
    command = [sys.executable, "-X", "utf8", *map(str, arguments)]
    return subprocess.check_output(command, env=environment, cwd=CHECKOUT, text=True).strip()


def run_in_subprocess(function):
    """Call a test module's `function` in a new process, where a crash fails only one test."""
    code = f"from {function.__module__} import {function.__name__} as f; f()"
    return run_python("-c", code, KUGIRI_ENGINE=choose_engine().name)


def copy_runtime(directory):
    """Copy the runtime to a new checkout. Return its backend directory and its PYTHONPATH."""
    shutil.copytree(Path(kugiri.__file__).parent, directory / "runtime" / "kugiri")
    (directory / "Makefile").touch()
    roots = [directory / "runtime", *(CHECKOUT / name for name in ("formats", "builder"))]
    return directory / "runtime" / "kugiri" / "backend", os.pathsep.join(map(str, roots))


def compute_lattice_marginals(segmenter, text):
    """Compute the marginals of every node, as the command does."""
    pipeline, constraints = get_pipeline(segmenter), Constraints.from_offsets([], [])
    batch = pipeline.prepare_texts([text])
    for lattice in build_full_lattices(pipeline.algorithm, pipeline.lexicon, constraints, batch):
        lattice.run_forward_backward(0.001)


def create_workloads():
    """Return functions without arguments, whose results are comparable and never change."""
    ipadic, jieba = Segmenter("ipadic", threads=1), Segmenter("jieba", threads=1)
    mmseg, search = jieba.replace(algorithm="mmseg"), Tokenizer.preset("ipadic", "search")

    def read_tokens(text):
        return [(token.details, token.byte_end) for token in ipadic.segment(text)]

    def search_with_checkpoints(text):
        pipeline = get_pipeline(ipadic)
        searcher = pipeline.algorithm.searcher
        spans = searcher._find_checkpointed_path(pipeline.prepare_texts([text]), True, 0, len(text))
        return spans.entry.tolist()

    def convert_positions(text):
        return choose_engine().bind(to_utf8_rows)(text, search.positions(text))

    def read_batch(segmenter, texts):
        batch = segmenter.segment_batch(texts)
        return batch.surfaces(), batch.column("pos"), list(batch)

    return [
        partial(ipadic.surfaces, JAPANESE * 100),
        partial(read_tokens, JAPANESE),
        partial(ipadic.surfaces, JAPANESE * 300),
        partial(ipadic.surfaces, "あ" * 11_000),
        partial(search_with_checkpoints, JAPANESE * 30),
        partial(read_batch, ipadic, [JAPANESE] * 200),
        partial(read_batch, ipadic.replace(threads=2), [JAPANESE] * 600),
        partial(ipadic.segment_nbest, JAPANESE, 20, unique=True),
        partial(ipadic.segment_nbest, JAPANESE * 300, 2),
        partial(ipadic.marginals, JAPANESE, tokens=[(0, 2, "名詞")]),
        partial(ipadic.marginals, JAPANESE * 300),
        partial(compute_lattice_marginals, ipadic, JAPANESE * 30),
        partial(ipadic.dictionary.lookup, "今日"),
        *(
            partial(function, text)
            for function in (jieba.segment, mmseg.segment)
            for text in (CHINESE, CHINESE * 300, CHINESE * 600)
        ),
        partial(mmseg.surfaces, CHINESE * 3700),
        partial(search.segment, JAPANESE),
        partial(search.segment, JAPANESE * 300),
        partial(convert_positions, JAPANESE),
        partial(search.extract_terms, JAPANESE),
        partial(read_batch, search, [JAPANESE] * 200),
    ]
