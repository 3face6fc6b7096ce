"""The base class of nodes, which the kernels create in place of tokens."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

from kugiri.caching import BoundedCache, lazy_attribute
from kugiri.dictionary.lexicon import Lexicon
from kugiri.kernels.utf8 import compute_utf8_offsets
from kugiri.output.mecab_templates import build_pos_id_finder
from kugiri.text.code_points import to_code_points
from kugiri_formats.layout import ENTRY

#: The entries of the nodes that are not words. MeCab's status is the negated entry.
BOS, EOS, END_OF_NBEST = -2, -3, -4
#: The starts, ends and entries of a path's words. Further columns are ignored.
PathColumns = tuple[list[int], ...]


class EntryTables:
    """The values of nodes that depend only on the entry. Each is computed on first use."""

    def __init__(
        self, lexicon: Lexicon, bos_feature: str, find_path: Callable[[str], PathColumns]
    ) -> None:
        self.dictionary, self.find_best_path = lexicon.dictionary, find_path
        self.rows, self.unknown_entries = lexicon.features.rows, lexicon.features.unknown_entries
        self._word_params: Any = lexicon.entries.view(ENTRY)
        self._bos_feature, self._format_raw_row = bos_feature, lexicon.features.format_raw_row
        self.raw_features = BoundedCache(self.format_row)
        self.pos_ids: BoundedCache[int, int] = BoundedCache(
            lambda entry: 0 if entry < 0 else self._find_pos_id(self.rows[entry])
        )
        #: The left id, the right id and the word cost.
        self.parameters: BoundedCache[int, tuple[int, int, int]] = BoundedCache(
            lambda entry: self._word_params.item(entry) if entry >= 0 else (0, 0, 0)
        )
        char_property = self.dictionary.char_property
        self.char_types: BoundedCache[str, int] = BoundedCache(
            lambda char: char_property.primary_category.item(
                char_property.get_classes(to_code_points(char)).item()
            )
        )
        #: fugashi's parsed features, which its tagger sets.
        self.wrapped_features: Any = {}

    def get_row(self, entry: int) -> tuple[str, ...]:
        return self.rows[entry] if entry >= 0 else tuple(self._bos_feature.split(","))

    def format_row(self, entry: int) -> str:
        return self._format_raw_row(entry) if entry >= 0 else self._bos_feature

    @lazy_attribute
    def _find_pos_id(self) -> Callable[[Sequence[str]], int]:
        return build_pos_id_finder(self.dictionary.metadata)


class NodeSource:
    """What the nodes of one path share. Kernels set the first three slots."""

    __slots__ = ("_best_words", "_byte_offsets", "_costs", "_indexes", "columns", "tables", "text")

    text: str
    tables: EntryTables
    #: None until a node needs its neighbors, if the path is the best one. The source cannot refer
    #: to the nodes, because the garbage collector does not track them.
    columns: PathColumns | None

    def get_columns(self) -> PathColumns:
        if self.columns is None:
            self.columns = self.tables.find_best_path(self.text)
        return self.columns

    def find_index(self, node: "BaseNode") -> int:
        """Return the index of `node` among the words: -1 for BOS, and their count for EOS."""
        starts = self.get_columns()[0]
        if node._entry < 0:
            return -1 if node._entry == BOS else len(starts)
        if not hasattr(self, "_indexes"):
            self._indexes = dict(zip(starts, range(len(starts)), strict=True))
        return self._indexes[node._start]

    def get_best_words(self) -> set[tuple[int, ...]]:
        """Return the start, end and entry of each word on the text's best path."""
        if not hasattr(self, "_best_words"):
            self._best_words = set(zip(*self.tables.find_best_path(self.text)[:3], strict=True))
        return self._best_words

    def get_byte_offset(self, offset: int) -> int:
        if not hasattr(self, "_byte_offsets"):
            self._byte_offsets = compute_utf8_offsets(to_code_points(self.text)).data
        return self._byte_offsets[offset]

    def get_costs(self) -> list[int]:
        """Return the cumulative cost at BOS, at each word and at EOS."""
        if not hasattr(self, "_costs"):
            matrix, entries = self.tables.dictionary.arrays["matrix"], self.get_columns()[2]
            parameters = map(self.tables.parameters.__getitem__, [BOS, *entries, EOS])
            steps = (
                matrix.item(left_id, previous[1]) + cost
                for previous, (left_id, _, cost) in pairwise(parameters)
            )
            self._costs = list(accumulate(steps, initial=0))
        return self._costs


#: In the order in which the kernels fill them. A node has no use for a token's `pos`.
NODE_SLOTS = ("_start", "_end", "_entry", "surface", "_unused", "_source")


class BaseNode:
    """The attributes that the nodes of fugashi and of mecab-python3 have in common."""

    __slots__ = NODE_SLOTS

    _start: int
    _end: int
    _entry: int
    surface: str
    _source: NodeSource

    def __init_subclass__(cls) -> None:
        for name in NODE_SLOTS:  # `describe_layout` reads the descriptors from the class itself.
            setattr(cls, name, vars(BaseNode)[name])

    @property
    def stat(self) -> int:
        """0 for a known word, 1 for an unknown word, 2 for BOS and 3 for EOS."""
        entry = self._entry
        return -entry if entry < 0 else int(entry in self._source.tables.unknown_entries)

    @property
    def length(self) -> int:
        """The length of the surface in UTF-8."""
        return len(self._source.text[self._start : self._end].encode("utf-8", "surrogatepass"))

    @property
    def rlength(self) -> int:
        """`length` plus that of the preceding whitespace."""
        return self.length + len(get_leading_space(self).encode())

    @property
    def posid(self) -> int:
        """The id of the part of speech in pos-id.def."""
        return self._source.tables.pos_ids[self._entry]

    @property
    def char_type(self) -> int:
        """The char.def category of the first character."""
        source = self._source
        return source.tables.char_types[source.text[self._start]] if self._entry >= 0 else 0


def get_leading_space(node: BaseNode) -> str:
    """Return the whitespace that the search skipped before `node`."""
    source, start = node._source, node._start
    if not start or node._entry < 0 or not source.text[start - 1].isspace():
        return ""
    # A dictionary word can end with whitespace, so the text alone does not decide.
    index = source.find_index(node)
    return source.text[source.get_columns()[1][index - 1] if index else 0 : start]


def get_cumulative_cost(node: BaseNode) -> int:
    return node._source.get_costs()[node._source.find_index(node) + 1]


def get_step_cost(node: BaseNode) -> int:
    """Return the sum of the word cost and the cost of the connection to the previous node."""
    index = node._source.find_index(node)
    return get_cumulative_cost(node) - node._source.get_costs()[max(index, 0)]
