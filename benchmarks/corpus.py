"""Time a corpus, for each dictionary and output, against the fastest peer."""

from benchmarks.calls import MECAB_STYLE, create_numpy_segmenter
from benchmarks.goals import record_ratio
from benchmarks.peers import get_peers
from benchmarks.texts import DICTIONARIES
from benchmarks.timing import (
    make_loop_job,
    print_header,
    print_row,
    time_interleaved,
)
from kugiri import Segmenter


def make_batch_job(segmenter, output, lines):
    def segment_corpus():
        batch = segmenter.segment_batch(lines)
        return batch.surfaces(), batch.column("pos") if output == "tagged" else None

    return segment_corpus


def iterate_cases(texts, names):
    for language, lines_by_kind in texts.items():
        for name in DICTIONARIES[language]:
            for kind, lines in lines_by_kind.items() if name in names and name != "sudachi" else []:
                yield from ((name, kind, lines, output) for output in ("surfaces", "tagged"))


def time_corpora(texts, names, rounds):
    """Print the corpus table, and return the ratios in the form that `chart.render_svg` takes."""
    print_header(
        "Dictionary", "Text", "Output", "M chars/s", "Fastest peer", "Ratio", "1 thread", "numpy"
    )
    ratios = {"surfaces": {}, "tagged": {}}
    for name, kind, lines, output in iterate_cases(texts, names):
        peers = {
            peer_name: make_loop_job(getattr(peer, output), lines)
            for peer_name, peer in get_peers(name).items()
            if not peer.is_slow
        }
        segmenters = {"default": Segmenter(name), "one": Segmenter(name, threads=1)}
        if output == "surfaces":
            segmenters["numpy"] = create_numpy_segmenter(name)
        jobs = {
            label: make_batch_job(segmenter, output, lines)
            for label, segmenter in segmenters.items()
        }
        million_chars = sum(map(len, lines)) / 1e6
        speed = {
            label: million_chars / seconds
            for label, seconds in time_interleaved(jobs | peers, rounds).items()
        }
        best, case = max(peers, key=speed.get), f"{name}, {kind}"
        ratio = {label: speed[label] / speed[best] for label in segmenters}
        if name in MECAB_STYLE:
            record_ratio(f"corpus → {output}", case, ratio["default"])
        if output == "surfaces" and name in MECAB_STYLE:
            record_ratio("corpus → surfaces, one thread", case, ratio["one"])
        if output == "surfaces" and name == "jieba":
            record_ratio("jieba corpus → surfaces", kind, ratio["default"])
        figures = [
            f"{ratio[label]:.2f}" if label in ratio else "" for label in ("default", "one", "numpy")
        ]
        peer_field = f"{best} {speed[best]:.2f}"
        print_row(name, kind, output, f"{speed['default']:.2f}", peer_field, *figures)
        ratios[output][case] = ratio["default"], ratio["one"]
    return ratios
