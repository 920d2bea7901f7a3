"""Rank the index by a query, find similar images, and export the hits."""
