"""Validate system and user artifacts.

`find_shape_error` reads only metadata and array shapes, and `find_table_error` only the small index
tables; both run whenever an artifact is opened. The other functions read whole arrays and check
that every index is in range. Each assumes that `find_shape_error` has passed.
"""

import numpy as np
from numpy.typing import NDArray

from kugiri_formats.extension import get_extension
from kugiri_formats.layout import (
    ENTRY,
    EXTENSION_PREFIX,
    LEAF,
    MAX_CATEGORIES,
    MAX_FREQUENCY_TOTAL,
    MAX_POS_ID,
    MAX_SURFACE_LENGTH,
    MAX_UNKNOWN_LENGTH,
    MAX_WORD_COST,
    NEW_WORD_CATEGORY,
    STRING_END,
    Arrays,
    get_feature_array_name,
)
from kugiri_formats.metadata import Metadata
from kugiri_formats.predicates import (
    Checks,
    are_context_ids_in_range,
    are_costs_in_range,
    are_offsets_valid,
    find_first_failure,
    is_in_range,
)
from kugiri_formats.user_validation import (
    REQUIRED_USER_ARRAYS,
    check_compatibility,
    check_user_arrays,
)


def find_shape_error(metadata: Metadata, arrays: Arrays) -> str | None:
    """Describe the first inconsistency among the metadata and the array shapes, or return None."""
    try:
        return (
            _find_lexicon_shape_error(metadata, arrays)
            or _find_metadata_range_error(metadata, arrays)
            or (
                _find_system_shape_error(metadata, arrays) if metadata["kind"] == "system" else None
            )
            or _find_extension_shape_error(metadata, arrays)
        )
    except KeyError as array_name:
        return f"the array {array_name} is missing"


def find_table_error(metadata: Metadata, arrays: Arrays) -> str | None:
    """Return the name of the first invalid table whose size does not depend on the lexicon.

    Every search reads these tables, and one altered element can give it a whole lexicon of
    candidates at each position.
    """
    if metadata["kind"] != "system":
        return None
    return find_first_failure(_check_index_tables(metadata, arrays))


def find_internal_error(metadata: Metadata, arrays: Arrays) -> str | None:
    """Return the first array name or metadata key that is inconsistent with the rest, or None.

    The artifact may be of either kind. For a user artifact, indexes into the system dictionary
    are left to `find_compatibility_error`.
    """
    return find_first_failure(_check_artifact(metadata, arrays)) or find_extension_error(
        metadata, arrays
    )


def find_extension_error(metadata: Metadata, arrays: Arrays) -> str | None:
    """Return the first invalid part of the artifact's extension, or None.

    The time is proportional to the size of the extension, not to that of the artifact.
    """
    if "extension" not in metadata:
        return None
    extension = get_extension(metadata, arrays)
    invalid_part = find_internal_error(*extension) or find_compatibility_error(
        *extension, metadata, arrays
    )
    return invalid_part and EXTENSION_PREFIX + invalid_part


def find_cost_error(arrays: Arrays) -> str | None:
    """Return "entries" if the magnitude of a word cost exceeds MAX_WORD_COST, or None."""
    return None if are_costs_in_range(arrays["entries"].view(ENTRY)["cost"]) else "entries"


def find_compatibility_error(
    metadata: Metadata, arrays: Arrays, system_metadata: Metadata, system_arrays: Arrays
) -> str | None:
    """Return the first part of a user artifact that does not match its system artifact, or None.

    The result is an array name or a metadata key. `find_internal_error` must have passed.
    """
    return find_first_failure(check_compatibility(metadata, arrays, system_metadata, system_arrays))


def _find_lexicon_shape_error(metadata: Metadata, arrays: Arrays) -> str | None:
    schema, slot_count = metadata["schema"], len(arrays["trie.check"])
    role_fields = [schema["pos"], schema["base_form"], schema["reading"], *schema["pos_levels"]]
    if "lemma" in schema:
        role_fields.append(schema["lemma"]["analysis"])
    if undefined_fields := set(role_fields) - {None, *schema["fields"]}:
        return f"the schema has no field {undefined_fields.pop()!r}"
    if not (slot_count and len(arrays["trie.shift"]) and len(arrays["strings.offset"]) > 1):
        return "the trie or the string table is empty"
    lengths = {
        get_feature_array_name(index): len(arrays["entries"])
        for index in range(len(schema["fields"]))
    }
    lengths |= {"trie.child": slot_count, "trie.first_entry": slot_count + 1}
    lengths["strings.text"] = int(arrays["strings.offset"][-1])
    return _find_length_error(arrays, lengths)


def _find_metadata_range_error(metadata: Metadata, arrays: Arrays) -> str | None:
    counts, entry_count = metadata["counts"], int(arrays["trie.first_entry"][-1])
    min_count, max_entry_count = min(entry_count, 1), min(entry_count, len(arrays["entries"]))
    ranges = [
        ("counts.entries", counts["entries"], entry_count, max_entry_count),
        ("counts.surfaces", counts["surfaces"], min_count, entry_count),
        ("counts.longest_surface", counts["longest_surface"], min_count, MAX_SURFACE_LENGTH),
        *(("an id of pos_ids", rule["id"], 0, MAX_POS_ID) for rule in metadata["pos_ids"]),
    ]
    if frequencies := metadata["frequencies"]:
        ranges.append(("frequencies.total", frequencies["total"], 1, MAX_FREQUENCY_TOTAL))
        ranges.append(("frequencies.scale", frequencies["scale"], 1, MAX_WORD_COST))
    if penalty := metadata["space_penalty"]:
        ranges += [
            ("a cost of space_penalty", rule["cost"], -MAX_WORD_COST, MAX_WORD_COST)
            for rule in penalty["rules"]
        ]
    for name, value, minimum, maximum in ranges:
        if not minimum <= value <= maximum:
            return f"{name} is out of range ({minimum:,}..{maximum:,}), got {value!s:.40}"
    return None


def _find_system_shape_error(metadata: Metadata, arrays: Arrays) -> str | None:
    categories = metadata["categories"]
    if not 0 < len(categories) <= MAX_CATEGORIES or not all(
        0 <= category["length"] <= MAX_UNKNOWN_LENGTH for category in categories
    ):
        return (
            f"categories must have 1..{MAX_CATEGORIES} items, "
            f"each with a length in 0..{MAX_UNKNOWN_LENGTH}"
        )
    if not (arrays["matrix"].size and len(arrays["chars.class"]) and len(arrays["words.dawg"])):
        return "the matrix, the character table or the word list is empty"
    row_count, column_count = arrays["pruning.advantage"].shape
    right_id_count = arrays["matrix"].shape[1]
    if not 0 < row_count == column_count or len(arrays["pruning.rank"]) != right_id_count:
        return "the pruning tables have the wrong shapes"
    if "hmm.chars" in arrays and (
        arrays["hmm.start"].shape,
        arrays["hmm.transition"].shape,
        arrays["hmm.emission"].shape,
    ) != ((4,), (4, 4), (4, len(arrays["hmm.chars"]))):
        return "the HMM tables have the wrong shapes"
    lengths = {
        "unknown.first_entry": len(categories) + 1,
        "chars.mask": len(arrays["chars.primary"]),
    }
    if "readings.chars" in arrays:
        lengths["readings.text"] = len(arrays["readings.chars"])
    return _find_length_error(arrays, lengths) or _find_tag_shape_error(metadata, arrays)


def _find_tag_shape_error(metadata: Metadata, arrays: Arrays) -> str | None:
    if "tags.chars" not in arrays:
        return None
    names = [category["name"] for category in metadata["categories"]]
    row_counts = dict(zip(names, np.diff(arrays["unknown.first_entry"]).tolist(), strict=True))
    shape = 2 + 3 * len(arrays["tags.chars"]), row_counts.get(NEW_WORD_CATEGORY, 0)
    if arrays["tags.costs"].shape != shape or not shape[1]:
        return (
            f"tags.costs has the shape {arrays['tags.costs'].shape}, expected {shape}: "
            f"one column per unk.def row of {NEW_WORD_CATEGORY}"
        )
    return None


def _find_extension_shape_error(metadata: Metadata, arrays: Arrays) -> str | None:
    if "extension" not in metadata:
        has_arrays = any(name.startswith(EXTENSION_PREFIX) for name in arrays)
        return "extension is missing" if has_arrays else None
    if metadata["kind"] != "system":
        return "a user dictionary cannot have an extension"
    for name in (*REQUIRED_USER_ARRAYS, "user.remove_words", "words.dawg"):
        if EXTENSION_PREFIX + name not in arrays:
            raise KeyError(EXTENSION_PREFIX + name)
    problem = find_shape_error(*get_extension(metadata, arrays))
    return problem and f"in the extension, {problem}"


def _find_length_error(arrays: Arrays, expected_lengths: dict[str, int]) -> str | None:
    for name, length in expected_lengths.items():
        if len(arrays[name]) != length:
            return f"{name} has {len(arrays[name]):,} elements, expected {length:,}"
    return None


def _check_artifact(metadata: Metadata, arrays: Arrays) -> Checks:
    counts, first_entry = metadata["counts"], arrays["trie.first_entry"]
    bucket_count, child = len(arrays["trie.shift"]), arrays["trie.child"]
    yield "trie.first_entry", are_offsets_valid(first_entry, 0, counts["entries"], 0)
    yield "trie.check", is_in_range(arrays["trie.check"], -1, bucket_count)
    yield "trie.child", is_in_range(child[child != LEAF], 1, bucket_count)
    depths = _compute_slot_depths(arrays)
    if depths is None:
        yield "trie.check", False
        return
    homograph_counts = np.diff(first_entry)
    surface_lengths = depths.repeat(homograph_counts)  # (counts.entries,)
    yield "counts", np.count_nonzero(homograph_counts) == counts["surfaces"]
    yield "counts", surface_lengths.max(initial=0) == counts["longest_surface"]
    yield from _check_features(arrays)
    if metadata["kind"] == "system":
        yield from _check_system_arrays(metadata, arrays)
    else:
        yield from check_user_arrays(arrays, surface_lengths)


def _compute_slot_depths(arrays: Arrays) -> NDArray[np.int64] | None:
    """Return the key length at each trie slot, (slots,), or None if the slots form no tree.

    The values of `trie.check` and `trie.child` must be in range.
    """
    shift, check, child = arrays["trie.shift"], arrays["trie.check"], arrays["trie.child"]
    used_slots = np.flatnonzero(check >= 0)
    buckets = check[used_slots]
    parent_nodes = buckets - (used_slots - shift[buckets])
    if not is_in_range(parent_nodes, 0, len(shift)):
        return None
    root = len(check)  # the root has no slot, so it gets the index after the last one
    inner_slots = used_slots[child[used_slots] != LEAF]
    node_to_slot = np.full(len(shift), root)
    node_to_slot[child[inner_slots]] = inner_slots
    ancestors, depths = np.full(root + 1, root), np.zeros(root + 1, np.int64)
    ancestors[used_slots], depths[used_slots] = node_to_slot[parent_nodes], 1
    # Pointer jumping: each iteration doubles the distance from a slot to `ancestors[slot]`.
    for _ in range(MAX_SURFACE_LENGTH.bit_length() + 1):
        if ancestors.min() == root:
            return depths[:-1]
        depths += depths.take(ancestors)
        ancestors = ancestors.take(ancestors)
    return None


def _check_features(arrays: Arrays) -> Checks:
    string_ends = np.flatnonzero(arrays["strings.text"] == ord(STRING_END)) + 1
    yield "strings.offset", np.array_equal(arrays["strings.offset"], np.append(0, string_ends))
    for name, string_ids in arrays.items():
        if name.startswith("features."):
            yield name, len(string_ids) == len(arrays["entries"])
            yield name, is_in_range(string_ids, 0, len(string_ends))


def _check_system_arrays(metadata: Metadata, arrays: Arrays) -> Checks:
    yield "entries", are_context_ids_in_range(arrays["entries"], arrays["matrix"])
    yield from _check_index_tables(metadata, arrays)


def _check_index_tables(metadata: Metadata, arrays: Arrays) -> Checks:
    entries, category_count = arrays["entries"], len(metadata["categories"])
    first_unknown_entry = metadata["counts"]["entries"]
    yield (
        "unknown.first_entry",
        are_offsets_valid(arrays["unknown.first_entry"], first_unknown_entry, len(entries), 1),
    )
    yield "pruning.rank", is_in_range(arrays["pruning.rank"], 0, len(arrays["pruning.advantage"]))
    yield "chars.class", is_in_range(arrays["chars.class"], 0, len(arrays["chars.primary"]))
    yield "chars.primary", is_in_range(arrays["chars.primary"], 0, category_count)
    yield "chars.mask", is_in_range(arrays["chars.mask"], 1, 1 << category_count)
    # Without its primary category, a character has no unknown word with compat="mecab".
    yield "chars.mask", (arrays["chars.mask"] >> arrays["chars.primary"] & 1).all()
