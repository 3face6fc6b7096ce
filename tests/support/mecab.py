"""Wrap MeCab and mecab-ko as functions from a line to (surface, features) pairs."""

import fugashi
import ipadic
import unidic_lite


def create_mecab_parser(name, dicdir=None):
    if name == "ko-dic":
        return _create_mecab_ko_parser()
    dicdir = dicdir or {"ipadic": ipadic.DICDIR, "unidic": unidic_lite.DICDIR}[name]
    tagger = fugashi.GenericTagger(f'-r "{ipadic.DICDIR}/mecabrc" -d "{dicdir}"')
    return lambda line: [(word.surface, word.feature_raw) for word in tagger(line)]


def _create_mecab_ko_parser():
    import mecab
    from mecab.utils import create_lattice

    tagger = mecab.MeCab()._tagger  # The public API rewrites the features.

    def parse_line(line):
        lattice = create_lattice(line)
        assert tagger.parse(lattice)
        return [(node.surface, node.feature) for _, node in lattice]

    return parse_line


def find_differing_lines(segmenter, parse_with_mecab, lines):
    batch = segmenter.segment_batch(lines)
    rows = batch.features.format_raw_rows(batch.entry).tolist()
    return [
        line
        for line, surfaces, start, stop in zip(
            lines, batch.surfaces(), batch.offsets, batch.offsets[1:], strict=False
        )
        if list(zip(surfaces, rows[start:stop], strict=True)) != parse_with_mecab(line)
    ]
