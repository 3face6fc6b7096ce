"""Apply filters to one text or to a batch. The rules are Python functions in `kugiri.filters`.

These kernels find the characters and tokens that a rule applies to, look up the rule's result in a
cache, and splice it in. So a rule runs only on a cache miss.

- `text` is one text, or several joined by NULs. Text i is `text[bounds[i] : bounds[i + 1] - 1]`.
- A *word* is a tuple `(surface, entry, source)`, where `source` is the token's slice of `text`.
- A *piece* is a tuple `(item, start, end)`, and a rule's result is a tuple of pieces. The item is a
  word or a replacement string, and the offsets are relative to the input of the rule.
"""
