"""A drop-in replacement for KoNLPy's Mecab: `from kugiri.integrations.konlpy import Mecab`."""

import os
import re
import shlex
from operator import attrgetter
from typing import Any

from kugiri.integrations.mecab_common.nodes import BaseNode
from kugiri.integrations.mecab_common.parser import Parser
from kugiri.integrations.unsupported import reject_attributes, reject_module_attributes

reject_module_attributes(
    __name__, dict.fromkeys(("Hannanum", "Kkma", "Komoran", "Okt", "Twitter"), "use Mecab")
)
#: KoNLPy's default, which programs often spell out.
_DEFAULT_PATH = "/usr/local/lib/mecab/dic/mecab-ko-dic"
#: The characters at which `str.splitlines` splits, and which MeCab does not skip.
_LINE_SEPARATOR = re.compile("[\r\f\x1c-\x1e\x85\u2028\u2029]")
_get_pair = attrgetter("surface", "pos")


class Mecab:
    """A Korean tagger with the results of mecab-ko. It is thread-safe and picklable.

    Args:
        dicpath: A Kugiri dictionary's name or directory, or the directory of mecab-ko-dic. The
            default is the installed ko-dic.

    Raises:
        RuntimeError: `dicpath` is none of these.
    """

    def __init__(self, dicpath: str | os.PathLike[str] = _DEFAULT_PATH) -> None:
        self.dicpath = dicpath
        is_default = dicpath == _DEFAULT_PATH and not os.path.exists(dicpath)  # noqa: PTH110
        arguments = "" if is_default else f"-d {shlex.quote(os.fspath(dicpath))}"
        self._parser = Parser(arguments, ["ko-dic"], BaseNode)
        self._segmenter = self._parser.segmenter

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.dicpath,)

    def pos(self, phrase: str, flatten: bool = True, join: bool = False) -> list[Any]:
        """Return the `(morpheme, tag)` pairs of `phrase`.

        Args:
            phrase: The text.
            flatten: False analyzes each space-separated word alone, and returns a list for each.
            join: True returns strings of the form `morpheme/tag`.
        """
        text = self._parser.join_lines(phrase)
        if not flatten:
            return [self.pos(word, join=join) for word in text.split()]
        if _LINE_SEPARATOR.search(text):
            return self._parse_output_lines(text, join)
        pairs = map(_get_pair, self._segmenter.segment(text))
        return list(map("/".join, pairs) if join else pairs)

    def morphs(self, phrase: str) -> list[str]:
        """Return the morphemes of `phrase`."""
        text = self._parser.join_lines(phrase)
        if _LINE_SEPARATOR.search(text):
            return [surface for surface, _ in self.pos(text)]
        return self._segmenter.surfaces(text)

    def nouns(self, phrase: str) -> list[str]:
        """Return the morphemes of `phrase` whose tag starts with N."""
        tokens = self._segmenter.segment(self._parser.join_lines(phrase))
        return [token.surface for token in tokens if token.pos[0] == "N"]

    def _parse_output_lines(self, text: str, join: bool) -> list[Any]:
        """KoNLPy reads MeCab's output by line, so a surface such as CR yields empty morphemes."""
        lines = "".join(f"{t.surface}\t{t.pos}\n" for t in self._segmenter.segment(text))
        pairs = (tuple(line.split("\t", 1)) for line in lines.splitlines())
        return [("", "SY") if len(pair) < 2 else "/".join(pair) if join else pair for pair in pairs]


reject_attributes(Mecab, "the tags are those of mecab-ko-dic's documentation", "tagset")
reject_attributes(Mecab, 'use kugiri.integrations.mecab.Tagger("-d ko-dic")', "tagger")
