"""Japanese, Korean and Chinese word segmentation."""

from importlib import import_module
from typing import TYPE_CHECKING

from kugiri import migrations
from kugiri.dictionary.dictionary import Dictionary, Entry
from kugiri.dictionary.loading import installed_dictionaries, load_dictionary
from kugiri.errors import DictionaryNotFoundError, FieldError, InputTooLargeError, OptionError
from kugiri.kernels.lattice.penalties import Decompose
from kugiri.output.batch import TokenBatch
from kugiri.output.tokens import Token
from kugiri.segmenter import Segmenter, Worker
from kugiri_formats.errors import ArtifactError, KugiriError, SourceError

migrations.install_finder()
# A pickle names an object by its __module__, which must outlast any change of layout.
for _public in (
    Decompose,
    Dictionary,
    Entry,
    Segmenter,
    Token,
    TokenBatch,
    Worker,
    load_dictionary,
):
    _public.__module__ = __name__

if TYPE_CHECKING:
    from kugiri.multilingual.batch import MultilingualBatch
    from kugiri.multilingual.tokenizer import MultilingualTokenizer
    from kugiri.multilingual.tokens import MultilingualToken
    from kugiri.sentences.chunks import split_chunks
    from kugiri.sentences.splitting import TextSpan, split_sentences
    from kugiri.tokenizer import Tokenizer
    from kugiri.user_dictionary.dictionary import UserDictionary
else:
    # Imported on first use, so that `import kugiri` stays light.
    _LAZY = {
        "MultilingualBatch": "kugiri.multilingual.batch",
        "MultilingualToken": "kugiri.multilingual.tokens",
        "MultilingualTokenizer": "kugiri.multilingual.tokenizer",
        "TextSpan": "kugiri.sentences.splitting",
        "split_sentences": "kugiri.sentences.splitting",
        "split_chunks": "kugiri.sentences.chunks",
        "Tokenizer": "kugiri.tokenizer",
        "UserDictionary": "kugiri.user_dictionary.dictionary",
    }

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module 'kugiri' has no attribute {name!r}")
        return getattr(import_module(_LAZY[name]), name)

    def __dir__():
        return [*globals(), *_LAZY]


__all__ = [
    "ArtifactError",
    "Decompose",
    "Dictionary",
    "DictionaryNotFoundError",
    "Entry",
    "FieldError",
    "InputTooLargeError",
    "KugiriError",
    "MultilingualBatch",
    "MultilingualToken",
    "MultilingualTokenizer",
    "OptionError",
    "Segmenter",
    "SourceError",
    "TextSpan",
    "Token",
    "TokenBatch",
    "Tokenizer",
    "UserDictionary",
    "Worker",
    "installed_dictionaries",
    "load_dictionary",
    "split_chunks",
    "split_sentences",
]
