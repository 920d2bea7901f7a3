"""Compositional zero-shot learning: recognise pairs of words that no training image shows."""
