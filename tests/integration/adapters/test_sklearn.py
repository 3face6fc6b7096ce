import pickle

from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer

from kugiri import Segmenter, Tokenizer
from kugiri.filters import KeepTags, Normalize


def test_cloned_and_pickled_vectorizer_keeps_its_user_words():
    segmenter = Segmenter("ipadic", user_dictionary=["猫鍋将軍"])
    tokenizer = Tokenizer(segmenter, [Normalize()], [KeepTags("名詞")])
    texts = ["猫鍋将軍のｶﾞｲﾄﾞ", "ガイドと犬"]
    fitted = clone(TfidfVectorizer(analyzer=tokenizer)).fit(texts)
    assert list(fitted.get_feature_names_out()) == ["ガイド", "犬", "猫鍋将軍"]
    restored = pickle.loads(pickle.dumps(fitted))
    assert (restored.transform(texts) != fitted.transform(texts)).nnz == 0
