"""Measure how well the search preset retrieves a corpus's nouns, and how fast it indexes them.

    python -m benchmarks.search DICTIONARY CORPUS [--nouns-by DICTIONARY] [--speed]

If CORPUS is in MeCab's corpus format (*.mecab or *.mecab.gz), its tags identify the nouns.
Otherwise it has one sentence per line, and a tagger identifies them. For tab-separated gold words
(*.tsv), the nouns are the words that are tagged as one noun in context or contain no hiragana. For
plain text, they are the tagger's own nouns.
"""

import argparse
import gzip
import re
import time
from collections import Counter
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import apsw

from benchmarks.texts import decode_lines
from kugiri import Segmenter, Tokenizer
from kugiri.integrations import fts5
from kugiri.text.files import read_bytes

NOUN_TAGS = ("名詞", "NNG", "NNP", "n")
_NOUN_SCRIPT = re.compile("[一-鿿々ァ-ヺー]{2,}")


class RetrievalResult(NamedTuple):
    noun_count: int
    missed: Counter  # per noun, the sentences that contain it but were not retrieved
    hit_count: int
    false_positives: Counter  # per noun, the retrieved sentences that do not contain it

    @property
    def miss_rate(self):
        return self.missed.total() / self.noun_count

    @property
    def false_positive_rate(self):
        return self.false_positives.total() / self.hit_count


def measure_retrieval(tokenizer, sentences):
    """Index `sentences`, which are (text, nouns) pairs, and query each distinct noun once."""
    db = apsw.Connection(":memory:")
    fts5.register(db, tokenizer)
    db.execute("CREATE VIRTUAL TABLE docs USING fts5(body, tokenize=kugiri)")
    with db:
        rows = ((row, text) for row, (text, _) in enumerate(sentences))
        db.executemany("INSERT INTO docs(rowid, body) VALUES (?, ?)", rows)
    sql = "SELECT rowid FROM docs(?)"
    return _score_queries(
        sentences, lambda noun: {row for (row,) in db.execute(sql, [fts5.quote(noun)])}
    )


def measure_term_retrieval(tokenizer, sentences, combine=set.union):
    """Like `measure_retrieval`, by `extract_terms`. `combine` joins the rows of a query's terms."""
    rows_by_term = {}
    for row, terms in enumerate(tokenizer.extract_terms_batch(text for text, _ in sentences)):
        for term in terms:
            rows_by_term.setdefault(term, set()).add(row)

    def find_rows(noun):
        row_sets = [rows_by_term.get(term, set()) for term in tokenizer.extract_terms(noun, True)]
        return combine(*row_sets) if row_sets else set()

    return _score_queries(sentences, find_rows)


def measure_speed(dictionary, sentences):
    """Return microseconds of CPU time per item. Every timed text and query is unseen."""
    import fugashi
    import ipadic

    texts = [text for text, _ in sentences]
    warmup_texts, texts = texts[: len(texts) // 10], texts[len(texts) // 10 :]
    queries = list(dict.fromkeys(noun for _, nouns in sentences for noun in nouns))
    tagger = fugashi.GenericTagger(ipadic.MECAB_ARGS + " -Owakati")

    def time_per_item(function, items):
        function(warmup_texts)
        start = time.process_time()
        function(items)
        return (time.process_time() - start) / len(items) * 1e6

    def time_indexing(tokenize, prepare_text):
        db = apsw.Connection(":memory:")
        fts5.register(db, create_tokenizer())
        db.execute(f"CREATE VIRTUAL TABLE docs USING fts5(body, tokenize={tokenize})")

        def insert_rows(items):
            with db:
                db.executemany("INSERT INTO docs VALUES (?)", ([prepare_text(t)] for t in items))

        return time_per_item(insert_rows, texts)

    def time_calls(items, **options):
        extract_terms = create_tokenizer().extract_terms
        return time_per_item(lambda batch: [extract_terms(t, **options) for t in batch], items)

    def create_tokenizer():
        return Tokenizer.preset(dictionary, "search", threads=1)

    measurements = {
        "FTS5 indexing": lambda: time_indexing("kugiri", str),
        "FTS5 indexing, fugashi with spaces": lambda: time_indexing("unicode61", tagger.parse),
        "extract_terms": lambda: time_calls(texts),
        "extract_terms_batch": lambda: time_per_item(create_tokenizer().extract_terms_batch, texts),
        "one query to its terms": lambda: time_calls(queries, query=True),
    }
    rounds = [{name: measure() for name, measure in measurements.items()} for _ in range(3)]
    return {name: min(times[name] for times in rounds) for name in measurements}


def _score_queries(sentences, find_rows):
    rows_by_noun = {}
    for row, (_, nouns) in enumerate(sentences):
        for noun in nouns:
            rows_by_noun.setdefault(noun, set()).add(row)
    missed, false_positives, hit_count = Counter(), Counter(), 0
    for noun, rows in rows_by_noun.items():
        retrieved = find_rows(noun)
        hit_count += len(retrieved)
        missed[noun] = len(rows - retrieved)
        false_positives[noun] = sum(noun not in sentences[row][0] for row in retrieved)
    return RetrievalResult(
        sum(map(len, rows_by_noun.values())), +missed, hit_count, +false_positives
    )


def read_sentences(path, tagger, min_noun_length=2):
    """Return a (text, nouns) pair per sentence, with the nouns of at least `min_noun_length`."""
    pairs = _read_corpus(path, tagger)
    return [
        (text, [noun for noun in nouns if len(noun) >= min_noun_length]) for text, nouns in pairs
    ]


def _read_corpus(path, tagger):
    data = read_bytes(path)
    content = "\n".join(decode_lines(gzip.decompress(data) if path.suffix == ".gz" else data, path))
    if ".mecab" in path.suffixes:
        return [_parse_mecab_sentence(block) for block in content.split("EOS\n") if block.strip()]
    lines = [line for line in content.splitlines() if line.strip()]
    segmenter = Segmenter(tagger)
    if path.suffix == ".tsv":
        return [_select_gold_nouns(line.split("\t"), segmenter) for line in lines]
    return [(line, [t.surface for t in segmenter.segment(line) if _is_noun(t)]) for line in lines]


def _is_noun(token):
    return token.pos.startswith(NOUN_TAGS) and "+" not in token.pos and token.surface.isalpha()


def _parse_mecab_sentence(block):
    rows = [line.split("\t") for line in block.splitlines() if "\t" in line]
    nouns = [word for word, tags in rows if tags.startswith("名詞") and word.isalpha()]
    spaced = re.sub("(?<=[A-Za-z])\t(?=[A-Za-z])", " ", "\t".join(word for word, _ in rows))
    return spaced.replace("\t", ""), nouns


def _select_gold_nouns(words, segmenter):
    text = "".join(words)
    tagged_nouns = {(t.start, t.surface) for t in segmenter.segment(text) if _is_noun(t)}
    spans = zip(accumulate(map(len, words), initial=0), words, strict=False)
    return text, [
        word
        for start, word in spans
        if (start, word) in tagged_nouns or _NOUN_SCRIPT.fullmatch(word)
    ]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dictionary")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--nouns-by", help="the tagger's dictionary (default: the one measured)")
    parser.add_argument("--sentences", type=int, help="the maximum number of sentences")
    parser.add_argument("--shortest", type=int, default=2, help="minimum noun length (default: 2)")
    parser.add_argument("--speed", action="store_true", help="measure speed instead of accuracy")
    options = parser.parse_args()
    sentences = read_sentences(
        options.corpus, options.nouns_by or options.dictionary, options.shortest
    )
    sentences = sentences[: options.sentences]
    if options.speed:
        times = measure_speed(options.dictionary, sentences)
        for name, microseconds in times.items():
            print(f"{name}: {microseconds:.1f} µs")
        ratio = times["FTS5 indexing, fugashi with spaces"] / times["FTS5 indexing"]
        print(f"FTS5 indexing speed: {ratio:.2f} times that of fugashi with spaces")
        return
    tokenizer = Tokenizer.preset(options.dictionary, "search")
    results = {
        "FTS5": measure_retrieval(tokenizer, sentences),
        "extract_terms, any term": measure_term_retrieval(tokenizer, sentences),
        "extract_terms, all terms": measure_term_retrieval(tokenizer, sentences, set.intersection),
    }
    for name, result in results.items():
        print(
            f"{name}: {result.miss_rate:.2%} of {result.noun_count:,} nouns are missed, and "
            f"{result.false_positive_rate:.2%} of {result.hit_count:,} hits are false positives"
        )
    print("Missed in FTS5:", results["FTS5"].missed.most_common(25))
    print("False positives in FTS5:", results["FTS5"].false_positives.most_common(25))


if __name__ == "__main__":
    main()
