"""User dictionaries: parse a file or list into words, and compile them to extend the lexicon."""
