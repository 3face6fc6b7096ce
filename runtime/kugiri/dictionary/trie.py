"""Build the trie that `kernels.trie` searches, and reconstruct its keys."""

import math

import numpy as np

from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.trie import LEAF, Trie
from kugiri.kernels.types import AnyArray, BoolArray, CodePointArray, Int32Array, Int64Array
from kugiri_formats.layout import MAX_SURFACE_LENGTH

_CODE_BITS = 21
_CODE_MASK = (1 << _CODE_BITS) - 1
_FREE_SLOT = -1
_EDGES_PER_BUCKET = 1.25
_GOLDEN_RATIO = 0.6180339887


def build_trie(codes: AnyArray, lengths: AnyArray) -> tuple[Trie, Int64Array]:
    """Build a trie that indexes lexicon rows by surface.

    The trie depends only on the surfaces, not on the order of the rows. Sorted rows are
    indexed fastest.

    Args:
        codes: The concatenated code points of all surfaces.
        lengths: (rows,) the length of each surface, at least 1.

    Returns:
        The trie, and the row indexes in entry order. Homographs are adjacent, in input order.
    """
    parent, code, row_edge = _list_edges(codes, lengths.astype(np.int64))
    node_id = _scatter_inner_nodes(parent)
    bucket = node_id[parent] + code
    del parent  # A large lexicon has tens of millions of edges, so they are int32 and freed early.
    shift, slot_count = _assign_offsets(bucket, code)
    slot = shift[bucket] + code

    check = np.full(slot_count, _FREE_SLOT, np.int32)
    check[slot] = bucket
    child = np.full(slot_count, LEAF, np.int32)
    child[slot] = node_id[1:]
    row_slot = slot[row_edge].astype(np.int64)
    del bucket, code, node_id, slot
    first_entry = np.zeros(slot_count + 1, np.int32)
    np.cumsum(np.bincount(row_slot, minlength=slot_count), out=first_entry[1:])
    entry_order = np.sort(row_slot << 32 | np.arange(len(row_slot))) & 0xFFFFFFFF
    return Trie(shift, check, child, first_entry), entry_order


def _list_edges(codes: AnyArray, lengths: Int64Array) -> tuple[Int32Array, Int32Array, Int64Array]:
    """List the edges breadth first; edge e leads to node e + 1, and the root is node 0.

    Returns each edge's parent node and code, and each row's last edge. The parents are sorted.
    """
    row_edge = np.zeros(len(lengths), np.int64)
    row, cursor = np.arange(len(lengths)), counts_to_offsets(lengths)[:-1]
    node = np.zeros(len(lengths), np.int64)
    parents, edge_codes, edge_count = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)], 0
    while len(row):
        keys, edge = _factorize(node << _CODE_BITS | codes.take(cursor))
        edge += edge_count
        row_edge[row] = edge
        unfinished = np.flatnonzero(lengths.take(row) > len(parents))
        row, cursor = row.take(unfinished), cursor.take(unfinished) + 1
        node = edge.take(unfinished) + 1
        parents.append((keys >> _CODE_BITS).astype(np.int32))
        edge_codes.append((keys & _CODE_MASK).astype(np.int32))
        edge_count += len(keys)
    return np.concatenate(parents), np.concatenate(edge_codes), row_edge


def _factorize(keys: Int64Array) -> tuple[Int64Array, Int64Array]:
    """Return the sorted distinct values of non-empty `keys`, and each key's index among them."""
    steps = np.diff(keys, prepend=-1)
    if steps.min() < 0:
        return np.unique(keys, return_inverse=True)
    is_first = steps > 0
    return keys.compress(is_first), counts_to_offsets(is_first)[1:] - 1


def _scatter_inner_nodes(parent: Int32Array) -> Int32Array:
    """Assign unique ids to nodes with children, evenly spaced so that buckets stay small."""
    inner = parent[np.diff(parent, prepend=np.int32(-1)) > 0]
    id_count = max(len(inner), int(len(parent) / _EDGES_PER_BUCKET), 1)
    stride = int(id_count * _GOLDEN_RATIO)
    while math.gcd(stride, id_count) != 1:
        stride += 1
    node_id = np.full(len(parent) + 1, LEAF, np.int32)
    node_id[inner] = np.arange(len(inner)) * stride % id_count
    return node_id


def _assign_offsets(bucket: Int32Array, code: Int32Array) -> tuple[Int32Array, int]:
    """Choose each bucket's shift so that no two edges share a slot.

    Buckets are assigned in descending order of size. All buckets of one size probe a hashed offset
    at once, and those that collide probe again. Single-edge buckets fill the remaining slots. The
    first and last slots stay free, because out-of-range indexes are clipped to them.

    Returns the shifts and the slot count.
    """
    sorted_edges = bucket.astype(np.int64) << _CODE_BITS | code
    sorted_edges.sort()
    sorted_code = sorted_edges.astype(np.int32) & _CODE_MASK
    sorted_edges >>= _CODE_BITS
    sizes = np.bincount(sorted_edges, minlength=1).astype(np.int32)
    del sorted_edges
    first_edge = np.cumsum(sizes, dtype=np.int32) - sizes
    shift = np.zeros(len(sizes) + 1, np.int32)
    is_occupied = np.zeros(len(bucket) + 2, np.bool_)
    for size in range(int(sizes.max()), 1, -1):
        pending = np.flatnonzero(sizes == size)
        pattern = sorted_code[first_edge[pending] + np.arange(size)[:, None]]  # (size, pending)
        min_code, pattern = pattern[0], pattern - pattern[0]
        attempt = 0
        while len(pending):
            attempt += 1
            # Grow the table if a pattern is wider than it, or if probes keep colliding.
            missing_slots = max(int(pattern[-1].max()) + 3 - len(is_occupied), 0)
            is_congested = attempt > 96 and attempt % 8 == 0
            if growth := missing_slots + (len(is_occupied) // 64 + 1) * is_congested:
                is_occupied = np.concatenate([is_occupied, np.zeros(growth, np.bool_)])
            hashes = (pending + attempt * 0x3779B1) * 0x9E3779B1 % 0xFFFFFFFB
            slots = pattern + (1 + hashes % (len(is_occupied) - 2 - pattern[-1]))
            is_assigned = _reserve_slots(is_occupied, slots)
            assigned, rejected = np.flatnonzero(is_assigned), np.flatnonzero(~is_assigned)
            shift[pending.take(assigned)] = slots[0].take(assigned) - min_code.take(assigned)
            pending, min_code = pending.take(rejected), min_code.take(rejected)
            pattern = pattern.take(rejected, axis=1)
    singletons = np.flatnonzero(sizes == 1)
    free_slots = np.flatnonzero(~is_occupied)[1 : len(singletons) + 1]
    shift[singletons] = free_slots - sorted_code[first_edge[singletons]]
    return shift, len(is_occupied)


def _reserve_slots(is_occupied: BoolArray, slots: Int64Array) -> BoolArray:
    """Occupy each column of `slots` that is entirely free, and return the mask of those columns.

    If two columns request the same slot, the lower column index has priority.
    """
    free_columns = np.flatnonzero(~is_occupied.take(slots).any(axis=0))
    requests = np.sort((slots.take(free_columns, axis=1) << 32 | free_columns).ravel())
    is_assigned = np.zeros(slots.shape[1], np.bool_)
    is_assigned[free_columns] = True
    is_assigned[requests[1:][np.diff(requests >> 32) == 0] & 0xFFFFFFFF] = False
    is_occupied[slots.compress(is_assigned, axis=1)] = True
    return is_assigned


def get_parent_slots(trie: Trie) -> Int64Array:
    """Return the slot of each slot's parent node, as a new (slots,) array.

    The root has no slot, so `len(trie.check)` represents it. That value is the parent of every
    key's first character and of every free slot. The cost is linear in the size of the trie.

    Raises:
        IndexError: A bucket or node id is out of range, so the trie is corrupt. A corrupt trie
            can also contain a cycle, which this function does not detect.
    """
    root_slot = len(trie.check)
    used_slots = np.flatnonzero(trie.check >= 0)
    bucket = trie.check[used_slots]
    parent_node = bucket - (used_slots - trie.shift[bucket])
    inner_slots = used_slots[trie.child[used_slots] != LEAF]
    inner_nodes = trie.child[inner_slots]
    if min(parent_node.min(initial=0), inner_nodes.min(initial=0)) < 0:
        raise IndexError("the trie contains a negative node id")
    slot_by_node = np.full(len(trie.shift), root_slot, np.int64)
    slot_by_node[inner_nodes] = inner_slots
    parent_slots = np.full(root_slot, root_slot, np.int64)
    parent_slots[used_slots] = slot_by_node[parent_node]
    return parent_slots


def read_keys(
    trie: Trie, slots: Int64Array | None = None, parent_slots: Int64Array | None = None
) -> tuple[CodePointArray, Int64Array, Int64Array]:
    """Reconstruct keys by walking from their last slots up to the root.

    Args:
        trie: The trie to read.
        slots: (keys,) the last slot of each key. The default is every slot that has entries.
        parent_slots: The result of `get_parent_slots(trie)`, for a caller that caches it.

    Returns:
        The concatenated code points of the keys, the length of each key, and `slots`.
    """
    if slots is None:
        slots = np.flatnonzero(np.diff(trie.first_entry))
    if parent_slots is None:
        parent_slots = get_parent_slots(trie)

    lengths = np.zeros(len(slots), np.int64)
    key_index, slot, steps = np.arange(len(slots)), slots, list[tuple[Int64Array, Int64Array]]()
    # The length limit terminates the walk if a corrupt trie contains a cycle.
    while len(key_index) and len(steps) < MAX_SURFACE_LENGTH:
        steps.append((key_index, slot - trie.shift[trie.check[slot]]))
        lengths[key_index] += 1
        slot = parent_slots[slot]
        active = np.flatnonzero(slot != len(parent_slots))
        key_index, slot = key_index[active], slot[active]
    ends = np.cumsum(lengths)
    codes = np.zeros(lengths.sum(), np.uint32)
    for distance_from_end, (key_index, code) in enumerate(steps, 1):
        codes[ends[key_index] - distance_from_end] = code
    return codes, lengths, slots
