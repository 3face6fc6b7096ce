"""A hash of everything that determines a Tokenizer's index terms."""

import dataclasses
import hashlib
import re
from collections.abc import Iterable, Mapping, Set
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from kugiri.segmenter import Segmenter, get_pipeline

#: Incremented by each release that gives other terms or positions for the same tokenizer.
TERM_FORMAT_VERSION = 2


def compute_fingerprint(segmenter: Segmenter, filters: Iterable[object]) -> str:
    """Return 16 hexadecimal digits, which depend on no path, process, engine or thread count."""
    pipeline = get_pipeline(segmenter)
    lexicon, dictionary = pipeline.lexicon, pipeline.dictionary
    has_user_words = lexicon.arrays.word_params is not dictionary.arrays["entries"]
    parts = [
        TERM_FORMAT_VERSION,
        dictionary.metadata["files"],
        (pipeline.algorithm_name, pipeline.options),
        pipeline.protection.raw_patterns if pipeline.protection else (),
        lexicon.removed_words,
        (lexicon.arrays.user_tries, lexicon.arrays.word_params) if has_user_words else (),
        [lexicon.features.rows[i] for i in range(len(dictionary.features), len(lexicon.features))],
        list(filters),
    ]
    return hash_values(parts)


def hash_values(values: object) -> str:
    return hashlib.sha256(repr(_describe(values)).encode()).hexdigest()[:16]


def _describe(value: Any) -> Any:
    """Return a value whose repr is the same in every process.

    A function is described by its name and constants, since its bytecode varies with Python.
    """
    if value is None or isinstance(value, str | bytes | int | float):
        return value
    if isinstance(value, np.ndarray):
        return hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, list | tuple):
        return list(map(_describe, value))
    if isinstance(value, Set):
        return sorted(repr(_describe(item)) for item in value)
    if isinstance(value, Mapping):
        # The words of a synonym group share one value, which is hashed once.
        distinct_values = {id(item): item for item in value.values()}
        hashes = {identity: hash_values(item) for identity, item in distinct_values.items()}
        return sorted((repr(_describe(key)), hashes[id(item)]) for key, item in value.items())
    if isinstance(value, re.Pattern):
        return value.pattern, value.flags
    if isinstance(value, partial):
        return _describe((value.func, value.args, value.keywords))
    if isinstance(value, FunctionType | MethodType):
        return value.__name__, _list_strings(value.__code__)
    if dataclasses.is_dataclass(value):
        fields = [getattr(value, field.name) for field in dataclasses.fields(value)]
        return type(value).__name__, _describe(fields)
    return getattr(value, "__name__", type(value).__name__)


def _list_strings(code: CodeType) -> list[str]:
    """Return the string literals of a function, and of the functions and comprehensions in it."""
    strings: set[str] = set()
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            strings.update(_list_strings(constant))
        else:
            items = constant if isinstance(constant, tuple | frozenset) else [constant]
            strings.update(item for item in items if isinstance(item, str))
    return sorted(strings)
