"""Measure what each part of the networks adds, where its idea says that it should."""
