"""A drop-in replacement for mecab-python3: `from kugiri.integrations import mecab as MeCab`."""

from collections.abc import Iterator
from itertools import islice

from kugiri.integrations.mecab_common.arguments import ALTERNATIVES, DictionaryInfo, TaggerError
from kugiri.integrations.mecab_common.nodes import BOS, EOS, BaseNode, get_cumulative_cost
from kugiri.integrations.mecab_common.parser import Parser
from kugiri.integrations.mecab_common.templates import is_on_best_path
from kugiri.integrations.unsupported import reject_attributes, reject_module_attributes
from kugiri.text.inputs import check_text

#: The version of MeCab whose results this module gives.
VERSION = "0.996"
MECAB_NOR_NODE, MECAB_UNK_NODE, MECAB_BOS_NODE, MECAB_EOS_NODE, MECAB_EON_NODE = range(5)
MECAB_SYS_DIC, MECAB_USR_DIC, MECAB_UNK_DIC = range(3)

_USE_LATTICE = "use Segmenter.segment_partial, Segmenter.marginals or `kugiri lattice`"
_LATTICE_NAMES = (
    *("Model", "Lattice", "Path", "MECAB_ONE_BEST", "MECAB_NBEST", "MECAB_PARTIAL"),
    *("MECAB_MARGINAL_PROB", "MECAB_ALTERNATIVE", "MECAB_ALL_MORPHS", "MECAB_ALLOCATE_SENTENCE"),
    *("MECAB_ANY_BOUNDARY", "MECAB_TOKEN_BOUNDARY", "MECAB_INSIDE_TOKEN"),
)
reject_module_attributes(__name__, dict.fromkeys(_LATTICE_NAMES, _USE_LATTICE))
_FIRST_NBEST_COUNT = 8


class Node(BaseNode):
    """BOS, a word or EOS. Unlike MeCab's, it stays valid after later calls of its tagger."""

    __slots__ = {"next": "The following node, or None after EOS."}

    next: "Node | None"
    #: MeCab computes these only with -m.
    alpha = beta = prob = 0.0

    @property
    def feature(self) -> str:
        """The features as one CSV row."""
        return self._source.tables.raw_features[self._entry]

    @property
    def lcAttr(self) -> int:
        """The left context id."""
        return self._source.tables.parameters[self._entry][0]

    @property
    def rcAttr(self) -> int:
        """The right context id."""
        return self._source.tables.parameters[self._entry][1]

    @property
    def wcost(self) -> int:
        """The word cost."""
        return self._source.tables.parameters[self._entry][2]

    cost = property(get_cumulative_cost, doc="The cost of the path from BOS through this node.")

    @property
    def isbest(self) -> int:
        """1 if the node is on the best path, and otherwise 0."""
        return int(self._entry < 0 or is_on_best_path(self))

    @property
    def prev(self) -> "Node | None":
        """The preceding node, or None before BOS. It is a new object, whose `next` is this node."""
        source = self._source
        if (index := source.find_index(self) - 1) < -1:
            return None
        node, (starts, ends, entries, *_) = object.__new__(Node), source.get_columns()
        span = (starts[index], ends[index], entries[index]) if index >= 0 else (0, 0, BOS)
        node._start, node._end, node._entry = span
        node.surface, node._source, node.next = source.text[span[0] : span[1]], source, self
        return node


class Tagger:
    """A tagger that takes MeCab's arguments.

    Args:
        rawargs: The options -d, -u, -r, -O, -F, -U, -B, -E, -S, -N and -M, or their long forms.
            -d takes a Kugiri dictionary's name or directory, or the directory of a MeCab
            dictionary whose Kugiri build is installed. The default is the first that is installed
            of unidic-cwj, unidic and ipadic. -u takes MeCab's compiled files and word files.

    Raises:
        RuntimeError: `rawargs` is invalid, or names a file that cannot be used.
        NotImplementedError: `rawargs` has -a, -m, -p, -x or `-O dump`.
    """

    def __init__(self, rawargs: str = "") -> None:
        self._parser = Parser(rawargs, ("unidic-cwj", "unidic", "ipadic"), Node)
        self._nbest_text = ""
        self._nbest_paths: Iterator[list[Node]] | None = None

    def parse(self, text: str) -> str:
        """Return the words of `text` in the output format."""
        return self._parser.format_best_path(text)

    parseToString = parse

    def parseToNode(self, text: str) -> Node:
        """Return the BOS node of `text`, from which `next` leads through the words to EOS."""
        return self._link_nodes(text, self._parser.find_nodes(text))

    def parseNBest(self, count: int, text: str) -> str:
        """Return the `count` best results, at most 512, in the output format."""
        return self._parser.format_nbest_paths(text, count)

    def parseNBestInit(self, text: str) -> bool:
        """Start to enumerate the results of `text` for `next` and `nextNode`, and return True."""
        check_text(text)
        self._nbest_text, self._nbest_paths = text, self._iterate_paths(text)
        return True

    def next(self) -> str | None:
        """Return the next result in the output format, or None after the last."""
        nodes = self._take_next_path()
        return None if nodes is None else self._parser.format_nodes(self._nbest_text, nodes)

    def nextNode(self) -> Node | None:
        """Return the BOS node of the next result, or None after the last."""
        nodes = self._take_next_path()
        return None if nodes is None else self._link_nodes(self._nbest_text, nodes)

    def formatNode(self, node: Node) -> str:
        """Return `node`, which this tagger created, in the output format."""
        return self._parser.templates.format_nodes([node])

    def dictionary_info(self) -> DictionaryInfo:
        """Return the description of the system dictionary, whose `next` is the first user's."""
        return self._parser.dictionaries[0]

    @staticmethod
    def version() -> str:
        """Return `VERSION`."""
        return VERSION

    def _link_nodes(self, text: str, nodes: list[Node]) -> Node:
        following = self._parser.create_boundary_node(text, nodes, EOS)
        following.next = None
        for node in reversed(nodes):
            node.next = following
            following = node
        bos = self._parser.create_boundary_node(text, nodes, BOS)
        bos.next = following
        return bos

    def _iterate_paths(self, text: str) -> Iterator[list[Node]]:
        """The count is not known in advance, so each search asks for four times as many."""
        start, count = 0, _FIRST_NBEST_COUNT
        while True:
            paths = self._parser.find_nbest_nodes(text, count)
            yield from islice(paths, start, None)
            if len(paths) < count:
                return
            start, count = count, 4 * count

    def _take_next_path(self) -> list[Node] | None:
        if self._nbest_paths is None:
            raise TaggerError("call parseNBestInit before next or nextNode")
        return next(self._nbest_paths, None)


reject_attributes(Node, "use `kugiri lattice`", "id", "bnext", "enext", "lpath", "rpath")
reject_attributes(Tagger, ALTERNATIVES["all-morphs"], "all_morphs", "set_all_morphs")
reject_attributes(Tagger, ALTERNATIVES["partial"], "partial", "set_partial")
reject_attributes(Tagger, ALTERNATIVES["marginal"], "theta", "set_theta")
reject_attributes(Tagger, _USE_LATTICE, "lattice_level", "set_lattice_level")
reject_attributes(Tagger, _USE_LATTICE, "request_type", "set_request_type")
reject_attributes(Tagger, "a call that fails raises an exception with the message", "what")
