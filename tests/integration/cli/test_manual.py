"""The manual's shell examples print the documented output, and every flag is documented."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kugiri.cli.app import kugiri

DOCS = Path(__file__).resolve().parents[3] / "docs"
CLI_PAGE = (DOCS / "cli.md").read_text("utf-8")
MANUAL = "".join(page.read_text("utf-8") for page in sorted(DOCS.glob("*.md")))
CONSOLE_BLOCKS = re.findall(r"^```console\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL)


def split_stripped_lines(text):
    return [line.rstrip() for line in text.splitlines()]


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
@pytest.mark.parametrize("block", CONSOLE_BLOCKS, ids=lambda block: block[2:40])
def test_shell_example_prints_documented_output(block, monkeypatch):
    if ".svg" in block and not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    monkeypatch.delenv("KUGIRI_DICTIONARY")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    script = "\n".join(re.findall(r"^\$ (.*)", block, re.MULTILINE))
    process = subprocess.run(["sh", "-ec", script], capture_output=True, encoding="utf-8")
    assert (process.returncode, process.stderr) == (0, "")
    assert split_stripped_lines(process.stdout) == [
        line for line in split_stripped_lines(block) if not line.startswith("$ ")
    ]


@pytest.mark.parametrize("name", kugiri.commands)
def test_every_flag_is_documented(name):
    flags = [flag for option in kugiri.commands[name].params for flag in option.opts]
    assert f"kugiri {name}" in CLI_PAGE
    assert [flag for flag in flags if flag.startswith("-") and f"`{flag}" not in CLI_PAGE] == []
