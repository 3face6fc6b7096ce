"""A drop-in replacement for jieba: `from kugiri.integrations import jieba`.

The functions are the methods of the default `Tokenizer`, `dt`. `posseg` and `analyse` need no
import of their own.
"""

from kugiri.integrations.jieba import analyse, posseg
from kugiri.integrations.jieba.tokenizer import (
    UNSUPPORTED_METHODS,
    Tokenizer,
    disable_parallel,
    dt,
    enable_parallel,
    setLogLevel,
)
from kugiri.integrations.unsupported import reject_module_attributes

__all__ = [
    "Tokenizer",
    "add_word",
    "analyse",
    "cut",
    "cut_for_search",
    "del_word",
    "disable_parallel",
    "dt",
    "enable_parallel",
    "get_FREQ",
    "initialize",
    "lcut",
    "lcut_for_search",
    "load_userdict",
    "posseg",
    "setLogLevel",
    "set_dictionary",
    "suggest_freq",
    "tokenize",
]

cut, lcut, tokenize = dt.cut, dt.lcut, dt.tokenize
cut_for_search, lcut_for_search = dt.cut_for_search, dt.lcut_for_search
add_word, del_word, load_userdict = dt.add_word, dt.del_word, dt.load_userdict
suggest_freq, get_FREQ = dt.suggest_freq, dt.get_FREQ
initialize, set_dictionary = dt.initialize, dt.set_dictionary

reject_module_attributes(
    __name__,
    UNSUPPORTED_METHODS
    | dict.fromkeys(("enable_paddle", "finalseg"), "call cut, which uses jieba's HMM")
    | dict.fromkeys(("re_han_default", "re_skip_default", "re_userdict"), "use Segmenter(protect=)")
    | {"default_logger": 'use logging.getLogger("kugiri")'},
)
