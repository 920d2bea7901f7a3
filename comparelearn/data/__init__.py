"""The core types of learning: labels, examples and comparison batches."""
