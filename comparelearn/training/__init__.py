"""The training loop that every network shares, and the strategies that plug into it."""
