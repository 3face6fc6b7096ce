"""Filters that drop, rewrite, merge or split tokens."""
