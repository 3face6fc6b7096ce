"""Apply MeCab's output templates to one text.

The command's renderer works on columns, at a fixed cost per batch that is many times the search of
a sentence. Here a template is evaluated once per entry, and a call only joins cached strings.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import chain, compress, count
from operator import ne, not_
from typing import Any

from kugiri.caching import BoundedCache
from kugiri.errors import OptionError, format_unknown_name
from kugiri.integrations.mecab_common.nodes import (
    BOS,
    END_OF_NBEST,
    EOS,
    BaseNode,
    EntryTables,
    get_cumulative_cost,
    get_leading_space,
    get_step_cost,
)
from kugiri.integrations.unsupported import reject_feature
from kugiri.output.mecab_templates import Element, FeatureList, Specifier, split_template

WAKATI = "wakati"
_DEFAULT_TEMPLATES = {"node": r"%m\t%H\n", "eos": r"EOS\n"}
_BUILT_IN_TEMPLATES = {WAKATI: {"node": "%m ", "eos": r"\n"}, "none": {"node": ""}}
_KINDS = ("node", "unk", "bos", "eos", "eon")
_BOUNDARY_KINDS = {BOS: "bos", EOS: "eos", END_OF_NBEST: "eon"}
_SURFACE, _SPACE = Specifier("m"), Specifier("pS")
_MAX_KNOWN_TEXTS = 1 << 16

EntryField = Callable[[int], object]
NodeField = Callable[[BaseNode], object]

#: The specifiers whose value the entry does not determine.
_NODE_FIELDS: dict[str, NodeField] = {
    "m": lambda node: node.surface,
    "pS": get_leading_space,
    "S": lambda node: node._source.text,
    "L": lambda node: node._source.get_byte_offset(len(node._source.text)),
    "t": lambda node: node.char_type,
    "ps": lambda node: node._source.get_byte_offset(node._start),
    "pe": lambda node: node._source.get_byte_offset(node._end),
    "pl": lambda node: node.length,
    "pL": lambda node: node.rlength,
    "pb": lambda node: "*" if node._entry < 0 or is_on_best_path(node) else " ",
    "pc": get_cumulative_cost,
    "pn": get_step_cost,
    "pC": lambda node: get_step_cost(node) - node._source.tables.parameters[node._entry][2],
}


def is_on_best_path(node: BaseNode) -> bool:
    return (node._start, node._end, node._entry) in node._source.get_best_words()


class Templates:
    """The five templates of an output format, by kind."""

    def __init__(self, templates: Mapping[str, str], tables: EntryTables) -> None:
        self._tables, self._unknown_entries = tables, tables.unknown_entries
        self._elements = {kind: self._split_template(templates[kind]) for kind in _KINDS}
        #: The output of each known word, whose entry determines its surface.
        self._known_texts: dict[int, str] = {}
        #: By unknown entry, its output between the uses of %m.
        self._unknown_pieces = BoundedCache(self._split_at_surfaces)
        known, unknown, bos, eos = (self._elements[kind] for kind in _KINDS[:4])
        self._has_leading_space = _SPACE in known + unknown
        self._starts_with_space = _is_only_first(_SPACE, known, unknown)
        #: If true, as in the default format, the entry determines all that follows a surface.
        self._starts_with_surface = _is_only_first(_SURFACE, known, unknown)
        self._suffixes = BoundedCache(partial(self._format_word, surface="", space=""))
        position_elements = [e for e in known + unknown if e not in (_SURFACE, _SPACE)] + bos + eos
        #: Whether the output depends on more than what `format_columns` takes.
        self.needs_nodes = any(isinstance(element, Specifier) for element in position_elements)
        if not self.needs_nodes:
            self._bos, self._eos = (self._format_word(entry, "", "") for entry in (BOS, EOS))

    def format_nodes(self, nodes: Iterable[BaseNode]) -> str:
        return "".join(
            [
                element
                if type(element) is str
                else str(
                    _NODE_FIELDS[element.name](node)
                    if type(element) is Specifier
                    else element(node._entry)
                )
                for node in nodes
                for element in self._get_elements(node._entry)
            ]
        )

    def format_columns(
        self, text: str, starts: list[int], ends: list[int], entries: list[int], surfaces: list[str]
    ) -> str:
        """Return the output for a path, from BOS to EOS. `needs_nodes` must be false."""
        if self._starts_with_surface and not self._has_leading_space:
            parts = [self._bos, *surfaces, *surfaces, self._eos]
            parts[1:-1:2], parts[2:-1:2] = surfaces, map(self._suffixes.__getitem__, entries)
            return "".join(parts)
        words: list[Any] = list(map(self._known_texts.get, entries))
        for index in compress(count(), map(not_, words)):
            if (entry := entries[index]) in self._unknown_entries:
                words[index] = surfaces[index].join(self._unknown_pieces[entry])
                continue
            if len(self._known_texts) >= _MAX_KNOWN_TEXTS:
                self._known_texts.clear()
            words[index] = self._known_texts[entry] = self._format_word(entry, surfaces[index], "")
        if self._has_leading_space and text != "".join(surfaces):
            for index in compress(count(), map(ne, starts, chain([0], ends))):
                space = text[ends[index - 1] if index else 0 : starts[index]]
                words[index] = (
                    space + words[index]
                    if self._starts_with_space
                    else self._format_word(entries[index], surfaces[index], space)
                )
        words.append(self._eos)
        return self._bos + "".join(words)

    def _get_elements(self, entry: int) -> list[Any]:
        if entry < 0:
            return self._elements[_BOUNDARY_KINDS[entry]]
        return self._elements["unk" if entry in self._unknown_entries else "node"]

    def _format_word(self, entry: int, surface: str, space: str) -> str:
        text = ""
        for element in self._get_elements(entry):
            if type(element) is str:
                text += element
            elif type(element) is Specifier:
                text += surface if element == _SURFACE else space
            else:
                text += str(element(entry))
        return text

    def _split_at_surfaces(self, entry: int) -> list[str]:
        pieces = [""]
        for element in self._get_elements(entry):
            if element == _SURFACE:
                pieces.append("")
            elif element != _SPACE:
                pieces[-1] += element if type(element) is str else str(element(entry))
        return pieces

    def _split_template(self, template: str) -> list[str | Specifier | EntryField]:
        """Return literal text, the specifiers of node fields, and functions of the entry."""
        tables = self._tables
        entry_fields: dict[str, EntryField] = {
            "H": tables.format_row,
            "h": tables.pos_ids.__getitem__,
            "s": lambda entry: -entry if entry < 0 else int(entry in tables.unknown_entries),
            "phl": lambda entry: tables.parameters[entry][0],
            "phr": lambda entry: tables.parameters[entry][1],
            **dict.fromkeys(("c", "pw"), lambda entry: tables.parameters[entry][2]),
        }

        def convert_element(element: Element) -> str | Specifier | EntryField:
            if isinstance(element, FeatureList):
                return partial(self._join_fields, element)
            return element if isinstance(element, str) else entry_fields.get(element.name, element)

        names, field_count = {*entry_fields, *_NODE_FIELDS}, len(tables.dictionary.fields)
        return list(map(convert_element, split_template(template, field_count, names)))

    def _join_fields(self, features: FeatureList, entry: int) -> str:
        row = self._tables.get_row(entry)
        return features.join_values([row[i] if i < len(row) else "*" for i in features.indexes])


def _is_only_first(specifier: Specifier, *templates: list[Any]) -> bool:
    return all(items[:1] == [specifier] and specifier not in items[1:] for items in templates)


def compile_templates(settings: Mapping[str, str], tables: EntryTables) -> Templates:
    """Select the templates as MeCab does: those of a named format override -F, -U and the rest."""
    name = settings.get("output-format-type", "").strip()
    if name in ("dump", "em"):
        reject_feature(f"-O {name}", "use a template, or `kugiri lattice`")
    keys = {kind: f"{kind}-format-{name}".removesuffix("-") for kind in _KINDS}
    templates = {kind: settings[key] for kind, key in keys.items() if key in settings}
    if name in _BUILT_IN_TEMPLATES:
        templates = dict(_BUILT_IN_TEMPLATES[name])
    elif not name:
        templates = _DEFAULT_TEMPLATES | templates
    elif templates.get("node"):
        templates.setdefault("unk", "")
    else:
        names = [key[12:] for key in settings if key.startswith("node-format-")]
        raise OptionError(
            format_unknown_name("output format", name, [*_BUILT_IN_TEMPLATES, *names])
        )
    return Templates(dict.fromkeys(_KINDS, "") | {"unk": templates["node"]} | templates, tables)
