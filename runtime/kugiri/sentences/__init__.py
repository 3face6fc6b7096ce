"""Splitting text into sentences, and packing sentences into chunks."""
