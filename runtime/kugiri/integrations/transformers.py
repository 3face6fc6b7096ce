"""The Japanese BERT tokenizer of Transformers, using Kugiri instead of fugashi."""

import getopt
import inspect
import os
import re
import shlex
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import transformers
from transformers.models import bert_japanese
from transformers.models.bert_japanese.tokenization_bert_japanese import MecabTokenizer

from kugiri.errors import OptionError
from kugiri.integrations.mecab_common.dictionaries import open_user_dictionary
from kugiri.segmenter import Segmenter
from kugiri_formats.errors import SourceError

_Path = str | os.PathLike[str]
#: For each `mecab_dic`, the Segmenter arguments that reproduce the dictionary that fugashi loads.
_DICTIONARIES: dict[str, dict[str, Any]] = {
    "ipadic": {"dictionary": "ipadic", "remove_words": ["令和"]},  # The recipe adds this word.
    "unidic_lite": {"dictionary": "unidic"},
}


class BertJapaneseTokenizer(transformers.BertJapaneseTokenizer):  # type: ignore[misc]
    """A drop-in replacement for `transformers.BertJapaneseTokenizer` that returns the same ids.

    The class name is the same too. `save_pretrained` records it, so a saved model also loads
    without Kugiri.

    Args:
        *args: The positional arguments of `transformers.BertJapaneseTokenizer`.
        kugiri_dictionary: The name or path of a Kugiri dictionary to use instead of the model's
            MeCab dictionary. It is saved with the tokenizer.
        kugiri_user_dictionary: The path or paths of user dictionaries to use instead of those that
            `mecab_option` names. The paths are saved with the tokenizer.
        **kwargs: The keyword arguments of `transformers.BertJapaneseTokenizer`.

    Raises:
        OptionError: `mecab_option` has an option other than -d, -u, -r and -O. Or
            `kugiri_dictionary` is None, and there is a -d or a `mecab_dic` other than "ipadic"
            and "unidic_lite".
        DictionaryNotFoundError: The dictionary is not installed.
        SourceError: A user dictionary cannot be read.
    """

    def __init__(
        self,
        *args: Any,
        kugiri_dictionary: _Path | None = None,
        kugiri_user_dictionary: _Path | Sequence[_Path] | None = None,
        _is_dictionary_saved: bool = False,
        **kwargs: Any,
    ) -> None:
        arguments = inspect.signature(super().__init__).bind_partial(*args, **kwargs).arguments
        arguments |= arguments.pop("kwargs", {})
        uses_mecab = arguments.get("word_tokenizer_type") == "mecab"
        if kugiri_dictionary is not None:
            arguments["kugiri_dictionary"] = kugiri_dictionary = os.fspath(kugiri_dictionary)
            if _is_dictionary_saved and kugiri_user_dictionary is None:
                kugiri_user_dictionary = []  # Release 0.2.0 required the words to be built in.
        if isinstance(kugiri_user_dictionary, str | os.PathLike):
            kugiri_user_dictionary = [kugiri_user_dictionary]
        user_paths = kugiri_user_dictionary and [os.fspath(p) for p in kugiri_user_dictionary]
        # The base class imports fugashi if word_tokenizer_type is "mecab".
        super().__init__(**arguments | ({"word_tokenizer_type": "basic"} if uses_mecab else {}))
        if uses_mecab:
            self.word_tokenizer_type = self.init_kwargs["word_tokenizer_type"] = "mecab"
        if uses_mecab and self.do_word_tokenize:
            settings = {"do_lower_case": self.do_lower_case, "never_split": self.never_split}
            settings |= self.mecab_kwargs or {}
            self.word_tokenizer = _WordTokenizer(settings, kugiri_dictionary, user_paths)
            if kugiri_dictionary is not None or user_paths is not None:
                self.init_kwargs["kugiri_user_dictionary"] = self.word_tokenizer.user_paths

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        """Return a saved tokenizer. The arguments are the base class's and the constructor's."""
        is_saved = kwargs.get("kugiri_dictionary") is None
        return super().from_pretrained(*args, _is_dictionary_saved=is_saved, **kwargs)

    # The base class omits its word tokenizer from a pickle, and creates a fugashi one on loading.

    def __getstate__(self) -> Any:
        return dict(vars(self)) if self.word_tokenizer_type == "mecab" else super().__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["word_tokenizer_type"] == "mecab":
            self.__dict__ = state
        else:
            super().__setstate__(state)


def register() -> None:
    """Make `AutoTokenizer` and `pipeline` use Kugiri for Japanese BERT models in this process."""
    transformers.AutoTokenizer.register(_PlaceholderConfig, BertJapaneseTokenizer, exist_ok=True)
    if transformers.__version__.startswith("4."):
        # Its AutoTokenizer looks a class name up in the model's package before the registry.
        bert_japanese.BertJapaneseTokenizer = BertJapaneseTokenizer


class _PlaceholderConfig(transformers.PretrainedConfig):  # type: ignore[misc]
    """Registration requires a config class, and BertConfig would also match English models."""


class _WordTokenizer:
    """A replacement for Transformers' MecabTokenizer, whose arguments are `settings`.

    Pickles store the name of this class and the names of its attributes.
    """

    def __init__(
        self, settings: Mapping[str, Any], dictionary: str | None, user_paths: Sequence[Any] | None
    ) -> None:
        bound = inspect.signature(MecabTokenizer).bind(**settings)
        bound.apply_defaults()  # The default dictionary depends on the version of Transformers.
        arguments = bound.arguments
        self._lowers, self._normalizes = arguments["do_lower_case"], arguments["normalize_text"]
        self._never_split = frozenset(arguments["never_split"] or ())
        mecab_dic, mecab_option = arguments["mecab_dic"], arguments["mecab_option"]
        is_overridden = dictionary is not None and user_paths is not None
        values = {} if is_overridden else _parse_mecab_option(mecab_option or "")
        if dictionary is None and ("dicdir" in values or mecab_dic not in _DICTIONARIES):
            raise OptionError(
                f"no Kugiri dictionary is known to match mecab_dic={mecab_dic!r} with "
                f"mecab_option={mecab_option!r}. Build the model's dictionary with `kugiri-build`, "
                "and pass its name or path as kugiri_dictionary="
            )
        options = _DICTIONARIES[mecab_dic] if dictionary is None else {"dictionary": dictionary}
        if user_paths is None:
            user_paths = [path.strip() for path in values.get("userdic", "").split(",") if path]
        self.user_paths = list(user_paths)
        self._segmenter = Segmenter(**options, compat="mecab")
        try:
            if user_paths:
                system = self._segmenter.dictionary
                users = [open_user_dictionary(Path(path), system) for path in user_paths]
                self._segmenter = self._segmenter.with_words(users)
        except SourceError as error:
            error.add_note(
                "Pass the model's user words as kugiri_user_dictionary=, or [] if they are built "
                "into kugiri_dictionary."
            )
            raise

    def tokenize(self, text: str, never_split: Collection[str] | None = None) -> list[str]:
        if self._normalizes:
            text = unicodedata.normalize("NFKC", text)
        # Kugiri starts a new sentence at a line break; libmecab treats it like a tab.
        words = self._segmenter.surfaces(text.replace("\n", "\t"))
        if not self._lowers:
            return words
        case_sensitive_words = self._never_split.union(never_split or ())
        return [word if word in case_sensitive_words else word.lower() for word in words]


def _parse_mecab_option(mecab_option: str) -> dict[str, str]:
    """Return the values by long option name, including the `userdic` of the -r file."""
    names = {"-d": "dicdir", "-u": "userdic", "-r": "rcfile", "-O": "output-format-type"}
    try:
        options, operands = getopt.getopt(
            shlex.split(mecab_option), "d:u:r:O:", [f"{name}=" for name in names.values()]
        )
        if operands:
            raise ValueError(f"{operands[0]!r} is not an option")
    except (getopt.GetoptError, ValueError) as error:
        raise OptionError(f"mecab_option={mecab_option!r} is not supported: {error}") from None
    values = {names.get(name, name[2:]): value for name, value in options}
    if (rc_path := Path(values.get("rcfile", ""))).is_file() and (
        match := re.search(r"(?m)^userdic *= *(.+)", rc_path.read_text("utf-8", "replace"))
    ):
        values.setdefault("userdic", match[1])
    return values
