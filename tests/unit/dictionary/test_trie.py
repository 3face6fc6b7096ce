import random

import numpy as np
import pytest

from kugiri.dictionary.trie import build_trie, get_parent_slots, read_keys
from kugiri.kernels.trie import SENTINEL, common_prefix_search
from kugiri.text.code_points import from_code_points, to_code_points

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("row_count", [0, 1, 30, 3000])
def test_common_prefix_search_finds_all_surfaces_with_homographs_in_order(row_count):
    rng = random.Random(row_count)
    alphabet = "\0ab山川𠮷\U0010ffff"
    rows = [
        "".join(rng.choices(alphabet, k=rng.choice([1, 2, 3, 4, 20]))) for _ in range(row_count)
    ]
    text = "".join(rng.choices([*alphabet, "z", *rows[:20]], k=200))
    trie, order = build_trie(to_code_points("".join(rows)), np.array(list(map(len, rows)), int))

    codes = np.append(to_code_points(text).astype(int), SENTINEL)
    matches = common_prefix_search(trie, codes, np.arange(len(codes)), 20)
    actual = {
        (start, end): order[first : first + entry_count].tolist()
        for start, end, first, entry_count in zip(*matches, strict=True)
    }
    expected = {}
    for row_index, row in enumerate(rows):
        for start in range(len(text)):
            if text.startswith(row, start):
                expected.setdefault((start, start + len(row)), []).append(row_index)
    assert actual == expected


def test_read_keys_reconstructs_all_keys_or_selected_slots():
    keys = ["a", "ab", "ab𠮷", "山", "山川\0"]
    trie, _ = build_trie(to_code_points("".join(keys)), np.array(list(map(len, keys))))

    def read_strings(slots):
        codes, lengths, _ = read_keys(trie, slots)
        return list(map(from_code_points, np.split(codes, lengths.cumsum()[:-1])))

    slot_by_key = dict(zip(read_strings(None), read_keys(trie)[2], strict=True))
    assert sorted(slot_by_key) == keys
    slots = np.array([slot_by_key["山川\0"], slot_by_key["ab𠮷"]])
    assert read_strings(slots) == ["山川\0", "ab𠮷"]
    parent_slots = get_parent_slots(trie)
    assert read_strings(parent_slots[slots]) == ["山川", "ab"]
    assert parent_slots[slot_by_key["a"]] == len(trie.check)
