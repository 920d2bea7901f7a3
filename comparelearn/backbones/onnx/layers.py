"""Add a transformer's layers to a graph. Tokens are the rows of a table, (tokens, width)."""

from typing import Any, NamedTuple

import numpy as np
import open_clip
import torch

from comparelearn.arrays import Floats
from comparelearn.backbones.onnx.graph import CONTRIB, Graph, Value

_QUICK_GELU_SLOPE = 1.702


class Block(NamedTuple):
    """The modules of a transformer's block, which open_clip and timm name differently."""

    first_norm: Any
    weights: Any
    """Those of the queries, keys and values, one below the other."""
    biases: Any
    heads: int
    output: Any
    second_norm: Any
    mlp: tuple[Any, Any, Any]

    @classmethod
    def of_open_clip(cls, block: Any) -> "Block":
        attention = block.attn
        projections = attention.in_proj_weight, attention.in_proj_bias
        heads, output = attention.num_heads, attention.out_proj
        return cls(block.ln_1, *projections, heads, output, block.ln_2, tuple(block.mlp))

    @classmethod
    def of_timm(cls, block: Any) -> "Block":
        attention = block.attn
        projections = attention.qkv.weight, attention.qkv.bias
        heads, output = attention.num_heads, attention.proj
        return cls(block.norm1, *projections, heads, output, block.norm2, timm_mlp(block.mlp))


def timm_mlp(mlp: Any) -> tuple[Any, Any, Any]:
    return mlp.fc1, mlp.act, mlp.fc2


class Rows(NamedTuple):
    """Where the tokens of several texts are in one table. Some may share a row."""

    of_tokens: Value
    """(texts, tokens): each token's row."""
    firsts: Value
    """(rows,): each row's first place among the flattened tokens."""


class Layers:
    """For one picture, or with `rows` for texts."""

    def __init__(self, graph: Graph, rows: Rows | None = None, is_causal: bool = False) -> None:
        self._graph, self._rows, self._is_causal = graph, rows, is_causal

    def block(self, states: Value, block: Block) -> Value:
        queries, keys, values = self.projections(block, states, states, states)
        attended = self.attend(queries, keys, values, block.heads, block.output)
        return self.with_mlp(self._graph.add("Add", states, attended), block.second_norm, block.mlp)

    def projections(self, block: Block, *inputs: Value) -> list[Value]:
        """The queries, keys and values. Each has its own product, so is balanced alone in int8."""
        normed = (self.norm(each, block.first_norm) for each in inputs)
        return [*map(self.linear, normed, block.weights.chunk(3), block.biases.chunk(3))]

    def attend(self, queries: Any, keys: Value, values: Value, heads: int, output: Any) -> Value:
        """Multi-head attention, and its output projection."""
        graph, rows = self._graph, self._rows
        # Attention takes (inputs, tokens, width).
        operator, operand = ("Gather", rows.of_tokens) if rows else ("Unsqueeze", [0])
        attended = graph.add(
            "MultiHeadAttention",
            *(graph.add(operator, each, operand) for each in (queries, keys, values)),
            domain=CONTRIB,
            num_heads=heads,
            unidirectional=int(self._is_causal),
        )
        table = graph.add("Flatten", attended, axis=2)
        table = graph.add("Gather", table, rows.firsts) if rows else table
        return self.linear(table, output.weight, output.bias)

    def with_mlp(self, states: Value, norm: Any, mlp: tuple[Any, Any, Any]) -> Value:
        graph, (up, activation, down) = self._graph, mlp
        wide = self.linear(self.norm(states, norm), up.weight, up.bias)
        if isinstance(activation, open_clip.transformer.QuickGELU):
            wide = graph.add("QuickGelu", wide, domain=CONTRIB, alpha=_QUICK_GELU_SLOPE)
        else:
            wide = graph.add("Gelu", wide, approximate=_approximation(activation))
        return graph.add("Add", states, self.linear(wide, down.weight, down.bias))

    def linear(self, table: Value, weight: Floats, bias: Floats) -> Value:
        return self._graph.add("Gemm", table, weight, bias, transB=1)

    def norm(self, table: Value, norm: Any) -> Value:
        """The fused operators need a scale and a bias, which a model's norm may lack."""
        scale = torch.ones(norm.normalized_shape) if norm.weight is None else norm.weight
        bias = torch.zeros(norm.normalized_shape) if norm.bias is None else norm.bias
        return self._graph.add("LayerNormalization", table, scale, bias, epsilon=norm.eps)

    def first_and_rest(self, table: Value) -> tuple[Value, Value]:
        """Separate the class token from the patches."""
        add = self._graph.add
        return add("Slice", table, [0], [1]), add("Slice", table, [1], [np.iinfo(np.int64).max])


def _approximation(gelu: Any) -> str:
    """timm has a class of its own for the approximate GELU."""
    return gelu.approximate if isinstance(gelu, torch.nn.GELU) else "tanh"
