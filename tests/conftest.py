"""Fixtures for the real dictionaries, which `make test` installs, and for real text."""

import threading
from pathlib import Path

import pytest

from kugiri import Segmenter
from kugiri.backend import engines, extension
from kugiri.dictionary import loading
from tests.support.texts import load_translated_lines

SHARED_DIRECTORY = Path(__file__).resolve().parents[2] / "shared"
NO_SHARED_DATA = "needs annotated third-party data, which no package has"
#: The skips that `--strict-skips` allows. Any other means that a tool or a package is missing.
EXPECTED_SKIP_REASONS = (NO_SHARED_DATA, "runs only on the compiled engine")
DJANGO_LOCALES = {"ja": "ja", "ko": "ko", "zh": "zh_Hans"}


def pytest_addoption(parser):
    parser.addoption("--strict-skips", action="store_true", help="fail on an unexpected skip")


def pytest_configure():
    if engines.choose_engine().fallback_reason == extension.STALE:
        raise pytest.UsageError(extension.STALE)


def pytest_report_header():
    return f"engine: {engines.choose_engine()}"


def reject_unexpected_skip(report, config):
    if report.skipped and config.getoption("strict_skips"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if reason not in EXPECTED_SKIP_REASONS:
            report.outcome, report.longrepr = "failed", f"unexpected skip: {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return reject_unexpected_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return reject_unexpected_skip((yield), collector.config)


@pytest.fixture(autouse=True)
def _hide_dictionaries_from_quick_tests(request):
    """Make a test that is marked `quick` fail if it opens an installed dictionary."""
    with pytest.MonkeyPatch.context() as patch:
        if request.node.get_closest_marker("quick"):
            patch.setattr(loading, "find_installed_dictionary", lambda source: None)
        yield


class SmallTasks:
    """Makes later segmenters use small tasks, and counts the tasks that run in parallel."""

    def __init__(self, monkeypatch):
        self.parallel_task_count, self._monkeypatch = 0, monkeypatch
        map_in_threads = engines.map_in_threads

        def map_and_count(task_function, tasks, thread_count):
            caller = threading.get_ident()

            def run_task(task):
                is_pool_thread = threading.get_ident() != caller
                self.parallel_task_count += is_pool_thread and min(thread_count, len(tasks)) > 1
                return task_function(task)

            return map_in_threads(run_task, tasks, thread_count)

        monkeypatch.setattr(engines, "map_in_threads", map_and_count)
        self.resize(min_task_size=200, task_size=1500)

    def resize(self, **sizes):
        for name in ("NUMPY_SIZES", "COMPILED_SIZES"):
            self._monkeypatch.setattr(engines, name, getattr(engines, name)._replace(**sizes))


@pytest.fixture
def small_tasks(monkeypatch):
    return SmallTasks(monkeypatch)


@pytest.fixture(scope="session")
def ipadic():
    return Segmenter("ipadic")


@pytest.fixture(scope="session", params=["ipadic", "unidic", "ko-dic", "cc-cedict", "jieba"])
def dictionary_name(request):
    return request.param


@pytest.fixture(scope="session")
def shared():
    """The directory of third-party data beside the checkout. Without it, the test is skipped."""
    if not SHARED_DIRECTORY.is_dir():
        pytest.skip(NO_SHARED_DATA)
    return SHARED_DIRECTORY


@pytest.fixture(scope="session")
def corpus():
    """`corpus("ja-*")` returns the matching corpora's lines, or else Django's translations."""

    def load_lines(pattern):
        if not SHARED_DIRECTORY.is_dir():
            return load_translated_lines(DJANGO_LOCALES[pattern[:2]])
        paths = sorted((SHARED_DIRECTORY / "corpora").glob(f"{pattern}.txt"))
        assert paths
        return [line for path in paths for line in path.read_text("utf-8").splitlines()]

    return load_lines


@pytest.fixture
def build_toy_dictionary(tmp_path):
    """`build_toy_dictionary("word,cost", "word,cost,tag", ...)` returns an artifact's path."""
    from kugiri_builder.compiler import compile_dictionary

    def compile_rows(*rows):
        fields = [[*row.split(","), "n"] for row in rows]
        files = {
            "words.csv": "".join(f"{word},0,0,{cost},{tag}\n" for word, cost, tag, *_ in fields),
            "unk.def": "DEFAULT,0,0,9000,x\nSPACE,0,0,9000,x\n",
            "char.def": "DEFAULT 0 0 1\nSPACE 0 1 0\n0x0020 SPACE\n",
            "matrix.def": "1 1\n0 0 0\n",
        }
        source_directory = tmp_path / str(len(list(tmp_path.iterdir())))
        source_directory.mkdir()
        for name, content in files.items():
            (source_directory / name).write_text(content, "utf-8")
        compile_dictionary(source_directory, source_directory.with_suffix(".out"))
        return source_directory.with_suffix(".out")

    return compile_rows
