"""Filters that rewrite the text before it is segmented."""
