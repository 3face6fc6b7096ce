"""The array code that the compiled engine is built from.

A *kernel* is a function of one-dimensional arrays, integers and named tuples of those. It runs
unchanged on the numpy engine, and numba compiles the same source for the compiled engine. Kernels
are written with slices, arithmetic and *primitives*: array operations that have a numpy form and an
equivalent loop form. An *exported kernel* is one that Python calls through an engine.

numba resolves the methods of named tuples by name alone. Throughout this package, methods with the
same name must therefore have the same parameters, and no field may have the name of a method.

Terms:

- `codes` holds code points. Concatenated texts are each followed by a NUL, and the sentences of a
  lattice by `trie.SENTINEL`. A *position* is an index into such an array.
- `constraint_flags` holds `spans.FORCED_BOUNDARY` and `spans.PROTECTED` bits for each position. It
  is empty if the text has no constraints.
- An *entry* is a dictionary row, identified by its index. Entries with the same surface are
  *homographs* and have consecutive indexes.
- A *word param* is an entry's left id, right id and cost, packed into one int64.
- A *match* is a span of text with the range of entries whose surface it is.
- A comment such as `(nodes,)` gives an array's shape. An array of *offsets* has one more element
  than there are groups, and group i is `offsets[i]:offsets[i + 1]`.

Reading order:

1. `types`, `spans` and `word_params` define the data, and `exports` marks exported kernels.
2. `primitives.arrays` defines the basic operations.
3. `trie` and `lexicon` find matches. `char_property` and `scripts` classify characters.
4. `lattice` is the Viterbi search. `jieba` and `matching` are the other algorithms.
5. `output` creates the Python objects of a result, and `lookup` reads one word.
6. `filters` applies character and token filters.
7. `chunks`, `interning`, `hashing` and `utf8` support the rest.
"""
