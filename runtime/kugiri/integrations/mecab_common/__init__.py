"""What the drop-in modules for fugashi, mecab-python3 and KoNLPy share."""
