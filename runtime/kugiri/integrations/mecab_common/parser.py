"""Segment a text as MeCab's library does, into nodes or into formatted output."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, Generic, TypeVar

from kugiri.analysis.queries import LatticeQueries
from kugiri.errors import OptionError
from kugiri.integrations.mecab_common.arguments import MAX_NBEST, TaggerError, load_settings
from kugiri.integrations.mecab_common.nodes import (
    BOS,
    END_OF_NBEST,
    EOS,
    NODE_SLOTS,
    BaseNode,
    EntryTables,
    NodeSource,
    PathColumns,
)
from kugiri.integrations.mecab_common.templates import WAKATI, compile_templates
from kugiri.integrations.unsupported import UnsupportedError
from kugiri.kernels.output import COLUMNS, SURFACES, TOKENS, OutputTables
from kugiri.output.layouts import describe_layout
from kugiri.pipeline import Pipeline
from kugiri.segmenter import get_pipeline
from kugiri.text.code_points import to_code_points
from kugiri.text.inputs import check_text
from kugiri_formats.errors import KugiriError

Node = TypeVar("Node", bound=BaseNode)
_COLUMN_GETTERS = tuple(map(attrgetter, NODE_SLOTS[:3]))


class _NodePipeline(Pipeline):
    """A Segmenter's pipeline whose kernels create nodes instead of tokens."""

    node_class: type
    tables: EntryTables

    def get_output_tables(self, kind: int) -> OutputTables:
        return (
            super()
            .get_output_tables(SURFACES)
            ._replace(
                kind=kind,
                token_layout=describe_layout(self.node_class, NODE_SLOTS),
                token_list_class=list,
                source_layout=describe_layout(NodeSource, ("text", "tables", "columns")),
                features=self.tables,
            )
        )


class Parser(Generic[Node]):
    """One tagger's dictionary and output format. It is thread-safe.

    Raises:
        TaggerError: `arguments` is invalid, or names a file that cannot be used.
        UnsupportedError: `arguments` selects a mode that is not supported.
    """

    def __init__(
        self, arguments: str, default_dictionaries: Sequence[str], node_class: type[Node]
    ) -> None:
        try:
            self.segmenter, self.settings, self.dictionaries = load_settings(
                arguments, default_dictionaries
            )
            base, self._node_class = get_pipeline(self.segmenter), node_class
            bos_feature = self.settings.get("bos-feature", "BOS/EOS")
            self.tables = EntryTables(base.lexicon, bos_feature, self._find_columns)
            self.templates = compile_templates(self.settings, self.tables)
        except UnsupportedError:
            raise
        except KugiriError as error:
            raise TaggerError(f"cannot create a tagger from {arguments!r}: {error}") from error
        pipeline = _NodePipeline(base.lexicon, "viterbi", base.options, None, base.engine)
        pipeline.node_class, pipeline.tables = node_class, self.tables
        self._segment_text, self._queries = pipeline.segment_text, LatticeQueries(pipeline)
        self._is_wakati = self.settings.get("output-format-type") == WAKATI
        char_property, candidates = base.dictionary.char_property, "\t\v \n"
        classes = char_property.get_classes(to_code_points(candidates)).tolist()
        self._line_feed_substitute = candidates[classes.index(classes[-1])]

    def join_lines(self, text: str) -> str:
        """Replace each LF with equivalent whitespace, so that the text is one sentence."""
        try:
            return text.replace("\n", self._line_feed_substitute)
        except (AttributeError, TypeError):
            check_text(text)
            raise

    def find_nodes(self, text: str) -> list[Node]:
        """Return the words of the best path."""
        joined = self.join_lines(text)
        nodes: list[Node] = self._segment_text(joined, TOKENS)
        if joined is not text and nodes:
            nodes[0]._source.text = text
        return nodes

    def find_nbest_nodes(self, text: str, count: int) -> list[list[Node]]:
        """Return the words of each of the `count` best paths."""
        paths = self._find_nbest(text, count, TOKENS)
        for nodes in filter(None, paths):
            nodes[0]._source.columns = tuple([list(map(get, nodes)) for get in _COLUMN_GETTERS])
            nodes[0]._source.text = text
        return paths

    def create_boundary_node(self, text: str, nodes: list[Node], entry: int) -> Node:
        """Return the node BOS, EOS or END_OF_NBEST of the path `nodes`."""
        node = object.__new__(self._node_class)
        node._start = node._end = 0 if entry == BOS else len(text)
        node._entry, node.surface = entry, ""
        if nodes:
            node._source = nodes[0]._source
        else:
            source = node._source = NodeSource()
            source.text, source.tables, source.columns = text, self.tables, ([], [], [])
        return node

    def format_best_path(self, text: str) -> str:
        joined = self.join_lines(text)
        if self._is_wakati:
            surfaces = self._segment_text(joined, SURFACES)
            surfaces.append("\n")
            return " ".join(surfaces)
        if not self.templates.needs_nodes:
            return self.templates.format_columns(text, *self._segment_text(joined, COLUMNS))
        return self.format_nodes(text, self.find_nodes(text))

    def format_nbest_paths(self, text: str, count: int) -> str:
        if not 1 <= count <= MAX_NBEST:
            raise TaggerError(f"the count of results must be in 1..{MAX_NBEST}, not {count!r}")
        if self._is_wakati:
            paths = self._find_nbest(text, count, SURFACES)
            return "".join([" ".join([*surfaces, "\n"]) for surfaces in paths])
        if not self.templates.needs_nodes:
            paths = self._find_nbest(text, count, COLUMNS)
            parts = [self.templates.format_columns(text, *columns) for columns in paths]
        else:
            paths = self.find_nbest_nodes(text, count)
            parts = [self.format_nodes(text, nodes) for nodes in paths]
        end = self.create_boundary_node(text, [], END_OF_NBEST)
        return "".join(parts) + self.templates.format_nodes([end])

    def format_nodes(self, text: str, nodes: list[Node]) -> str:
        bos, eos = (self.create_boundary_node(text, nodes, entry) for entry in (BOS, EOS))
        return self.templates.format_nodes([bos, *nodes, eos])

    def _find_nbest(self, text: str, count: int, kind: int) -> list[Any]:
        try:
            results = self._queries.find_nbest(self.join_lines(text), count, False, None, kind)
        except OptionError as error:
            raise TaggerError(str(error)) from error
        return [path for path, _ in results]

    def _find_columns(self, text: str) -> PathColumns:
        columns: PathColumns = self._segment_text(self.join_lines(text), COLUMNS)
        return columns
