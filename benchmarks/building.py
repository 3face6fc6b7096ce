"""Time Kugiri's builder, lindera's and mecab-dict-index, from MeCab sources to a dictionary.

    python -m benchmarks.building [JOB ...] [--sources DIR] [--runs 3]

A job is ipadic (Debian's EUC-JP sources), the name of a directory in --sources, such as ko-dic or
unidic, the path of other UTF-8 sources, or a number of rows to generate.

Each build runs in a new process, so startup time is included. Peak memory is the sum over that
process and its children. Requires Linux.
"""

import argparse
import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from kugiri.text.code_points import from_code_points

MECAB_DICT_INDEX = shutil.which("mecab-dict-index") or "/usr/lib/mecab/mecab-dict-index"
LINDERA_PROGRAM = (
    "import sys, lindera;"
    "lindera.build_dictionary(*sys.argv[1:3], lindera.Metadata(name='d', encoding=sys.argv[3]))"
)
#: A child process inherits its parent's peak memory, so a small launcher takes the measurement.
#: getrusage gives only the largest single process, so a thread also samples the sum.
LAUNCHER_PROGRAM = """
import glob, pathlib, resource, subprocess, sys, threading, time

def get_tree_bytes(pid):
    try:
        pages = int(pathlib.Path(f"/proc/{pid}/statm").read_text().split()[1])
        # Until it calls exec, a new child shares its parent's memory.
        command = pathlib.Path(f"/proc/{pid}/cmdline").read_bytes()
        paths = map(pathlib.Path, glob.glob(f"/proc/{pid}/task/*/children"))
        children = [
            child
            for path in paths
            for child in path.read_text().split()
            if pathlib.Path(f"/proc/{child}/cmdline").read_bytes() != command
        ]
    except OSError:
        return 0
    return pages * resource.getpagesize() + sum(map(get_tree_bytes, children))

def sample_memory():
    while True:
        samples.append(get_tree_bytes(process.pid))
        time.sleep(0.05)

samples, start = [], time.perf_counter()
process = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
threading.Thread(target=sample_memory, daemon=True).start()
status = process.wait()
seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print(seconds, usage.ru_utime + usage.ru_stime, max([usage.ru_maxrss * 1024, *samples]))
sys.exit(status)
"""
DEFAULT_JOBS = ["ipadic", "ko-dic", "unidic", "400000", "4000000"]
KUGIRI_PACKAGES = ["kugiri", "kugiri_formats", "kugiri_builder", "kugiri_recipes"]


class BuildResult(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    size_mb: float


def get_build_commands(source: Path, output: Path, encoding: str) -> dict[str, list[str | Path]]:
    """Return the command line of each installed builder, by name."""
    python = sys.executable
    kugiri = [python, "-m", "kugiri_builder", "compile", source, "-o", output]
    commands = {"kugiri": [*kugiri, "--encoding", encoding]}
    if find_spec("lindera"):
        commands["lindera"] = [python, "-c", LINDERA_PROGRAM, source, output, encoding]
    if Path(MECAB_DICT_INDEX).exists():
        commands["mecab-dict-index"] = [
            MECAB_DICT_INDEX,
            "-d",
            source,
            "-o",
            output,
            "-f",
            encoding,
            "-t",
            "utf-8",
        ]
    return commands


def measure_build(command: list[str | Path], output: Path) -> BuildResult:
    output.mkdir()
    # Importing polars has set this variable here, but a user's shell does not have it.
    environment = {name: value for name, value in os.environ.items() if name != "_RJEM_MALLOC_CONF"}
    launcher = [sys.executable, "-c", LAUNCHER_PROGRAM, *command]
    process = subprocess.run(launcher, capture_output=True, text=True, env=environment)
    if process.returncode:
        sys.exit(process.stderr)
    seconds, cpu_seconds, peak = map(float, process.stdout.split())
    size = sum(path.stat().st_size for path in output.iterdir())
    shutil.rmtree(output)
    return BuildResult(seconds, cpu_seconds, peak / 1e6, size / 1e6)


def compare_builders(
    title: str, source: Path, encoding: str, builders: list[str], run_count: int
) -> None:
    """Run the builders alternately, `run_count` times each. Print their medians."""
    with tempfile.TemporaryDirectory() as temp_name:
        output = Path(temp_name) / "output"
        selected = {
            name: command
            for name, command in get_build_commands(source, output, encoding).items()
            if name in builders
        }
        rounds = [
            {name: measure_build(selected[name], output) for name in selected}
            for _ in range(run_count)
        ]
    results = {
        name: BuildResult._make(
            map(statistics.median, zip(*(round_[name] for round_ in rounds), strict=True))
        )
        for name in selected
    }
    kugiri_result = results["kugiri"]
    for name, (seconds, cpu_seconds, peak, size) in results.items():
        print(
            f"| {title} | {name} | {seconds:.2f} | {cpu_seconds:.2f} | {peak:,.0f} | {size:,.1f} "
            f"| {seconds / kugiri_result.seconds:.2f} | {kugiri_result.peak_mb / peak:.2f} |",
            flush=True,
        )


def generate_words(
    rng: np.random.Generator, count: int, first_code_point: int, alphabet_size: int, max_length: int
) -> pl.Series:
    """Return words of 2..max_length characters, skewed so that they share prefixes."""
    lengths = rng.integers(2, max_length + 1, count)
    codes = first_code_point + (alphabet_size * rng.random(lengths.sum()) ** 3).astype(np.uint32)
    return pl.Series(from_code_points(np.insert(codes, lengths.cumsum()[:-1], ord(","))).split(","))


def generate_sources(directory: Path, row_count: int) -> None:
    """Write deterministic sources that resemble NEologd: long, distinct names with readings."""
    rng = np.random.default_rng(0)
    surface = generate_words(rng, row_count, 0x4E00, 3000, 12)
    reading = generate_words(rng, row_count, 0x30A1, 86, 20)
    ids = rng.integers(0, 100, row_count)
    tags = pl.Series(
        ["名詞,固有名詞,一般,*,*,*", "名詞,固有名詞,人名,一般,*,*", "名詞,一般,*,*,*,*"]
    )
    columns = [
        surface,
        ids,
        ids,
        rng.integers(-5000, 9000, row_count),
        tags.gather(ids % 3),
        surface,
        reading,
        reading,
    ]
    pl.DataFrame({str(index): column for index, column in enumerate(columns)}).write_csv(
        directory / "lex.csv", include_header=False, quote_style="never"
    )
    files = {
        "matrix.def": "100 100\n" + "".join(f"{a} {b} {a - b}\n" for a, b in np.ndindex(100, 100)),
        "char.def": "DEFAULT 0 1 0\nSPACE 0 1 0\n0x0020 SPACE\n",
        "unk.def": "DEFAULT,0,0,0,*\nSPACE,0,0,0,*\n",
        "dicrc": "cost-factor = 800\nbos-feature = BOS/EOS\n",
    }
    for name, text in files.items():
        (directory / name).write_text(text, "utf-8")


def run_job(job: str, options: argparse.Namespace) -> None:
    builders = ["kugiri", "mecab-dict-index"]
    if job.isdecimal():
        with tempfile.TemporaryDirectory() as temp_name:
            generate_sources(Path(temp_name), int(job))
            title = f"{int(job):,} generated rows"
            compare_builders(title, Path(temp_name), "UTF-8", builders, options.runs)
        return
    if job == "ipadic":
        source, encoding, builders = options.ipadic, "EUC-JP", [*builders, "lindera"]
    else:
        source, encoding = Path(job) if os.sep in job else options.sources / job, "UTF-8"
    if (source / "matrix.def").exists():
        compare_builders(job, source, encoding, builders, options.runs)
    else:
        print(f"{job} was skipped: there are no sources in {source}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add_argument = parser.add_argument
    add_argument("jobs", nargs="*", default=DEFAULT_JOBS, help=f"default: {' '.join(DEFAULT_JOBS)}")
    add_argument(
        "--ipadic", type=Path, default="/usr/share/mecab/dic/ipadic", help="EUC-JP sources"
    )
    add_argument(
        "--sources", type=Path, default="build/sources", help="as `make dictionaries` writes it"
    )
    add_argument("--runs", type=int, default=3, help="builds of each; the median is shown")
    options = parser.parse_args()

    # pip compiles bytecode on installation, but a checkout may have none.
    for package in KUGIRI_PACKAGES:
        compileall.compile_dir(Path(find_spec(package).origin).parent, quiet=1)
    print(
        f"{os.cpu_count()} cores, median of {options.runs}; a multiple is Kugiri's of the row's\n"
    )
    print("| Sources | Builder | Seconds | CPU s | Peak MB | Output MB | Speed × | Memory × |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for job in options.jobs:
        run_job(job, options)


if __name__ == "__main__":
    main()
