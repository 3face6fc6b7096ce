"""Read and check MeCab-format sources, one module for each kind of file."""
