"""The files on the page correcting.md build the wheel, the error and the diff that it shows."""

import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from kugiri import Segmenter
from kugiri_builder.commands import commands

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "correcting.md").read_text("utf-8")


def test_documented_files_give_documented_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in re.findall(r"Save this as `(\S+)`:\n\n```\w+\n(.*?)```", PAGE, re.DOTALL):
        # The installed dictionary replaces the bundled recipe, whose build needs a download.
        Path(name).write_text(content.replace('"ipadic"', '"embedded://ipadic"'), "utf-8")
    corpus = re.search(r"printf '%s\\n' (.*) > corpus\.txt", PAGE)[1]
    Path("corpus.txt").write_text(corpus.replace(" ", "\n") + "\n", "utf-8")
    build, diff = map(shlex.split, re.findall(r"^kugiri-build (.*)", PAGE, re.MULTILINE))
    expected_error, expected_diff = re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL)[-2:]

    result = CliRunner().invoke(commands, build, catch_exceptions=False)
    assert f"`{Path(result.stdout.strip()).as_posix()}`" in PAGE
    assert Segmenter("build/artifacts/acme").surfaces("外国人参政権") == [
        "外国",
        "人",
        "参政",
        "権",
    ]
    pattern = re.escape(expected_diff).replace(r"\.\.\.", ".*")
    assert re.search(pattern, CliRunner().invoke(commands, diff).stdout, re.DOTALL)

    recipe = Path("acme.toml")
    recipe.write_text(re.sub("remove_words.*", "", recipe.read_text("utf-8")), "utf-8")
    assert f"error: {CliRunner().invoke(commands, build).exception}\n" == expected_error
