"""Load the char.def and unk.def tables of an artifact."""

import numpy as np

from kugiri.kernels.char_property import CharProperty
from kugiri_formats.reader import Artifact


def load_char_property(artifact: Artifact) -> CharProperty:
    categories, arrays = artifact.metadata["categories"], artifact.arrays
    mask, primary = (
        np.append(arrays[f"chars.{name}"], np.int64(0)) for name in ("mask", "primary")
    )
    mask &= (1 << len(categories)) - 1
    space_bit = sum(
        1 << index for index, category in enumerate(categories) if category["name"] == "SPACE"
    )
    first_entry = arrays["unknown.first_entry"].astype(np.int64).clip(0, len(arrays["entries"]))
    return CharProperty(
        class_by_code_point=arrays["chars.class"],
        category_mask=mask,
        primary_category=primary.clip(0, len(categories) - 1),
        is_space=mask & space_bit != 0,
        invoke=np.array([category["invoke"] for category in categories]),
        group=np.array([category["group"] for category in categories]),
        length=np.array([category["length"] for category in categories], np.int64),
        first_entry=first_entry[:-1],
        entry_count=np.diff(first_entry).clip(0),
    )
