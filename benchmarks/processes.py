"""Measurements that need a new process: startup, the command line, and pathological input."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

from benchmarks.goals import record_ratio
from benchmarks.peers import get_mecab_directory
from benchmarks.texts import take_lines
from benchmarks.timing import print_header, print_row

#: An expression for the process's own peak memory in MB. ru_maxrss is inherited from the parent.
PEAK_MB = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) / 1e3"
STARTUP_PROGRAM = f"""
import sys, time, numpy
before, start = {PEAK_MB}, time.perf_counter()
import kugiri
[token.pos for token in kugiri.Segmenter(sys.argv[1]).segment(sys.argv[2])]
print((time.perf_counter() - start) * 1e3, {PEAK_MB} - before)
"""
SHAPE_PROGRAM = f"""
import base64, logging, random, sys, time, kugiri
logging.disable()
size = int(sys.argv[2])
texts, segmenter = eval(sys.argv[1]), kugiri.Segmenter("ipadic")
start = time.perf_counter()
segmenter.segment_batch(texts).surfaces()
print(time.perf_counter() - start, {PEAK_MB})
"""
STREAM_PROGRAM = f"""
import sys, time, kugiri
start = time.perf_counter()
sum(map(len, kugiri.Segmenter("ipadic").segment_iter(open(sys.argv[1], encoding="utf-8"))))
print(time.perf_counter() - start, {PEAK_MB})
"""
COMMAND_PROGRAM = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)
"""
#: Expressions for lists of texts that total about `size` bytes.
SHAPES = {
    "one kana": "['あ' * (size // 3)]",
    "a": "['a' * size]",
    "one katakana": "['ア' * (size // 3)]",
    "random katakana": "[''.join(map(chr, random.choices(range(0x30A1, 0x30F7), k=size // 3)))]",
    "base64": "[base64.b64encode(random.randbytes(size * 3 // 4)).decode()]",
    "spaces": "[' ' * size]",
    "。": "['。' * (size // 3)]",
    "empty texts": "[''] * (size // 10)",
    "one-character texts": "['猫'] * (size // 10)",
    "one huge among tiny": "['猫'] * 9999 + ['猫が鳴く。' * (size // 15)] + ['犬'] * 9999",
}


def measure_program(program, *arguments, rounds=1):
    """Run the Python source `program`, and return the median of each number that it prints."""
    command = [sys.executable, "-c", program, *map(str, arguments)]
    # An installed package has its bytecode cached.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    runs = [
        map(float, subprocess.check_output(command, env=environment).split()) for _ in range(rounds)
    ]
    return [statistics.median(figures) for figures in zip(*runs, strict=True)]


def time_startup(sentences, rounds):
    print_header("Dictionary", "ms over numpy", "MB over numpy")
    for name, sentence in sentences.items():
        figures = measure_program(STARTUP_PROGRAM, name, sentence, rounds=3 * rounds)
        print_row(name, *(f"{figure:.0f}" for figure in figures))


def time_command(lines_by_kind, rounds):
    print_header("Input", "Output", "Seconds", "Peak MB", "mecab seconds", "Ratio")
    kugiri = [sys.executable, "-m", "kugiri", "segment", "-d", "ipadic"]
    mecab_dictionary = get_mecab_directory("ipadic")
    mecab = ["mecab", "-r", f"{mecab_dictionary}/mecabrc", "-d", mecab_dictionary]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "input.txt"
        for kind, megabytes in [
            *((kind, 30) for kind in lines_by_kind),
            (next(iter(lines_by_kind)), 120),
        ]:
            lines, byte_count = lines_by_kind[kind], megabytes * 10**6
            text = "\n".join(take_lines(cycle(lines), byte_count)).encode()[:byte_count]
            path.write_bytes(text[: text.rindex(b"\n") + 1])
            run_count = rounds if megabytes == 30 else 1
            for title, flags in {"wakati": ["-Owakati"], "full": []}.items():
                seconds, peak = measure_program(
                    COMMAND_PROGRAM, *kugiri, *flags, path, rounds=run_count
                )
                mecab_fields = ["not installed", ""]
                if shutil.which("mecab"):
                    mecab_seconds, _ = measure_program(
                        COMMAND_PROGRAM, *mecab, *flags, path, rounds=run_count
                    )
                    mecab_fields = [f"{mecab_seconds:.2f}", f"{mecab_seconds / seconds:.2f}"]
                    if megabytes == 30:
                        record_ratio(
                            "kugiri segment, 30 MB", f"{kind}, {title}", mecab_seconds / seconds
                        )
                print_row(
                    f"{megabytes} MB, {kind}", title, f"{seconds:.2f}", f"{peak:.0f}", *mecab_fields
                )
            seconds, peak = measure_program(STREAM_PROGRAM, path)
            print_row(
                f"{megabytes} MB, {kind}", "segment_iter", f"{seconds:.2f}", f"{peak:.0f}", "", ""
            )


def time_shapes():
    print_header("Shape", "1 MB: s", "MB", "10 MB: s", "MB", "Time ratio", "Memory ratio")
    for title, texts in SHAPES.items():
        small = measure_program(SHAPE_PROGRAM, texts, 10**6, rounds=3)
        large = measure_program(SHAPE_PROGRAM, texts, 10**7)
        figures = (f"{seconds:.2f} | {peak:,.0f}" for seconds, peak in (small, large))
        if "kana" in title:
            record_ratio("ten times the input", title, 10 * small[0] / large[0])
        print_row(title, *figures, *(f"{b / a:.1f}×" for a, b in zip(small, large, strict=True)))
