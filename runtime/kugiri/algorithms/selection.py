"""Create an algorithm by name. Each algorithm's module is imported only when it is selected."""

from kugiri.algorithms.base import Algorithm
from kugiri.backend.engines import Engine
from kugiri.dictionary.lexicon import Lexicon
from kugiri.errors import OptionError, format_unknown_name
from kugiri.options import Options

ALGORITHMS = ("viterbi", "jieba", "mmseg", "forward", "backward", "bidirectional")


def create_algorithm(name: str, lexicon: Lexicon, options: Options, engine: Engine) -> Algorithm:
    if name not in ALGORITHMS:
        raise OptionError(format_unknown_name("algorithm", name, ALGORITHMS))
    if name == "viterbi":
        from kugiri.algorithms.viterbi import Viterbi

        return Viterbi(lexicon, options, engine)
    if name == "jieba":
        from kugiri.algorithms.jieba import Jieba

        return Jieba(lexicon, options, engine)
    from kugiri.algorithms.matching import Matching

    return Matching(name, lexicon, options, engine)
