"""Find the words that a dictionary lacks, from raw text."""
