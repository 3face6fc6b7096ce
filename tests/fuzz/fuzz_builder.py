"""Fuzz one of the builder's parsers with atheris. Not part of the test suite.

    pip install atheris
    python tests/fuzz/fuzz_builder.py lex.csv -max_total_time=60

The target is one file of a minimal dictionary. Each input replaces it, and the dictionary is built.
The result must be a valid artifact or a KugiriError; libFuzzer reports hangs and large allocations.
The compiled targets need mecab-dict-index, to create their seed input.
"""

import contextlib
import logging
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["kugiri_builder", "kugiri_formats"]):
    from kugiri_builder.compiler import compile_dictionary
    from kugiri_builder.convert.unpack import unpack_dictionary
    from kugiri_formats.errors import KugiriError
    from kugiri_formats.verification import verify_artifact

SOURCES = {
    "lex.csv": '猫,1,0,500,名詞,ネコ\n"1,""",0,1,-2,数,"a,b"\n猫舌,1,1,9,名詞,\n',
    "matrix.def": "2 2\n0 0 0\n0 1 -1\n1 0 10\n1 1 11\n",
    "char.def": "DEFAULT 0 1 0\nSPACE 0 1 0 # c\nK 1 0 2\n0x0020 SPACE\n0x4E00..0x9FFF K SPACE\n",
    "unk.def": "DEFAULT,0,0,5,記号\nSPACE,0,0,0,空白\nK,1,1,8,名詞\n",
    "dicrc": "; c\ncost-factor = 800\nbos-feature = BOS\nconfig-charset = utf-8\n",
    "pos-id.def": "名詞 1\n* 2\n",
    "hmm.def": "start B -0.3\ntransition B E -0.5\nemission B 0x4E00 -3.7\n",
}
COMPILED = ["sys.dic", "unk.dic", "matrix.bin", "char.bin"]
LIMITS = ["-timeout=10", "-rss_limit_mb=2048", "-malloc_limit_mb=512", "-print_final_stats=1"]


def fix_size_field(data):
    """Recompute the size field at the start of a .dic, which most mutations would invalidate."""
    return struct.pack("<I", len(data) ^ 0xEF718F77) + data[4:] if len(data) >= 4 else data


def run_fuzzer(target, options, root):
    sources, compiled, corpus = root / "sources", root / "compiled", root / "corpus"
    for directory in (sources, compiled, corpus):
        directory.mkdir()
    for name, text in SOURCES.items():
        (sources / name).write_text(text, "utf-8")
    if target in COMPILED:
        program = shutil.which("mecab-dict-index") or "/usr/lib/mecab/mecab-dict-index"
        command = [program, "-d", sources, "-o", compiled, "-f", "utf-8", "-t", "utf-8"]
        subprocess.run(command, check=True, capture_output=True)
    path = (compiled if target in COMPILED else sources) / target
    shutil.copy(path, corpus)

    def build_from_input(data):
        path.write_bytes(fix_size_field(data) if target.endswith(".dic") else data)
        built = False
        with contextlib.suppress(KugiriError):
            if target in COMPILED:
                unpack_dictionary(compiled, sources)
            built = compile_dictionary(sources, root / "artifact")
        if built:
            verify_artifact(root / "artifact")

    atheris.Setup([sys.argv[0], str(corpus), *LIMITS, *options], build_from_input)
    atheris.Fuzz()


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in [*SOURCES, *COMPILED]:
        sys.exit(f"{__doc__}\nTargets: {' '.join([*SOURCES, *COMPILED])}")
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        run_fuzzer(sys.argv[1], sys.argv[2:], Path(scratch))
