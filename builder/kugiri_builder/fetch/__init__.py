"""Download, extract and locate a dictionary's source files."""
