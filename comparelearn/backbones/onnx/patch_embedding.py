"""A vision transformer's patch embedding as one matrix product, in a third of a convolution's time.

It stays in fp32: rounding its weights would add more error than the rest of the tower.
"""

import numpy as np
import onnx_ir as ir

from comparelearn.arrays import Floats
from comparelearn.backbones.onnx.graph import CONTRIB, Graph, Value
from comparelearn.backbones.preprocess import Preprocess


def embed_pixels(graph: Graph, kernels: Floats, fit: Preprocess) -> Value:
    """Turn the graph's input into (patches, outputs). `kernels` is (outputs, 3, height, width)."""
    outputs, _, height, width = kernels.shape
    mean, std = np.array([fit.mean, fit.std], np.float32)
    pixels = graph.add("Cast", graph.input, to=int(ir.DataType.FLOAT))
    pixels = graph.add("Add", graph.add("Mul", pixels, 1 / (255 * std)), -mean / std)
    strips = graph.add("Reshape", pixels, [-1, height, fit.width // width, 3 * width])
    patches = graph.add("Flatten", graph.add("Transpose", strips, perm=[0, 2, 1, 3]), axis=2)
    weights = kernels.transpose(2, 3, 1, 0).reshape(-1, outputs)
    return graph.add("FusedMatMul", patches, weights, domain=CONTRIB)  # `quantise` leaves this one.
