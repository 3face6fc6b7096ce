"""Download a URL. This is separate from `download`, because its imports take 20 ms."""

import base64
import http.client
import logging
import re
import shutil
import string
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from kugiri_builder.directories import create_output_file
from kugiri_builder.errors import BuildError
from kugiri_builder.fetch.download import (
    LOCAL_SOURCE_HINT,
    check_hash,
    get_cache_path,
    get_url_file_name,
    split_url,
)
from kugiri_formats.reader import compute_sha256

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 60
_RETRY_DELAYS_SECONDS = (1.0, 2.0, 4.0)
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|head)\b", re.IGNORECASE)


def fetch_url(url: str, expected_sha256: str, cache: Path) -> Path:
    """Return the path of the cached download of `url`. `expected_sha256` may be empty."""
    target = get_cache_path(url, cache)
    if target.is_file() and (
        not expected_sha256 or compute_sha256(target) == expected_sha256.lower()
    ):
        return target
    request, name = _build_request(url), get_url_file_name(url)
    log.info("fetching %s", name)
    with create_output_file(target) as temporary_path:
        _download_with_retries(request, temporary_path, name)
        with temporary_path.open("rb") as stream:
            if _HTML_START.match(stream.read(1024)):
                raise BuildError(
                    f"cannot download {name}: the server sent an HTML page, such as a sign-in "
                    f"form; give the direct URL of the file, {LOCAL_SOURCE_HINT}"
                )
        check_hash(temporary_path, expected_sha256, name)
    return target


def _build_request(url: str) -> urllib.request.Request:
    """Percent-encode `url` as a browser does, and move its `user:token@` to a header."""
    parts = split_url(url)
    credentials, _, host = parts.netloc.rpartition("@")
    path, query = (
        urllib.parse.quote(part, string.punctuation, errors="surrogateescape")
        for part in (parts.path, parts.query)
    )
    request = urllib.request.Request(urllib.parse.urlunsplit((parts.scheme, host, path, query, "")))
    if credentials:
        user, _, password = credentials.partition(":")
        token = base64.b64encode(urllib.parse.unquote_to_bytes(f"{user}:{password}")).decode()
        request.add_unredirected_header("Authorization", f"Basic {token}")
    return request


def _download_with_retries(request: urllib.request.Request, target: Path, name: str) -> None:
    for delay in (*_RETRY_DELAYS_SECONDS, None):
        try:
            with (
                urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response,
                target.open("wb") as stream,
            ):
                shutil.copyfileobj(response, stream)
                if response.length:
                    raise http.client.IncompleteRead(b"", response.length)
            return
        except (OSError, ValueError, http.client.HTTPException) as error:
            if delay is None or not _is_transient(error):
                raise BuildError(
                    f"cannot download {name}: {error}; check the address, your network and "
                    f"the free disk space, {LOCAL_SOURCE_HINT}"
                ) from None
            retry_after = getattr(error, "headers", {}).get("Retry-After", "")
            if retry_after.isdecimal():
                delay = min(float(retry_after), _TIMEOUT_SECONDS)
            log.info("%s: %s; retrying in %g s", name, error, delay)
            time.sleep(delay)


def _is_transient(error: Exception) -> bool:
    if isinstance(error, urllib.error.HTTPError):
        return error.code in _TRANSIENT_STATUSES
    cause = error.reason if isinstance(error, urllib.error.URLError) else error
    return isinstance(cause, ConnectionResetError | TimeoutError | http.client.IncompleteRead)
