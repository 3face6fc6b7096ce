"""Dictionary loading, exact lookup, feature access and trie construction."""
