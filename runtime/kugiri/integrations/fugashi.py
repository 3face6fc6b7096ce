"""A drop-in replacement for fugashi: `from kugiri.integrations import fugashi`."""

from collections import namedtuple
from collections.abc import Callable, Sequence
from typing import Any

from kugiri.caching import BoundedCache
from kugiri.integrations.mecab_common.arguments import TaggerError
from kugiri.integrations.mecab_common.nodes import BaseNode, get_leading_space
from kugiri.integrations.mecab_common.parser import Parser
from kugiri.integrations.unsupported import reject_module_attributes

_MAX_CACHED_FEATURES = 1 << 15
#: UniDic's own names for its fields.
_COMMON_FIELDS = (
    "pos1 pos2 pos3 pos4 cType cForm lForm lemma orth pron orthBase pronBase goshu "
    "iType iForm fType fForm"
)


def _define_features(name: str, fields: str | Sequence[str], **options: Any) -> Any:
    return namedtuple(name, fields, module=__name__, **options)


UnidicFeatures17 = _define_features("UnidicFeatures17", _COMMON_FIELDS)
UnidicFeatures26 = _define_features(
    "UnidicFeatures26",
    f"{_COMMON_FIELDS} kana kanaBase form formBase iConType fConType aType aConType aModeType",
)
UnidicFeatures29 = _define_features(
    "UnidicFeatures29",
    f"{_COMMON_FIELDS} iConType fConType type kana kanaBase form formBase aType aConType "
    "aModType lid lemma_id",
)
_UNIDIC_WRAPPERS = {17: UnidicFeatures17, 26: UnidicFeatures26, 29: UnidicFeatures29}

reject_module_attributes(
    __name__, {"build_dictionary": "pass the CSV file itself as -u, or use `kugiri-build`"}
)


def create_feature_wrapper(name: str, fields: str | Sequence[str], default: Any = None) -> Any:
    """Return a named tuple class for `GenericTagger`, whose missing fields are None."""
    return _define_features(name, fields, defaults=[None] * len(namedtuple(name, fields)._fields))  # type: ignore[attr-defined]


def make_tuple(*values: str) -> tuple[str, ...]:
    """Return `values`. This is the default wrapper of `GenericTagger`."""
    return values


class Node(BaseNode):
    """A word. Unlike fugashi's, it stays valid after later calls of its tagger."""

    __slots__ = ()

    @property
    def feature(self) -> Any:
        """The features, in the tagger's wrapper. Nodes with the same entry share the object."""
        return self._source.tables.wrapped_features[self._entry]

    @property
    def feature_raw(self) -> str:
        """The features as one CSV row."""
        return self._source.tables.raw_features[self._entry]

    @property
    def is_unk(self) -> bool:
        """Whether the word is in no dictionary."""
        return self._entry in self._source.tables.unknown_entries

    white_space = property(get_leading_space, doc="The whitespace that precedes the word.")

    def __repr__(self) -> str:
        return self.surface


class UnidicNode(Node):
    """A word of UniDic."""

    __slots__ = ()

    @property
    def pos(self) -> str:
        """The four levels of the part of speech, separated by commas."""
        return ",".join(self._source.tables.rows[self._entry][:4])


class GenericTagger:
    """A tagger for any dictionary. Calling it returns the nodes of a text.

    Args:
        args: MeCab's arguments, as for `kugiri.integrations.mecab.Tagger`. Without -d, the
            dictionary is ipadic, or unidic if only that is installed.
        wrapper: Receives a word's features as arguments, and returns its `feature`.
        quiet: Has no effect, because the message of an error is always short.

    Raises:
        RuntimeError: `args` is invalid, or names a file that cannot be used.
        NotImplementedError: `args` selects a mode that is not supported.
    """

    _default_dictionaries: tuple[str, ...] = ("ipadic", "unidic", "ipadic")
    _node_class: type[Node] = Node

    def __init__(
        self, args: str = "", wrapper: Callable[..., Any] = make_tuple, quiet: bool = False
    ) -> None:
        self._parser = Parser(args, self._default_dictionaries, self._node_class)
        self._set_wrapper(wrapper)

    def _set_wrapper(self, wrapper: Callable[..., Any]) -> None:
        tables, field_count = self._parser.tables, len(getattr(wrapper, "_fields", ()))
        rows = tables.rows

        def wrap_features(entry: int) -> Any:
            row = rows[entry]
            return wrapper(*row, *[None] * (field_count - len(row)))

        tables.wrapped_features = (
            rows if wrapper is make_tuple else BoundedCache(wrap_features, _MAX_CACHED_FEATURES)
        )

    def parseToNodeList(self, text: str) -> list[Any]:
        """Return the `Node` of each word of `text`."""
        return self._parser.find_nodes(text)

    def __call__(self, text: str) -> list[Any]:
        """Return `parseToNodeList(text)`."""
        return self.parseToNodeList(text)

    def parse(self, text: str) -> str:
        """Return the words of `text` in the output format, without trailing whitespace."""
        return self._parser.format_best_path(text).rstrip()

    def nbest(self, text: str, num: int = 10) -> str:
        """Return the `num` best results, at most 512, formatted as by `parse`."""
        return self._parser.format_nbest_paths(text, num).rstrip()

    def nbestToNodeList(self, text: str, num: int = 10) -> list[list[Any]]:
        """Return the nodes of each of the `num` best results."""
        return self._parser.find_nbest_nodes(text, num)

    @property
    def dictionary_info(self) -> list[dict[str, Any]]:
        """The filename, charset, size and version of the system and user dictionaries."""
        names = ("filename", "charset", "size", "version")
        return [{name: getattr(info, name) for name in names} for info in self._parser.dictionaries]


class Tagger(GenericTagger):
    """A tagger for UniDic, whose nodes have named features.

    Args:
        arg: MeCab's arguments. Without -d, the dictionary is unidic-cwj if it is installed, and
            otherwise unidic.

    Raises:
        RuntimeError: The dictionary is not a UniDic. See also `GenericTagger`.
    """

    _default_dictionaries = ("unidic-cwj", "unidic")
    _node_class = UnidicNode

    def __init__(self, arg: str = "") -> None:
        super().__init__(arg)
        dictionary = self._parser.segmenter.dictionary
        if len(dictionary.fields) not in _UNIDIC_WRAPPERS:
            raise TaggerError(f"{dictionary.name} does not have UniDic's fields; use GenericTagger")
        self._set_wrapper(_UNIDIC_WRAPPERS[len(dictionary.fields)])
