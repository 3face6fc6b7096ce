"""Convert tokens to the terms and positions of a search index."""

from kugiri.search.positions import Position

__all__ = ["Position"]

Position.__module__ = __name__  # the name by which it is pickled
