"""The subcommands that read dictionaries: lookup, info, verify and list."""

import json

import click

from kugiri.backend.engines import choose_engine
from kugiri.cli.flags import decode_argument, dictionary_flag, resolve_dictionary_name
from kugiri.cli.formatting.formats import get_default_format_name, list_format_names
from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.extension import ExtendedDictionary
from kugiri.dictionary.loading import installed_dictionaries, load_dictionary, locate_dictionary
from kugiri.dictionary.string_tables import quote_field
from kugiri.explain.display import escape_unprintable, format_table
from kugiri_formats.errors import ArtifactError


@click.command("lookup")
@click.argument("words", nargs=-1, required=True, type=decode_argument)
@dictionary_flag
@click.option("--prefix", is_flag=True, help="Find the surfaces that start with each word.")
@click.option("--similar", is_flag=True, help="Find spelling variants (ヶ and ケ, 髙 and 高).")
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Print at most N surfaces per word."
)
@click.option("--surfaces", is_flag=True, help="Print each surface once, without its entries.")
def lookup_words(
    words: tuple[str, ...],
    dictionary: str | None,
    prefix: bool,
    similar: bool,
    limit: int | None,
    surfaces: bool,
) -> None:
    """Print the dictionary entries for WORDS as CSV. Exit with 1 if a word has no entry."""
    if prefix and similar:
        raise click.UsageError("--prefix and --similar are mutually exclusive")
    system_dictionary = load_dictionary(resolve_dictionary_name(dictionary))
    missing_words = []
    for word in words:
        if prefix:
            matches = system_dictionary.complete(word, limit)
        elif similar:
            matches = system_dictionary.similar(word)[:limit]
        else:
            matches = [word] if word in system_dictionary else []
        if not matches:
            missing_words.append(word)
        for surface in matches:
            click.echo(surface if surfaces else _format_entries(system_dictionary, surface))
    if missing_words:
        hint = "" if prefix or similar else "; try --prefix or --similar"
        raise click.ClickException(
            f"{system_dictionary.name} has no entry for {', '.join(map(repr, missing_words))}{hint}"
        )


def _format_entries(dictionary: Dictionary, surface: str) -> str:
    rows = ((*map(str, head), *details) for *head, details in dictionary.lookup(surface))
    return "\n".join(",".join(map(quote_field, row)) for row in rows)


@click.command("info")
@click.argument("name", required=False)
@dictionary_flag
@click.option("--json", "as_json", is_flag=True, help="Print all metadata as JSON.")
@click.option("--notices", is_flag=True, help="Print the licence and notices.")
def show_info(name: str | None, dictionary: str | None, as_json: bool, notices: bool) -> None:
    """Describe a dictionary: its version, licence, fields and output formats."""
    system_dictionary = load_dictionary(resolve_dictionary_name(name or dictionary))
    metadata = system_dictionary.metadata
    if as_json:
        click.echo(json.dumps(metadata, ensure_ascii=False, indent=2))
    elif notices:
        for title, text in metadata["notices"].items():
            click.echo(f"== {title}\n{text.rstrip()}\n")
    else:
        click.echo(format_table(_describe_dictionary(system_dictionary)))


def _describe_dictionary(dictionary: Dictionary) -> list[tuple[str, str]]:
    """Return the (label, value) rows that `kugiri info` prints."""
    metadata = dictionary.metadata
    counts, size = metadata["counts"], sum(file["size"] for file in metadata["files"].values())
    left_id_count, right_id_count = dictionary.arrays["matrix"].shape
    role_notes = {
        field: f" (gives {role})"
        for role, field in dictionary.features.role_fields.items()
        if role not in dictionary.fields or dictionary.fields.index(role) != field
    }
    return [
        ("name", dictionary.name),
        ("version", metadata["version"]),
        ("summary", metadata["summary"]),
        ("licence", metadata["license"]),
        ("source", metadata["source"]["name"]),
        ("path", str(dictionary.path)),
        ("size", f"{size / 1e6:.1f} MB, in format {metadata['format_version']}"),
        ("entries", f"{counts['entries']:,}, of {counts['surfaces']:,} surfaces"),
        *_describe_extension(dictionary),
        ("context ids", f"{left_id_count} left, {right_id_count} right"),
        ("algorithm", metadata["algorithm"]),
        ("engine", str(choose_engine())),
        ("skip whitespace", "yes" if metadata["skip_whitespace"] else "no"),
        ("space penalty", "yes" if metadata["space_penalty"] else "no"),
        ("presets", ", ".join(metadata.get("presets", ())) or "none"),
        ("output formats", ", ".join(list_format_names(dictionary))),
        ("default format", get_default_format_name(dictionary) or "mecab"),
        *((f"field {i}", name + role_notes.get(i, "")) for i, name in enumerate(dictionary.fields)),
    ]


def _describe_extension(dictionary: Dictionary) -> list[tuple[str, str]]:
    if not isinstance(dictionary, ExtendedDictionary):
        return []
    counts = dictionary.metadata["extension"]["counts"]
    return [
        ("added entries", f"{counts['entries']:,}, of {counts['surfaces']:,} surfaces"),
        ("adjusted entries", f"{dictionary.count_adjusted_entries():,}"),
        ("removed words", f"{len(dictionary.removed_words):,}"),
    ]


@click.command("verify")
@click.argument("names", nargs=-1)
@dictionary_flag
def verify_dictionaries(names: tuple[str, ...], dictionary: str | None) -> None:
    """Check every data file of the dictionaries NAMES. Exit with 1 if one is corrupt.

    A name is that of an installed dictionary, or the directory of a system or user dictionary.
    """
    from kugiri_formats.verification import verify_artifact

    for name in names or [resolve_dictionary_name(dictionary)]:
        path, metadata, _ = verify_artifact(locate_dictionary(name))
        click.echo(escape_unprintable(f"{path}: {metadata['name']} {metadata['version']} is valid"))


@click.command("list")
def list_dictionaries() -> None:
    """List the installed dictionaries."""
    rows = []
    for name in installed_dictionaries():
        try:
            metadata = load_dictionary(name).metadata
            rows.append((name, metadata["version"], metadata["summary"]))
        except ArtifactError as error:
            rows.append((name, "unusable", str(error)))
    if rows:
        click.echo(format_table(rows))
    else:
        click.echo(
            "No dictionary is installed; `make ipadic` in a Kugiri checkout builds one.", err=True
        )
