"""Scan folders, embed new images, and commit their features to the store."""
