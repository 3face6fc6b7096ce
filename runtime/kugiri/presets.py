"""Presets: named Tokenizer configurations that are stored in a dictionary artifact."""

from collections.abc import Mapping
from typing import Any

from kugiri.algorithms.selection import ALGORITHMS
from kugiri.config import FILE_ARGUMENTS, SECTIONS
from kugiri.dictionary.dictionary import Dictionary
from kugiri.errors import OptionError, format_unknown_name
from kugiri.filters.registry import CHARACTER_FILTERS, TOKEN_FILTERS
from kugiri.options import Options
from kugiri.text.files import is_word_list_filename
from kugiri.validation import check_keys

#: The Segmenter options that cannot refer to a file.
_SEGMENTER_KEYS = ("algorithm", "protect", "remove_words", *Options._fields)


def find_preset(dictionary: Dictionary, name: str) -> Mapping[str, Any]:
    """Return the validated preset `name` of `dictionary`, or raise OptionError."""
    presets = dictionary.metadata.get("presets")
    if not presets:
        raise OptionError(
            f"{dictionary.name} was built without presets. Rebuild it with a recipe that defines "
            f"presets (for a bundled recipe, `make {dictionary.name}`), and reinstall the wheel"
        )
    if not isinstance(name, str) or name not in presets:
        raise OptionError(format_unknown_name("preset", name, presets))
    check_preset(name, presets[name])
    return presets[name]


def check_preset(name: str, preset: Any) -> None:
    """Validate everything in `preset` that does not require a dictionary, or raise OptionError.

    An artifact may come from an untrusted source, so a preset must not refer to any file.
    """
    try:
        check_keys("section", preset, SECTIONS)
        segmenter = preset.get("segmenter", {})
        check_keys("segmenter key", segmenter, _SEGMENTER_KEYS)
        Options.from_arguments(
            **{key: segmenter[key] for key in Options._fields if key in segmenter}
        )
        if segmenter.get("algorithm", ALGORITHMS[0]) not in ALGORITHMS:
            raise OptionError(format_unknown_name("algorithm", segmenter["algorithm"], ALGORITHMS))
        specs = preset.get("token_filters")
        for spec in specs if isinstance(specs, list) else ():
            _reject_file_arguments(spec)
        CHARACTER_FILTERS.build_filters(preset.get("character_filters"))
        TOKEN_FILTERS.build_filters(specs)
    except OptionError as error:
        raise OptionError(f"preset {name!r}: {error}") from None


def _reject_file_arguments(spec: Any) -> None:
    args = spec.get("args") if isinstance(spec, Mapping) else None
    for key in FILE_ARGUMENTS if isinstance(args, Mapping) else ():
        value = args.get(key) if args else None
        if isinstance(value, str) or (
            isinstance(value, list) and any(map(is_word_list_filename, value))
        ):
            raise OptionError(f"a preset cannot name a file; {key} must be an inline list")
