"""Turn a traced tower's linear layers into int8.

onnxruntime's own quantiser gives a whole activation one scale, so a transformer's few outlier
channels and tokens leave little resolution for the rest. Three cheap steps cut the error to a
third: channels are balanced against the weights (as in SmoothQuant), the MLP's wide activation is
scaled token by token, and the bias corrects the mean error of the rounded weights.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray
from onnx_ir.passes.common import RemoveUnusedNodesPass

from comparelearn.arrays import Floats
from comparelearn.backbones.onnx.graph import CONTRIB, Graph, Value
from comparelearn.backbones.onnx.runtime import open_session

_LARGEST_WEIGHT = 63
"""Seven bits: with eight, the sums overflow on CPUs that have AVX2 but not VNNI."""
_BALANCE = 0.4
"""The share of a channel's range that moves from the activation to the weights."""
_BLOCK = 128
_IN_INT8 = 4
"""The accuracy level at which onnxruntime rounds the activations too."""


class _Channels(NamedTuple):
    """Statistics of a layer's input, each of shape (channels,)."""

    mean: Floats
    peak: Floats


def quantise(source: Path, samples: Sequence[Mapping[str, Any]], target: Path) -> None:
    """Write an int8 version of the model `source` to `target`.

    `samples` are inputs for calibration. They fix no range, so other inputs are never clipped.
    Convolutions stay in fp32.
    """
    channels, graph = _measure(source, samples), Graph(ir.load(source))
    graph.model.opset_imports[CONTRIB] = 1
    _replace_linear_layers(
        graph,
        lambda given, weights, bias: _add_int8_layer(
            graph, given, weights, bias, channels[given.name]
        ),
    )
    graph.save(target)


def quantise_in_blocks(graph: Graph) -> None:
    """Give every 128 weights, and every 128 activations, a scale of their own.

    That is half as fast as `quantise`, but a text tower's outliers need it.
    """

    def add_layer(given: Value, weights: Floats, bias: Any) -> Value:
        inputs, outputs = weights.shape
        blocks = np.pad(weights.T, ((0, 0), (0, -inputs % _BLOCK))).reshape(outputs, -1, _BLOCK)
        steps = np.maximum(np.abs(blocks).max(axis=2), 1e-12) / 127
        rounded = (np.round(blocks / steps[..., np.newaxis]) + 128).astype(np.uint8)
        shape = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK}
        operands = given, rounded, steps, None, None, bias
        return graph.add("MatMulNBits", *operands, domain=CONTRIB, accuracy_level=_IN_INT8, **shape)

    _replace_linear_layers(graph, add_layer)


def _replace_linear_layers(graph: Graph, add_layer: Callable[[Value, Floats, Any], Value]) -> None:
    """`add_layer` takes the input, the weights as (inputs, outputs), and the bias."""
    for node in [*filter(_is_linear, graph.model.graph)]:
        given, (weights, *bias) = _given(node), map(_array, node.inputs[1:])
        weights = weights.T if node.attributes.get_int("transB") else weights
        graph.place = node
        output = add_layer(given, weights, sum(bias))
        ir.convenience.replace_nodes_and_values(
            graph.model.graph, node, [node], [], node.outputs, [output]
        )
    RemoveUnusedNodesPass()(graph.model)


def _rounded_columns(weights: Floats) -> tuple[NDArray[Any], Floats]:
    """Return the weights in int8, and the step of each column."""
    steps = np.maximum(np.abs(weights).max(axis=0), 1e-12) / _LARGEST_WEIGHT
    return np.round(weights / steps).astype(np.int8), steps


def _is_linear(node: ir.Node) -> bool:
    usual = {"alpha": 1.0, "beta": 1.0, "transA": 0}
    return (
        node.op_type in ("MatMul", "Gemm")
        and _has_constant_operands(node)
        and _array(node.inputs[1]).ndim == 2
        and all(each.value == usual.get(name, each.value) for name, each in node.attributes.items())
    )


def _has_constant_operands(node: ir.Node) -> bool:
    return all(each is not None and each.const_value is not None for each in node.inputs[1:])


def _given(node: ir.Node) -> Value:
    assert node.inputs[0] is not None
    return node.inputs[0]


def _array(constant: Value | None) -> Floats:
    assert constant is not None
    assert constant.const_value is not None
    return constant.const_value.numpy()


def _measure(source: Path, samples: Sequence[Mapping[str, Any]]) -> dict[str | None, _Channels]:
    """Return the channel statistics of each linear layer's input, by the input's name."""
    model = ir.load(source)
    inputs = {each.name: each for each in map(_given, filter(_is_linear, model.graph))}
    model.graph.outputs.extend(inputs.values())
    ir.save(model, probed := source.with_name("probed.onnx"))
    session = open_session(probed, packed=False)

    def of_sample(sample: Mapping[str, Any]) -> list[Floats]:
        tables = (each.reshape(-1, each.shape[-1]) for each in session.run([*inputs], sample))
        return [np.stack([table.mean(axis=0), np.abs(table).max(axis=0)]) for table in tables]

    by_layer = map(np.stack, zip(*map(of_sample, samples), strict=True))
    return {
        name: _Channels(each[:, 0].mean(axis=0), each[:, 1].max(axis=0))
        for name, each in zip(inputs, by_layer, strict=False)
    }


def _add_int8_layer(
    graph: Graph, given: Value, weights: Floats, bias: Any, seen: _Channels
) -> Value:
    """Add `given @ weights + bias`, with weights of shape (inputs, outputs)."""
    sizes = np.sqrt(np.square(weights).mean(axis=1))
    balance = _floored(seen.peak, 0.5) ** _BALANCE / _floored(sizes, 0.05) ** (1 - _BALANCE)
    balanced = weights * balance[:, None]
    operands = rounded, steps = _rounded_columns(balanced)
    bias = np.ravel(bias + (seen.mean / balance) @ (balanced - rounded * steps))
    inputs = _scaled(graph, given, 1 / balance)
    if len(weights) < 2 * weights.shape[1]:
        return graph.add("DynamicQuantizeMatMul", inputs, *operands, None, bias, domain=CONTRIB)
    peaks = graph.add("Max", graph.add("ReduceMax", inputs, [-1]), np.float32(1e-3))
    inputs = graph.add("Mul", inputs, graph.add("Reciprocal", peaks))
    outputs = graph.add("DynamicQuantizeMatMul", inputs, *operands, domain=CONTRIB)
    return graph.add("Add", graph.add("Mul", outputs, peaks), bias)


def _scaled(graph: Graph, given: Value, factors: Floats) -> Value:
    """Multiply each channel. A norm that nothing else reads does that at no cost."""
    norm = given.producer()
    if not (
        norm is not None
        and norm.op_type == "LayerNormalization"
        and _has_constant_operands(norm)
        and len(given.uses()) == 1
        and not given.is_graph_output()
    ):
        return graph.add("Mul", given, factors)
    for place, constant in [*enumerate(norm.inputs)][1:]:
        norm.replace_input_with(place, graph.constant(_array(constant) * factors))
    return given


def _floored(values: Floats, share_of_median: float) -> Floats:
    """Raise the smallest values: a channel near zero in calibration may be larger elsewhere."""
    return np.asarray(np.maximum(values, max(share_of_median * float(np.median(values)), 1e-12)))
