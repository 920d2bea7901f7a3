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
    strips = graph.add("Reshape", graph.input, [-1, height, fit.width // width, 3 * width])
    patches = graph.add("Flatten", graph.add("Transpose", strips, perm=[0, 2, 1, 3]), axis=2)
    patches = graph.add("Cast", patches, to=int(ir.DataType.FLOAT))
    # Repeated for a whole patch, since onnxruntime is ten times as slow on rows of three.
    mean, std = np.tile(np.array([fit.mean, fit.std], np.float32), height * width)
    patches = graph.add("Add", graph.add("Mul", patches, 1 / (255 * std)), -mean / std)
    weights = kernels.transpose(2, 3, 1, 0).reshape(-1, outputs)
    return graph.add("FusedMatMul", patches, weights, domain=CONTRIB)  # `quantise` leaves this one.
