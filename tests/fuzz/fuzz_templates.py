"""Fuzz the output templates: every template either raises a KugiriError or prints valid UTF-8.

Run it with atheris installed: python tests/fuzz/fuzz_templates.py -max_total_time=60
"""

import sys

import atheris

with atheris.instrument_imports(include=["kugiri"]):
    from kugiri import KugiriError, Segmenter
    from kugiri.cli.batches import BestPathAnalyzer, NBestAnalyzer
    from kugiri.cli.formatting.formats import TEMPLATE_KINDS, build_output_format
    from kugiri.cli.formatting.render import Renderer

# The parser is a regular expression, which gives the fuzzer no coverage to follow.
TEMPLATE_FRAGMENTS = [
    *(f"%{code}" for code in "%mMHSLshtcP"),
    *(f"%p{code}" for code in [*"SselLbwCnci", "hl", "hr"]),
    *("%f[0]", "%f[8,7]", "%F-[0,1,2]", "%F\0[0,1]", "%f[", "%F", *"%\\[],09nts\0東"),
]
TEXT_FRAGMENTS = ["東京に", "住む", "xyz", " ", "\t", "\n", "\r", "\0", "😀", '"', "*"]
SEGMENTER = Segmenter("ipadic")
ANALYZERS = BestPathAnalyzer(SEGMENTER, None), NBestAnalyzer(SEGMENTER, None, 2, False, None)


def generate_string(provider, fragments):
    selected = [
        provider.PickValueInList(fragments)
        if provider.ConsumeIntInRange(0, 15) < 15
        else provider.ConsumeUnicodeNoSurrogates(2)
        for _ in range(provider.ConsumeIntInRange(0, 6))
    ]
    return "".join(selected)


def render_lines(output_format, analyzer, line_batches):
    renderer, blocks, line_count = Renderer(output_format, is_filtered=False), [], 0
    for lines in line_batches:
        for batch in analyzer.analyze_lines(lines, line_count + 1):
            blocks += renderer.render_batch(batch)
        line_count += len(lines)
    return b"".join(blocks).decode()


def check_templates(data):
    provider = atheris.FuzzedDataProvider(data)
    nbest, lines = provider.ConsumeBool(), generate_string(provider, TEXT_FRAGMENTS).split("\n")
    templates = {
        kind: generate_string(provider, TEMPLATE_FRAGMENTS)
        for kind in TEMPLATE_KINDS
        if provider.ConsumeBool()
    }
    try:
        output_format = build_output_format(SEGMENTER.dictionary, None, templates, nbest=nbest)
    except KugiriError:
        return
    batched_output = render_lines(output_format, ANALYZERS[nbest], [lines])
    assert batched_output == render_lines(
        output_format, ANALYZERS[nbest], [[line] for line in lines]
    )


if __name__ == "__main__":
    atheris.Setup(sys.argv, check_templates)
    atheris.Fuzz()
