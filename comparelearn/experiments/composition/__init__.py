"""Generating and editing concepts, scored by retrieval among real images."""
