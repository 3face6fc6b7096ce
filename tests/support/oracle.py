"""A slow reference implementation of the Viterbi search, with the default rules and MeCab's."""

import re
from typing import NamedTuple


class Row(NamedTuple):
    left_id: int
    right_id: int
    cost: int
    details: tuple


class Node(NamedTuple):
    node_start: int  # before any skipped whitespace
    start: int
    end: int
    row: Row


class State(NamedTuple):
    """The best path that ends with `node`."""

    cost: int
    node: Node
    previous: "State | None"


class Sentence(str):
    """The attribute `protected_spans` lists the (start, end) of each protected token."""


BOS_ROW = Row(0, 0, 0, ())
KANJI_PATTERN = re.compile("[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]+")


class Oracle:
    """Tokenizes with a `ToyModel` or a `RealModel`, and takes the options of `Segmenter`."""

    def __init__(
        self,
        model,
        mode="normal",
        keep_whitespace=False,
        skip_whitespace=True,
        max_grouping_len=None,
        unknown_word_ladder=True,
        space_penalty=None,
        compat=None,
        protect=(),
        user_dictionary=(),
        remove_words=(),
    ):
        """`protect` holds at most one pattern, and `user_dictionary` holds complete MeCab rows."""
        self.model, self.mode, self.keep_whitespace = model, mode, keep_whitespace
        self.skip_whitespace = skip_whitespace and not keep_whitespace
        self.max_grouping_len, self.use_unknown_length = max_grouping_len, unknown_word_ladder
        self.space_penalty_rules = space_penalty["rules"] if space_penalty else []
        self.is_mecab_compatible = compat == "mecab"
        self.protect_patterns, self.removed_words = protect, set(remove_words)
        if self.is_mecab_compatible and self.max_grouping_len is None:
            self.max_grouping_len = 24
        self.user_rows = {}
        for surface, left_id, right_id, cost, *details in user_dictionary:
            row = Row(left_id, right_id, cost, tuple(details))
            self.user_rows.setdefault(surface, []).append(row)
        self.get_categories = (
            model.get_categories if self.is_mecab_compatible else self.get_overridden_categories
        )
        self.max_surface_length = max([model.max_surface_length, *map(len, self.user_rows)])

    def get_overridden_categories(self, char):
        get_categories = self.model.get_categories
        if 0x20000 <= ord(char) <= 0x3FFFF:
            return get_categories("字")
        default_categories = get_categories("\U0010ffff")
        if char == "ㆍ" and get_categories(char) == get_categories("가") != default_categories:
            return get_categories("·")
        return get_categories(char)

    def tokenize(self, text):
        """Return the (start, end, details) of each token of the best path."""
        return [
            token
            for offset, sentence in self.split_sentences(text)
            for token in self.build_tokens(offset, sentence, self.find_best_path(sentence))
        ]

    def enumerate_paths(self, text):
        """Return the (cost, tokens) of every path, in ascending order of cost."""
        results = [(0, [])]
        for offset, sentence in self.split_sentences(text):
            last_end = self.find_last_end(sentence, self.run_forward_pass(sentence))
            paths = list(self.enumerate_paths_from(sentence, 0, BOS_ROW, last_end))
            results = [
                (cost + path_cost, tokens + self.build_tokens(offset, sentence, path))
                for cost, tokens in results
                for path_cost, path in paths
            ]
        return sorted(results)

    def enumerate_paths_from(self, text, node_start, previous_row, last_end):
        if node_start == last_end:
            yield self.model.get_connection_cost(previous_row.right_id, 0), []
        for node in self.generate_nodes(text, node_start):
            cost = self.model.get_connection_cost(previous_row.right_id, node.row.left_id)
            cost += self.compute_node_cost(text, node)
            for suffix_cost, suffix in self.enumerate_paths_from(
                text, node.end, node.row, last_end
            ):
                yield cost + suffix_cost, [node, *suffix]

    def run_forward_pass(self, text):
        """Return the states of the nodes that end at each position, in tie order."""
        states_by_end = {0: [State(0, Node(0, 0, 0, BOS_ROW), None)]}
        for node_start in range(len(text)):
            new_states = {}
            for node in (
                self.generate_nodes(text, node_start) if node_start in states_by_end else []
            ):
                left_states = states_by_end[node_start]
                cost, previous = self.find_best_predecessor(left_states, node.row.left_id)
                state = State(cost + self.compute_node_cost(text, node), node, previous)
                new_states.setdefault(node.end, []).append(state)
            for end, states in new_states.items():
                states_by_end[end] = states + states_by_end.get(end, [])
        return states_by_end

    def find_best_predecessor(self, states, left_id):
        """Return the minimum cost of connecting to `left_id`, and the first state that has it."""
        candidates = [
            (state.cost + self.model.get_connection_cost(state.node.row.right_id, left_id), state)
            for state in states
        ]
        return min(candidates, key=lambda pair: pair[0])

    def find_last_end(self, text, states_by_end):
        return max(end for end in states_by_end if self.skip_spaces(text, end) == len(text))

    def find_best_path(self, text):
        states_by_end = self.run_forward_pass(text)
        last_end = self.find_last_end(text, states_by_end)
        _, state = self.find_best_predecessor(states_by_end[last_end], 0)
        path = []
        while state.previous:
            path.append(state.node)
            state = state.previous
        return path[::-1]

    def build_tokens(self, offset, text, path):
        return [
            (offset + node.start, offset + node.end, node.row.details)
            for node in path
            if self.keep_whitespace
            or not all(self.is_space(text, position) for position in range(node.start, node.end))
        ]

    def is_space(self, text, position):
        is_protected = any(start <= position < end for start, end in text.protected_spans)
        return "SPACE" in self.get_categories(text[position]) and not is_protected

    def skip_spaces(self, text, position):
        while self.skip_whitespace and position < len(text) and self.is_space(text, position):
            position += 1
        return position

    def generate_nodes(self, text, node_start):
        start = self.skip_spaces(text, node_start)
        if start == len(text):
            return []
        boundaries = [edge for span in text.protected_spans for edge in span if edge > start]
        suffix = text[start : min(boundaries, default=len(text))]
        is_protected = any(start == span[0] for span in text.protected_spans)
        max_length = min(self.max_surface_length, len(suffix))
        lengths = [len(suffix)] if is_protected else range(1, max_length + 1)
        words = [(length, row) for length in lengths for row in self.look_up_rows(suffix[:length])]
        if is_protected:
            primary = self.get_categories(suffix[0])[0]
            words = words or [(len(suffix), row) for row in self.model.unknown_rows[primary]]
        elif self.is_mecab_compatible:
            words += self.generate_mecab_unknown_words(suffix, bool(words))
        else:
            words += self.generate_unknown_words(suffix, bool(words))
        return [Node(node_start, start, start + length, row) for length, row in words]

    def look_up_rows(self, surface):
        system_rows = [] if surface in self.removed_words else self.model.look_up_rows(surface)
        return system_rows + self.user_rows.get(surface, [])

    def generate_unknown_words(self, text, has_match):
        """Return the (length, row) of each unknown word at the start of `text`."""
        words = []
        for name, (invoke, group, max_length) in self.model.categories.items():
            if name not in self.get_categories(text[0]) or (has_match and not invoke):
                continue
            run_length = 1
            while run_length < len(text) and name in self.get_categories(text[run_length]):
                run_length += 1
            can_group = self.max_grouping_len is None or run_length - 1 <= self.max_grouping_len
            lengths = {run_length} if group and can_group else {1}
            if self.use_unknown_length:
                lengths |= set(range(1, min(max_length, run_length) + 1))
            words += [(length, row) for length in lengths for row in self.model.unknown_rows[name]]
        return words

    def generate_mecab_unknown_words(self, text, has_match):
        """Return the (length, row) of each unknown word that MeCab generates at the start."""

        def get_shared_categories(i, j):
            return set(self.get_categories(text[i])) & set(self.get_categories(text[j]))

        primary = self.get_categories(text[0])[0]
        invoke, group, max_length = self.model.categories[primary]
        if has_match and not invoke:
            return []
        run_length, lengths = 1, []
        while run_length < len(text) and get_shared_categories(run_length - 1, run_length):
            run_length += 1
        if group and run_length - 1 <= self.max_grouping_len:
            lengths.append(run_length)
        for length in range(1, min(max_length, len(text)) + 1) if self.use_unknown_length else []:
            if (group and length == run_length) or not get_shared_categories(0, length - 1):
                break
            lengths.append(length)
        lengths = lengths or ([] if has_match else [1])
        return [(length, row) for length in lengths for row in self.model.unknown_rows[primary]]

    def compute_node_cost(self, text, node):
        cost, surface = node.row.cost, text[node.start : node.end]
        if self.mode == "decompose" and node.row not in self.user_rows.get(surface, []):
            if len(surface) > 2 and KANJI_PATTERN.fullmatch(surface):
                cost += (len(surface) - 2) * 3000
            elif len(surface) > 7:
                cost += (len(surface) - 7) * 1700
        if self.is_mecab_compatible and self.skip_whitespace:
            follows_space = node.node_start < node.start
        else:
            follows_space = node.start and self.is_space(text, node.start - 1)
        if follows_space:
            tag, rules = node.row.details[0].split("+")[0], self.space_penalty_rules
            cost += next((rule["cost"] for rule in rules if tag in rule["pos"]), 0)
        return cost

    def split_sentences(self, text):
        """Yield the offset and the `Sentence` of each sentence of `text`."""
        terminators = "\n" if self.is_mecab_compatible else "\n\t"
        matches = re.finditer(f"[^{terminators}]*[{terminators}]|[^{terminators}]+", text)
        for offset, raw_text in [(match.start(), match[0]) for match in matches] or [(0, "")]:
            sentence = Sentence(raw_text.replace("\r\n", "\n\n"))
            sentence.protected_spans = [
                match.span()
                for pattern in self.protect_patterns
                for match in re.finditer(pattern, raw_text)
            ]
            yield offset, sentence


def to_triples(tokens):
    return [(token.start, token.end, token.details) for token in tokens]
