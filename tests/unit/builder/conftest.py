"""A minimal source dictionary, into which each test introduces one change."""

import shutil
import subprocess
from pathlib import Path

import pytest

from kugiri_builder.compiler import compile_dictionary
from kugiri_builder.convert.export import export_sources
from kugiri_builder.errors import SourceErrorGroup

FILES = {
    "lex.csv": (
        "猫,1,2,500,名詞,ネコ\n"
        "が,0,1,100,助詞,ガ\n"
        "猫,0,0,500,動詞,\n"
        '"1,000",1,1,-20,数,"セン,ゼロ"\n'
        '"""",1,1,30,記号,"*"\n'
        'a"b,1,1,40,記号,c"d\n'
        "猫舌,1,2,900,名詞,ネコジタ\n"
    ),
    # Three right ids and two left ids.
    "matrix.def": "3 2\n0 0 0\n0 1 1\n1 0 10\n1 1 11\n2 0 -20\n2 1 21\n",
    "char.def": (
        "DEFAULT 0 1 0\nSPACE 0 1 0\nKANJI 0 0 2 # comment\nALPHA 1 1 0\n"
        "0x0020 SPACE\n0x0061..0x007A ALPHA\n0x4E00..0x9FFF KANJI\n0x4E00 ALPHA KANJI\n"
    ),
    "unk.def": "KANJI,1,1,9000,名詞\nDEFAULT,0,0,5000,記号\nSPACE,0,0,0,空白\nALPHA,1,1,800,名詞\n",
    "dicrc": "; comment\ncost-factor = 800\nbos-feature = BOS/EOS\nnode-format-w = %m \n",
}


class SourceDirectory:
    def __init__(self, root):
        self.root, self.directory, self.output = root, root / "source", root / "out"
        self.directory.mkdir()
        for name, text in FILES.items():
            self.write(name, text)

    def read(self, name):
        return (self.directory / name).read_text("utf-8")

    def write(self, name, text, encoding="utf-8"):
        (self.directory / name).write_bytes(text.encode(encoding))

    def append(self, name, text):
        self.write(name, self.read(name) + text)

    def build(self, **options):
        return compile_dictionary(self.directory, self.output, **options)

    def build_expecting_errors(self, **options):
        """Assert that the build fails without writing output, and return the error message."""
        with pytest.raises(SourceErrorGroup) as raised:
            self.build(**options)
        assert not self.output.exists()
        return str(raised.value)

    def read_exported_lines(self, name):
        """Export the built artifact, and return the lines of the source file `name`."""
        directory = self.root / "exported"
        directory.mkdir(exist_ok=True)
        export_sources(self.output, directory)
        return (directory / name).read_text("utf-8").splitlines()


@pytest.fixture
def source(tmp_path):
    return SourceDirectory(tmp_path)


@pytest.fixture
def compile_with_mecab(tmp_path):
    program = shutil.which("mecab-dict-index") or "/usr/lib/mecab/mecab-dict-index"
    if not Path(program).exists():
        pytest.skip("mecab-dict-index is not installed")

    def compile_directory(directory, charset="utf-8", source_charset="utf-8"):
        output = tmp_path / f"mecab-{charset}"
        output.mkdir()
        command = [program, "-d", directory, "-o", output, "-f", source_charset, "-t", charset]
        subprocess.run(command, check=True, capture_output=True)
        shutil.copy(directory / "dicrc", output)
        return output

    return compile_directory
