"""Build the output format from -O, the template flags and the dictionary's dicrc."""

import re
from collections.abc import Mapping, Sequence

from kugiri.cli.formatting.fields import OutputFormat, build_literal
from kugiri.cli.formatting.records import (
    DEFAULT_FIELDS,
    build_csv_format,
    build_json_format,
    build_tsv_format,
)
from kugiri.cli.formatting.templates import PROBABILITY, parse_template
from kugiri.dictionary.dictionary import Dictionary
from kugiri.errors import OptionError, format_unknown_name

#: MeCab's names for the templates of a format, in the order of OutputFormat's fields.
TEMPLATE_KINDS = ("node", "unk", "bos", "eos", "eon")
_TEMPLATE_FORMATS = {
    "mecab": {"node": r"%m\t%H\n", "eos": r"EOS\n"},
    "wakati": {"node": "%m ", "eos": r"\n"},
    "none": {"node": ""},
}
_RECORD_FORMATS = {"json": build_json_format, "tsv": build_tsv_format, "csv": build_csv_format}
BUILT_IN_FORMATS = (*_TEMPLATE_FORMATS, *_RECORD_FORMATS)
#: Per record format, the text that precedes the probability, and the text added to the header.
_PROBABILITY_FIELD = {
    "json": (',"probability":', ""),
    "tsv": ("\t", "\tprobability"),
    "csv": (",", ',"probability"'),
}


def list_format_names(dictionary: Dictionary) -> list[str]:
    """Return the names that -O accepts: the built-in formats, then those of the dicrc."""
    dicrc, prefix = dictionary.metadata["dicrc"], "node-format-"
    names = [key.removeprefix(prefix) for key in dicrc if key.startswith(prefix) and dicrc[key]]
    return list(dict.fromkeys([*BUILT_IN_FORMATS, *names]))


def get_default_format_name(dictionary: Dictionary) -> str:
    """Return the dicrc's `output-format-type`, or "" if it has none."""
    return dictionary.metadata["dicrc"].get("output-format-type", "").strip()


def build_output_format(
    dictionary: Dictionary,
    name: str | None,
    template_overrides: Mapping[str, str],
    fields: Sequence[str] | None = None,
    *,
    nbest: bool = False,
    has_lattice_nodes: bool = True,
    as_mecab: bool = False,
    marginal: bool = False,
    multilingual_fields: Sequence[str] = (),
) -> OutputFormat:
    """Return the format `name`, with the templates that `template_overrides` replaces by kind.

    With several dictionaries, `multilingual_fields` has the fields of all of them.

    Raises OptionError for an unknown name or field, an invalid template, or a combination of
    templates and `fields` that the format does not support.
    """
    if name is None:
        name = "" if "node" in template_overrides else get_default_format_name(dictionary)
    if name and name not in list_format_names(dictionary):
        raise OptionError(format_unknown_name("output format", name, list_format_names(dictionary)))
    if name in _RECORD_FORMATS and not dictionary.metadata["dicrc"].get(f"node-format-{name}"):
        if template_overrides:
            raise OptionError(f"-O {name} takes no templates; choose its columns with --fields")
        language = ["language"] if multilingual_fields else []
        feature_names = [*language, *(multilingual_fields or dictionary.fields)]
        fields = fields or [*DEFAULT_FIELDS, *language]
        record_format = _RECORD_FORMATS[name](fields, feature_names, nbest)
        return _add_probability_field(record_format, name) if marginal else record_format
    if fields is not None:
        raise OptionError("--fields requires -O json, -O tsv or -O csv")

    templates = dict(
        _TEMPLATE_FORMATS.get(name) or _get_dicrc_templates(dictionary, name, as_mecab)
    )
    if marginal and not as_mecab:
        for kind in {"node", "unk"} & templates.keys():
            templates[kind] = re.sub(r"\\n$", r"\\t%P\\n", templates[kind])
    if "node" in template_overrides:
        templates.pop("unk", None)
    templates |= template_overrides
    templates.setdefault("unk", templates["node"])
    known, unknown, bos, eos, end_of_nbest = (
        parse_template(templates.get(kind, ""), len(dictionary.fields), has_lattice_nodes, marginal)
        for kind in TEMPLATE_KINDS
    )
    return OutputFormat(known, unknown, bos, eos, end_of_nbest if nbest else ())


def _add_probability_field(record_format: OutputFormat, name: str) -> OutputFormat:
    """Insert the probability before the last formatter, which terminates each record."""
    prefix, heading = _PROBABILITY_FIELD[name]
    *fields, terminator = record_format.known
    formatters = [*fields, build_literal(prefix), PROBABILITY, terminator]
    header = re.sub(r"(?=\r?\n\Z)", heading, record_format.header, count=1)
    return record_format._replace(known=formatters, unknown=formatters, header=header)


def _get_dicrc_templates(dictionary: Dictionary, name: str, as_mecab: bool) -> dict[str, str]:
    dicrc = dictionary.metadata["dicrc"]
    keys = {kind: f"{kind}-format-{name}".removesuffix("-") for kind in TEMPLATE_KINDS}
    # MeCab omits unknown words from a named format that has no template for them.
    defaults = ({"unk": ""} if as_mecab else {}) if name else _TEMPLATE_FORMATS["mecab"]
    return defaults | {kind: dicrc[key] for kind, key in keys.items() if key in dicrc}
