"""kugiri-build diff."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from kugiri_builder.commands import commands
from kugiri_builder.compiler import compile_dictionary
from kugiri_builder.publish.archive import build_archive
from kugiri_builder.publish.wheel import build_wheel

pytestmark = pytest.mark.quick

FILES = {
    "words.csv": "東,0,0,100,名詞\n京,0,0,100,名詞\n都,0,0,100,名詞\n"
    "都,0,0,100,名詞\n犬,0,0,9,名詞\n",
    "unk.def": "DEFAULT,0,0,9000,x\nSPACE,0,0,9000,x\n",
    "char.def": "DEFAULT 0 0 1\nSPACE 0 1 0\n0x0020 SPACE\n",
    "matrix.def": "1 1\n0 0 0\n",
}


@pytest.fixture
def run_diff(tmp_path):
    """Return a function that diffs FILES against `FILES | changes`, giving the output lines."""

    def compile_and_diff(changes, *flags, exit_code=0, old_files=FILES):
        for side, files in {"a": old_files, "b": FILES | changes}.items():
            (tmp_path / side).mkdir(exist_ok=True)
            for name, content in files.items():
                (tmp_path / side / name).write_text(content, "utf-8")
            compile_dictionary(tmp_path / side, tmp_path / f"{side}.out")
        directories = [str(tmp_path / f"{side}.out") for side in "ab"]
        result = CliRunner().invoke(commands, ["diff", *directories, *map(str, flags)])
        assert result.exit_code == exit_code, result.output
        if "--json" in flags:
            return json.loads(result.stdout)
        return [line for line in result.stdout.splitlines() if "source.sha256" not in line]

    return compile_and_diff


def test_row_order_is_not_a_difference(run_diff):
    words = "".join(reversed(FILES["words.csv"].splitlines(keepends=True)))
    assert run_diff({"words.csv": words}) == ["No differences"]


def test_changed_data_file_is_a_difference(run_diff):
    old_files = FILES | {"idf.data.txt": "東 1\n"}
    assert run_diff({"idf.data.txt": "東 1\r\n"}, old_files=old_files) == ["No differences"]
    assert "  data file idf: changed" in run_diff({"idf.data.txt": "東 2\n"}, old_files=old_files)


def test_added_removed_and_changed_entries_are_listed(run_diff):
    words = '東,0,0,150,名詞\n京,0,0,100,地名\n都,0,0,100,名詞\n犬,0,0,9,名詞\n"a,\x1b",0,0,1,x\n'
    assert run_diff({"words.csv": words})[1:] == [
        "Entries added: 1",
        '  "a,\\x1b",0,0,1,x',
        "Entries removed: 1",
        "  都,0,0,100,名詞",
        "Entries changed: 2",
        "  京,0,0,100,名詞  features → 地名",
        "  東,0,0,100,名詞  cost → 150",
    ]


def test_settings_and_tables_are_compared(run_diff):
    lines = run_diff(
        {
            "matrix.def": "1 1\n0 0 5\n",
            "char.def": "DEFAULT 0 0 2\nSPACE 0 1 0\n0x0020..0x0022 SPACE\n",
            "unk.def": "DEFAULT,0,0,8000,x\nSPACE,0,0,9000,x\n",
            "recipe.toml": "skip_whitespace = false\n",
        }
    )
    assert lines[1:] == [
        "  categories.DEFAULT.length: 1 → 2",
        "  skip_whitespace: true → false",
        "  connection costs: 1 of 1 changed",
        "  categories of characters: 2 changed",
        "Unknown-word entries changed: 1",
        "  DEFAULT,0,0,9000,x  cost → 8000",
    ]


def test_segmentation_changes_are_sorted_by_frequency(run_diff, tmp_path):
    text = tmp_path / "text.txt"
    text.write_bytes("\ufeff犬犬\r\n\r\n東京の犬\r\n東京 東京\r\n都\r\n".encode())
    words = {"words.csv": FILES["words.csv"] + "東京,0,0,1,名詞\n犬犬,0,0,1,名詞\n"}
    assert run_diff(words, "--text", text)[-6:] == [
        "Lines segmented differently: 3 of 5",
        "  3 × 東 / 京 → 東京",
        "      3: 東京の犬",
        "      4: 東京 東京",
        "  1 × 犬 / 犬 → 犬犬",
        "      1: 犬犬",
    ]
    assert run_diff(words, "--text", text, "--limit", 1).count("  and 1 more") == 2


READINGS = {"recipe.toml": 'fields = ["pos", "kana"]\nreading = ["kana"]\nragged = true\n'}


def test_changed_tags_and_readings_are_reported(run_diff, tmp_path):
    (text := tmp_path / "text.txt").write_bytes("東京\n都\n京と犬\n".encode("cp932"))
    words = FILES["words.csv"].replace("京,0,0,100,名詞", "京,0,0,100,地名")
    changes = READINGS | {"words.csv": words.replace("9,名詞", "9,名詞,イヌ")}
    assert run_diff(changes, "--text", text, "--encoding", "cp932")[-7:] == [
        "Lines segmented differently: 0 of 3",
        "Lines with another tag, reading or base form: 2 of 3",
        "  2 × 京: tag 名詞 → 地名",
        "      1: 東京",
        "      3: 京と犬",
        "  1 × 犬: reading 犬 → イヌ",
        "      3: 京と犬",
    ]


def test_json_lists_every_change(run_diff, tmp_path):
    (text := tmp_path / "text.txt").write_text("東京\n" * 5, "utf-8")
    words = "東京,0,0,1,名詞\n" + "".join(f"語{number},0,0,1,名詞\n" for number in range(30))
    changes = {"more.csv": words, "recipe.toml": "version = '2'\n"}
    report = run_diff(changes, "--text", text, "--json", "--exit-code", exit_code=1)
    assert {"key": "version", "old": "0", "new": "2"} in report["settings"]
    added = report["entries"]["added"]
    assert (report["differs"], added["count"], len(added["items"])) == (True, 31, 31)
    assert added["items"][0] == {
        "surface": "東京",
        "left_id": 0,
        "right_id": 0,
        "cost": 1,
        "features": "名詞",
    }
    assert report["text"]["segmentation"]["items"] == [
        {"old": ["東", "京"], "new": ["東京"], "count": 5, "lines": [1, 2, 3, 4, 5]}
    ]


@pytest.mark.parametrize("pack", [build_wheel, build_archive])
def test_exit_code_with_packed_artifacts(run_diff, tmp_path, pack):
    run_diff({"more.csv": "猫,0,0,1,名詞\n"})
    packed = pack(tmp_path / "b.out", tmp_path)
    exit_codes = [
        CliRunner().invoke(commands, ["diff", str(tmp_path / old), str(packed), "--exit-code"])
        for old in ("b.out", "a.out", "absent", "a/words.csv")
    ]
    assert [result.exit_code for result in exit_codes] == [0, 1, 2, 2]
    assert "猫,0,0,1,名詞" in exit_codes[1].stdout


def test_output_is_utf8_in_any_locale(run_diff, tmp_path):
    run_diff({"more.csv": "猫,0,0,1,名詞\n"})
    command = [sys.executable, "-m", "kugiri_builder", "diff", "a.out", "b.out"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "猫".encode() in subprocess.check_output(command, cwd=tmp_path, env=environment)
