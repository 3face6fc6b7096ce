"""A Segmenter's options, which are validated once and then immutable."""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast

from kugiri.errors import OptionError, format_unknown_name
from kugiri.kernels.lattice.penalties import Decompose
from kugiri.validation import check_integer, check_keys
from kugiri_formats.layout import MAX_WORD_COST
from kugiri_formats.metadata import SpacePenalty, find_type_error

Mode = str | Decompose | Mapping[str, Mapping[str, int]]
MODES = ("normal", "decompose", "search", "full")


class Options(NamedTuple):
    """The options that an algorithm reads. The Segmenter docstring describes each one."""

    mode: str | Decompose = "normal"
    keep_whitespace: bool = False
    skip_whitespace: bool | None = None
    max_grouping_len: int | None = None
    unknown_word_ladder: bool = True
    space_penalty: SpacePenalty | bool | None = None
    compat: str | None = None
    hmm: bool | None = None
    break_characters: str = ""

    @classmethod
    def from_arguments(cls, **arguments: Any) -> "Options":
        """Return the validated and normalized options, or raise OptionError."""
        options = cls(**arguments)
        for name in ("keep_whitespace", "skip_whitespace", "unknown_word_ladder", "hmm"):
            value = getattr(options, name)
            if not isinstance(value, bool) and value is not cls._field_defaults[name]:
                raise OptionError(f"{name} must be True or False, not {value!r}")
        if options.max_grouping_len is not None:
            check_integer("max_grouping_len", options.max_grouping_len, 0)
        if not isinstance(options.break_characters, str):
            raise OptionError(f"break_characters must be a str, not {options.break_characters!r}")
        if options.compat not in (None, "mecab"):
            raise OptionError(format_unknown_name("compat", options.compat, ["mecab"]))
        penalty = _parse_space_penalty(options.space_penalty)
        return options._replace(mode=_parse_mode(options.mode), space_penalty=penalty)

    def reject_unsupported(self, algorithm: str, *names: str) -> None:
        """Raise OptionError if any option in `names` differs from its default."""
        for name in names:
            if (value := getattr(self, name)) != self._field_defaults[name]:
                raise OptionError(f"{name}={value!r} is not supported with algorithm={algorithm!r}")


def _parse_mode(mode: Any) -> str | Decompose:
    if isinstance(mode, Mapping) and [str(key).lower() for key in mode] == ["decompose"]:
        settings = next(iter(mode.values())) or {}
        check_keys("decompose setting", settings, Decompose._fields)
        mode = Decompose(**settings)
    if isinstance(mode, Decompose):
        for name, value in mode._asdict().items():
            check_integer(name, value, 0, MAX_WORD_COST)
        return mode
    if not isinstance(mode, str) or mode.lower() not in MODES:
        raise OptionError(format_unknown_name("mode", mode, MODES))
    return Decompose() if mode.lower() == "decompose" else mode.lower()


def _parse_space_penalty(penalty: Any) -> SpacePenalty | bool | None:
    if penalty is None or isinstance(penalty, bool):
        return penalty
    if isinstance(penalty, Mapping):
        check_keys("space_penalty key", penalty, ("rules",))
        penalty = penalty.get("rules")
    if not isinstance(penalty, list | tuple):
        raise OptionError(
            'space_penalty must be True, False or {"rules": [{"pos": ["JKS"], "cost": 6000}]}, '
            f"not {penalty!r:.60}"
        )
    rules = []
    for rule in penalty:
        check_keys("space_penalty rule key", rule, ("pos", "cost"))
        check_integer("space_penalty cost", rule.get("cost"), -MAX_WORD_COST, MAX_WORD_COST)
        tags = rule.get("pos")
        tags = list(tags) if isinstance(tags, list | tuple | set | frozenset) else [tags]
        rules.append({"pos": tags, "cost": int(rule["cost"])})
    if type_error := find_type_error({"rules": rules}, SpacePenalty, "space_penalty"):
        raise OptionError(type_error)
    return cast(SpacePenalty, {"rules": rules})
