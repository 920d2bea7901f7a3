"""The default model: how text and examples become probabilities."""
