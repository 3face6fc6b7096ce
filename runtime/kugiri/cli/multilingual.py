"""`kugiri segment` with one dictionary per language."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import click
import numpy as np

from kugiri.cli.batches import BestPathAnalyzer, NBestAnalyzer, build_path_batch
from kugiri.cli.flags import build_pipeline
from kugiri.cli.formatting.fields import OutputFormat
from kugiri.cli.formatting.formats import BUILT_IN_FORMATS, build_output_format
from kugiri.cli.formatting.templates import DICTIONARY_ID_FIELDS
from kugiri.errors import OptionError, format_unknown_name
from kugiri.multilingual.batch import BatchPart, MultilingualBatch
from kugiri.multilingual.routing import Run
from kugiri.multilingual.tokenizer import MultilingualTokenizer
from kugiri.output.batch import TokenBatch
from kugiri.output.tokens import Token, get_token_source
from kugiri.segmenter import Segmenter, get_pipeline


def build_multilingual_tokenizer(names: list[str], flags: dict[str, Any]) -> MultilingualTokenizer:
    """Return a MultilingualTokenizer that applies `flags` to each of the dictionaries `names`."""
    pipelines = (build_pipeline(flags | {"dictionary": (name,)}) for name in names)
    return MultilingualTokenizer([tokenizer or segmenter for segmenter, tokenizer in pipelines])


def list_segmenters(tokenizer: MultilingualTokenizer) -> list[Segmenter]:
    return [member.segmenter for member in tokenizer.tokenizers.values()]


def build_analyzer(
    tokenizer: MultilingualTokenizer, nbest_arguments: tuple[int, bool, int | None] | None
) -> BestPathAnalyzer:
    segmenters = list_segmenters(tokenizer)
    if not nbest_arguments:
        return BestPathAnalyzer(segmenters[0], tokenizer)
    for segmenter in segmenters:
        get_pipeline(segmenter).require_viterbi("N-best")
    return _MultilingualNBestAnalyzer(segmenters[0], tokenizer, *nbest_arguments)


class _MultilingualNBestAnalyzer(NBestAnalyzer):
    def build_tokens(self, texts: Sequence[str], paths: Sequence[list[Token]]) -> TokenBatch:
        groups: dict[int, list[tuple[int, Run, list[Token]]]] = {}
        for text_index, path in enumerate(paths):
            for key, run, tokens in _group_tokens(path):
                groups.setdefault(key, []).append((text_index, run, tokens))
        parts = []
        for group in groups.values():
            text_indexes, runs, token_lists = zip(*group, strict=True)
            features = get_token_source(token_lists[0][0]).features
            batch = build_path_batch([texts[i] for i in text_indexes], token_lists, features, True)
            run_start = np.array([run.start for run in runs])[batch.text_index]
            batch = batch.replace(start=batch.start - run_start, end=batch.end - run_start)
            parts.append(BatchPart(batch, list(runs), np.array(text_indexes)))
        return MultilingualBatch(texts, (), parts) if parts else self._pipeline.segment_batch(texts)


def _group_tokens(path: list[Token]) -> Iterator[tuple[int, Run, list[Token]]]:
    """Yield each sequence of tokens of one dictionary and language, with a key of the former."""

    def get_key(token: Token) -> tuple[int, str]:
        return id(get_token_source(token).features.schema), token["language"]

    for (key, language), members in groupby(path, get_key):
        tokens = list(members)
        yield key, Run(tokens[0].start, tokens[-1].end, language), tokens


def build_multilingual_format(
    tokenizer: MultilingualTokenizer,
    name: str | None,
    templates: Mapping[str, str],
    fields: Sequence[str] | None,
    nbest: bool,
) -> OutputFormat:
    """Return a built-in format, since a format of one dicrc does not fit the other dictionaries."""
    if name is not None and name not in BUILT_IN_FORMATS:
        raise OptionError(
            "with several dictionaries: " + format_unknown_name("format", name, BUILT_IN_FORMATS)
        )
    dictionaries = [segmenter.dictionary for segmenter in list_segmenters(tokenizer)]
    output_format = build_output_format(
        max(dictionaries, key=lambda dictionary: len(dictionary.fields)),
        name or "mecab",
        templates,
        fields,
        nbest=nbest,
        has_lattice_nodes=False,
        multilingual_fields=[field for dictionary in dictionaries for field in dictionary.fields],
    )
    if not DICTIONARY_ID_FIELDS.isdisjoint(output_format.list_formatters()):
        raise click.UsageError("%h and %t print the ids of one dictionary, so they take one -d")
    return output_format
