"""Convert MeCab's argument string to a Segmenter and the settings of its output."""

import getopt
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from kugiri.dictionary.loading import find_installed_dictionary
from kugiri.errors import OptionError
from kugiri.integrations.mecab_common.dictionaries import open_dictionary, open_user_dictionary
from kugiri.integrations.unsupported import reject_feature
from kugiri.segmenter import Segmenter
from kugiri.text.files import decode_text, read_bytes, split_lines
from kugiri.validation import check_integer
from kugiri_formats.errors import KugiriError, SourceError

MAX_NBEST = 512
#: By short option, its key. MeCab reads the last three only for marginals or files.
_OPTIONS_WITH_VALUE = {
    "r": "rcfile",
    "d": "dicdir",
    "u": "userdic",
    "O": "output-format-type",
    "N": "nbest",
    "F": "node-format",
    "U": "unk-format",
    "B": "bos-format",
    "E": "eos-format",
    "S": "eon-format",
    "M": "max-grouping-size",
    "x": "unk-feature",
    "l": "lattice-level",
    "b": "input-buffer-size",
    "t": "theta",
    "c": "cost-factor",
}
_FLAGS = {"C": "allocate-sentence", "a": "all-morphs", "p": "partial", "m": "marginal"}
ALTERNATIVES = {
    "all-morphs": "use `kugiri segment -a`",
    "partial": "use Segmenter.segment_partial",
    "marginal": "use Segmenter.marginals",
    "unk-feature": "test whether a node is unknown, or use the template -U",
}


class TaggerError(KugiriError, RuntimeError):
    """A tagger's arguments are invalid. The replaced libraries raise RuntimeError for that."""


class DictionaryInfo(NamedTuple):
    """MeCab's description of a system dictionary (type 0) or a user dictionary (type 1)."""

    filename: str
    size: int
    type: int
    lsize: int
    rsize: int
    next: "DictionaryInfo | None"
    charset: str = "utf8"
    version: int = 102


class TaggerSettings(NamedTuple):
    segmenter: Segmenter
    #: MeCab's keys, from the arguments, the rc file and the dicrc, in that order of precedence.
    values: dict[str, str]
    dictionaries: list[DictionaryInfo]


def load_settings(arguments: str, default_dictionaries: Sequence[str]) -> TaggerSettings:
    """Without -d, the dictionary is the first of `default_dictionaries` that is installed."""
    values = _parse_arguments(arguments)
    if rc_path := values.get("rcfile"):
        values = _read_rc_file(Path(rc_path)) | values
    installed = filter(find_installed_dictionary, default_dictionaries)
    source = values.get("dicdir") or next(installed, default_dictionaries[-1])
    source = source.replace("$(rcpath)", str(Path(rc_path or "").parent))
    dictionary, mecab_directory = open_dictionary(source)
    if mecab_directory:
        values = _read_rc_file(mecab_directory / "dicrc") | values
    else:
        values = dictionary.metadata["dicrc"] | values
    if _get_integer(values, "lattice-level", 0, 0, 2) == 2:
        values["marginal"] = "1"
    for key, alternative in ALTERNATIVES.items():
        if values.get(key, "") not in ("", "0"):
            reject_feature(f"--{key}", alternative)
    # As in the library, -N limits nothing: the N-best methods take their own count.
    _get_integer(values, "nbest", 1, 1, MAX_NBEST)
    paths = [Path(name.strip()) for name in values.get("userdic", "").split(",") if name.strip()]
    user_dictionaries = [open_user_dictionary(path, dictionary) for path in paths]
    segmenter = Segmenter(
        dictionary,
        user_dictionary=user_dictionaries or None,
        compat="mecab",
        algorithm="viterbi",
        skip_whitespace=True,
        max_grouping_len=_get_integer(values, "max-grouping-size", 0, 0, 2**31) or None,
    )
    sizes = [len(user.parse(dictionary).words.surfaces) for user in user_dictionaries]
    files = [(dictionary.path, dictionary.metadata["counts"]["entries"])]
    files += zip(paths, sizes, strict=True)
    rsize, lsize = dictionary.arrays["matrix"].shape
    infos: list[DictionaryInfo] = []
    for index, (path, size) in reversed(list(enumerate(files))):
        following = infos[0] if infos else None
        infos.insert(0, DictionaryInfo(str(path), size, min(index, 1), lsize, rsize, following))
    return TaggerSettings(segmenter, values, infos)


def _parse_arguments(arguments: str) -> dict[str, str]:
    short_options = ":".join([*_OPTIONS_WITH_VALUE, ""]) + "".join(_FLAGS)
    long_options = [f"{key}=" for key in _OPTIONS_WITH_VALUE.values()] + list(_FLAGS.values())
    try:
        options, operands = getopt.gnu_getopt(shlex.split(arguments), short_options, long_options)
    except (getopt.GetoptError, ValueError) as error:
        raise OptionError(str(error)) from None
    if operands:
        raise OptionError(f"{operands[0]!r} is not an option; quote a path that has spaces")
    keys = _OPTIONS_WITH_VALUE | _FLAGS
    values = {keys.get(name[1:], name[2:]): value for name, value in options}
    return values | {key: "1" for key in _FLAGS.values() if key in values}


def _read_rc_file(path: Path) -> dict[str, str]:
    """Return the keys of a mecabrc or a dicrc. As in MeCab, a key's first value is kept."""
    # The comments of a dicrc are often in a legacy encoding.
    data = read_bytes(path).decode("utf-8", "replace").encode()
    values: dict[str, str] = {}
    for number, line in enumerate(split_lines(decode_text(data, str(path), "utf-8", "")), 1):
        if line.strip() and not line.lstrip().startswith((";", "#")):
            key, separator, value = line.partition("=")
            if not separator:
                raise SourceError(path, number, f"expected `key = value`, got {line!r:.60}")
            values.setdefault(key.strip(), value.lstrip())
    return values


def _get_integer(values: dict[str, str], key: str, default: int, minimum: int, maximum: int) -> int:
    text = values.get(key, "").strip() or str(default)
    check_integer(f"--{key}", int(text) if text.isdecimal() else text, minimum, maximum)
    return int(text)
