"""NAME.data.txt: text files that an artifact stores unparsed, for the code that knows their use."""

import re
from pathlib import Path

import numpy as np

from kugiri.text.files import decode_text, read_bytes, split_lines
from kugiri_builder.recipe_keys import DATA_NAME_PATTERN
from kugiri_formats.errors import SourceError
from kugiri_formats.layout import DATA_FILE, Arrays, get_data_array_name

DATA_SUFFIX = ".data.txt"


def read_data_files(directory: Path) -> Arrays:
    """Return one array per data file: its text in UTF-8, with LF line ends and no BOM."""
    arrays: Arrays = {}
    for path in sorted(directory.glob(f"[!.]*{DATA_SUFFIX}")):
        if not re.fullmatch(DATA_NAME_PATTERN, name := path.name.removesuffix(DATA_SUFFIX)):
            raise SourceError(path, None, f"the name must match {DATA_NAME_PATTERN}")
        text = decode_text(read_bytes(path), str(path), "utf-8", "save it as UTF-8")
        data = ("\n".join(split_lines(text)).removesuffix("\n") + "\n").encode()
        arrays[get_data_array_name(name)] = np.frombuffer(data, np.uint8)
    return arrays


def list_data_names(arrays: Arrays) -> list[str]:
    prefix = f"{DATA_FILE}."
    return sorted(name.removeprefix(prefix) for name in arrays if name.startswith(prefix))


def write_data_files(directory: Path, arrays: Arrays) -> None:
    for name in list_data_names(arrays):
        (directory / f"{name}{DATA_SUFFIX}").write_bytes(arrays[get_data_array_name(name)].data)
