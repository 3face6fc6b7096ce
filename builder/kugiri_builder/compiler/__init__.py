"""Compile MeCab-format sources to an artifact."""

from kugiri_builder.compiler.dictionary import compile_dictionary

__all__ = ["compile_dictionary"]
