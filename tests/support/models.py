"""Random toy dictionaries and real dictionaries, with the interface that `Oracle` reads."""

import functools
import random

from kugiri import load_dictionary
from kugiri_builder.compiler import compile_dictionary
from kugiri_formats.layout import ENTRY
from tests.support.oracle import Row

TOY_CHARACTERS = {
    " ": ["SPACE"],
    "\t": ["SPACE"],
    "\n": ["SPACE"],
    "a": ["LATIN"],
    "b": ["LATIN"],
    "山": ["KANJI"],
    "川": ["KANJI"],
    "一": ["NUMBER", "KANJI"],
    "1": ["NUMBER"],
    "、": ["MARK"],
    "〇": ["MARK", "NUMBER"],
}
TOY_ALPHABET = "aaabb山山川一1、〇😀  "
TOY_TAGS = ["N", "V", "J", "J+V"]


class ToyModel:
    """A random dictionary with few context ids and few distinct costs, so that ties are common."""

    def __init__(self, seed, max_homographs=3):
        rng = self.rng = random.Random(seed)
        self.right_id_count, self.left_id_count = rng.randint(1, 4), rng.randint(1, 4)
        self.cost_unit = rng.choice([1, 1000])
        self.matrix = {
            (right_id, left_id): rng.randint(-2, 2) * self.cost_unit
            for right_id in range(self.right_id_count)
            for left_id in range(self.left_id_count)
        }
        names = ["DEFAULT", "SPACE", "LATIN", "KANJI", "NUMBER", "MARK"]
        # Each value is char.def's (INVOKE, GROUP, LENGTH).
        self.categories = {
            name: (rng.randint(0, 1), rng.randint(0, 1), rng.randint(0, 3)) for name in names
        }
        self.row_count = 0
        self.unknown_rows = {name: self.generate_rows(max_homographs) for name in names}
        surfaces = {self.generate_text(rng.randint(1, 4)).lstrip() for _ in range(30)} - {""}
        self.words = {surface: self.generate_rows(max_homographs) for surface in sorted(surfaces)}
        self.max_surface_length = 4

    def generate_text(self, length, alphabet=TOY_ALPHABET):
        return "".join(self.rng.choices(alphabet, k=length))

    def generate_rows(self, max_count):
        """Return 1 to `max_count` random rows, whose details differ from those of all others."""
        rows = []
        for _ in range(self.rng.randint(1, max_count)):
            self.row_count += 1
            ids = self.rng.randrange(self.left_id_count), self.rng.randrange(self.right_id_count)
            details = self.rng.choice(TOY_TAGS), f"row{self.row_count}"
            rows.append(Row(*ids, self.rng.randint(-1, 4) * self.cost_unit, details))
        return rows

    def look_up_rows(self, surface):
        return self.words.get(surface, [])

    def get_categories(self, char):
        return TOY_CHARACTERS.get(char, ["DEFAULT"])

    def get_connection_cost(self, right_id, left_id):
        return self.matrix[right_id, left_id]

    def compile(self, directory):
        """Write the source files under `directory`, compile them, and return the artifact path."""

        def format_rows(rows_by_surface):
            return [
                ",".join(map(str, [surface, *row[:3], *row.details]))
                for surface, rows in rows_by_surface.items()
                for row in rows
            ]

        files = {
            "words.csv": format_rows(self.words),
            "unk.def": format_rows(self.unknown_rows),
            "matrix.def": [f"{self.right_id_count} {self.left_id_count}"]
            + [f"{right_id} {left_id} {cost}" for (right_id, left_id), cost in self.matrix.items()],
            "char.def": [
                f"{name} {invoke} {group} {length}"
                for name, (invoke, group, length) in self.categories.items()
            ]
            + [f"0x{ord(char):04X} {' '.join(names)}" for char, names in TOY_CHARACTERS.items()],
        }
        source_directory = directory / "source"
        source_directory.mkdir(parents=True)
        for name, lines in files.items():
            (source_directory / name).write_text("\n".join(lines) + "\n", "utf-8")
        compile_dictionary(source_directory, directory / "toy")
        return directory / "toy"


class RealModel:
    """An installed dictionary, read without the search kernels."""

    def __init__(self, name):
        dictionary = self.dictionary = load_dictionary(name)
        self.max_surface_length = dictionary.metadata["counts"]["longest_surface"]
        self.categories = {
            category["name"]: (category["invoke"], category["group"], category["length"])
            for category in dictionary.metadata["categories"]
        }
        offsets, entries = dictionary.arrays["unknown.first_entry"], dictionary.arrays["entries"]
        self.unknown_rows = {
            name: [
                Row(*entries.view(ENTRY).item(entry), dictionary.features.get_row(entry))
                for entry in range(offsets[index], offsets[index + 1])
            ]
            for index, name in enumerate(self.categories)
        }
        self.look_up_rows = functools.cache(self._look_up_rows)
        self.get_categories = functools.cache(self._get_categories)

    def _look_up_rows(self, surface):
        if not self.dictionary.complete(surface[:3], 1):
            return []
        return [Row(*entry[1:]) for entry in self.dictionary.lookup(surface)]

    def _get_categories(self, char):
        """Return the names of the categories of `char`, with the primary category first."""
        arrays, names = self.dictionary.arrays, list(self.categories)
        char_class = arrays["chars.class"].take(ord(char), mode="clip")
        mask, primary = arrays["chars.mask"][char_class], names[arrays["chars.primary"][char_class]]
        others = [name for bit, name in enumerate(names) if mask >> bit & 1 and name != primary]
        return [primary, *others]

    def get_connection_cost(self, right_id, left_id):
        return self.dictionary.arrays["matrix"].item(left_id, right_id)
