"""Locate a dictionary by name or path, and share one memory mapping among its users."""

import os
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from weakref import WeakValueDictionary

from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.extension import ExtendedDictionary
from kugiri.errors import DictionaryNotFoundError, OptionError
from kugiri_formats.errors import ArtifactError
from kugiri_formats.layout import ENTRY_POINT_GROUP, METADATA_FILE
from kugiri_formats.reader import read_artifact

DictionarySource = str | os.PathLike[str] | Dictionary

#: `kugiri-build` names a wheel's package with this prefix followed by the dictionary name.
PACKAGE_PREFIX = "kugiri_dict_"
_EMBEDDED_SCHEME = "embedded://"
#: Lindera's names for the dictionaries that Kugiri names differently.
_EMBEDDED_ALIASES = {"embedded://sudachidict": "sudachi"}
_open_dictionaries: WeakValueDictionary[tuple[object, ...], Dictionary] = WeakValueDictionary()
_installed_paths: dict[str, Path] = {}


def installed_dictionaries() -> dict[str, Path]:
    """Return the directory of each installed dictionary, keyed and sorted by name."""
    from importlib.metadata import entry_points

    specs = {entry.name: find_spec(entry.module) for entry in entry_points(group=ENTRY_POINT_GROUP)}
    paths = {name: Path(spec.origin).parent for name, spec in specs.items() if spec and spec.origin}
    return dict(sorted(paths.items()))


def load_dictionary(source: DictionarySource, use_mmap: bool = True) -> Dictionary:
    """Open a system dictionary. Calls with the same arguments share one instance.

    Args:
        source: An installed name (case-insensitive), `embedded://name`, the directory of a built
            dictionary, or a `Dictionary`, which is returned unchanged. A name takes precedence
            over a relative path.
        use_mmap: False reads a dictionary given by path into memory instead of mapping it.

    Returns:
        The `Dictionary`.

    Raises:
        DictionaryNotFoundError: `source` is neither an installed name nor an existing path.
        ArtifactError: The artifact is corrupt, has an unsupported format version, or is a user
            dictionary.
        OptionError: `source` has another type.
    """
    if isinstance(source, Dictionary):
        return source
    if not isinstance(source, str | os.PathLike):
        raise OptionError(f"dictionary must be a name, a path or a Dictionary, not {source!r}")
    if isinstance(source, str) and (installed_path := find_installed_dictionary(source)):
        return _open_shared(installed_path, source, use_mmap=True)
    path = locate_dictionary(source)
    return _open_shared(path, str(path), use_mmap)


def locate_dictionary(source: str | os.PathLike[str]) -> Path:
    """Return the directory for an installed name or a path, or raise DictionaryNotFoundError."""
    if isinstance(source, str) and (installed_path := find_installed_dictionary(source)):
        return installed_path
    if os.path.exists(source):  # noqa: PTH110 (Path.exists raises on an overlong name)
        return Path(source).resolve()
    name = str(source).removeprefix(_EMBEDDED_SCHEME)
    raise DictionaryNotFoundError(
        f"no dictionary {name!r}: it is neither installed nor a directory. "
        f"Installed: {', '.join(installed_dictionaries()) or 'none'}. "
        "To build one, run `make ipadic` (or unidic, ko-dic, cc-cedict, jieba) in a Kugiri "
        "checkout, or `kugiri-build recipe NAME`, and `pip install` the wheel from dist/"
    )


def find_installed_dictionary(source: str) -> Path | None:
    """Return the directory of the installed dictionary named `source`, or None."""
    name = _EMBEDDED_ALIASES.get(source.lower()) or source.removeprefix(_EMBEDDED_SCHEME)
    if Path(name).name != name:
        return None
    name = name.lower()
    if name not in _installed_paths or not _installed_paths[name].exists():
        # Scanning all entry points takes 20 ms, so try the conventional package name first.
        package_name = PACKAGE_PREFIX + name.replace("-", "_")
        spec = find_spec(package_name) if package_name.isidentifier() and "_" not in name else None
        _installed_paths.clear()
        if spec and spec.origin:
            _installed_paths[name] = Path(spec.origin).parent
        else:
            _installed_paths.update(
                {key.lower(): path for key, path in installed_dictionaries().items()}
            )
    return _installed_paths.get(name)


def _open_shared(path: Path, source: str, use_mmap: bool) -> Dictionary:
    metadata_path = path / METADATA_FILE
    # metadata.json contains the hash of every file, so its content identifies the build.
    cache_key = (
        path,
        source,
        use_mmap,
        metadata_path.read_bytes() if metadata_path.is_file() else None,
    )
    dictionary = _open_dictionaries.get(cache_key)
    if dictionary is None:
        artifact = read_artifact(path, use_mmap=use_mmap)
        if artifact.metadata["kind"] != "system":
            raise ArtifactError(f"{path} is a user dictionary; pass it as user_dictionary=")
        dictionary_type = ExtendedDictionary if "extension" in artifact.metadata else Dictionary
        dictionary = _open_dictionaries[cache_key] = dictionary_type(
            artifact, partial(load_dictionary, source, use_mmap)
        )
    return dictionary
