"""Convert a batch of tokens to the bytes that `kugiri segment` prints."""
