"""Tokenize text that mixes Japanese, Korean, Chinese and English."""
