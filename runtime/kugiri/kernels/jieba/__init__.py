"""jieba's algorithm: blocks, the most probable route through each, and an HMM for new words."""
