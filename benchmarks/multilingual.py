"""Compare one index of Japanese, Korean and Chinese with an index of each language alone.

    python -m benchmarks.multilingual JAPANESE_CORPUS KOREAN_CORPUS CHINESE_CORPUS

The corpora are in the formats of `benchmarks.search`, which also defines their nouns.
"""

import argparse
import time
from functools import partial
from pathlib import Path

from benchmarks.search import measure_retrieval, measure_term_retrieval, read_sentences
from benchmarks.timing import print_header, print_row
from kugiri import MultilingualTokenizer

#: The dictionaries that identify the nouns of each corpus.
TAGGERS = {"ja": "ipadic", "ko": "ko-dic", "zh": "jieba"}
MEASURES = {
    "FTS5": measure_retrieval,
    "extract_terms, any term": measure_term_retrieval,
    "extract_terms, every term": partial(measure_term_retrieval, combine=set.intersection),
}


def compare_retrieval(tokenizer, corpora, measure):
    """Yield each language, with its nouns' results alone and in an index of all `corpora`."""
    for language, sentences in corpora.items():
        others = [(text, []) for key in corpora if key != language for text, _ in corpora[key]]
        alone = measure(tokenizer.tokenizers[language], sentences)
        yield language, alone, measure(tokenizer, sentences + others)


def time_method(tokenizer, method_name, texts):
    """Return the CPU microseconds per text, the least of three rounds."""
    method, durations = getattr(tokenizer, method_name), []
    for _ in range(3):
        start = time.process_time()
        method(texts) if method_name.endswith("_batch") else list(map(method, texts))
        durations.append(time.process_time() - start)
    return min(durations) / len(texts) * 1e6


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", type=Path, nargs=3)
    parser.add_argument("--dictionaries", default="ipadic,ko-dic,cc-cedict", metavar="A,B,C")
    parser.add_argument("--sentences", type=int, default=1000, help="per corpus (default: 1000)")
    parser.add_argument("--no-speed", action="store_true", help="measure only retrieval")
    options = parser.parse_args()
    tokenizer = MultilingualTokenizer(options.dictionaries.split(","), "search", threads=1)
    corpora = {
        language: read_sentences(path, tagger)[: options.sentences]
        for (language, tagger), path in zip(TAGGERS.items(), options.corpora, strict=True)
    }
    print_header("Index", "Language", "Missed, alone", "Mixed", "False hits, alone", "Mixed")
    for title, measure in MEASURES.items():
        for language, *results in compare_retrieval(tokenizer, corpora, measure):
            rates = [r.miss_rate for r in results] + [r.false_positive_rate for r in results]
            print_row(title, language, *(f"{rate:.2%}" for rate in rates))
    if options.no_speed:
        return
    print_header("Method", "Language", "µs alone", "µs multilingual", "Ratio")
    for method_name in ("surfaces", "segment", "positions", "segment_batch", "extract_terms_batch"):
        for language, sentences in corpora.items():
            texts = [text for text, _ in sentences]
            alone = time_method(tokenizer.tokenizers[language], method_name, texts)
            mixed = time_method(tokenizer, method_name, texts)
            print_row(
                method_name, language, f"{alone:,.1f}", f"{mixed:,.1f}", f"{alone / mixed:.2f}"
            )


if __name__ == "__main__":
    main()
