"""Create a jieba Tokenizer without its cache file."""

import copy
from functools import cache

import jieba


@cache
def _load_tokenizer():
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


def create_jieba_tokenizer():
    tokenizer = copy.copy(_load_tokenizer())
    tokenizer.FREQ, tokenizer.user_word_tag_tab = tokenizer.FREQ.copy(), {}
    return tokenizer


def list_pairs(tagger, text, **options):
    return list(map(tuple, tagger.cut(text, **options)))
