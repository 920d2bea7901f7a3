"""Experiments on words and formulas: the configs sola, logic and continual."""
