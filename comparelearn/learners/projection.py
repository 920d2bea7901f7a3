"""Linear maps of unit-length rows, without making those rows: they are as large as the index."""

import numpy as np

from comparelearn.arrays import Floats


def row_lengths(vectors: Floats) -> Floats:
    """(rows,), and never quite 0."""
    vectors = np.asarray(vectors, np.float32)
    return np.asarray(np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12))


def project_unit_rows(vectors: Floats, matrix: Floats) -> Floats:
    """`unit_rows(vectors) @ matrix`"""
    vectors = np.asarray(vectors, np.float32)
    projected = vectors @ matrix.astype(np.float32, copy=False)
    projected /= row_lengths(vectors)[:, np.newaxis]
    return np.asarray(projected)
