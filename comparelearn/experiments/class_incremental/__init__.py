"""Class-incremental learning: each task brings new classes, and only their images."""
