"""Input text: batches, code points, protected spans and text files."""
