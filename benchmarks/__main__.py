"""Time Kugiri and its peers, and print Markdown tables. Run from the repository root."""

import argparse
from pathlib import Path

from benchmarks import calls, chart, corpus, features, goals, processes, texts
from kugiri.backend.engines import choose_engine

PARTS = ["corpus", "calls", "features", "startup", "command", "shapes"]
DICTIONARY_NAMES = [name for names in texts.DICTIONARIES.values() for name in names]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add_argument = parser.add_argument
    add_argument(
        "--text", type=Path, help="a UTF-8 file, one sentence per line (default: Debian's manuals)"
    )
    add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    add_argument("--dictionaries", nargs="+", choices=DICTIONARY_NAMES, default=DICTIONARY_NAMES)
    add_argument(
        "--rounds", type=int, default=3, help="timed runs of each job; the median is shown"
    )
    add_argument("--calls", default="", help="time only the calls whose title has this text")
    add_argument("--charts", type=Path, help="write the README's charts into this directory")
    options = parser.parse_args()
    parts, names, rounds = options.parts, options.dictionaries, options.rounds

    languages = [
        language
        for language, language_names in texts.DICTIONARIES.items()
        if set(language_names) & set(names)
    ]
    if options.text:
        corpora = texts.load_text_file(options.text)
    else:
        corpora = {language: texts.load_debian_texts(language) for language in languages}
    for language, lines_by_kind in corpora.items():
        for kind, lines in lines_by_kind.items():
            char_count, unique_count = sum(map(len, lines)), len(set(lines))
            print(
                f"{language} {kind}: {char_count:,} chars, "
                f"{len(lines):,} lines, {unique_count:,} unique"
            )
    print(f"engine: {choose_engine()}; {choose_engine().thread_count} threads")
    first_corpus = {
        language: next(iter(lines_by_kind.values())) for language, lines_by_kind in corpora.items()
    }

    if "corpus" in parts:
        ratios = corpus.time_corpora(corpora, names, rounds)
        if options.charts:
            series = [f"Kugiri on {choose_engine().thread_count} threads", "Kugiri on one thread"]
            svg = chart.render_svg("a corpus", series, ratios)
            (options.charts / "speed.svg").write_text(svg, "utf-8")
    if "calls" in parts:
        ratios = calls.time_calls(corpora, names, rounds, options.calls)
        if options.charts:
            series, ratios = ["Kugiri on one thread"], calls.select_sentence_ratios(ratios)
            svg = chart.render_svg("one sentence per call", series, ratios)
            (options.charts / "speed-per-call.svg").write_text(svg, "utf-8")
    if "features" in parts:
        features.time_features(corpora, rounds)
        if "ja" in corpora:
            features.measure_serial_fraction(corpora["ja"])
    if "startup" in parts:
        sentences = {
            name: texts.sample_texts(lines, 35, 1)[0]
            for language, lines in first_corpus.items()
            for name in texts.DICTIONARIES[language]
        }
        processes.time_startup(sentences, rounds)
    if "command" in parts and "ja" in corpora:
        processes.time_command(corpora["ja"], rounds)
    if "shapes" in parts:
        processes.time_shapes()
    goals.print_summary()


if __name__ == "__main__":
    main()
