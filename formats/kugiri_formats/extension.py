"""Split an artifact into its base and its extension. See docs/format.md.

An *extension* is a compiled user dictionary that is stored inside a system artifact. The *base* is
everything else, and is a complete artifact of format 1.
"""

from kugiri_formats.layout import EXTENSION_FILE, EXTENSION_PREFIX, FORMAT_VERSION, Arrays
from kugiri_formats.metadata import Metadata


def get_base(metadata: Metadata, arrays: Arrays) -> tuple[Metadata, Arrays]:
    """Return the metadata and arrays of a system artifact without its extension, if it has one."""
    base = metadata.copy()
    base.pop("extension", None)
    base["format_version"] = FORMAT_VERSION
    base["files"] = {
        name: file for name, file in base["files"].items() if not name.startswith(EXTENSION_FILE)
    }
    return base, {name: arrays[name] for name in arrays if not name.startswith(EXTENSION_PREFIX)}


def get_extension(metadata: Metadata, arrays: Arrays) -> tuple[Metadata, Arrays]:
    """Return the metadata and arrays of the extension, as those of an artifact of kind "user"."""
    user = metadata.copy()
    extension = user.pop("extension")
    user["kind"] = "user"
    user["counts"], user["frequencies"] = extension["counts"], extension["frequencies"]
    return user, {
        name.removeprefix(EXTENSION_PREFIX): array
        for name, array in arrays.items()
        if name.startswith(EXTENSION_PREFIX)
    }
