"""Learn a dictionary's costs from a corpus. docs/architecture.md describes the method."""
