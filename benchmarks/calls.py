"""Time each public per-text call, on one thread, beside the fastest peer for that call."""

import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from unittest import mock

from benchmarks import peers
from benchmarks.goals import record_ratio
from benchmarks.texts import DICTIONARIES, sample_texts
from benchmarks.timing import make_uncached_job, print_header, print_row, time_interleaved
from kugiri import (
    MultilingualTokenizer,
    Segmenter,
    Tokenizer,
    load_dictionary,
    split_chunks,
    split_sentences,
)

MECAB_STYLE = ("ipadic", "unidic", "ko-dic")
#: Per input size: the characters in one call, and the number of distinct texts per round.
CALL_SIZES = {"word": (2, 400), "query": (10, 400), "sentence": (35, 300), "document": (2000, 20)}


class Call(NamedTuple):
    """`create(dictionary name)` returns Kugiri's function of a text, and its baselines by name."""

    title: str
    size_name: str
    methods: tuple[str, ...]  # the public methods that this row times
    create: Callable[[str], tuple[Callable, dict[str, Callable]]]
    dictionaries: tuple[str, ...] = MECAB_STYLE


def create_segmenter(name, **options):
    return Segmenter(name, threads=1, **options)


def create_numpy_segmenter(name):
    with mock.patch.dict(os.environ, KUGIRI_ENGINE="numpy"):
        return Segmenter(name)


def get_peer_calls(name, output):
    return {
        label: getattr(peer, output)
        for label, peer in peers.get_peers(name).items()
        if not peer.is_slow
    }


def create_surfaces_calls(name):
    return create_segmenter(name).surfaces, get_peer_calls(name, "surfaces")


def create_tagged_calls(name):
    segment = create_segmenter(name).segment

    def tag_text(text):
        tokens = segment(text)
        return [token.surface for token in tokens], [token.pos for token in tokens]

    return tag_text, get_peer_calls(name, "tagged")


def create_details_calls(name):
    segment, tagger = create_segmenter(name).segment, peers.create_mecab_tagger(name)
    return (
        lambda text: [(token.surface, token.details) for token in segment(text)],
        {"fugashi": lambda text: [(word.surface, word.feature) for word in tagger(text)]},
    )


def create_byte_offset_calls(name):
    segment, tokenize = create_segmenter(name).segment, peers.create_lindera(name).tokenize
    return (
        lambda text: [(token.byte_start, token.byte_end) for token in segment(text)],
        {"lindera": lambda text: [(token.byte_start, token.byte_end) for token in tokenize(text)]},
    )


def create_filtered_calls(method_name, lindera_method_name, name):
    config = {"segmenter": {"dictionary": name, "threads": 1}} | peers.FILTERS[name]
    baseline = getattr(peers.create_lindera(name, has_filters=True), lindera_method_name)
    return getattr(Tokenizer.from_config(config), method_name), {"lindera": baseline}


def create_sudachi_calls(name):
    surfaces = Tokenizer.preset(name, "sudachipy", threads=1).surfaces
    return surfaces, {"SudachiPy": peers.create_sudachi_call()}


def create_nbest_calls(create_tokenizer, name, unique=False):
    nbest = peers.create_mecab_tagger(name).nbest
    return (
        partial(create_tokenizer(name).segment_nbest, n=10, unique=unique),
        {"MeCab": lambda text: nbest(text, 10)},
    )


def create_marginals_calls(name):
    """MeCab computes the probabilities but does not print them, since printing one can crash it."""
    tagger = peers.create_mecab_tagger(name, r'-m -O "" -F "%m\n"')
    return create_segmenter(name).marginals, {"MeCab": tagger.parse}


def create_partial_calls(name):
    segmenter = create_segmenter(name)
    return (
        partial(segmenter.segment_partial, boundaries=[7], tokens=[(12, 15)]),
        {"segment": segmenter.segment},
    )


def create_option_calls(name, **options):
    return create_segmenter(name, **options).surfaces, {"default": create_segmenter(name).surfaces}


def create_preset_calls(method_name, name, **arguments):
    return (
        partial(getattr(Tokenizer.preset(name, "search", threads=1), method_name), **arguments),
        {"surfaces": create_segmenter(name).surfaces},
    )


def create_multilingual_calls(method_name, name):
    """The baseline is the same call with only the text's own dictionary."""
    preset = "nouns" if method_name == "segment_nbest" else "search"  # Search mode has no N-best.
    mixed = MultilingualTokenizer(["ipadic", "ko-dic", "cc-cedict"], preset, threads=1)
    alone = Tokenizer.preset(name, preset, threads=1)
    arguments = {"segment_nbest": {"n": 10}, "find_matches": {"query": "Debian"}}.get(
        method_name, {}
    )
    mixed_call, baseline = (partial(getattr(t, method_name), **arguments) for t in (mixed, alone))
    return mixed_call, {"Tokenizer": baseline}


def create_dictionary_calls(method_name, name, **arguments):
    return (
        partial(getattr(load_dictionary(name), method_name), **arguments),
        {"segment": create_segmenter(name).segment},
    )


def create_sentence_calls(name):
    return split_sentences, {"surfaces": create_segmenter(name).surfaces}


def create_chunk_calls(name):
    segmenter = create_segmenter(name)
    return (
        partial(split_chunks, tokenizer=segmenter, max_length=200, overlap=20),
        {"surfaces": segmenter.surfaces},
    )


def create_numpy_calls(name):
    return create_numpy_segmenter(name).surfaces, {"compiled": create_segmenter(name).surfaces}


SURFACES, SEGMENT = ("Segmenter.surfaces",), ("Segmenter.segment",)
CALLS = [
    Call("10 characters → surfaces", "query", SURFACES, create_surfaces_calls),
    Call("10 characters → tokens with POS", "query", SEGMENT, create_tagged_calls),
    Call("sentence → surfaces", "sentence", SURFACES, create_surfaces_calls),
    Call("sentence → tokens with POS", "sentence", SEGMENT, create_tagged_calls),
    Call("sentence → all features", "sentence", SEGMENT, create_details_calls),
    Call("sentence → byte offsets", "sentence", SEGMENT, create_byte_offset_calls),
    Call("2,000 characters → surfaces", "document", SURFACES, create_surfaces_calls),
    Call("2,000 characters → tokens with POS", "document", SEGMENT, create_tagged_calls),
    Call("jieba sentence → surfaces", "sentence", SURFACES, create_surfaces_calls, ("jieba",)),
    Call("jieba sentence → tokens with POS", "sentence", SEGMENT, create_tagged_calls, ("jieba",)),
    Call("jieba, 2,000 characters", "document", SURFACES, create_surfaces_calls, ("jieba",)),
    Call("cc-cedict sentence", "sentence", SURFACES, create_surfaces_calls, ("cc-cedict",)),
    Call(
        "NFKC and three filters → surfaces",
        "sentence",
        ("Tokenizer.surfaces",),
        partial(create_filtered_calls, "surfaces", "tokenize_surfaces"),
    ),
    Call(
        "NFKC and three filters → tokens",
        "sentence",
        ("Tokenizer.segment",),
        partial(create_filtered_calls, "segment", "tokenize"),
    ),
    Call("sudachipy preset", "sentence", (), create_sudachi_calls, ("sudachi",)),
    Call(
        "10-best",
        "sentence",
        ("Segmenter.segment_nbest",),
        partial(create_nbest_calls, create_segmenter),
    ),
    Call(
        "10-best, unique",
        "sentence",
        ("Segmenter.segment_nbest",),
        partial(create_nbest_calls, create_segmenter, unique=True),
    ),
    Call(
        "10-best through the nouns preset",
        "sentence",
        ("Tokenizer.segment_nbest",),
        partial(create_nbest_calls, partial(Tokenizer.preset, name="nouns")),
    ),
    Call("marginals", "sentence", ("Segmenter.marginals",), create_marginals_calls),
    Call("partial parsing", "sentence", ("Segmenter.segment_partial",), create_partial_calls),
    Call("search mode", "sentence", SURFACES, partial(create_option_calls, mode="search")),
    Call("protect", "sentence", SURFACES, partial(create_option_calls, protect=["url", "number"])),
    *(
        Call(
            f"search preset, {method}",
            "sentence",
            (f"Tokenizer.{method}",),
            partial(create_preset_calls, method),
        )
        for method in ("filter_text", "surfaces", "positions", "extract_terms")
    ),
    Call(
        "search preset, find_matches",
        "sentence",
        ("Tokenizer.find_matches",),
        partial(create_preset_calls, "find_matches", query="日本 한국 中国"),
    ),
    *(
        Call(
            f"three languages, {method}",
            "sentence",
            (f"MultilingualTokenizer.{method}",),
            partial(create_multilingual_calls, method),
            ("ipadic", "ko-dic", "cc-cedict"),
        )
        for method in (
            *("filter_text", "surfaces", "segment", "segment_nbest"),
            *("positions", "extract_terms", "find_matches"),
        )
    ),
    Call(
        "lookup",
        "word",
        ("Dictionary.lookup", "Dictionary.get_entry_range"),
        partial(create_dictionary_calls, "lookup"),
    ),
    Call(
        "complete",
        "word",
        ("Dictionary.complete",),
        partial(create_dictionary_calls, "complete", limit=10),
    ),
    Call("similar", "word", ("Dictionary.similar",), partial(create_dictionary_calls, "similar")),
    Call("split_sentences", "document", ("split_sentences",), create_sentence_calls),
    Call("split_chunks", "document", ("split_chunks",), create_chunk_calls),
    Call("sentence on the numpy engine", "sentence", SURFACES, create_numpy_calls),
]


def time_single_calls(calls, lines, size_name, rounds):
    """Return the microseconds per text of each of `calls`, or {} if `lines` is too short.

    Each round uses different texts, because most tokenizers have caches.
    """
    size, count = CALL_SIZES[size_name]
    sample = sample_texts(lines, size, count * (rounds + 1))
    jobs = {label: make_uncached_job(call, sample, rounds) for label, call in calls.items()}
    per_round = len(sample) // (rounds + 1)
    if not per_round:
        return {}
    return {
        label: duration / per_round * 1e6
        for label, duration in time_interleaved(jobs, rounds).items()
    }


def time_calls(texts, names, rounds, title_pattern=""):
    """Print one row per call, dictionary and kind of text. Return the ratios by title and case."""
    print_header("Call", "Dictionary", "Text", "µs", "Baselines", "Ratio")
    languages = {name: language for language, names in DICTIONARIES.items() for name in names}
    ratios = {}
    for call in (call for call in CALLS if title_pattern in call.title):
        for name in (name for name in call.dictionaries if name in names):
            if (lines_by_kind := texts.get(languages[name])) is None:
                continue
            function, baselines = call.create(name)
            for kind, lines in lines_by_kind.items():
                times = time_single_calls(
                    {None: function} | baselines, lines, call.size_name, rounds
                )
                if times:
                    case, own_time = f"{name}, {kind}", times.pop(None)
                    ratio = min(times.values()) / own_time
                    ratios.setdefault(call.title, {})[case] = ratio
                    ranked = (
                        f"{label} {times[label]:,.1f}" for label in sorted(times, key=times.get)
                    )
                    figures = f"{own_time:,.1f}", ", ".join(ranked)
                    print_row(
                        call.title, name, kind, *figures, record_ratio(call.title, case, ratio)
                    )
    return ratios


def select_sentence_ratios(ratios):
    """Return the sentence rows of `time_calls` in the form that `chart.render_svg` takes."""
    return {
        output: {
            case: (ratio,)
            for title in (f"sentence → {result}", f"jieba sentence → {result}")
            for case, ratio in ratios.get(title, {}).items()
        }
        for output, result in {"surfaces": "surfaces", "tagged": "tokens with POS"}.items()
    }
