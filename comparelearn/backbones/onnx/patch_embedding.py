"""A vision transformer's patch embedding in int8, straight from a picture's bytes.

The pixels need no rounding. Weights of 7 bits would add more error than the rest of the tower, so
a second product adds what their rounding left out.
"""

import numpy as np

from comparelearn.arrays import Floats
from comparelearn.backbones.onnx.graph import CONTRIB, Graph, Value
from comparelearn.backbones.onnx.quantise import rounded_columns
from comparelearn.backbones.preprocess import Preprocess

_MID_GREY = 128


def embed_pixels(graph: Graph, kernels: Floats, fit: Preprocess) -> Value:
    """Turn the graph's input into (patches, outputs). `kernels` is (outputs, 3, height, width)."""
    outputs, _, height, width = kernels.shape
    mean, std = 255 * np.array([fit.mean, fit.std], np.float32)
    weights = kernels.transpose(2, 3, 1, 0) / std[:, np.newaxis]
    on_grey = (_MID_GREY - mean) @ weights.sum(axis=(0, 1))
    coarse, steps = rounded_columns(weights.reshape(-1, outputs))
    fine, fine_steps = rounded_columns(weights.reshape(-1, outputs) - coarse * steps)
    strips = graph.add("Reshape", graph.input, [-1, height, fit.width // width, 3 * width])
    patches = graph.add("Flatten", graph.add("Transpose", strips, perm=[0, 2, 1, 3]), axis=2)

    def product(rounded: Floats, steps: Floats, *bias: Floats) -> Value:
        operands = patches, rounded, np.float32(1), steps, np.uint8(_MID_GREY), None, *bias
        return graph.add("MatMulIntegerToFloat", *operands, domain=CONTRIB)

    return graph.add("Add", product(coarse, steps, on_grey), product(fine, fine_steps))
