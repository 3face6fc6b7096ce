"""No signal, thread, fork, finalizer, wrong argument or MemoryError crashes, hangs or leaks."""

import gc
import logging
import os
import random
import resource
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from kugiri import Segmenter
from kugiri.backend import engines
from kugiri.backend.compiler.build import list_units
from kugiri.kernels.exports import EXPORTED_KERNELS
from kugiri.kernels.lattice.short_text import segment_short_text
from kugiri.kernels.output import TOKENS
from kugiri.segmenter import get_pipeline
from tests.support.engines import (
    CHINESE,
    JAPANESE,
    create_workloads,
    needs_compiled_engine,
    run_in_subprocess,
)

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


def read_memory_bytes(field_index):
    """Field 0 is the address space, and field 1 the resident set."""
    return int(Path("/proc/self/statm").read_text().split()[field_index]) * resource.getpagesize()


def list_unreached_kernels():
    logging.disable()
    reached, bind = set(), engines.Engine.bind

    def bind_and_record(engine, kernel, *tables):
        function = bind(engine, kernel, *tables)
        return lambda *arguments: reached.add(kernel) or function(*arguments)

    engines.Engine.bind = bind_and_record
    for workload in create_workloads():
        workload()
    for path in (path for unit in list_units() for path in unit):
        __import__(".".join(path.with_suffix("").parts[path.parts.index("kernels") - 1 :]))
    print(sorted(kernel.__name__ for kernel in EXPORTED_KERNELS.keys() - reached))


@needs_compiled_engine
def test_workloads_reach_every_exported_kernel():
    assert run_in_subprocess(list_unreached_kernels) == "[]"


def interrupt_workloads():
    logging.disable()
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    rng, interrupt_count = random.Random(0), 0
    for workload in create_workloads():
        expected, start = workload(), time.perf_counter()
        workload()
        duration = min(time.perf_counter() - start, 0.02)
        for _ in range(15):
            try:
                signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-6, duration))
                while signal.getitimer(signal.ITIMER_REAL)[0]:
                    workload()
                time.sleep(0.01)
            except KeyboardInterrupt:
                interrupt_count += 1
        assert workload() == expected
    print(interrupt_count)


def test_signal_at_a_random_moment_raises_and_later_calls_work():
    assert int(run_in_subprocess(interrupt_workloads)) > 200


def test_32_threads_get_the_results_of_one():
    workloads = create_workloads()
    if Segmenter("ipadic").engine == "numpy":
        workloads = workloads[:3]
    expected = [workload() for workload in workloads]
    indexes = random.Random(0).choices(range(len(workloads)), k=96)
    with ThreadPoolExecutor(32) as pool:
        assert all(pool.map(lambda index: workloads[index]() == expected[index], indexes))


def fork_while_threads_work():
    segmenter, is_done = Segmenter("ipadic"), threading.Event()

    def read_results():
        batch = segmenter.segment_batch([JAPANESE] * 50)
        return batch.surfaces(), [token.byte_start for token in segmenter.segment(JAPANESE)]

    def read_until_done():
        while not is_done.is_set():
            read_results()

    expected, exit_codes = read_results(), set()
    for _ in range(2):
        threading.Thread(target=read_until_done).start()
    for _ in range(20):
        if not (child := os.fork()):
            signal.alarm(60)
            os._exit(read_results() != expected)
        exit_codes.add(os.waitpid(child, 0)[1])
    is_done.set()
    print(exit_codes)


def test_child_works_after_a_fork_during_other_threads_calls():
    assert run_in_subprocess(fork_while_threads_work) == "{0}"


def test_finalizer_may_segment_during_a_call(ipadic):
    long_text, results = JAPANESE * 50, []
    expected, expected_inner = ipadic.segment_nbest(long_text, 20), ipadic.segment(JAPANESE)

    class Cycle:
        def __init__(self):
            self.cycle = self

        def __del__(self):
            results.append(ipadic.segment(JAPANESE) == expected_inner)
            if len(results) < 200:
                Cycle()

    thresholds = gc.get_threshold()
    try:
        gc.set_threshold(1, 1, 10**6)
        Cycle()
        assert ipadic.segment_nbest(long_text, 20) == expected
    finally:
        gc.set_threshold(*thresholds)
    assert len(results) > 1
    assert all(results)


@needs_compiled_engine
@pytest.mark.parametrize(
    "arguments",
    [(), ("a",), ("a", [], 1), (b"a", []), (None, []), ("a", ()), ("a", ["b"]), ("a", [2**70])],
)
def test_object_kernel_rejects_wrong_arguments(ipadic, arguments):
    pipeline = get_pipeline(ipadic)
    tables = pipeline.algorithm.context, pipeline.get_output_tables(TOKENS)
    kernel = pipeline.engine.bind(segment_short_text, *tables)
    with pytest.raises((TypeError, SystemError, OverflowError)):
        kernel(*arguments)
    assert kernel("猫", []) == ipadic.segment("猫")


def exhaust_memory():
    segmenter, long_text = Segmenter("ipadic", threads=2), "ア" * 190_000
    expected = segmenter.segment_nbest(JAPANESE * 300, 2)
    resource.setrlimit(resource.RLIMIT_AS, (read_memory_bytes(0) + (200 << 20), -1))
    for _ in range(3):
        with pytest.raises(MemoryError):
            segmenter.segment_nbest(long_text, 1)
        assert segmenter.segment_nbest(JAPANESE * 300, 2) == expected
    print("done")


@needs_linux
def test_memory_error_releases_its_memory():
    assert run_in_subprocess(exhaust_memory) == "done"


def measure_memory_growth():
    logging.disable()
    ipadic, jieba, workloads = Segmenter("ipadic"), Segmenter("jieba"), create_workloads()
    for call_count in (10_000, 250_000):
        block_count, reference_count = sys.getallocatedblocks(), sys.getrefcount(None)
        for workload in workloads * 3:
            workload()
        byte_count = read_memory_bytes(1)  # after the workloads, whose arenas vary by megabytes
        for _ in range(call_count):
            ipadic.surfaces("猫だ"), ipadic.segment("ヷ"), jieba.surfaces(CHINESE[:2])
            with suppress(TypeError):
                ipadic.surfaces(None)
        gc.collect()
    print(
        read_memory_bytes(1) - byte_count,
        sys.getallocatedblocks() - block_count,
        abs(sys.getrefcount(None) - reference_count),
    )


@needs_compiled_engine
@needs_linux
def test_a_million_calls_leak_nothing():
    byte_count, block_count, reference_count = map(
        int, run_in_subprocess(measure_memory_growth).split()
    )
    assert byte_count < 1 << 20
    assert block_count < 500
    assert reference_count < 500
