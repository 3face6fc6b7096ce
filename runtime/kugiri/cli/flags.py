"""The flags that subcommands share, and the Segmenter or Tokenizer that they describe."""

import codecs
import json
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from kugiri.algorithms.selection import ALGORITHMS
from kugiri.dictionary.loading import installed_dictionaries
from kugiri.errors import DictionaryNotFoundError
from kugiri.options import MODES
from kugiri.segmenter import Segmenter

if TYPE_CHECKING:
    from kugiri.tokenizer import Tokenizer

Command = TypeVar("Command", bound=Callable[..., Any])

DICTIONARY_VARIABLE = "KUGIRI_DICTIONARY"
INPUT_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)


def normalize_encoding(name: str) -> str:
    """Return the canonical name of the text codec `name`. This is a click parameter type."""
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not a text encoding; try utf-8, cp932 or euc-jp") from None
    return codecs.lookup(name).name


def decode_argument(argument: str) -> str:
    """Decode as UTF-8 the bytes that the locale could not. This is a click parameter type."""
    try:
        return argument.encode("utf-8", "surrogateescape").decode()
    except UnicodeError:
        raise ValueError(f"{argument!r} is not valid UTF-8") from None


def _parse_penalty_rules(argument: str) -> Any:
    try:
        return json.loads(argument)
    except ValueError as error:
        example = '{"rules": [{"pos": ["JKS"], "cost": 6000}]}'
        raise ValueError(f"expected JSON such as {example}: {error}") from None


_create_dictionary_flag = partial(
    click.option, "-d", "--dictionary", "--dicdir", metavar="NAME|DIR"
)
_DICTIONARY_HELP = (
    "An installed dictionary's name, or an artifact directory. {}"
    f"[default: ${DICTIONARY_VARIABLE}, or the only installed dictionary]"
)
dictionary_flag = _create_dictionary_flag(help=_DICTIONARY_HELP.format(""))
encoding_flag = click.option(
    "--encoding", type=normalize_encoding, default="utf-8", metavar="NAME", help="[default: utf-8]"
)
user_format_flag = click.option(
    "--user-format",
    metavar="NAME",
    help="The word lists' format: plain, table, mecab, lindera, kuromoji, nori, sudachi, jieba, "
    "kiwi, ime, counts or mixed. [default: detected from each file]",
)
user_columns_flag = click.option(
    "--user-columns",
    type=decode_argument,
    metavar="ROLE=HEADER,...",
    help="The headers or numbers of a table's columns, as in word=品名,reading=3. The roles are "
    "word, pos, reading, base_form, segments, left_id, right_id and cost.",
)


def _create_boolean_flag(
    flag: str, key: str, value: bool, help: str
) -> Callable[[Command], Command]:
    """Return a flag that sets the Segmenter option `key` to `value`, or to None if it is absent."""
    return click.option(
        flag, key, is_flag=True, help=help, callback=lambda _, __, is_set: value if is_set else None
    )


_SEGMENTER_FLAGS: tuple[Callable[[Any], Any], ...] = (
    _create_dictionary_flag(
        multiple=True,
        help=_DICTIONARY_HELP.format("`segment` takes one per language: -d A -d B, or -d A,B. "),
    ),
    click.option(
        "-u",
        "--user-dictionary",
        "--userdic",
        multiple=True,
        type=click.Path(exists=True, path_type=Path),
        help="A word list, or a compiled user dictionary. Repeatable.",
    ),
    click.option(
        "--user-encoding", type=normalize_encoding, metavar="NAME", help="The word lists' encoding."
    ),
    user_format_flag,
    user_columns_flag,
    click.option(
        "--remove-word",
        "remove_words",
        multiple=True,
        type=decode_argument,
        metavar="WORD",
        help="Remove this word from the dictionary. Repeatable.",
    ),
    click.option(
        "--protect",
        multiple=True,
        type=decode_argument,
        metavar="NAME|REGEX",
        help="Never split a match of url, email, number, hashtag, mention, grapheme or a "
        "pattern. Repeatable.",
    ),
    click.option(
        "--config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A JSON or YAML file with a segmenter and filters. Flags override it.",
    ),
    click.option(
        "--preset",
        metavar="NAME",
        help="A pipeline that the dictionary defines, such as search or nouns.",
    ),
    click.option("--compat", type=click.Choice(["mecab"]), help="Follow MeCab's rules exactly."),
    click.option("--mode", type=click.Choice(MODES), help="[default: normal]"),
    click.option("--algorithm", type=click.Choice(ALGORITHMS), help="[default: the dictionary's]"),
    click.option("--hmm/--no-hmm", default=None, help="Whether jieba's HMM detects unknown words."),
    _create_boolean_flag(
        "--keep-whitespace", "keep_whitespace", True, "Output whitespace as tokens."
    ),
    click.option(
        "--skip-whitespace/--disable-skip-whitespace",
        default=None,
        help="Whether words connect across whitespace. [default: the dictionary's]",
    ),
    click.option(
        "-M",
        "--max-grouping-len",
        "--max-grouping-size",
        type=click.IntRange(0),
        metavar="N",
        help="Group at most N + 1 characters into an unknown word; 0 is the default.",
    ),
    _create_boolean_flag(
        "--disable-unknown-word-ladder",
        "unknown_word_ladder",
        False,
        "Generate no shorter unknown-word candidates in addition to a grouped run.",
    ),
    _create_boolean_flag(
        "--disable-space-penalty", "space_penalty", False, "Add no penalty to words after a space."
    ),
    click.option(
        "--space-penalty-rules",
        type=_parse_penalty_rules,
        metavar="JSON",
        help="Space penalty rules that replace the dictionary's.",
    ),
    click.option(
        "--threads", type=click.IntRange(1), metavar="N", help="[default: the number of cores]"
    ),
    _create_boolean_flag(
        "--no-mmap", "use_mmap", False, "Read a DIR into memory instead of mapping it."
    ),
)


def add_segmenter_flags(command: Command) -> Command:
    """Add the flags that `build_pipeline` takes."""
    for flag in reversed(_SEGMENTER_FLAGS):
        command = flag(command)
    return command


def resolve_dictionary_name(flag_value: str | None) -> str:
    """Return `flag_value`, else $KUGIRI_DICTIONARY, else the only installed dictionary's name."""
    if name := flag_value or os.environ.get(DICTIONARY_VARIABLE):
        return name
    installed = list(installed_dictionaries())
    if len(installed) == 1:
        return installed[0]
    raise DictionaryNotFoundError(
        f"choose a dictionary with -d or {DICTIONARY_VARIABLE}. Installed: "
        + (", ".join(installed) or "none; `make ipadic` in a Kugiri checkout builds one")
    )


def list_dictionary_names(flags: dict[str, Any]) -> list[str]:
    """Return the dictionaries of every -d, or else of $KUGIRI_DICTIONARY. Commas separate them."""
    values = list(filter(None, flags["dictionary"]))
    if not values and not flags["config"]:
        values = [resolve_dictionary_name(None)]
    groups = ([value] if Path(value).exists() else re.split(r"\s*,\s*", value) for value in values)
    return list(dict.fromkeys(name for names in groups for name in names if name))


def build_pipeline(flags: dict[str, Any]) -> "tuple[Segmenter, Tokenizer | None]":
    """Return the Segmenter that `flags` describe, and its Tokenizer, or None without filters."""
    if len(names := list_dictionary_names(flags)) > 1:
        raise click.UsageError(f"this command takes one dictionary, got {', '.join(names)}")
    flags = flags | {"dictionary": names[0] if names else None}
    options = {key: value for key, value in flags.items() if value is not None and value != ()}
    if "space_penalty_rules" in options:
        if "space_penalty" in options:
            raise click.UsageError(
                "--space-penalty-rules and --disable-space-penalty are mutually exclusive"
            )
        options["space_penalty"] = options.pop("space_penalty_rules")
    if "user_encoding" in options:
        options["encoding"] = options.pop("user_encoding")
    options = {
        key: list(value) if type(value) is tuple else value for key, value in options.items()
    }
    if options.keys() >= {"config", "preset"}:
        raise click.UsageError("--config and --preset are mutually exclusive")
    if "config" not in options:
        options["dictionary"] = resolve_dictionary_name(options.get("dictionary"))
        if "preset" not in options:
            return Segmenter.from_config(options), None

    from kugiri.config import read_config
    from kugiri.tokenizer import Tokenizer

    if "preset" in options:
        tokenizer = Tokenizer.preset(options.pop("dictionary"), options.pop("preset"), **options)
    else:
        config = read_config(options.pop("config"))
        config["segmenter"] |= options
        config["segmenter"]["dictionary"] = resolve_dictionary_name(
            config["segmenter"].get("dictionary")
        )
        tokenizer = Tokenizer.from_config(config)
    has_filters = tokenizer.character_filters or tokenizer.token_filters
    return tokenizer.segmenter, tokenizer if has_filters else None
