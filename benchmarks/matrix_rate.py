"""The share of this CPU's int8 matrix rate that the default image tower reaches, on one core.

    python -m benchmarks.matrix_rate

The rate is onnxruntime's on one product whose weights stay in the CPU's cache. Each time is the
best of many runs.
"""

import tempfile
import timeit
from pathlib import Path

import numpy as np
import onnx_ir as ir

from comparelearn import backbones
from comparelearn.backbones.onnx.graph import CONTRIB, Graph
from comparelearn.backbones.onnx.runtime import open_session

_TOKENS, _WIDTH, _BLOCKS, _PATCH_BYTES, _FINAL = 50, 768, 12, 3 * 32 * 32, 512
_WHOLE_BLOCKS = (_BLOCKS - 1) * _TOKENS * 12 * _WIDTH**2
_LAST_BLOCK = (3 * _TOKENS + 9) * _WIDTH**2 + _TOKENS * _WIDTH * _FINAL
OPERATIONS = 2 * ((_TOKENS - 1) * _PATCH_BYTES * _WIDTH + _WHOLE_BLOCKS + _LAST_BLOCK)
"""The multiplications and additions in the linear layers of ViT-B/32, for one image."""


def best_rate(rows: int, inputs: int, outputs: int) -> float:
    rng, graph = np.random.default_rng(0), Graph.reading(ir.DataType.UINT8, [rows, inputs])
    weights, one = rng.integers(-63, 64, (inputs, outputs), np.int8), np.float32(1)
    graph.give(
        {"y": graph.add("MatMulIntegerToFloat", graph.input, weights, one, one, domain=CONTRIB)}
    )
    with tempfile.TemporaryDirectory() as folder:
        graph.save(model := Path(folder, "product.onnx"))
        session, feed = (
            open_session(model, threads=1),
            rng.integers(0, 256, (rows, inputs), np.uint8),
        )
    seconds = min(timeit.repeat(lambda: session.run(None, {"input": feed}), number=1, repeat=100))
    return 2 * rows * inputs * outputs / seconds


def main() -> None:
    peak = max(best_rate(rows, _WIDTH, n * _WIDTH) for rows in (48, 240, 960) for n in (1, 4))
    tower = backbones.load(backbones.PAPERS_BACKBONE, "cpu", "int8")
    pixels = np.random.default_rng(0).integers(0, 256, (1, 224, 224, 3), np.uint8)
    seconds = min(timeit.repeat(lambda: tower.encode_images(pixels, True), number=1, repeat=60))
    print(f"The CPU: {peak / 1e9:.0f} billion operations a second on one core")
    print(f"An image: {OPERATIONS / 1e9:.2f} billion, which take {1000 * OPERATIONS / peak:.1f} ms")
    print(f"The tower: {1000 * seconds:.1f} ms, {OPERATIONS / seconds / peak:.0%} of that rate")


if __name__ == "__main__":
    main()
