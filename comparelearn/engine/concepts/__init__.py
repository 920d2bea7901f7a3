"""Fit a workspace's models to its examples, and keep every image's probabilities current."""
