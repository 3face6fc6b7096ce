"""The subcommands for user dictionaries: check-user and compile-user."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from kugiri.cli.flags import (
    dictionary_flag,
    normalize_encoding,
    resolve_dictionary_name,
    user_columns_flag,
    user_format_flag,
)
from kugiri.dictionary.loading import load_dictionary
from kugiri.dictionary.string_tables import quote_field
from kugiri.explain.display import escape_unprintable, format_table
from kugiri.segmenter import Segmenter

if TYPE_CHECKING:
    from kugiri.user_dictionary.words import EntryAttributes

_encoding_flag = click.option(
    "--user-encoding",
    "--encoding",
    "encoding",
    type=normalize_encoding,
    metavar="NAME",
    help="[default: utf-8]",
)


@click.command("check-user")
@click.argument("words", type=click.Path(exists=True, path_type=Path))
@dictionary_flag
@_encoding_flag
@user_format_flag
@user_columns_flag
def check_user_words(
    words: Path,
    dictionary: str | None,
    encoding: str | None,
    user_format: str | None,
    user_columns: str | None,
) -> None:
    """Show how the word list WORDS is parsed. Exit with 1 if a word is not segmented as listed."""
    from kugiri.user_dictionary.dictionary import UserDictionary

    system_dictionary = load_dictionary(resolve_dictionary_name(dictionary))
    user_dictionary = UserDictionary(words, encoding, user_format, user_columns)
    format_name, user_words, notes = user_dictionary.parse(system_dictionary)
    click.echo("\n".join([f"format: {format_name}", *map(escape_unprintable, notes)]))
    rows = [
        (surface, attributes.tag, reading, _format_attributes(attributes))
        for surface, reading, attributes in user_words.iter_rows()
    ]
    click.echo(format_table([("word", "tag", "reading", "also given"), *rows]))

    last_attributes = dict(zip(user_words.surfaces, user_words.attributes, strict=True))
    expected = {
        surface: list(attributes.segments) or [surface]
        for surface, attributes in last_attributes.items()
        if attributes.frequency != 0
    }
    segmenter = Segmenter(system_dictionary, user_dictionary=user_dictionary)
    mismatches = [
        (surface, " / ".join(result or ["(no token)"]))
        for surface, result in zip(
            expected, segmenter.segment_batch(expected).surfaces(), strict=True
        )
        if result != expected[surface]
    ]
    match_count = len(expected) - len(mismatches)
    click.echo(f"\nWords that come out whole, standing alone: {match_count:,} of {len(expected):,}")
    if mismatches:
        click.echo(format_table([("word", "comes out as"), *mismatches]))
        click.get_current_context().exit(1)


def _format_attributes(attributes: "EntryAttributes") -> str:
    """Return the attributes that are set, except the tag, which has its own column."""
    values = {
        "frequency": "0, which removes it" if attributes.frequency == 0 else attributes.frequency,
        "left id": attributes.left_id,
        "right id": attributes.right_id,
        "cost": attributes.cost,
        "features": ",".join(map(quote_field, attributes.details)) or None,
        "segments": " / ".join(attributes.segments) or None,
    }
    return "; ".join(f"{name} {value}" for name, value in values.items() if value is not None)


@click.command("compile-user")
@click.argument("words", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@dictionary_flag
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="The output directory."
)
@_encoding_flag
@user_format_flag
@user_columns_flag
def compile_user_words(
    words: Path,
    dictionary: str | None,
    output: Path,
    encoding: str | None,
    user_format: str | None,
    user_columns: str | None,
) -> None:
    """Compile the word list WORDS for one dictionary, so that -u loads it without parsing."""
    from kugiri.user_dictionary.dictionary import UserDictionary

    if words.resolve().is_relative_to(output.resolve()):
        raise click.UsageError(
            f"--output {output} is or contains the word list {words}; choose another directory"
        )
    system_dictionary = load_dictionary(resolve_dictionary_name(dictionary))
    UserDictionary(words, encoding, user_format, user_columns).compile(system_dictionary, output)
