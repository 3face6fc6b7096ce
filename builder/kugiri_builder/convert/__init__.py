"""Convert compiled dictionaries, word lists and artifacts to MeCab-format sources."""
