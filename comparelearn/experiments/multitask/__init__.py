"""Multi-task training, with and without orthogonal pooling."""
