"""Fuzz the parsers of corpora, word lists, configurations, patterns and numbers.

Run as `python tests/fuzz/fuzz_filter_inputs.py [SECONDS]`. Any exception other than a KugiriError
is a failure.
"""

import io
import random
import sys
import tempfile
import time
import warnings
from pathlib import Path

from kugiri import KugiriError, Tokenizer, filters
from kugiri.config import read_config
from kugiri.corpus import FORMATS, parse_corpus

CORPORA = [
    "猫/名詞 が/助詞\n나/NP+는/JX [中/n 台/n]nt\n",
    '猫\t名詞,"a,b"\nが\t助詞,*\nEOS\n',
    "# a\n" + "".join(f"{n}\t猫\t_\tX\t_\t_\t0\t_\t_\t_\n" for n in ("1-2", 1, 2, 2.1, 3)),
    '"猫"\t"が"\n"犬"\n',
]
CONFIG = """
segmenter: {dictionary: {kind: ipadic}, user_dictionary: [w.txt, [a, 1]], protect: [url]}
token_filters: [{kind: stop_words, args: {words: ["file:///a", b]}}]"""
WORD_LISTS = [
    'が,,\n"を",\n#\n',
    '[\n"が", "\\u3092"\n]',
    " | a, b\nが を | c\n|\n",
    "# a\n는/JX\t0.1\n듣/VV-I # b\n~/SO\n",
]
PATTERN = r"(?<a>[[:^digit:]\x{41}-z])\z|[^]a]"
NUMERALS = "0159０５〇一二三十百千万億京数,.，．、・〜 円이삼십천만억수몇원"


def mutate_text(text, rng):
    characters = list(text)
    for _ in range(rng.randrange(1, 5)):
        index = rng.randrange(len(characters) + 1)
        replacement = rng.choices(text + '\t\n\r\0 "/,#~', k=rng.randrange(3))
        characters[index : index + rng.randrange(6)] = replacement
    return "".join(characters)


def fuzz_corpus(rng):
    data = mutate_text(rng.choice(CORPORA), rng).encode()
    for sentence in parse_corpus(data, "gold", format=rng.choice([None, *FORMATS])):
        assert all(sentence.words), data
        assert len(sentence.words) == len(sentence.features) > 0, data
        assert "".join(sentence.text.split()) == "".join("".join(sentence.words).split()), data


def main(seconds):
    warnings.simplefilter("ignore", FutureWarning)
    rng, path = random.Random(0), Path(tempfile.mkdtemp()) / "a.yml"
    number_tokenizers = [
        Tokenizer("ipadic", [], [filters.JapaneseNumber()]),
        Tokenizer("ipadic", [], [filters.Compound("名詞,数"), filters.JapaneseNumber()]),
        Tokenizer("ko-dic", [], [filters.ExpandKorean(), filters.KoreanNumber()]),
    ]

    def fuzz_config(rng):
        path.write_text(mutate_text(CONFIG, rng), "utf-8")
        read_config(path)

    def fuzz_numbers(rng):
        texts = ["".join(rng.choices(NUMERALS, k=rng.randrange(12))) for _ in range(20)]
        batch = rng.choice(number_tokenizers).segment_batch(texts)
        assert all(t.start < t.end and t.surface for tokens in batch for t in tokens), texts

    def fuzz_word_list(rng):
        stop_words = filters.StopWords(io.StringIO(mutate_text(rng.choice(WORD_LISTS), rng)))
        if rng.random() < 0.05:
            Tokenizer("ko-dic", [], [stop_words])("나는 듣는다")

    targets = [
        fuzz_corpus,
        fuzz_config,
        fuzz_numbers,
        fuzz_word_list,
        lambda rng: filters.Regex(mutate_text(PATTERN, rng), ""),
    ]
    round_count, deadline = 0, time.monotonic() + seconds
    while time.monotonic() < deadline:
        round_count += 1
        try:
            rng.choice(targets)(rng)
        except KugiriError:
            continue
    print(f"{round_count:,} inputs, no crash")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 30)
