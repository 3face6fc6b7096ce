"""Algorithms that select a word at each position: maximum matching and MMSEG."""
