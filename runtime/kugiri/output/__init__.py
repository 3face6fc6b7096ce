"""Segmentation results: columnar batches, Token objects and dataframes."""
