"""Recipes, caching and the command."""

import logging
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import kugiri
from kugiri_builder import cache, cli, pipeline
from kugiri_builder.errors import BuildError
from kugiri_builder.recipe import list_bundled_recipes, load_recipe
from kugiri_formats.errors import SourceError


@pytest.fixture
def recipe(source):
    path = source.root / "cats.toml"
    path.write_text(
        '\ufeffname = "cats"\r\nsource = "source"\r\nfields = ["tag", "kana"]\r\n', "utf-8"
    )
    return path


@pytest.fixture
def run_build(source, recipe, caplog):
    """Return a function that builds the recipe and returns whether it had to compile."""

    def build(**options):
        caplog.clear()
        with caplog.at_level(logging.INFO):
            wheel = pipeline.build_recipe(
                recipe, source.root / "build", source.root / "dist", **options
            )
        assert wheel.exists()
        return "compiling" in caplog.text

    return build


def test_build_is_cached_until_an_input_or_output_changes(source, recipe, run_build, monkeypatch):
    assert (run_build(), run_build()) == (True, False)
    source.append("lex.csv", "犬,1,1,500,名詞,イヌ\n")
    assert (run_build(), run_build()) == (True, False)
    recipe.write_bytes(recipe.read_bytes() + b"skip_whitespace = false\n")
    assert (run_build(), run_build()) == (True, False)
    monkeypatch.setattr(cache, "compute_code_hash", lambda: "newer")
    assert (run_build(), run_build()) == (True, False)
    next((source.root / "dist").glob("*.whl")).unlink()
    assert (run_build(), run_build()) == (True, False)


def test_concurrent_builds_compile_once(source, recipe, caplog):
    arguments = [recipe] * 2, [source.root / "build"] * 2, [source.root / "dist"] * 2
    with caplog.at_level(logging.INFO), ThreadPoolExecutor() as pool:
        first, second = pool.map(pipeline.build_recipe, *arguments)
    assert first == second
    assert (caplog.text.count("compiling"), caplog.text.count("up to date")) == (1, 1)


def test_converted_source_cache_is_rejected_as_source(source, run_build):
    with pytest.raises(BuildError, match="copy it elsewhere"):
        run_build(source=str(source.root / "build/sources/cats"))


def test_recipe_without_default_source_requires_source_option(tmp_path):
    with pytest.raises(BuildError, match="SOURCE="):
        pipeline.build_recipe("unidic-cwj", tmp_path, tmp_path)


@pytest.mark.parametrize("name", list_bundled_recipes())
def test_a_bundled_recipe_has_its_name_a_licence_and_its_files(name):
    recipe = load_recipe(name)
    assert (recipe.name, bool(recipe.license), bool(recipe.sample)) == (name, True, True)
    assert all((recipe.directory / file).is_file() for file in recipe.list_files())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("licence = 'MIT'", "Did you mean 'license'"),
        ("version = 1.0", "version has the wrong type"),
        ("fields = 'pos'", "write it as a list"),
        ("name = 'My Words'", "lowercase"),
        ("fields = ['a']\nreading = ['b']", "'b' is given a role"),
        ("notices = ['../secret']", "inside its directory"),
        ("packages = [{package = '--pre', version = '1', sha256 = ''}]", "package cannot be"),
        ("name = ", "line 1"),
        ('dicrc = {eos-format = "EOS\\nuserdic = x"}', "dicrc.eos-format contains a line break"),
        ('dicrc = {eos-format = "EOS\\r"}', "single quotes"),
        ('dicrc = {"a\\nb" = "x"}', "not a valid key"),
        ('dicrc = {"a = b" = "x"}', "not a valid key"),
        ("words_encoding = 'sjiss'", "unknown encoding 'sjiss'"),
    ],
)
def test_invalid_recipe_is_reported_with_its_cause(tmp_path, text, message):
    (path := tmp_path / "r.toml").write_text(text + "\n")
    with pytest.raises(SourceError, match=f"r.toml: .*{message}"):
        load_recipe(path)


def run_builder(directory, *arguments):
    command = [sys.executable, "-m", "kugiri_builder", *arguments]
    return subprocess.run(
        command, cwd=directory, capture_output=True, encoding="utf-8", check=False
    )


def test_recipe_command_builds_wheel(source, recipe):
    result = run_builder(source.root, "recipe", recipe.name)
    assert (source.root / result.stdout.strip()).name == "kugiri_dict_cats-1.0-py3-none-any.whl"
    assert "cats 0 is valid" in run_builder(source.root, "verify", "build/artifacts/cats").stdout


def test_command_reports_source_errors_without_traceback(source):
    source.append("lex.csv", "dog,9,1,500,noun,x\n")
    result = run_builder(source.root, "compile", "source", "-o", "out")
    assert result.returncode == 1
    assert "lex.csv:8: left id 9" in result.stderr
    assert "Traceback" not in result.stderr


def test_missing_builder_extra_error_lists_packages(monkeypatch):
    monkeypatch.setattr(cli, "find_spec", lambda module: module != "dawg")
    with pytest.raises(SystemExit, match=r"(?s)builder extra.*pip install dawg2"):
        cli.main()


@pytest.fixture
def converted_sources(source, run_build, compile_with_mecab):
    """Make the recipe's source a compiled dictionary, and return build/sources/cats."""
    source.write("lex.csv", "猫,1,1,500,名詞,ネコ\n")
    source.write("matrix.def", "2 2\n0 0 0\n0 1 1\n1 0 10\n1 1 11\n")
    compiled = compile_with_mecab(source.directory)
    shutil.rmtree(source.directory)
    compiled.rename(source.directory)
    run_build()
    return source.root / "build/sources/cats"


@pytest.mark.parametrize("post", [0, 1], ids=["up to date", "stale"])
@pytest.mark.parametrize(
    ("name", "change"), [("lex.csv", "edited"), ("more.csv", "added"), ("dicrc", "deleted")]
)
def test_change_in_converted_sources_is_rejected_and_kept(
    converted_sources, run_build, name, change, post
):
    (path := converted_sources / name).write_text("犬,1,1,500,名詞,イヌ\n", "utf-8")
    if change == "deleted":
        path.unlink()
    with pytest.raises(BuildError, match=f"{name} was {change}\n.*--source"):
        run_build(post=post)
    assert change == "deleted" or "犬" in path.read_text("utf-8")
    shutil.rmtree(converted_sources)
    run_build(post=post)


def test_unedited_converted_sources_are_replaced(source, converted_sources, run_build):
    os.utime(converted_sources / "lex.csv", (1, 1))  # as when a CI cache is restored
    source.append("dicrc", "eos-format = end\n")
    assert run_build()
    assert "eos-format" in (converted_sources / "dicrc").read_text("utf-8")


def test_sources_without_manifest_are_compared_with_the_stamp(source, converted_sources, run_build):
    (converted_sources / ".manifest.json").unlink()
    assert not run_build()
    later = (source.root / "build/stamps/cats").stat().st_mtime + 5
    os.utime(converted_sources / "unk.def", (later, later))
    with pytest.raises(BuildError, match=r"unk\.def was edited"):
        run_build()


@pytest.mark.parametrize("module", ["segmenter.py", "options.py", "filters/base.py"])
def test_any_runtime_module_affects_the_code_hash(tmp_path, monkeypatch, module):
    ignore = shutil.ignore_patterns("__pycache__", "*.so")
    copy = shutil.copytree(Path(kugiri.__file__).parent, tmp_path / "kugiri", ignore=ignore)
    monkeypatch.setattr(kugiri, "__file__", str(copy / "__init__.py"))
    original_hash = cache.compute_code_hash()
    (copy / module).write_bytes((copy / module).read_bytes() + b"\n")
    assert cache.compute_code_hash() != original_hash


KILL_BEFORE_COMPILING = """
import os, signal
from kugiri_builder import base_artifact, commands
base_artifact.compile_dictionary = lambda *_, **__: os.kill(os.getpid(), signal.SIGTERM)
commands.run_commands()
"""


@pytest.mark.parametrize("command", ["compile dic.zip -o out", "recipe cats.toml --source dic.zip"])
def test_next_build_removes_the_files_of_a_killed_build(source, recipe, monkeypatch, command):
    shutil.make_archive(source.root / "dic", "zip", source.directory)
    (temp_directory := source.root / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temp_directory))
    killed = subprocess.run(
        [sys.executable, "-c", KILL_BEFORE_COMPILING, *command.split()], cwd=source.root
    )
    assert abs(killed.returncode) == signal.SIGTERM
    assert (list(temp_directory.iterdir()), len(list(source.root.rglob("lex.csv")))) == ([], 2)
    assert run_builder(source.root, *command.split()).returncode == 0
    assert list(source.root.rglob("lex.csv")) == [source.directory / "lex.csv"]


@pytest.mark.parametrize(
    ("keys", "uses_source_version"), [("", True), ("version = '1.0'", False)], ids=["unset", "set"]
)
def test_version_of_a_child_recipe_overrides_the_sources(tmp_path, keys, uses_source_version):
    (path := tmp_path / "r.toml").write_text(f"extends = 'sudachi'\nname = 'mine'\n{keys}")
    assert load_recipe(path).uses_source_version == uses_source_version
