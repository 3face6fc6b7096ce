import random

import pytest

from kugiri import OptionError, Segmenter, Tokenizer
from kugiri import filters as f
from kugiri.dictionary.morphemes import parse_morphemes


def tokenize_to_string(dictionary, text, *filters):
    return " ".join(Tokenizer(dictionary, token_filters=filters)(text))


@pytest.mark.parametrize(
    ("token_filter", "text", "expected"),
    [
        (f.Lowercase(), "Tokyo Ａ", "tokyo ａ"),
        (f.Uppercase(), "straße", "STRASSE"),
        (f.Length(2, 3), "a bb ccc dddd", "bb ccc"),
        (f.Length(min=3), "a bb ccc dddd", "ccc dddd"),
        (f.Replace({"籠": "篭", "だ": ""}), "籠だ", "篭"),
        (f.StopWords(["が", "好"]), "猫が好き", "猫 好き"),
        (f.KeepWords("好き"), "猫が好き", "好き"),
        (f.RemoveDiacritics(), "café ガイド 한글 \ufa19", "cafe ガイド 한글 \ufa19"),
        (f.RemoveDiacritics(japanese=True), "café パンダ", "cafe ハンタ"),
        (f.BaseForm(), "飲んだXYZ", "飲む だ XYZ"),
        (f.Reading(), "東京のXYZ", "トウキョウ ノ XYZ"),
        (f.Kana("hiragana"), "東京のヴィラ", "東京 の ゔぃら"),
        (f.Kana("katakana"), "東京のねこ", "東京 ノ ネコ"),
        (f.KatakanaStem(3), "コピーとサーバー", "コピー と サーバ"),
        (f.KeepTags("名詞"), "東京で三匹の猫を見た", "東京 三 匹 猫"),
        (f.KeepTags(["名詞, 固有名詞", "動詞"]), "東京で三匹の猫を見た", "東京 見"),
        (f.KeepTags("名詞,数,*,*"), "東京で三匹の猫を見た", "三"),
        (f.KeepTags("名詞,*,地域"), "東京で三匹の猫を見た", "東京"),
        (f.StopTags(["助詞,*,*,*", "助動詞"]), "東京で猫を見た", "東京 猫 見"),
        (f.StopTags([]), "猫だ", "猫 だ"),
        (f.KeepTags([]), "猫だ", ""),
    ],
)
def test_token_filter_produces_expected_surfaces(ipadic, token_filter, text, expected):
    assert tokenize_to_string(ipadic, text, token_filter) == expected
    tokenizer = Tokenizer(ipadic, token_filters=[token_filter])
    assert tokenizer.segment_batch(["", None]).surfaces() == [[], None]


def test_unidic_base_forms_have_no_gloss():
    assert tokenize_to_string(
        "unidic", "コーヒーを飲んだ", f.StopTags(["助詞", "助動詞"]), f.BaseForm()
    ) == ("コーヒー 飲む")


def test_tags_match_whole_levels():
    text = "사과 세 개를 샀다"
    assert tokenize_to_string("ko-dic", text, f.KeepTags("VV")) == "샀"  # VV+EP
    assert tokenize_to_string("ko-dic", text, f.StopTags("EP")) == tokenize_to_string(
        "ko-dic", text
    )
    assert tokenize_to_string("ko-dic", text, f.KeepTags("NN*")) == "사과 개"
    assert tokenize_to_string("ko-dic", text, f.KeepTags(["NNB", "NNG"])) == "사과"  # 개 is NNBC


@pytest.mark.parametrize(
    ("dictionary", "token_filter", "message"),
    [
        ("ipadic", f.KeepTags("名詞,固有"), "did you mean '名詞,固有名詞'"),
        ("ipadic", f.StopTags(["助詞", "補助記号", "NNG"]), "no tag '補助記号'.*, 'NNG'"),
        ("ko-dic", f.KeepTags("nng"), "did you mean 'NNG'"),
        ("ipadic", f.KeepTags(""), "no tag ''"),
        ("jieba", f.BaseForm(), "no base_form field"),
        ("ipadic", f.ExpandKorean(), "lacks ko-dic's fields"),
        ("ko-dic", f.Compound("NR", "a,b"), "more levels"),
    ],
)
def test_filter_incompatible_with_dictionary_is_rejected(dictionary, token_filter, message):
    with pytest.raises(OptionError, match=f"token filter 1 .*{message}"):
        Tokenizer(dictionary, token_filters=[token_filter])


def test_later_filters_can_match_new_compound_tag(ipadic):
    filters = [f.Compound(["名詞,数", "名詞,接尾,助数詞"]), f.KeepTags("複合語")]
    (token,) = Tokenizer(ipadic, token_filters=filters).segment("猫は一万円だ")
    assert (token.surface, token.start, token.end, token.base_form) == ("一万円", 2, 5, "一万円")
    assert token.details == ("複合語", *"******", "イチマンエン", "*")


def test_compound_does_not_span_gaps_or_texts(ipadic):
    tokenizer = Tokenizer(ipadic, token_filters=[f.StopTags("助詞"), f.Compound("名詞,数")])
    batch = tokenizer.segment_batch(["10 20", "三と四", "二十", None, "  五百"])
    assert batch.surfaces() == [["10", "20"], ["三", "四"], ["二十"], None, ["五百"]]


def test_compound_matches_reference_loop_on_corpus(ipadic, corpus):
    lines = corpus("ja-gsd")
    merged = Tokenizer(ipadic, token_filters=[f.Compound("名詞")]).segment_batch(lines)
    for unfiltered_tokens, merged_tokens in zip(ipadic.segment_batch(lines), merged, strict=True):
        spans, noun_end = [], None
        for token in unfiltered_tokens:
            start = (
                spans.pop()[0] if token.pos == "名詞" and token.start == noun_end else token.start
            )
            spans.append((start, token.end))
            noun_end = token.end if token.pos == "名詞" else None
        assert [(t.start, t.end) for t in merged_tokens] == spans
    assert merged.surfaces() == [
        [line[t.start : t.end] for t in tokens] for line, tokens in zip(lines, merged, strict=True)
    ]


def format_kanji_number(number):
    text = ""
    for myriad, myriad_name in [(10**12, "兆"), (10**8, "億"), (10**4, "万"), (1, "")]:
        group = number // myriad % 10_000
        for unit, name in [(1000, "千"), (100, "百"), (10, "十"), (1, "")]:
            if digit := group // unit % 10:
                text += ("" if digit == 1 and name else "〇一二三四五六七八九"[digit]) + name
        text += myriad_name if group else ""
    return text


def test_kanji_numerals_convert_to_digits(ipadic):
    rng = random.Random(0)
    numbers = [
        int("".join(["1", *rng.choices("0001259", k=rng.randrange(16))])) for _ in range(500)
    ]
    expected = {format_kanji_number(number): str(number) for number in numbers}
    expected |= {"二〇二四": "2024", "〇〇七": "007", "１２万３０００": "123000", "十十": "十十"}
    expected["9" * 5000 + "万"] = "9" * 5000 + "万"
    tokenizer = Tokenizer(ipadic, token_filters=[f.Compound("*"), f.JapaneseNumber()])
    assert tokenizer.segment_batch(expected).surfaces() == [[n] for n in expected.values()]


def test_number_filters_convert_only_selected_tags(ipadic):
    assert tokenize_to_string(ipadic, "万一、三匹", f.JapaneseNumber("名詞,数")) == "万一 、 3 匹"
    merge = f.Compound(["SN", "NR"], "NR")
    assert (
        tokenize_to_string("ko-dic", "값이 삼백이십 원", merge, f.KoreanNumber()) == "값 이 320 원"
    )


def test_expand_korean_splits_fused_forms_into_morphemes():
    tokens = Tokenizer("ko-dic", token_filters=[f.ExpandKorean()]).segment("예쁜 꽃을 샀다")
    assert [(t.surface, t.pos, t.start, t.end) for t in tokens[:-1]] == [
        ("예쁘", "VA", 0, 2),
        ("ㄴ", "ETM", 0, 2),
        ("꽃", "NNG", 3, 4),
        ("을", "JKO", 4, 5),
        ("사", "VV", 6, 7),
        ("았", "EP", 6, 7),
    ]
    assert (
        tokenize_to_string("ko-dic", "예쁜 꽃을 샀다", f.ExpandKorean(), f.StopTags(["E*", "J*"]))
        == "예쁘 꽃 사"
    )


def test_expanded_ending_uses_compatibility_jamo():
    assert (
        tokenize_to_string("ko-dic", "학교에 갑니다", f.ExpandKorean()) == "학교 에 가 \u3142니다"
    )


def test_korean_compound_components_have_separate_spans():
    tokens = Tokenizer("ko-dic", token_filters=[f.ExpandKorean("compound")]).segment(" 대한민국")
    assert [(t.surface, t.start, t.end) for t in tokens] == [("대한", 1, 3), ("민국", 3, 5)]


def test_expand_korean_matches_expression_field_on_corpus(corpus):
    lines, segmenter = corpus("ko-gsd")[:500], Segmenter("ko-dic")
    expand = f.ExpandKorean(["Inflect", "Compound", "Preanalysis"])
    batch = Tokenizer(segmenter, token_filters=[expand]).segment_batch(lines)
    assert batch.column("pos") == [
        [
            tag
            for t in tokens
            for tag in (
                [part.split("/")[1] for part in t["expression"].split("+")]
                if parse_morphemes(t["expression"], t.reading)
                else [t.pos]
            )
        ]
        for tokens in segmenter.segment_batch(lines)
    ]
    assert (batch.start < batch.end).all()


def test_few_expressions_in_gsd_are_rejected(corpus, shared):
    lines, segmenter = corpus("ko-gsd")[:500], Segmenter("ko-dic")
    fused = [t for tokens in segmenter.segment_batch(lines) for t in tokens if t["type"] != "*"]
    rejected = [t for t in fused if not parse_morphemes(t["expression"], t.reading)]
    assert len(rejected) < len(fused) / 100


@pytest.mark.parametrize(
    ("expression", "word", "expected"),
    [
        ("몰론/MAG/*", "물론", ""),
        ("해릉/NNP/*+왕/NNG/*", "동명왕", ""),
        ("하/XSA/*+아/EC/*", "해질", ""),
        ("선택/NNG/*+하/XSV/*+았었/EP/*", "선포했었", ""),
        ("정진7/NNG/*+을/JKO/*", "정진을", "정진 을"),
        ("허/NNP/인명+/NNP/인명+식/NNP/인명", "허식", "허 식"),
        ("고추/NNG/*+값/NNG/*", "고춧값", "고추 값"),
        ("춥/VA/*+어도/EC/*", "추워도", "춥 어도"),
        ("저/NP/*+에게/JKB/*", "제게", "저 에게"),
        ("것/NNB/*", "걸", "것"),
    ],
)
def test_analysis_is_rejected_unless_it_matches_its_word(expression, word, expected):
    assert " ".join(m.form for m in parse_morphemes(expression, word)) == expected


def test_ko_dic_annotation_errors_do_not_affect_tokens():
    assert tokenize_to_string("ko-dic", "물론", f.ExpandKorean()) == "물론"
    assert tokenize_to_string("ko-dic", "정진해온", f.ExpandKorean()).split()[0] == "정진"


@pytest.mark.parametrize(
    ("japanese", "text", "expected"),
    [
        (False, "≠ ≮ é≠ e\u0301 =\u0338 ｶﾞ \ufa19é", "≠≮e≠e=\u0338ｶﾞ\ufa19e"),
        (True, "ｶﾞｲﾄﾞ ﾊﾟﾝ カ\u3099", "ｶｲﾄﾊﾝカ"),
    ],
)
def test_remove_diacritics_changes_only_letters(ipadic, japanese, text, expected):
    assert (
        tokenize_to_string(ipadic, text, f.RemoveDiacritics(japanese)).replace(" ", "") == expected
    )


def test_missing_pinyin_is_composed_from_substrings():
    assert tokenize_to_string("jieba", "今天天气", f.Reading()) == "jin1 tian1 tian1 qi4"
    assert tokenize_to_string("jieba", "银行行长", f.Reading()) == "yin2 hang2 hang2 zhang3"
    assert tokenize_to_string("jieba", "杭研 A 5%", f.Reading(), f.Lowercase()) == "hang2 yan2 a 5%"


def test_earlier_surface_filters_apply_to_readings(ipadic):
    assert tokenize_to_string(
        ipadic, "東京のXYZ", f.Kana("hiragana"), f.Lowercase(), f.Reading()
    ) == ("とうきょう の xyz")


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ([f.Compound("名詞"), f.KeepTags("名詞")], "東京観光 三万円 五十 猫"),
        ([f.Compound("名詞"), f.KeepTags("名詞,固有名詞")], "東京観光"),
        ([f.Compound("名詞"), f.StopTags(["名詞,数", "助詞"])], "東京観光 三万円 猫"),
        ([f.Compound("名詞,数"), f.Compound("名詞"), f.KeepTags("名詞,数")], "三万円 五十"),
        ([f.Compound("名詞", "句"), f.KeepTags("名詞")], "猫"),
    ],
)
def test_generic_compound_matches_component_tags(ipadic, filters, expected):
    assert tokenize_to_string(ipadic, "東京観光に三万円と五十の猫", *filters) == expected


def test_nori_stock_stop_tags_are_accepted():
    tags = "E IC J MAG MAJ MM SP SSC SSO SC SE XPN XSA XSN XSV UNA NA VSV"
    assert tokenize_to_string("ko-dic", "꽃을 먹었다", f.StopTags(tags.split())) == "꽃 먹"
    for dictionary, tag in [("ko-dic", "JK"), ("ipadic", "E"), ("ipadic", "非言語")]:
        with pytest.raises(OptionError, match="has no tag"):
            tokenize_to_string(dictionary, "", f.StopTags(tag))
