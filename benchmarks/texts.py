"""Benchmark input: a user's file, or distinct sentences from Debian's documentation."""

import gzip
import html
import random
import re
import subprocess
import tempfile
from itertools import accumulate, islice, takewhile
from pathlib import Path

from kugiri.text.files import decode_text, read_bytes, split_lines

CACHE_DIRECTORY = Path("build/benchmarks")
CORPUS_CHARACTERS = 2_000_000
DICTIONARIES = {
    "ja": ["ipadic", "unidic", "sudachi"],
    "ko": ["ko-dic"],
    "zh": ["jieba", "cc-cedict"],
}
PACKAGES = {
    "ja": ["debian-reference-ja", "manpages-ja", "manpages-ja-dev", "libreoffice-help-ja"],
    "ko": ["debian-faq-ko", "libreoffice-help-ko"],
    "zh": ["debian-reference-zh-cn", "manpages-zh", "libreoffice-help-zh-cn", "fortunes-zh"],
}
SCRIPTS = {"ko": "[가-힣]", "ja": "[ぁ-ヶ]", "zh": "[一-鿿]"}


def decode_lines(data, path):
    """Return the lines of `data`, the UTF-8 content of the file `path`."""
    return split_lines(decode_text(data, str(path), "utf-8", "convert the file to UTF-8"))


def read_lines(path):
    return decode_lines(read_bytes(path), path)


def detect_language(lines):
    sample = "".join(lines[:2000])
    counts = {name: len(re.findall(script, sample)) for name, script in SCRIPTS.items()}
    return next((name for name in ("ko", "ja") if counts[name] * 5 > counts["zh"]), "zh")


def load_text_file(path):
    """Return {language: {file stem: lines}}. Lines are not repeated, which would favor caches."""
    lines = [line for line in read_lines(path) if line.strip()]
    if not lines:
        raise SystemExit(f"{path} has no text")
    return {detect_language(lines): {path.stem: take_lines(lines, 5 * CORPUS_CHARACTERS)}}


def load_debian_texts(language):
    """Return lines by kind: prose has under 10% ASCII alphanumerics, and technical over 25%."""
    path = CACHE_DIRECTORY / f"{language}.txt"
    if not path.exists():
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(_download_sentences(language)), "utf-8")
    lines_by_kind = {"prose": [], "technical": []}
    for line in path.read_text("utf-8").split("\n"):
        ascii_ratio = len(re.findall("[A-Za-z0-9]", line)) / len(line)
        if not 0.1 <= ascii_ratio <= 0.25:
            lines_by_kind["prose" if ascii_ratio < 0.1 else "technical"].append(line)
    return {kind: take_lines(lines, CORPUS_CHARACTERS) for kind, lines in lines_by_kind.items()}


def take_lines(lines, max_chars):
    pairs = accumulate(lines, lambda last, line: (last[0] + len(line), line), initial=(0, ""))
    return [line for _, line in takewhile(lambda pair: pair[0] <= max_chars, pairs)][1:]


def sample_texts(lines, size, count):
    """Return up to `count` texts of `size` characters, each starting at a different line."""
    samples = ("".join(lines[i : i + size])[:size] for i in range(0, len(lines), 1 + size // 30))
    return list(islice((text for text in samples if len(text) == size), count))


def _download_sentences(language):
    sentences = set()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        subprocess.run(
            ["apt-get", "download", "-qq", *PACKAGES[language]], cwd=directory, check=True
        )
        for package in directory.glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, directory / "files"], check=True)
        for path in (directory / "files").rglob("*"):
            if path.is_file() and not path.is_symlink():
                sentences.update(_extract_sentences(path, SCRIPTS[language]))
    ordered = sorted(sentences)
    random.Random(0).shuffle(ordered)
    return ordered


def _extract_sentences(path, script):
    if path.suffix == ".html":
        text = re.sub(r"\s+", " ", path.read_text("utf-8", "replace"))
        text = re.sub(r"</(p|td|li|h\d|div|title|dt)>", "\n", text)
        text = html.unescape(re.sub("<[^>]*>", "", text))
    elif path.suffix == ".gz" and "man" in path.parts:
        text = gzip.decompress(path.read_bytes()).decode("utf-8", "replace")
        text = re.sub(r"\\f.|\\\(..|\\.", "", re.sub(r"(?m)^\.[BIR]+ ", "", text))
        text = re.sub(r"(?m)^[.'].*", "\0", text).replace("\n", "").replace("\0", "\n")
    elif "fortunes" in path.parts and not path.suffix:
        text = re.sub(r"\x1b\[[\d;]*m", "", path.read_text("utf-8", "replace"))
    else:
        return []
    pieces = (" ".join(piece.split()) for piece in re.split(r"\n|(?<=。)|(?<=다\.) ", text))
    return [
        piece for piece in pieces if 10 <= len(piece) <= 300 and len(re.findall(script, piece)) >= 4
    ]
