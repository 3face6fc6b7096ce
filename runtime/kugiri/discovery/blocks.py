"""Segmented text in a compact form, and the token n-grams that are candidates for words."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import IO, NamedTuple

import numpy as np

from kugiri.arrays import factorize
from kugiri.filters.tags import get_entry_tags, split_tag_levels
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.types import AnyArray, BoolArray, Int64Array, UInt8Array
from kugiri.output.batch import TokenBatch
from kugiri.segmenter import Segmenter
from kugiri.text.code_points import to_code_points

MAX_TOKEN_COUNT = 5
MAX_WORD_LENGTH = 24
#: The label of a character. A token of letters has its class at its first character, and INSIDE at
#: the others. Every other character is OUTSIDE.
OUTSIDE, INSIDE, NOUN, UNKNOWN, OTHER_CONTENT, PREDICATE, FUNCTION = range(7)
_CLASS_BY_UNIVERSAL_POS = {
    **dict.fromkeys(["NOUN", "PROPN"], NOUN),
    **dict.fromkeys(["VERB", "ADJ"], PREDICATE),
    **dict.fromkeys(["ADP", "AUX", "PART", "SCONJ", "CCONJ"], FUNCTION),
}
_HASH_BASE = 0x5851F42D4C957F2D


class Ngrams(NamedTuple):
    """Sequences of adjacent tokens. Each array is (n-grams,)."""

    key: Int64Array  # a hash of the characters, which is independent of the token boundaries
    start: Int64Array
    end: Int64Array
    last_start: Int64Array  # the offset of the last token


class Block:
    """Lines of text, each between two line feeds, with one label per character."""

    def __init__(self, text: str, labels: UInt8Array) -> None:
        self.text, self.labels = text, labels
        self.codes = to_code_points(text)

    @classmethod
    def from_lines(cls, lines: list[str], segmenter: Segmenter) -> "Block":
        batch = segmenter.segment_batch(lines)
        text = "\n".join(["", *lines, ""])
        block = cls(text, np.zeros(len(text), np.uint8))
        line_start = 1 + counts_to_offsets(np.fromiter(map(len, lines), np.int64) + 1)
        offset = line_start[batch.text_index]
        start, end = batch.start + offset, batch.end + offset
        letter_counts = counts_to_offsets(is_letter(block.codes))
        is_word = letter_counts[end] - letter_counts[start] == end - start
        start, end = start[is_word], end[is_word]
        depth_changes = np.zeros(len(text), np.int8)
        depth_changes[start] += 1
        depth_changes[end] -= 1
        block.labels[:] = depth_changes.cumsum(dtype=np.int8) * INSIDE
        block.labels[start] = _classify_tokens(batch, segmenter)[is_word]
        return block

    def write(self, file: IO[bytes]) -> None:
        np.save(file, np.frombuffer(self.text.encode("utf-8", "surrogatepass"), np.uint8))
        np.save(file, self.labels)

    @classmethod
    def read(cls, file: IO[bytes]) -> "Block":
        return cls(np.load(file).tobytes().decode("utf-8", "surrogatepass"), np.load(file))

    def iterate_ngrams(self) -> Iterator[Ngrams]:
        """Yield the n-grams of each token count from 1 to MAX_TOKEN_COUNT."""
        boundaries = (self.labels != INSIDE).nonzero()[0]
        is_token = self.labels[boundaries] != OUTSIDE
        # The key of a string is the sum of codes[i] * _HASH_BASE ** i, modulo 2 ** 64.
        powers, inverse_powers = _compute_powers(len(self.codes).bit_length())
        prefix_sums = np.zeros(len(self.codes) + 1, np.int64)
        np.cumsum(self.codes * powers[: len(self.codes)], out=prefix_sums[1:])
        last = is_token.nonzero()[0]
        start = boundaries[last]
        for _ in range(MAX_TOKEN_COUNT):
            end = boundaries[last + 1]  # The final line feed is a boundary.
            is_short = end - start <= MAX_WORD_LENGTH
            start, end, last = start[is_short], end[is_short], last[is_short]
            key = (prefix_sums[end] - prefix_sums[start]) * inverse_powers[start]
            yield Ngrams(key, start, end, boundaries[last])
            has_next = is_token[last + 1]
            start, last = start[has_next], last[has_next] + 1


def hash_strings(strings: list[str]) -> Int64Array:
    """Return the `Ngrams.key` of each non-empty string of up to MAX_WORD_LENGTH characters."""
    codes = np.array(strings, f"<U{MAX_WORD_LENGTH}").view("<u4").reshape(-1, MAX_WORD_LENGTH)
    powers = _compute_powers(MAX_WORD_LENGTH.bit_length())[0][:MAX_WORD_LENGTH]
    keys: Int64Array = np.einsum("ij,j->i", codes, powers)  # `@` would copy `codes` to int64.
    return keys


@lru_cache(2)
def _compute_powers(size_log2: int) -> tuple[Int64Array, Int64Array]:
    """Return the first 2 ** `size_log2` powers of _HASH_BASE and of its inverse."""
    bases = np.array([_HASH_BASE, pow(_HASH_BASE, -1, 2**64)], np.uint64).view(np.int64)
    factors = bases[:, None].repeat(1 << size_log2, axis=1)
    factors[:, 0] = 1
    powers, inverse_powers = factors.cumprod(axis=1)
    return powers, inverse_powers


def is_letter(codes: AnyArray) -> BoolArray:
    return _build_letter_table().take(codes, mode="clip")


@cache
def _build_letter_table() -> BoolArray:
    """Return a flag per code point of planes 0 to 3. The last one is False."""
    return np.strings.isalpha(np.arange(0x40000, dtype="<u4").view("<U1"))


def _classify_tokens(batch: TokenBatch, segmenter: Segmenter) -> UInt8Array:
    """Return each token's class. A tag that the recipe's `universal_pos` omits is a noun's."""
    table = segmenter.dictionary.metadata.get("universal_pos", {})
    pos_by_levels = {split_tag_levels(tag): pos for pos, tags in table.items() for tag in tags}

    def classify_tag(tag: str) -> int:
        levels = split_tag_levels(tag)
        while levels and levels not in pos_by_levels:
            levels = levels[:-1]
        return _CLASS_BY_UNIVERSAL_POS.get(pos_by_levels[levels], OTHER_CONTENT) if levels else NOUN

    entries, entry_index = factorize(batch.entry)
    tags = get_entry_tags(batch.features, entries)
    classes = np.array(list(map(classify_tag, tags.values)), np.uint8)[tags.indices]
    classes[batch.features.is_unknown(entries)] = UNKNOWN
    return classes.take(entry_index)
