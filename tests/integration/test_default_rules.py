"""Examples of the default segmentation rules on the real dictionaries."""

import json
import logging
import shutil

import pytest

from kugiri import Decompose, OptionError, Segmenter, load_dictionary

KO_RULES = {
    "rules": [
        {"pos": ["EC", "EF", "EP", "ETM", "ETN", "VCP", "XSA", "XSN", "XSV"], "cost": 3000},
        {"pos": ["JC", "JKB", "JKC", "JKG", "JKO", "JKQ", "JKS", "JKV", "JX"], "cost": 6000},
    ]
}


def join_surfaces(text, dictionary="ipadic", **options):
    return "/".join(Segmenter(dictionary, **options).surfaces(text))


def get_pos(surface, text, dictionary="ipadic", **options):
    return next(
        t.pos for t in Segmenter(dictionary, **options).segment(text) if t.surface == surface
    )


@pytest.fixture
def copy_with_metadata(tmp_path):
    """Return a function that copies a dictionary and edits the copy's metadata."""

    def copy_dictionary(name, edit_metadata):
        directory = shutil.copytree(load_dictionary(name).path, tmp_path / name)
        metadata = json.loads((directory / "metadata.json").read_bytes())
        edit_metadata(metadata)
        (directory / "metadata.json").write_text(json.dumps(metadata))
        return directory

    return copy_dictionary


def test_sentence_has_expected_surfaces_and_features(ipadic):
    tokens = ipadic.segment("日本語の形態素解析を行うことができます。")
    assert "/".join(map(str, tokens)) == "日本語/の/形態素/解析/を/行う/こと/が/でき/ます/。"
    assert ",".join(tokens[8].details) == "動詞,自立,*,*,一段,連用形,できる,デキ,デキ"
    assert (tokens[8]["conjugation_type"], tokens[8]["conjugation_form"]) == ("一段", "連用形")


class TestModes:
    TEXT = "関西国際空港限定トートバッグ"

    def test_normal_mode_keeps_a_compound(self):
        assert join_surfaces(self.TEXT) == "関西国際空港/限定/トートバッグ"

    def test_decompose_mode_splits_a_compound(self):
        assert join_surfaces(self.TEXT, mode="decompose").startswith("関西/国際/空港/限定/")

    @pytest.mark.parametrize(
        "mode",
        [
            Decompose(kanji_penalty_length_threshold=6),
            {"decompose": {"kanji_penalty_length_penalty": 0}},
        ],
    )
    def test_length_penalty_is_configurable(self, mode):
        assert join_surfaces(self.TEXT, mode=mode).startswith("関西国際空港/")


class TestWhitespace:
    def test_words_connect_across_skipped_whitespace(self):
        assert join_surfaces(" Google が新しい ") == "Google/が/新しい"
        assert get_pos("が", "Google が新しい") == "助詞"
        assert get_pos("전", "2년 전 대회", "ko-dic") == "NNG"

    def test_unskipped_whitespace_resets_context_but_is_omitted(self):
        assert join_surfaces("Google が新しい", skip_whitespace=False) == "Google/が/新しい"
        assert get_pos("전", "2년 전 대회", "ko-dic", skip_whitespace=False) == "NP+JX"

    def test_keep_whitespace_returns_whitespace_tokens(self):
        assert join_surfaces("東京  大阪\r\n京都", keep_whitespace=True) == "東京/  /大阪/\r\n/京都"

    def test_skip_whitespace_defaults_to_metadata_value(self, copy_with_metadata):
        directory = copy_with_metadata(
            "ko-dic", lambda metadata: metadata.update(skip_whitespace=False)
        )
        assert get_pos("전", "2년 전 대회", directory) == "NP+JX"
        assert get_pos("전", "2년 전 대회", directory, skip_whitespace=True) == "NNG"

    def test_whitespace_inside_entry_is_preserved(self):
        assert join_surfaces("영치기 영차", "ko-dic") == "영치기 영차"
        assert join_surfaces("에듀 ", "ko-dic") == "에듀 "

    def test_whitespace_is_defined_by_space_category(self):
        assert join_surfaces("aÐb\vc\u3000d\re") == "aÐb/c/\u3000/d/\r/e"
        assert join_surfaces("a\rb", "ko-dic") == "a/b"


class TestUnknownWords:
    def test_unknown_word_can_start_inside_a_group(self):
        assert join_surfaces("ジョン・レノンが歌う") == "ジョン/・/レノン/が/歌う"

    def test_groups_are_unbounded(self):
        assert join_surfaces("a" * 27) == "a" * 27
        assert join_surfaces("😀𝄞𠮷") == "😀𝄞/𠮷"

    def test_max_grouping_len_applies_at_each_position(self):
        assert (
            join_surfaces("ヷヸヹヺヷ", max_grouping_len=2, unknown_word_ladder=False)
            == "ヷ/ヸ/ヹヺヷ"
        )
        assert join_surfaces("ヷヸヹヺヷ", max_grouping_len=2) == "ヷヸ/ヹヺヷ"

    def test_max_grouping_len_zero_disables_grouping_except_in_config(self):
        assert join_surfaces("abc", max_grouping_len=0) == "a/b/c"
        config = {"dictionary": "ipadic", "max_grouping_len": 0}
        assert Segmenter.from_config(config).surfaces("abc") == ["abc"]

    def test_each_category_generates_its_own_group(self):
        assert join_surfaces("一般的", "ko-dic") == "一般/的"
        assert join_surfaces("!〇一") == "!〇/一"
        assert get_pos("〇", "〇", "ko-dic") == "SH"
        assert get_pos("!", "!" * 27, "ko-dic", max_grouping_len=24) == "SY"


class TestSpacePenalty:
    TEXT = "검색 이 잘 된다"

    @pytest.mark.parametrize("penalty", [None, True, KO_RULES, KO_RULES["rules"]])
    @pytest.mark.parametrize("mode", ["normal", "decompose"])
    def test_penalty_prevents_particle_after_space(self, penalty, mode):
        assert get_pos("이", self.TEXT, "ko-dic", space_penalty=penalty, mode=mode) == "IC"

    def test_penalty_can_be_disabled(self):
        assert get_pos("이", self.TEXT, "ko-dic", space_penalty=False) == "JKS"
        assert get_pos("시", "서울 시 에서", "ko-dic", space_penalty=False) == "NNG"

    def test_ko_dic_metadata_contains_rules(self):
        assert load_dictionary("ko-dic").metadata["space_penalty"] == KO_RULES

    def test_nbest_costs_include_penalty(self):
        def get_particle_cost(**options):
            results = Segmenter("ko-dic", **options).segment_nbest("검색 이", 200)
            return next(c for tokens, c in results if [t.pos for t in tokens] == ["NNG", "JKS"])

        assert get_particle_cost() == get_particle_cost(space_penalty=False) + 6000

    def test_true_is_rejected_if_dictionary_has_no_rules(self):
        with pytest.raises(OptionError, match="ipadic, which has none"):
            Segmenter("ipadic", space_penalty=True)

    def test_without_pos_field_default_rules_warn_and_explicit_rules_raise(
        self, copy_with_metadata, caplog
    ):
        directory = copy_with_metadata(
            "ko-dic", lambda metadata: metadata["schema"].update(pos=None)
        )
        assert Segmenter(directory).segment(self.TEXT)[1].details[0] == "JKS"
        assert "rules are not applied" in caplog.text
        with pytest.raises(OptionError, match="part-of-speech field"):
            Segmenter(directory, space_penalty=KO_RULES)


class TestSentenceSplitting:
    def test_words_connect_across_punctuation(self):
        assert get_pos("ああ", "彼は、ああ言った") == "副詞"

    @pytest.mark.parametrize("delimiter", ["\n", "\t", "\r\n"])
    def test_line_break_or_tab_ends_a_sentence(self, ipadic, delimiter):
        separate_tokens = ipadic.segment("Google") + ipadic.segment("が新しい")
        joined_tokens = ipadic.segment(f"Google{delimiter}が新しい")
        assert [(t.surface, t.details) for t in joined_tokens] == [
            (t.surface, t.details) for t in separate_tokens
        ]

    def test_a_word_may_span_punctuation(self):
        assert join_surfaces("一、二塁", "unidic") == "一、二塁"
        assert join_surfaces("小、中学生") == "小、中学生"

    def test_text_without_boundary_is_split_at_32_kib_with_warning(self, ipadic, caplog):
        with caplog.at_level(logging.WARNING, "kugiri"):
            assert list(map(len, ipadic.surfaces("a" * 70_000))) == [32768, 32768, 4464]
        assert "forced 2 split(s)" in caplog.text

    def test_forced_split_preserves_connection_context(self, ipadic):
        def get_best_cost(text):
            return ipadic.segment_nbest(text, 1)[0][1]

        assert get_best_cost("a" * 32768 + "b") == get_best_cost("a b") != get_best_cost("a\nb")

    def test_long_text_with_boundaries_has_no_forced_split(self, ipadic, caplog):
        text = "今日は良い天気ですね" * 5000
        assert ipadic.surfaces(text) == ["今日", "は", "良い", "天気", "です", "ね"] * 5000
        assert not caplog.records

    def test_long_text_matches_single_lattice_result(self, ipadic, corpus):
        text = "".join(corpus("ja-gsd"))
        assert ipadic.segment(text) == ipadic.segment_nbest(text, 1)[0][0]


class TestNBest:
    TEXT = "すもももももももものうち"

    def test_results_are_sorted_by_cost_starting_with_best_path(self, ipadic):
        results = ipadic.segment_nbest(self.TEXT, 3)
        assert results[0][0] == ipadic.segment(self.TEXT)
        assert len(results) == 3
        assert results[0][1] < results[1][1] <= results[2][1]

    def test_costs_are_summed_across_sentences(self, ipadic):
        first, second = ([c for _, c in ipadic.segment_nbest(t, 9)] for t in ("東京都", "はし"))
        sums = sorted(a + b for a in first for b in second)[:9]
        assert [cost for _, cost in ipadic.segment_nbest("東京都\nはし", 9)] == sums

    def test_unique_does_not_enumerate_tag_variants(self, ipadic):
        # The text has one segmentation and 6**40 tag sequences.
        assert len(ipadic.segment_nbest("abc " * 40, 5, unique=True)) == 1

    def test_empty_text_has_one_empty_result(self, ipadic):
        assert [tokens for tokens, _ in ipadic.segment_nbest("", 3)] == [[]]
        assert ipadic.segment_nbest(self.TEXT, 0) == []


class TestConfig:
    def test_none_values_select_defaults(self):
        keys = ["mode", "user_dictionary", "skip_whitespace", "space_penalty", "max_grouping_len"]
        config = {"dictionary": "embedded://ko-dic", "use_mmap": False} | dict.fromkeys(keys)
        assert Segmenter.from_config(config).segment("검색 이 잘 된다")[1].pos == "IC"

    def test_unknown_key_error_suggests_closest_name(self):
        with pytest.raises(OptionError, match="Did you mean 'keep_whitespace'"):
            Segmenter.from_config({"dictionary": "ipadic", "keep_white_space": True})

    @pytest.mark.parametrize(
        ("config", "message"),
        [
            ({"dictionary": None}, "needs a `dictionary`"),
            ({"mode": "decompos"}, "Did you mean 'decompose'"),
            ({"mode": "full"}, "needs algorithm='jieba'"),
            ({"mode": {"decompose": {"kanji_penalty": 1}}}, "unknown decompose setting"),
            ({"keep_whitespace": "false"}, "must be True or False"),
            ({"max_grouping_len": -1}, "at least 0"),
            ({"jit": "yes"}, "must be True or False"),
            ({"threads": 0}, "at least 1"),
            ({"compat": "juman"}, "unknown compat"),
            ({"algorithm": "viterby"}, "Did you mean 'viterbi'"),
            ({"space_penalty": {"rules": [{"pos": ["JX"]}]}}, "cost must be an integer"),
            ({"space_penalty": {"rules": [{"pos": [1], "cost": 1}]}}, "wrong type"),
        ],
    )
    def test_invalid_value_error_describes_the_problem(self, config, message):
        with pytest.raises(OptionError, match=message):
            Segmenter.from_config({"dictionary": "ipadic"} | config)
