"""One reader per user dictionary format, and format detection."""
