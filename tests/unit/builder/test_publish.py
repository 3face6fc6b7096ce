import base64
import email
import hashlib
import shutil
import subprocess
import sys
import zipfile

import pytest
from packaging.version import Version

from kugiri_builder.compiler import compile_dictionary
from kugiri_builder.errors import BuildError
from kugiri_builder.fetch.archives import extract_archive
from kugiri_builder.pipeline import build_recipe, compile_source
from kugiri_builder.publish.archive import build_archive
from kugiri_builder.publish.contents import build_release_version
from kugiri_builder.publish.wheel import build_wheel
from kugiri_builder.recipe import Recipe, load_recipe
from kugiri_formats.errors import ArtifactError
from kugiri_formats.reader import read_artifact
from kugiri_formats.verification import verify_artifact
from kugiri_formats.writer import write_artifact

RECIPE = Recipe(
    name="my-cats", version="2.07-2024", license="MIT", summary="Cats\nRequires-Dist: x"
)


@pytest.fixture
def artifact(source):
    source.write("COPYING", "Free for cats.\n")
    source.build(recipe=RECIPE)
    return source.output


def test_wheel_has_licence_entry_point_and_valid_record(artifact, tmp_path):
    wheel = zipfile.ZipFile(path := build_wheel(artifact, tmp_path))
    info = "kugiri_dict_my_cats-1.2.7.2024.dist-info"
    headers = email.message_from_bytes(wheel.read(f"{info}/METADATA"))
    assert path.name == "kugiri_dict_my_cats-1.2.7.2024-py3-none-any.whl"
    assert (headers["Name"], headers["Requires-Dist"]) == ("kugiri-dict-my-cats", None)
    assert wheel.read(f"{info}/licenses/COPYING") == b"Free for cats.\n"
    assert b"my-cats = kugiri_dict_my_cats" in wheel.read(f"{info}/entry_points.txt")
    record = [line.split(",") for line in wheel.read(f"{info}/RECORD").decode().splitlines()]
    assert [name for name, *_ in record] == wheel.namelist()
    for name, digest, _ in record[:-1]:
        assert (
            base64.urlsafe_b64decode(digest[7:] + "=") == hashlib.sha256(wheel.read(name)).digest()
        )


def test_the_wheel_passes_twine_check(artifact, tmp_path):
    wheel = build_wheel(artifact, tmp_path, post=2)
    assert ".post2-" in wheel.name
    subprocess.run([sys.executable, "-m", "twine", "check", "--strict", wheel], check=True)


def test_reinstall_preserves_mapped_arrays(source, artifact, tmp_path):
    def install_and_read_matrix():
        wheel = build_wheel(artifact, tmp_path)
        pip = [sys.executable, "-m", "pip", "install", "--no-index", "--upgrade", "--target"]
        subprocess.run([*pip, tmp_path / "site", wheel], check=True)
        return verify_artifact(tmp_path / "site" / "kugiri_dict_my_cats").arrays["matrix"]

    old = install_and_read_matrix()
    source.append("matrix.def", "0 0 77\n")
    source.build(recipe=RECIPE)
    assert (install_and_read_matrix()[0, 0], old[0, 0]) == (77, 0)


@pytest.mark.parametrize("pack", [build_wheel, build_archive])
def test_builds_in_different_directories_give_identical_bytes(source, artifact, tmp_path, pack):
    shutil.copytree(source.directory, tmp_path / "elsewhere", copy_function=shutil.copy)
    compile_dictionary(tmp_path / "elsewhere", tmp_path / "other", recipe=RECIPE)
    assert (
        pack(artifact, tmp_path / "a").read_bytes()
        == pack(tmp_path / "other", tmp_path / "b").read_bytes()
    )


def test_the_archive_unpacks_to_the_artifact(artifact, tmp_path):
    extract_archive(build_archive(artifact, tmp_path), tmp_path / "deployed", "archive")
    assert (
        verify_artifact(tmp_path / "deployed/my-cats").metadata == read_artifact(artifact).metadata
    )
    assert (tmp_path / "deployed/my-cats/licenses/COPYING").exists()


@pytest.mark.parametrize("stem", ["lexicon", "matrix", "features", "words"])
def test_corrupt_data_file_is_named_and_not_packed(artifact, tmp_path, stem):
    path = next(artifact.glob(f"{stem}-*"))
    data = path.read_bytes()
    path.write_bytes(bytes([data[0] ^ 1]) + data[1:])
    with pytest.raises(ArtifactError, match=path.name):
        build_wheel(artifact, tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "entries",
        "features.0",
        "chars.class",
        "chars.primary",
        "chars.mask",
        "trie.check",
        "trie.child",
        "trie.first_entry",
        "unknown.first_entry",
        "strings.offset",
    ],
)
def test_out_of_range_index_is_detected_despite_valid_hashes(artifact, tmp_path, name):
    _, metadata, arrays = read_artifact(artifact)
    arrays[name] = arrays[name].copy()
    arrays[name].view("u1")[arrays[name].itemsize :][: arrays[name].itemsize] = 0x7F
    write_artifact(tmp_path / "corrupt", metadata, arrays)
    with pytest.raises(ArtifactError, match=f"{name} is inconsistent"):
        verify_artifact(tmp_path / "corrupt")


@pytest.mark.parametrize(
    "sorted_versions",
    [
        "1.0.0.dev1 1.0.0a1 1.0.0-beta.2 1.0.0-rc1 1.0.0 1.0.0+acme 1.0.0-2 1.0.0.1 v1.0.1",
        "2024a 2024b 2024 2024-06 2024-06-15 2024_07_01 2024.10",
    ],
)
def test_wheel_versions_keep_the_order_of_the_recipes_versions(sorted_versions):
    releases = [Version(build_release_version(version, 0)) for version in sorted_versions.split()]
    assert releases == sorted(set(releases))


def test_the_bundled_recipes_keep_their_published_versions():
    names = ["ipadic", "unidic", "ko-dic", "cc-cedict", "jieba"]
    assert [build_release_version(load_recipe(name).version, 0) for name in names] == [
        "1.2.7.0.20070801",
        "1.2.1.2",
        "1.2.1.1.20180720",
        "1.2023.11.7",
        "1.0.42.1.2",  # the last part is the recipe's revision
    ]


@pytest.mark.parametrize(
    ("version", "post"),
    [("2024d", 0), ("latest", 0), ("", 0), ("1!2", 0), ("1.dev1", 1), ("1-2", 1)],
)
def test_unorderable_version_is_rejected_before_build(source, version, post):
    recipe = Recipe(version=version, source=str(source.directory))
    with pytest.raises(BuildError, match=f"version '{version}'"):
        build_recipe(recipe, source.output, source.output, post=post)
    assert not source.output.exists()


@pytest.mark.parametrize(
    ("license", "expression", "free_text"),
    [("mit and NAIST-2003", "MIT AND NAIST-2003", None), ("Ours", None, "Ours"), ("", None, None)],
)
def test_an_spdx_licence_is_given_as_an_expression(source, license, expression, free_text):
    source.build(recipe=Recipe(license=license))
    wheel = zipfile.ZipFile(build_wheel(source.output, source.root))
    headers = email.message_from_bytes(wheel.read("kugiri_dict_custom-1.0.dist-info/METADATA"))
    assert (headers["License-Expression"], headers["License"]) == (expression, free_text)


def test_a_wheel_too_large_for_pypi_is_reported(artifact, tmp_path, monkeypatch, caplog):
    size = build_wheel(artifact, tmp_path).stat().st_size
    assert "100 MB" not in caplog.text
    monkeypatch.setattr("kugiri_builder.publish.wheel.PYPI_FILE_LIMIT", size - 1)
    build_wheel(artifact, tmp_path)
    assert "100 MB" in caplog.text


@pytest.mark.parametrize("source_path", [".", "build/dic"])
def test_neologd_wheel_includes_both_licences(source, caplog, source_path):
    checkout, neologd_licence = source.root / "checkout", "See neologd/mecab-ipadic-neologd\n"
    source.write("COPYING", "NAIST\n")
    shutil.copytree(source.directory, checkout / "build/dic")
    compile_source(str(checkout / source_path), source.output, "ipadic-neologd")
    assert "found no licence file that names neologd" in caplog.text
    caplog.clear()
    (checkout / "COPYING").write_text(neologd_licence)
    compile_source(str(checkout / source_path), source.output, "ipadic-neologd")
    wheel = zipfile.ZipFile(build_wheel(source.output, source.root))
    licences = [wheel.read(name).decode() for name in wheel.namelist() if "/licenses/" in name]
    assert (licences, "licence" in caplog.text) == (["NAIST\n", neologd_licence], False)


def test_outer_notice_reads_only_matching_licence_files(source):
    (source.root / "private.txt").write_text("cats")
    (source.root / "LICENSE").write_text("dogs")
    assert source.build(recipe=Recipe(notices=["*.txt"], outer_notice="cats"))["notices"] == {}
