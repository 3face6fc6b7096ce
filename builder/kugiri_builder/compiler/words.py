"""The word list: a DAWG of all surfaces, in the double-array format of dawg2 (dawgdic).

dawg2's time per key grows with the graph, because its hash table outgrows the CPU's caches. So a
very large list is split by prefix into shards, which are built in parallel and then linked below a
small root DAWG. Shards share no suffixes with each other, which makes the result somewhat larger.
"""

import os
import pickle
import subprocess
import sys
from bisect import bisect_left
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import NamedTuple

import dawg
import numpy as np
import polars as pl
from dawg_python.units import EXTENSION_BIT, HAS_LEAF_BIT, IS_LEAF_BIT, OFFSET_MAX
from dawg_python.units import offset as get_offset

from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.types import AnyArray
from kugiri_builder.errors import BuildError
from kugiri_formats.layout import Arrays

#: Sizes of the keys, with a line feed each. A key needs at most one unit per byte, so a shard stays
#: well below OFFSET_MAX units.
MAX_UNSHARDED_BYTES, MIN_SHARD_BYTES, MAX_SHARD_BYTES = 16 << 20, 4 << 10, 1 << 20
_BYTES_PER_PROCESS, _MAX_PROCESSES = 4 << 20, 4
_BLOCK_UNITS = 256
_OFFSET_SHIFT, _EXTENDED_OFFSET_SHIFT = 10, 2
_LABEL_AND_LEAF_MASK = 0xFF | HAS_LEAF_BIT

# dawg2 holds the GIL throughout, so it runs in a subprocess. multiprocessing would import the
# caller's main module and polars there.
_PROGRAM = """
import io, operator, pickle, sys, dawg
remove_line_feed = operator.methodcaller("removesuffix", b"\\n")
graphs = [
    dawg.CompletionDAWG(map(remove_line_feed, io.BytesIO(keys)), input_is_sorted=True).tobytes()
    for keys in pickle.load(sys.stdin.buffer)
]
pickle.dump(graphs, sys.stdout.buffer)
"""


class _Graph(NamedTuple):
    """A double array. The child of unit i by byte b is unit `i ^ offset(i) ^ b`."""

    units: AnyArray  # (n,) uint32: label, flags and offset; n is a multiple of _BLOCK_UNITS
    guide: AnyArray  # (n, 2) uint8: the labels of the first child and of the next sibling

    @classmethod
    def from_bytes(cls, data: bytes | bytearray) -> "_Graph":
        count = int.from_bytes(data[:4], "little")
        guide = np.frombuffer(data, np.uint8, offset=8 + 4 * count).reshape(count, 2)
        return cls(np.frombuffer(data, "<u4", count, 4), guide)

    def find_unit(self, key: bytes) -> int:
        """Return the index of the unit at which the existing path `key` ends."""
        index = 0
        for label in key:
            index = self.get_base(index) ^ label
        return index

    def get_base(self, index: int) -> int:
        return index ^ int(get_offset(int(self.units[index])))

    def relocate(self, start: int, low_byte_mask: int) -> "_Graph":
        """Return the units to store from `start`, with unit i at `start + (i ^ low_byte_mask)`."""
        assert len(self.units) <= OFFSET_MAX  # so no offset is extended
        indexes = np.arange(len(self.units), dtype=np.uint32)
        bases = indexes ^ self.units >> _OFFSET_SHIFT
        offsets = (indexes + start) ^ (bases + start)
        moved = offsets << _OFFSET_SHIFT | self.units & _LABEL_AND_LEAF_MASK
        units = np.where(self.units >= IS_LEAF_BIT, self.units, moved)  # a leaf stores a value
        indexes ^= low_byte_mask  # XOR offsets are invariant under this permutation
        return _Graph(units.take(indexes), self.guide.take(indexes, axis=0))


class _Shard(NamedTuple):
    prefix: bytes
    byte_range: slice  # of its keys, in the text of all keys


def build_word_list(surfaces: pl.Series) -> Arrays:
    """Return `words.dawg` for `surfaces`, which may repeat. Sorted surfaces are fastest."""
    keys = surfaces if surfaces.is_sorted() else surfaces.sort()
    keys = keys.filter(keys.ne_missing(keys.shift()))
    offsets = counts_to_offsets(keys.str.len_bytes().to_numpy() + 1)
    text: bytes = keys.str.join("\n").cast(pl.Binary).item()
    del keys
    if len(text) <= MAX_UNSHARDED_BYTES:
        return {"words.dawg": np.frombuffer(_build_graphs([text])[0], np.uint8)}

    root_keys, shards = _split_keys(text, offsets)
    batch_count = max(len(text) // _BYTES_PER_PROCESS, 1)
    batches = [shards[index::batch_count] for index in range(batch_count)]

    def build_batch(batch: list[_Shard]) -> list[bytes]:
        return _build_graphs([text[shard.byte_range] for shard in batch])

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_PROCESSES)) as pool:
        graphs = chain.from_iterable(pool.map(build_batch, batches))
        prefixes = [shard.prefix for batch in batches for shard in batch]
        return {"words.dawg": _link_shards(root_keys, prefixes, graphs)}


def _build_graphs(texts: list[bytes]) -> list[bytes]:
    """Return the serialized DAWG of each text, whose lines are sorted, distinct keys."""
    command = [sys.executable, "-P", "-c", _PROGRAM]
    child = subprocess.run(command, input=pickle.dumps(texts), capture_output=True, check=False)
    if child.returncode:
        reason = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise BuildError(
            f"dawg2 could not build the word list: {reason or 'its process was killed'}"
        )
    graphs: list[bytes] = pickle.loads(child.stdout)
    return graphs


def _split_keys(text: bytes, offsets: AnyArray) -> tuple[list[bytes], list[_Shard]]:
    """Partition the sorted lines of `text`, which start at `offsets`, by their leading bytes.

    Returns the keys that are too few to need a shard, and the shards. A shard has every key that
    starts with its prefix.
    """

    def get_key(index: int) -> bytes:
        return text[offsets[index] : offsets[index + 1] - 1]

    root_keys, shards = [], []
    pending = [(b"", 0, len(offsets) - 1)]
    while pending:
        prefix, start, stop = pending.pop()
        size = offsets[stop] - offsets[start]
        if size < MIN_SHARD_BYTES:
            root_keys += [get_key(index) for index in range(start, stop)]
        elif prefix and size <= MAX_SHARD_BYTES:
            shards.append(_Shard(prefix, slice(offsets[start], offsets[stop])))
        else:
            if get_key(start) == prefix:
                root_keys.append(prefix)
                start += 1
            while start < stop:
                child_prefix = get_key(start)[: len(prefix) + 1]
                # UTF-8 never contains the byte 0xFF.
                end = bisect_left(range(stop), child_prefix + b"\xff", start, key=get_key)
                pending.append((child_prefix, start, end))
                start = end
    return root_keys, shards


def _link_shards(
    root_keys: list[bytes], prefixes: list[bytes], graphs: Iterator[bytes]
) -> AnyArray:
    """Return the serialized DAWG of `root_keys` and of the keys of `graphs`, one per prefix."""
    # Distinct values keep the prefixes' paths from merging, so that each has a unit of its own.
    items = [(key, 0) for key in root_keys] + [(key, n) for n, key in enumerate(prefixes, 1)]
    root = _Graph.from_bytes(
        bytearray(dawg.IntCompletionDAWG(sorted(items), input_is_sorted=True).tobytes())
    )
    units, guide = bytearray(root.units.nbytes), bytearray(root.guide.nbytes)
    for prefix, data in zip(prefixes, graphs, strict=True):
        shard = _Graph.from_bytes(data)
        # An offset from OFFSET_MAX up must be a multiple of _BLOCK_UNITS. So no shard may cross a
        # multiple of OFFSET_MAX, and its link's base must agree with the link in the low byte.
        free_count = -(len(units) // 4) % OFFSET_MAX
        if free_count < len(shard.units):
            units += bytes(4 * free_count)
            guide += bytes(2 * free_count)
        link, prefix_unit = root.find_unit(prefix), shard.find_unit(prefix)
        start, base = len(units) // 4, shard.get_base(prefix_unit)
        low_byte_mask = (link ^ base) % _BLOCK_UNITS
        link_offset = link ^ (start + (base ^ low_byte_mask))
        flags = int(shard.units[prefix_unit]) & _LABEL_AND_LEAF_MASK
        root.units[link] = link_offset << _EXTENDED_OFFSET_SHIFT | EXTENSION_BIT | flags
        root.guide[link, 0] = shard.guide[prefix_unit, 0]
        shard = shard.relocate(start, low_byte_mask)
        units += shard.units.data
        guide += shard.guide.data
    units[: root.units.nbytes], guide[: root.guide.nbytes] = (
        root.units.tobytes(),
        root.guide.tobytes(),
    )
    count = (len(units) // 4).to_bytes(4, "little")
    units[:0] = count
    units += count
    units += guide
    return np.frombuffer(units, np.uint8)
