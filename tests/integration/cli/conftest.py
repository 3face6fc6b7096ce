import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from kugiri.cli.app import kugiri


@pytest.fixture(autouse=True)
def _isolate_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUGIRI_DICTIONARY", "ipadic")


@pytest.fixture
def invoke_kugiri():
    """Run the command in this process, and return click's Result."""

    def invoke_kugiri(*arguments, input=""):
        return CliRunner().invoke(kugiri, list(map(str, arguments)), input, catch_exceptions=False)

    return invoke_kugiri


@pytest.fixture
def run_kugiri(invoke_kugiri):
    """Run the command, assert that it succeeds, and return its standard output."""

    def run_kugiri(*arguments, input=""):
        result = invoke_kugiri(*arguments, input=input)
        assert result.exit_code == 0, result.stderr
        return result.stdout_bytes.decode()

    return run_kugiri


@pytest.fixture
def run_expecting_error(invoke_kugiri):
    """Run the command, assert that it fails, and return its standard error."""

    def run_expecting_error(*arguments, input="東京\n"):
        result = invoke_kugiri(*arguments, input=input)
        assert result.exit_code in (1, 2)
        return result.stderr

    return run_expecting_error


@pytest.fixture(scope="session")
def run_mecab():
    """Run the mecab command on the package that a dictionary was built from."""
    if not shutil.which("mecab"):
        pytest.skip("the mecab command is not installed")

    def run_mecab(package, *arguments, input):
        dicdir = Path(pytest.importorskip(package).DICDIR)
        command = ["mecab", "-r", dicdir / "mecabrc", "-d", dicdir, "-b", "999999", *arguments]
        process = subprocess.run(command, input=input.encode(), capture_output=True, check=True)
        return process.stdout.decode()

    return run_mecab
