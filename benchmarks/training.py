"""Time and score `kugiri-build train`, and optionally MeCab's trainer.

    python -m benchmarks.training CORPORA [--juman DIR] [--mecab] [--adaptation-only]

CORPORA is a directory with ja-wac-train.mecab.gz, ja-wac-dev.mecab.gz, zh-gsd.conllu.gz,
ja-gsd.gold.tsv, ja-botchan.txt and zh-gsd.txt. Each timed run is a new process. Requires a POSIX
system.
"""

import argparse
import gzip
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.building import MECAB_DICT_INDEX
from benchmarks.processes import COMMAND_PROGRAM, measure_program
from benchmarks.texts import read_lines
from benchmarks.timing import print_header, print_row
from kugiri import Segmenter
from kugiri.corpus import parse_corpus
from kugiri_builder.pipeline import compile_source
from kugiri_builder.train.dictionary import TrainingDictionary
from kugiri_builder.train.gold import GoldCorpus
from kugiri_builder.train.scoring import compute_scores
from kugiri_builder.train.training import read_sentences, train_dictionary
from kugiri_formats.reader import read_artifact

FOLD_COUNT, CORRECTION_COUNT = 5, 20
READING_CORRECTION = "その\t連体詞\n方\t名詞,*,*,*,*,*,方,カタ\nが\t助詞\nEOS\n"


def read_gold_file(path):
    return read_sentences([path], "utf-8", None)


def train_with_kugiri(seed, corpus, output):
    command = [sys.executable, "-m", "kugiri_builder", "-q", "train", seed, "--corpus", corpus]
    return measure_program(COMMAND_PROGRAM, *command, "-o", output)


def train_with_mecab(seed, corpus, output):
    """Return the seconds and peak MB of mecab-cost-train and mecab-dict-gen, without compiling."""
    tools, work_directory = Path(MECAB_DICT_INDEX).parent, output.with_name("mecab-work")
    binary, sources, corpus_path, model = (
        work_directory / name for name in ("bin", "sources", "corpus", "model")
    )
    binary.mkdir(parents=True)
    sources.mkdir()
    corpus_path.write_bytes(gzip.decompress(corpus.read_bytes()))
    for path in seed.iterdir():
        (binary / path.name).symlink_to(path.resolve())
    index_command = [MECAB_DICT_INDEX, "-d", binary, "-o", binary, "-f", "utf-8", "-t", "utf-8"]
    for name in ("sys.dic", "unk.dic", "char.bin", "matrix.bin", "model.bin"):
        # Unlink first, so that the seed is not overwritten through the symlink.
        (binary / name).unlink(missing_ok=True)
    subprocess.run(index_command, check=True, capture_output=True)
    steps = [
        measure_program(
            COMMAND_PROGRAM, tools / "mecab-cost-train", "-d", binary, "-c", "1", corpus_path, model
        ),
        measure_program(
            COMMAND_PROGRAM, tools / "mecab-dict-gen", "-d", binary, "-o", sources, "-m", model
        ),
    ]
    compile_source(str(sources), output)
    return sum(seconds for seconds, _ in steps), max(peak for _, peak in steps)


def measure_juman_retraining(seed, corpora, temp_directory, trainers):
    print_header("Trainer", "Seconds", "Peak MB", "F1 of words", "F1 with four tag fields")
    for name, trainer in trainers.items():
        seconds, peak = trainer(seed, corpora / "ja-wac-train.mecab.gz", temp_directory / name)
        dictionary = TrainingDictionary.from_artifact(read_artifact(temp_directory / name))
        scores = compute_scores(
            dictionary,
            GoldCorpus.from_sentences(read_gold_file(corpora / "ja-wac-dev.mecab.gz"), dictionary),
        )
        print_row(
            name,
            f"{seconds:.0f}",
            f"{peak:,.0f}",
            *(f"{score.f1:.4f}" for score in scores.values()),
        )


def cross_validate_chinese(corpora, output):
    sentences, reports = read_gold_file(corpora / "zh-gsd.conllu.gz"), []
    for fold in range(FOLD_COUNT):
        start, stop = (len(sentences) * boundary // FOLD_COUNT for boundary in (fold, fold + 1))
        training_set = sentences[:start] + sentences[stop:]
        reports.append(
            train_dictionary("cc-cedict", training_set, output, dev=sentences[start:stop])
        )
    before = statistics.mean(report.before["words"].f1 for report in reports)
    after = statistics.mean(report.after["words"].f1 for report in reports)
    print_header("Seed", "Cross-validated F1 before", "After")
    print_row("cc-cedict", f"{before:.4f}", f"{after:.4f}")


def collect_tokens(segmenter, lines):
    batch = segmenter.segment_batch(lines)
    columns = batch.text_index, batch.start, batch.end, batch.features.format_raw_rows(batch.entry)
    return set(zip(*(column.tolist() for column in columns), strict=True))


def select_corrections(seed, path):
    segmenter = Segmenter(seed)
    return [gold for gold in read_gold_file(path) if segmenter.surfaces(gold.text) != gold.words]


def measure_adaptation(corpora, output):
    japanese = select_corrections("ipadic", corpora / "ja-gsd.gold.tsv")
    chinese = select_corrections("jieba", corpora / "zh-gsd.conllu.gz")
    reading = list(parse_corpus(READING_CORRECTION.encode(), "reading"))
    print_header("Seed", "Corrections", "Segmented as written", "Other tokens unchanged")
    for seed, label, corrections, other_file in (
        ("ipadic", "boundaries", japanese[:CORRECTION_COUNT], "ja-botchan.txt"),
        ("ipadic", "a reading", reading, "ja-botchan.txt"),
        ("jieba", "boundaries", chinese[:1], "zh-gsd.txt"),
        ("jieba", "boundaries", chinese[:CORRECTION_COUNT], "zh-gsd.txt"),
    ):
        train_dictionary(seed, corrections, output)
        adapted, texts = Segmenter(output), {gold.text for gold in corrections}
        correct_count = sum(adapted.surfaces(gold.text) == gold.words for gold in corrections)
        lines = [line for line in read_lines(corpora / other_file) if line not in texts]
        before, after = collect_tokens(Segmenter(seed), lines), collect_tokens(adapted, lines)
        unchanged = f"{len(before & after) / len(before):.2%}"
        print_row(seed, label, f"{correct_count} of {len(corrections)}", unchanged)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--juman", type=Path, default="/usr/share/mecab/dic/juman")
    parser.add_argument("--mecab", action="store_true", help="also run MeCab's trainer")
    parser.add_argument("--adaptation-only", action="store_true", help="skip retraining")
    options = parser.parse_args()
    trainers = {"kugiri": train_with_kugiri} | (
        {"mecab": train_with_mecab} if options.mecab else {}
    )
    with tempfile.TemporaryDirectory() as directory:
        if not options.adaptation_only:
            measure_juman_retraining(options.juman, options.corpora, Path(directory), trainers)
            cross_validate_chinese(options.corpora, Path(directory, "chinese"))
        measure_adaptation(options.corpora, Path(directory, "adapted"))


if __name__ == "__main__":
    main()
