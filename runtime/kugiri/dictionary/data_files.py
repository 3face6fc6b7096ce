"""Read the text files that a recipe stores in a dictionary, such as jieba's IDF table."""

from kugiri.dictionary.dictionary import Dictionary
from kugiri_formats.errors import ArtifactError
from kugiri_formats.layout import DATA_FILE, get_data_array_name
from kugiri_formats.reader import REBUILD_HINT


def read_data_file(dictionary: Dictionary, name: str) -> str:
    """Return the text of the data file `name`. Raise ArtifactError if it is missing or corrupt."""
    if (array := dictionary.arrays.get(get_data_array_name(name))) is None:
        raise ArtifactError(
            f"version {dictionary.metadata['version']} of the dictionary {dictionary.name} has no "
            f"data file {name!r}; {REBUILD_HINT} from a recipe that has it"
        )
    dictionary.check_hashes(DATA_FILE)
    return str(array.data, "utf-8", "replace")
