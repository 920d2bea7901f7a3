"""Add nodes to an ONNX graph, with arrays as their constants."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx_ir as ir

Value: TypeAlias = ir.Value
CONTRIB = "com.microsoft"
"""The domain of onnxruntime's own operators."""

_OPSET, _IR_VERSION = 20, 10
_NAMES = map("added_{}".format, itertools.count())


class Graph:
    def __init__(self, model: ir.Model) -> None:
        self.model = model
        self.place: ir.Node | None = None
        """New nodes go before this one, or else at the end."""

    @classmethod
    def reading(cls, kind: ir.DataType, shape: list[int | str]) -> "Graph":
        """Start a graph with one input."""
        given, opsets = ir.val("input", kind, shape), {"": _OPSET, CONTRIB: 1}
        body = ir.Graph([given], [], nodes=[], opset_imports=opsets, name="tower")
        return cls(ir.Model(body, ir_version=_IR_VERSION))

    @property
    def input(self) -> Value:
        return self.model.graph.inputs[0]

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        """Add a node, and return its output. An input is a value, None, or an array."""
        return self.add_with_outputs(1, operator, *inputs, **attributes)[0]

    def add_with_outputs(
        self, count: int, operator: str, *inputs: Any, domain: str = "", **attributes: Any
    ) -> list[Value]:
        values = [v if v is None or isinstance(v, Value) else self.constant(v) for v in inputs]
        outputs = [ir.val(next(_NAMES)) for _ in range(count)]
        node = ir.node(
            operator, values, attributes, domain=domain, outputs=outputs, name=next(_NAMES)
        )
        if self.place is None:
            self.model.graph.append(node)
        else:
            self.model.graph.insert_before(self.place, node)
        return outputs

    def split(self, table: Value, parts: int) -> list[Value]:
        """Divide the last axis into equal parts."""
        return self.add_with_outputs(parts, "Split", table, axis=-1, num_outputs=parts)

    def constant(self, array: Any) -> Value:
        value = ir.val(next(_NAMES), const_value=ir.tensor(np.asarray(array)))
        self.model.graph.register_initializer(value)
        return value

    def give(self, outputs: Mapping[str, Value]) -> None:
        for name, value in outputs.items():
            value.name, value.dtype = name, ir.DataType.FLOAT
            self.model.graph.outputs.append(value)

    def save(self, target: Path, weights: str = "weights") -> None:
        """Write the model, and beside it its weights, one tensor at a time."""
        ir.save(self.model, target, external_data=weights)
