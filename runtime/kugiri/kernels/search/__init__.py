"""The kernels of search mode and of index terms.

`subtokens` adds the words inside each token. `terms` converts tokens to the terms of an index, from
the characters that `scripts` classifies, the positions of `layout` and the spans of `runs`.
"""
