"""Finding, opening and querying dictionaries."""

import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from kugiri import (
    ArtifactError,
    DictionaryNotFoundError,
    Segmenter,
    UserDictionary,
    load_dictionary,
)
from kugiri.cli.commands.dictionaries import verify_dictionaries
from kugiri.text.code_points import to_code_points
from tests.support.corruption import fuzz_artifact
from tests.support.models import ToyModel


@pytest.fixture
def toy_directory(tmp_path):
    return ToyModel(1).compile(tmp_path / "辞書 \\ x")


def test_source_may_be_name_uri_path_or_dictionary():
    dictionary = load_dictionary("ipadic")
    for source in (
        "IPADIC",
        "embedded://ipadic",
        dictionary.path,
        str(dictionary.path),
        dictionary,
    ):
        assert Segmenter(source).surfaces("東京都に住む") == ["東京", "都", "に", "住む"]


def test_not_found_error_lists_installed_dictionaries():
    with pytest.raises(DictionaryNotFoundError, match=r"Installed: .*ipadic.*pip install"):
        Segmenter("juman")


def test_files_are_not_read_after_loading_without_mmap(toy_directory):
    expected = Segmenter(toy_directory).surfaces("ab山川")
    segmenter = Segmenter(toy_directory, use_mmap=False)
    for path in toy_directory.glob("*.bin"):
        path.write_bytes(b"")
    assert segmenter.surfaces("ab山川") == expected


@pytest.mark.skipif(sys.platform == "win32", reason="needs rlimits")
def test_300_segmenters_stay_within_256_file_descriptors():
    code = (
        "import resource, kugiri; resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256));"
        "print(len([kugiri.Segmenter('ipadic') for _ in range(300)][-1].segment('a b')))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"2"


def test_rebuild_affects_only_new_segmenters(toy_directory, tmp_path):
    from kugiri_builder.compiler import compile_dictionary

    text = ToyModel(1).generate_text(200)
    old_segmenter = Segmenter(toy_directory)
    expected_details = [token.details for token in old_segmenter.segment(text)]
    other_directory = ToyModel(2).compile(tmp_path / "other")
    compile_dictionary(other_directory.parent / "source", toy_directory)
    assert [token.details for token in old_segmenter.segment(text)] == expected_details
    assert (
        Segmenter(toy_directory).segment(text)
        == Segmenter(other_directory).segment(text)
        != old_segmenter.segment(text)
    )


def test_truncated_file_error_names_the_file(toy_directory):
    (path,) = toy_directory.glob("matrix-*")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ArtifactError, match=f"{path.name} is corrupt.*build it again"):
        Segmenter(toy_directory)


def test_format_version_error_names_both_versions(toy_directory):
    metadata = json.loads((toy_directory / "metadata.json").read_bytes()) | {"format_version": 9}
    (toy_directory / "metadata.json").write_text(json.dumps(metadata))
    with pytest.raises(ArtifactError, match=r"version 9.*reads versions 1 and 2"):
        Segmenter(toy_directory)


def test_corrupt_arrays_raise_only_kugiri_errors(toy_directory):
    assert fuzz_artifact(toy_directory, 12) > 10


def test_lookup_returns_every_homograph():
    dictionary = load_dictionary("ipadic")
    assert {entry.details[7] for entry in dictionary.lookup("今日")} == {"キョウ", "コンニチ"}
    assert dictionary.lookup("今日今日") == dictionary.lookup("") == []
    assert "東京" in dictionary


def test_find_entries_matches_whole_strings_only(toy_directory):
    dictionary, words = load_dictionary(toy_directory), ToyModel(1).words
    strings = ["", "\0", *words, *(word[:-1] for word in words), *(word + "\0" for word in words)]
    strings += [word * 2 for word in words]
    lengths = np.array(list(map(len, strings)))
    slices = to_code_points("".join(strings)), lengths.cumsum() - lengths, lengths.cumsum()
    first_entry, entry_count = dictionary.find_entries(slices)
    assert (entry_count > 0).tolist() == [string in words for string in strings]
    entry_ranges = list(map(range, first_entry, first_entry + entry_count))
    assert entry_ranges == list(map(dictionary.get_entry_range, strings))


def test_complete_lists_surfaces_in_order(toy_directory):
    assert load_dictionary(toy_directory).complete() == sorted(ToyModel(1).words)
    assert load_dictionary("ipadic").complete("関西国際", 1) == ["関西国際空港"]
    assert load_dictionary("ipadic").complete("\ud800") == []


def test_similar_finds_variant_spellings():
    dictionary = load_dictionary("ipadic")
    assert {"霞ヶ関", "霞が関"} <= set(dictionary.similar("霞ケ関"))
    assert dictionary.similar("髙橋") == ["高橋"]


def test_corruption_that_disconnects_lattice_names_the_file(toy_directory):
    name, file = next(
        item
        for item in json.loads((toy_directory / "metadata.json").read_bytes())["files"].items()
        if "chars.mask" in item[1]["arrays"]
    )
    layout, data = file["arrays"]["chars.mask"], bytearray((toy_directory / name).read_bytes())
    size = 4 * layout["shape"][0]
    data[layout["offset"] : layout["offset"] + size] = bytes(size)
    (toy_directory / name).write_bytes(data)
    with pytest.raises(ArtifactError, match=f"{name} is corrupt"):
        Segmenter(toy_directory).segment("zzz")


def alter_array(directory, array_name, index, bit_mask):
    """Flip the bits `bit_mask` in one element of a stored array, and return the file's name."""
    for name, file in json.loads((directory / "metadata.json").read_bytes())["files"].items():
        if layout := file["arrays"].get(array_name):
            shape = tuple(layout["shape"])
            array = np.memmap(directory / name, layout["dtype"], "r+", layout["offset"], shape)
            array.flat[index] ^= bit_mask
            array.flush()
            return name
    raise KeyError(array_name)


@pytest.mark.parametrize(
    ("array_name", "index", "bit_mask"),
    [
        *(("unknown.first_entry", index, 1 << 18) for index in (0, 1, 2, -1)),
        ("unknown.first_entry", 1, -1),
        ("chars.class", ord("a"), 0x80),
        ("chars.primary", 0, 0x40),
        ("chars.primary", 0, 1),
        ("chars.mask", 0, 1 << 30),
        ("pruning.rank", 0, 1 << 15),
    ],
)
def test_altered_index_table_is_rejected_on_opening(toy_directory, array_name, index, bit_mask):
    name = alter_array(toy_directory, array_name, index, bit_mask)
    with pytest.raises(ArtifactError, match=f"{name} is corrupt"):
        load_dictionary(toy_directory)


def test_verify_command_reports_altered_cost(toy_directory, tmp_path):
    user = UserDictionary(["山川a"]).compile(toy_directory, tmp_path / "user")
    arguments = [str(toy_directory), str(user), "jieba"]
    assert CliRunner().invoke(verify_dictionaries, arguments).stdout.count("is valid\n") == 3
    name = alter_array(toy_directory, "entries", 0, 1 << 32)
    with pytest.raises(ArtifactError, match=f"{name} is corrupt: sha256 mismatch"):
        CliRunner().invoke(verify_dictionaries, arguments, catch_exceptions=False)
