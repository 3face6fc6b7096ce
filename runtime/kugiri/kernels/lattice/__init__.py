"""The kernels of the Viterbi search, from code points to token spans.

The algorithm is MeCab's, but each step processes all positions of many sentences at once. These
terms add to those of `kugiri.kernels`:

- A *sentence* is a span of text that is searched from its own BOS to its own EOS: a line, a
  tab-separated field, or a window of either. A `SentenceBatch` concatenates sentences, each
  followed by SENTINEL.
- A *position* is an index into a `SentenceBatch`, and a *text position* is an index into the
  `TextBatch` that it was built from.
- A *candidate* is a match that a path may use: a dictionary word or an unknown word.
- A *boundary* is the gap before a position. The lattice has a boundary wherever a candidate ends or
  a sentence begins.
- A *word* is a candidate attached to a lattice boundary. Its *node start* is the position of that
  boundary, and its *word start* is the position of its first character, after any skipped
  whitespace. vibrato calls these `start_node` and `start_word`.
- A *node* is one entry of one word. Nodes that end at a boundary are its *left nodes*, and nodes
  that begin there are its *right nodes*.
- A *packed cost* is `cost << index_bits | predecessor` for the best path to a node.
- A long sentence is searched in overlapping *windows*. Each contributes the tokens whose node start
  is in its *core*. The *frontier* at a position is the set of nodes that begin before it and end at
  or after it.

Reading order:

1. `best_paths` has the exported kernels. Its `search_sentences` runs steps 2 to 5.
2. `context` and `options` hold the inputs, and `sentences` builds the `SentenceBatch`.
3. `candidates` generates the candidates with `candidate_sources`, `dictionary_matches` and
   `unknown_words`. `user_word_priority` and `korean` adjust the matches of user words.
4. `construction` builds the lattice, and `penalties` adjusts its word costs.
5. `min_costs` runs the forward pass, and `viterbi` selects each sentence's best path.
6. `whitespace` converts the words of a path to tokens.
7. `frontiers` and `checkpoints` support long sentences, and `nbest` finds the N best paths.
"""
