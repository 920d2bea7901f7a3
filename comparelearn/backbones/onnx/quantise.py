"""Turn a traced tower's linear layers into int8.

onnxruntime's own quantiser gives a whole activation one scale, so a transformer's few outlier
channels and tokens leave little resolution for the rest. Three cheap steps cut the error to a
third: channels are balanced against the weights (as in SmoothQuant), the MLP's wide activation is
scaled token by token, and the bias corrects the mean error of the rounded weights.
"""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from comparelearn.arrays import Floats
from comparelearn.backbones.onnx.runtime import open_session

_LARGEST_WEIGHT = 63
"""Seven bits: with eight, the sums overflow on CPUs that have AVX2 but not VNNI."""
_BALANCE = 0.4
"""The share of a channel's range that moves from the activation to the weights."""
_CONTRIB = "com.microsoft"


class _Channels(NamedTuple):
    """Statistics of a layer's input, each of shape (channels,)."""

    mean: Floats
    peak: Floats


def quantise(source: Path, samples: Sequence[Mapping[str, Any]], target: Path) -> None:
    """Write an int8 version of the model `source` to `target`.

    `samples` are inputs for calibration. They fix no range, so other inputs are never clipped.
    The patch embedding, a convolution, stays in fp32: rounding it adds more error than all else.
    """
    channels = _measure(source, samples)
    model = onnx.load(source)
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    graph = _Graph()
    for node in model.graph.node:
        if _is_linear(node, constants):
            weights, *bias = (numpy_helper.to_array(constants[name]) for name in node.input[1:])
            if any(each.name == "transB" and each.i for each in node.attribute):
                weights = weights.T
            _add_int8_layer(graph, node.input[0], weights, sum(bias), channels[node.input[0]])
            graph.nodes[-1].output[0] = node.output[0]
        else:
            graph.nodes.append(node)
    used = {name for node in graph.nodes for name in node.input}
    kept = [tensor for tensor in [*constants.values(), *graph.constants] if tensor.name in used]
    body = helper.make_graph(graph.nodes, "int8", model.graph.input, model.graph.output, kept)
    result = helper.make_model(body, opset_imports=model.opset_import, ir_version=model.ir_version)
    # onnx writes `location` beside the model, but refuses if the working directory has that name.
    with contextlib.chdir(target.parent):
        onnx.save(result, target.name, save_as_external_data=True, location="weights")


def _is_linear(node: Any, constants: Mapping[str, Any]) -> bool:
    usual = {"alpha": 1.0, "beta": 1.0, "transA": 0}
    return (
        node.op_type in ("MatMul", "Gemm")
        and all(name in constants for name in node.input[1:])
        and len(constants[node.input[1]].dims) == 2
        and all(
            helper.get_attribute_value(a) == usual[a.name]
            for a in node.attribute
            if a.name in usual
        )
    )


def _measure(source: Path, samples: Sequence[Mapping[str, Any]]) -> dict[str, _Channels]:
    """Return the channel statistics of each linear layer's input, by the input's name."""
    model = onnx.load(source, load_external_data=False)
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    names = sorted({node.input[0] for node in model.graph.node if _is_linear(node, constants)})
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    onnx.save(model, probed := source.with_name("probed.onnx"))
    session = open_session(probed)

    def of_sample(sample: Mapping[str, Any]) -> list[Floats]:
        tables = (each.reshape(-1, each.shape[-1]) for each in session.run(names, sample))
        return [np.stack([table.mean(axis=0), np.abs(table).max(axis=0)]) for table in tables]

    by_layer = map(np.stack, zip(*map(of_sample, samples), strict=True))
    return {
        name: _Channels(each[:, 0].mean(axis=0), each[:, 1].max(axis=0))
        for name, each in zip(names, by_layer, strict=False)
    }


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, domain: str | None = None) -> str:
        """Add a node whose inputs are names or arrays, and return its output's name."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"int8_value_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain))
        return output

    def _constant(self, array: Any) -> str:
        name = f"int8_constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name


def _add_int8_layer(graph: _Graph, given: str, weights: Floats, bias: Any, seen: _Channels) -> None:
    """Add `given @ weights + bias`, with weights of shape (inputs, outputs)."""
    sizes = np.sqrt(np.square(weights).mean(axis=1))
    balance = _floored(seen.peak, 0.5) ** _BALANCE / _floored(sizes, 0.05) ** (1 - _BALANCE)
    balanced = weights * balance[:, None]
    steps = np.maximum(np.abs(balanced).max(axis=0), 1e-12) / _LARGEST_WEIGHT
    rounded = np.round(balanced / steps)
    bias = np.ravel(bias + (seen.mean / balance) @ (balanced - rounded * steps))
    operands = rounded.astype(np.int8), steps
    inputs = graph.add("Mul", given, 1 / balance)
    if len(weights) < 2 * weights.shape[1]:
        graph.add("DynamicQuantizeMatMul", inputs, *operands, "", bias, domain=_CONTRIB)
        return
    peaks = graph.add("Max", graph.add("ReduceMax", inputs, np.array([-1])), np.float32(1e-3))
    inputs = graph.add("Mul", inputs, graph.add("Reciprocal", peaks))
    outputs = graph.add("DynamicQuantizeMatMul", inputs, *operands, domain=_CONTRIB)
    graph.add("Add", graph.add("Mul", outputs, peaks), bias)


def _floored(values: Floats, share_of_median: float) -> Floats:
    """Raise the smallest values: a channel near zero in calibration may be larger elsewhere."""
    return np.asarray(np.maximum(values, max(share_of_median * float(np.median(values)), 1e-12)))
