"""Compact codes of embeddings, from which a product with any direction can be estimated.

A vector is centred, projected on the leading principal axes of its kind, and turned at random so
that each coordinate varies alike. Its code is the coordinates' signs, and one byte for their mean
size. A least-squares fit maps codes back to vectors. For a scan, the direction is mapped to the
codes instead and rounded to a few bits, so that a product takes only ANDs and counts of bits.
"""

from dataclasses import dataclass

import numkong
import numpy as np
from numpy.typing import NDArray

from comparelearn.arrays import Floats

_USUAL_SIZE = 64
"""The last byte of a typical code. A vector may be four times as far from the centre."""
_RIDGE = 3.0
_PLANES = 3
"""The bits of each coordinate of a direction. They add a tenth to the code's own error."""
_DIRECTIONS_AT_ONCE = 21


@dataclass(frozen=True)
class Codebook:
    vectors: Floats
    """(1 + 2 * bits, width): the centre, each bit's axis, and what each bit adds to a vector."""

    @classmethod
    def fit(cls, sample: Floats, bits: int) -> "Codebook":
        """`sample` is (vectors, width), and `bits` a multiple of 8."""
        centre = sample.mean(axis=0)
        offsets = sample - centre
        principal = np.linalg.eigh(offsets.T @ offsets).eigenvectors.T[-bits:]
        turn = np.linalg.qr(np.random.default_rng(0).standard_normal((bits, bits))).Q
        axes = (turn[:, : len(principal)] @ principal).astype(np.float32)
        coordinates = offsets @ axes.T
        sizes = np.abs(coordinates).mean(axis=1, keepdims=True)
        scale = _USUAL_SIZE / (sizes.mean() + 1e-12)
        signs = np.copysign(sizes * scale, coordinates)
        gram = signs.T @ signs
        gram += (_RIDGE * np.trace(gram) / len(sample) + 1) * np.eye(bits, dtype=np.float32)
        return cls(np.vstack([centre, axes * scale, np.linalg.solve(gram, signs.T @ offsets)]))

    @property
    def bits(self) -> int:
        return len(self.vectors) // 2

    @property
    def code_bytes(self) -> int:
        return self.bits // 8 + 1

    def encode(self, vectors: Floats) -> NDArray[np.uint8]:
        """(..., width) -> (..., code_bytes)"""
        centre, axes = self.vectors[0], self.vectors[1 : 1 + self.bits]
        coordinates = vectors.reshape(-1, len(centre)) @ axes.T
        coordinates -= axes @ centre
        sizes = np.abs(coordinates).mean(axis=1).round().clip(0, 255).astype(np.uint8)
        codes = np.column_stack([np.packbits(coordinates > 0, axis=1), sizes])
        return codes.reshape(*vectors.shape[:-1], self.code_bytes)

    def products(self, codes: NDArray[np.uint8], directions: Floats) -> Floats:
        """Estimate `vectors @ directions`: (..., code_bytes), (width, n) -> (..., n)."""
        rows, count = codes.reshape(-1, self.code_bytes), directions.shape[1]
        estimates = np.empty((count, len(rows)), np.float32)
        for start in range(0, count, _DIRECTIONS_AT_ONCE):
            part = slice(start, start + _DIRECTIONS_AT_ONCE)
            weights = self.vectors[1 + self.bits :] @ directions[:, part]
            _signed_sums(rows[:, :-1], weights.T, out=estimates[part])
        estimates *= rows[:, -1].astype(np.float32)
        estimates += (self.vectors[0] @ directions)[:, np.newaxis]
        return estimates.T.reshape(*codes.shape[:-1], count)


def _signed_sums(signs: NDArray[np.uint8], weights: Floats, out: Floats) -> None:
    """(rows, bits / 8), (n, bits) -> (n, rows): each sum of weights, negated where a bit is 0."""
    count, highest = len(weights), 2**_PLANES - 1
    # For normal values, 8 levels do best at this step.
    steps = 0.586 * np.sqrt(np.square(weights).mean(axis=1, keepdims=True)) + 1e-20
    levels = np.rint(weights / steps + highest / 2).clip(0, highest).astype(np.uint8)
    planes = [levels >> plane & 1 for plane in range(_PLANES)]
    masks = np.packbits(np.vstack([*planes, np.ones_like(levels[:1])]), axis=1).copy(order="C")
    counts = np.asarray(numkong.dots_packed(signs, numkong.dots_pack(masks, dtype="uint1")))
    worths = np.hstack([*(2**plane * np.eye(count) for plane in range(_PLANES))])
    worths = 2 * steps * np.column_stack([worths, np.full(count, -highest / 2)])
    np.matmul(worths.astype(np.float32), counts.view(np.int32).astype(np.float32).T, out=out)
    out -= (steps * (levels - highest / 2)).sum(axis=1, keepdims=True, dtype=np.float32)
