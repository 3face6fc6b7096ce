import functools
import hashlib
import http.server
import io
import logging
import os
import sys
import tarfile
import threading
import zipfile

import pytest
import zstandard

from kugiri_builder.errors import BuildError
from kugiri_builder.fetch import archives, http_client
from kugiri_builder.fetch.download import fetch_package
from kugiri_builder.fetch.http_client import fetch_url
from kugiri_builder.pipeline import build_recipe, compile_source
from kugiri_builder.recipe import Recipe

pytestmark = pytest.mark.quick


def build_archive_bytes(kind, files):
    buffer = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return buffer.getvalue()
    with tarfile.open(fileobj=buffer, mode="w" if kind == "zst" else f"w:{kind}") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            if isinstance(data, str):
                info.type, info.linkname, data = tarfile.SYMTYPE, data, b""
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return zstandard.compress(buffer.getvalue()) if kind == "zst" else buffer.getvalue()


@pytest.fixture
def files(source):
    source_files = {
        f"dic-1.0/src/{path.name}": path.read_bytes() for path in source.directory.iterdir()
    }
    return {"dic-1.0/COPYING": b"free", **source_files}


@pytest.fixture
def requests():
    """The path and the Authorization header of each request that `server` received."""
    return []


@pytest.fixture
def server(tmp_path, requests, monkeypatch):
    monkeypatch.setattr(http_client, "_RETRY_DELAYS_SECONDS", (0, 0, 0))

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["Authorization"]))
            if self.path.startswith("/busy") and len(requests) < 3:
                return self.send_error(503)
            if self.path == "/moved":
                self.send_response(302)
                self.send_header("Location", "/file")
                return self.end_headers()
            if self.path != "/truncated":
                return super().do_GET()
            self.send_response(200)
            self.send_header("Content-Length", "100")
            self.end_headers()
            self.wfile.write(b"half")

    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as http_server:
        threading.Thread(target=http_server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{http_server.server_port}"
        http_server.shutdown()


@pytest.mark.parametrize("kind", ["zip", "gz", "xz", "zst", ""])
def test_archive_builds_like_directory_and_includes_licence(source, files, kind):
    (archive := source.root / "dic").write_bytes(data := build_archive_bytes(kind, files))
    metadata = compile_source(str(archive), source.root / "again")
    assert metadata["files"] == source.build()["files"]
    assert metadata["notices"] == {"COPYING": "free"}
    assert metadata["source"] == {"name": "dic", "sha256": hashlib.sha256(data).hexdigest()}


@pytest.mark.parametrize("kind", ["zip", "gz", "zst"])
def test_truncated_archive_is_rejected(source, files, kind):
    data = build_archive_bytes(kind, files | {"dic-1.0/src/more.csv": os.urandom(300_000)})
    (archive := source.root / "dic").write_bytes(data[: len(data) // 2])
    with pytest.raises(BuildError, match="complete tar, zip"):
        compile_source(str(archive), source.output)


@pytest.mark.parametrize("kind", ["zip", "gz"])
@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "..\\escaped", "{root}/escaped"])
def test_extraction_rejects_path_traversal(tmp_path, kind, name):
    (archive := tmp_path / "dic").write_bytes(
        build_archive_bytes(kind, {name.format(root=tmp_path): b"x"})
    )
    with pytest.raises(BuildError, match="outside the output directory"):
        archives.extract_archive(archive, tmp_path / "inside", "dic")
    assert list(tmp_path.iterdir()) == [archive]


def test_tar_truncated_between_members_is_rejected(tmp_path):
    (archive := tmp_path / "dic").write_bytes(
        build_archive_bytes("", {"a.csv": b"x", "b.csv": b"y"})[:1024]
    )
    with pytest.raises(BuildError, match="complete tar"):
        archives.extract_archive(archive, tmp_path / "inside", "dic")


def test_symlinks_are_not_extracted(tmp_path):
    (archive := tmp_path / "dic").write_bytes(
        build_archive_bytes("gz", {"link": str(tmp_path), "link/file": b"x"})
    )
    archives.extract_archive(archive, tmp_path / "inside", "dic")
    assert not (tmp_path / "file").exists()
    assert (tmp_path / "inside/link/file").exists()


def test_archive_over_size_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 10)
    (archive := tmp_path / "dic").write_bytes(build_archive_bytes("gz", {"big": bytes(11)}))
    with pytest.raises(BuildError, match="unpack it yourself"):
        archives.extract_archive(archive, tmp_path / "inside", "dic")


def test_a_url_builds_and_only_its_file_name_is_recorded(source, files, server):
    (source.root / "dic.zip").write_bytes(build_archive_bytes("zip", files))
    assert (
        compile_source(f"{server}/dic.zip?token=secret", source.output)["source"]["name"]
        == "dic.zip"
    )


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("absent", "404.*check the address"),
        ("truncated", "cannot download truncated"),
        ("file", "expected 000"),
    ],
)
def test_failed_download_gives_hint_and_is_not_cached(tmp_path, server, path, message):
    (tmp_path / "file").write_bytes(b"x")
    with pytest.raises(BuildError, match=message):
        fetch_url(f"{server}/{path}", "0" * 64, tmp_path / "cache")
    assert not list((tmp_path / "cache").glob("url-*"))


@pytest.fixture
def sdist(tmp_path, monkeypatch):
    """Make one sdist the only package visible to pip. Its setup.py creates the file `ran`."""
    setup = f"open({str(tmp_path / 'ran')!r}, 'w')".encode()
    (tmp_path / "words-1.0.tar.gz").write_bytes(
        build_archive_bytes("gz", {"words-1.0/setup.py": setup})
    )
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())


@pytest.mark.parametrize(
    ("version", "hint"),
    [("1.0", "not the one that the recipe pins"), ("2.0", "check your network")],
)
def test_mismatched_or_missing_package_gives_hint_without_running_setup_py(
    tmp_path, sdist, version, hint
):
    with pytest.raises(BuildError, match=f"{hint}.*--source"):
        fetch_package(
            {"package": "words", "version": version, "sha256": "0" * 64}, tmp_path / "cache"
        )
    assert not (tmp_path / "ran").exists()


def test_missing_pip_error_suggests_ensurepip(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pip", None)
    with pytest.raises(BuildError, match="ensurepip") as raised:
        fetch_package({"package": "words", "version": "1", "sha256": "0" * 64}, tmp_path)
    assert "network" not in str(raised.value)


def test_symlinked_lexicon_file_is_rejected(tmp_path):
    (archive := tmp_path / "dic").write_bytes(build_archive_bytes("gz", {"more.csv": "words"}))
    with pytest.raises(BuildError, match=r"'more\.csv' as a link"):
        archives.extract_archive(archive, tmp_path / "inside", "dic")


@pytest.mark.parametrize("kind", ["html", "text", "truncated", "unrelated"])
def test_unusable_download_without_hash_is_evicted(source, files, server, kind):
    archive = build_archive_bytes("gz", files)
    (source.root / "dic").write_bytes(
        {
            "html": b"\n<!DOCTYPE html><title>Sign in</title>",
            "text": b'{"error": "sign in"}',
            "truncated": archive[: len(archive) // 2],
            "unrelated": build_archive_bytes("zip", {"README": b"moved"}),
        }[kind]
    )
    arguments = Recipe(source=f"{server}/dic"), source.root / "build", source.root / "dist"
    with pytest.raises(BuildError):
        build_recipe(*arguments)
    (source.root / "dic").write_bytes(archive)
    assert build_recipe(*arguments).exists()


def test_only_transient_errors_are_retried(tmp_path, server, requests):
    (tmp_path / "busy").write_bytes(b"x")
    assert fetch_url(f"{server}/busy", "", tmp_path / "cache").read_bytes() == b"x"
    with pytest.raises(BuildError, match="404"):
        fetch_url(f"{server}/absent", "", tmp_path / "cache")
    assert [path for path, _ in requests] == ["/busy"] * 3 + ["/absent"]


def test_upper_case_hash_matches_cached_download(tmp_path, server, requests):
    (tmp_path / "file").write_bytes(b"x")
    sha256 = hashlib.sha256(b"x").hexdigest().upper()
    for _ in range(2):
        fetch_url(f"{server}/file", sha256, tmp_path / "cache")
    assert len(requests) == 1
    (tmp_path / f"words-1-{sha256[:12].lower()}").write_bytes(b"x")
    recipe = Recipe(packages=[{"package": "words", "version": "1", "sha256": sha256}])
    assert fetch_package(recipe.packages[0], tmp_path).read_bytes() == b"x"


@pytest.mark.parametrize("path", ["辞書 v2.zip?版=1", "%E8%BE%9E%E6%9B%B8%20v2.zip"])
def test_url_may_contain_japanese_and_spaces(source, files, server, path):
    (source.root / "辞書 v2.zip").write_bytes(build_archive_bytes("zip", files))
    assert compile_source(f"{server}/{path}", source.output)["source"]["name"] == "辞書 v2.zip"


@pytest.mark.parametrize("encoding", ["cp932", "utf-8"])
def test_zip_member_names_need_no_utf8_flag(tmp_path, encoding):
    name = "一覧表.csv".encode(encoding)  # In CP932, the second byte of 表 is a backslash.
    placeholder = "x" * len(name)
    data = build_archive_bytes("zip", {placeholder: b"x"}).replace(placeholder.encode(), name)
    (tmp_path / "dic").write_bytes(data)
    archives.extract_archive(tmp_path / "dic", tmp_path / "inside", "dic")
    assert os.listdir(tmp_path / "inside") == ["一覧表.csv"]  # noqa: PTH208


def test_credentials_are_sent_only_to_the_first_url(tmp_path, server, requests):
    (tmp_path / "file").write_bytes(b"x")
    fetch_url(server.replace("//", "//user:s%40cret@") + "/moved", "", tmp_path / "cache")
    assert requests == [("/moved", "Basic dXNlcjpzQGNyZXQ="), ("/file", None)]


@pytest.mark.parametrize(
    "template",
    [
        "http://user:secret@{host}/absent.zip",
        "http://secret@{host}",
        "http://user:secret/x@{host}/absent.zip",
        "http://{host}/no such file.zip?token=secret",
        "git+http://user:secret@{host}/dic.git",
    ],
)
def test_messages_omit_credentials(tmp_path, server, caplog, template):
    url = template.format(host=server.removeprefix("http://"))
    with caplog.at_level(logging.INFO), pytest.raises(BuildError) as raised:
        build_recipe(Recipe(source=url), tmp_path / "build", tmp_path / "dist")
    assert "secret" not in str(raised.value) + caplog.text
