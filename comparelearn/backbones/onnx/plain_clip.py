"""Write open_clip's plain transformers as ONNX graphs, straight from their weights.

That takes a second where tracing takes half a minute, and gives fewer, fused operators. The graphs
compute what `backbones.clip` does. Tokens are the rows of a table, (tokens, width).
"""

from typing import Any, NamedTuple

import numpy as np
import onnx_ir as ir
import open_clip
import torch

from comparelearn.arrays import FINAL, MIDDLE, Floats
from comparelearn.backbones.base import PATCHES
from comparelearn.backbones.clip import reads_only_class_token
from comparelearn.backbones.on_torch import TorchBackbone, middle_block
from comparelearn.backbones.onnx.graph import CONTRIB, Graph, Value
from comparelearn.backbones.onnx.patch_embedding import embed_pixels

_QUICK_GELU_SLOPE = 1.702


def image_graph(backbone: TorchBackbone) -> Graph | None:
    """The image tower for one picture's bytes, or None if it is not a plain one."""
    tower, fit = getattr(backbone.model, "visual", None), backbone.preprocess
    if not (
        isinstance(tower, open_clip.transformer.VisionTransformer)
        and reads_only_class_token(tower)
        and _are_plain(tower.transformer.resblocks)
        and isinstance(tower.ln_pre, torch.nn.LayerNorm)
        and not np.mod((fit.height, fit.width), tower.patch_size).any()
    ):
        return None
    graph = Graph.reading(ir.DataType.UINT8, [1, fit.height, fit.width, 3])
    layers = _Layers(graph)
    patches = embed_pixels(graph, tower.conv1.weight.numpy(), fit)
    tokens = graph.add("Concat", tower.class_embedding.numpy()[np.newaxis], patches, axis=0)
    states = [layers.norm(graph.add("Add", tokens, tower.positional_embedding), tower.ln_pre)]
    for block in tower.transformer.resblocks[:-1]:
        states.append(layers.block(states[-1], block))
    token, others = layers.first_and_rest(states[1 + middle_block(len(states))])
    middle = graph.add("Concat", token, graph.add("ReduceMean", others, [0]), axis=1)
    final, embedded = _last_block(graph, layers, tower, states[-1])
    graph.give({FINAL: final, MIDDLE: middle, PATCHES: embedded})
    return graph


def text_graph(backbone: TorchBackbone) -> Graph | None:
    """The text tower for token ids of any shape, or None if it is not a plain one."""
    model = backbone.model
    if not (
        isinstance(model, open_clip.CLIP)
        and backbone.end_token == "highest"
        and _are_plain(model.transformer.resblocks)
        and isinstance(model.text_projection, torch.Tensor)
    ):
        return None
    graph = Graph.reading(ir.DataType.INT64, ["texts", "tokens"])
    layers = _Layers(graph, prefixes := _distinct_prefixes(graph))
    _, length = graph.split(graph.add("Shape", graph.input), 2)
    tokens = graph.add("Gather", graph.add("Reshape", graph.input, [-1]), prefixes.firsts)
    words = graph.add("Gather", model.token_embedding.weight, tokens)
    places = graph.add("Mod", prefixes.firsts, length)
    states = graph.add("Add", words, graph.add("Gather", model.positional_embedding, places))
    for block in model.transformer.resblocks:
        states = layers.block(states, block)
    highest = graph.add("ArgMax", graph.input, axis=1)
    ends = graph.add("Gather", states, graph.add("GatherND", prefixes.rows, highest, batch_dims=1))
    final = graph.add("MatMul", layers.norm(ends, model.ln_final), model.text_projection)
    graph.give({FINAL: final})
    return graph


class _Prefixes(NamedTuple):
    """A token's state depends only on the tokens up to it, so texts that start alike share it."""

    rows: Value
    """(texts, tokens): each token's row in the table of states."""
    firsts: Value
    """(rows,): each row's first place among the flattened tokens."""


def _distinct_prefixes(graph: Graph) -> _Prefixes:
    add, ids = graph.add, graph.input
    same = add("Equal", add("Unsqueeze", ids, [1]), ids)
    differences = add("CumSum", add("Where", same, np.int32(0), np.int32(1)), np.int64(2))
    earliest = add("ArgMin", differences, axis=1, keepdims=0)
    shape = add("Shape", ids)
    places = add("Reshape", add("Range", 0, add("Size", ids), 1), shape)
    shared = add("GatherElements", places, earliest, axis=0)
    firsts, _, rows = graph.add_with_outputs(3, "Unique", shared)
    return _Prefixes(add("Reshape", rows, shape), firsts)


def _are_plain(blocks: Any) -> bool:
    return all(
        type(block) is open_clip.transformer.ResidualAttentionBlock
        and isinstance(block.ls_1, torch.nn.Identity)
        and isinstance(block.mlp.gelu, torch.nn.GELU | open_clip.transformer.QuickGELU)
        for block in blocks
    )


def _last_block(graph: Graph, layers: "_Layers", tower: Any, states: Value) -> tuple[Value, Value]:
    """Return the final layer and the patches' embeddings, from the last block's input."""
    block = tower.transformer.resblocks[-1]
    attention, (token, _) = block.attn, layers.first_and_rest(states)
    query, keys, values = layers.projections(block, token, states, states)

    def head(tokens: Value) -> Value:
        return graph.add("MatMul", layers.norm(tokens, tower.ln_post), tower.proj)

    token = graph.add("Add", token, layers.attend(query, keys, values, attention))
    patches = head(layers.attend(layers.first_and_rest(keys)[1], keys, values, attention))
    unit_patches = graph.add("LpNormalization", patches)
    on_grid = graph.add("Reshape", unit_patches, [1, *tower.grid_size, -1])
    return head(layers.with_mlp(token, block)), on_grid


class _Layers:
    """Adds a transformer's layers to a graph: for one picture, or with `prefixes` for texts."""

    def __init__(self, graph: Graph, prefixes: _Prefixes | None = None) -> None:
        self._graph, self._prefixes = graph, prefixes

    def block(self, states: Value, block: Any) -> Value:
        queries, keys, values = self.projections(block, states, states, states)
        attended = self.attend(queries, keys, values, block.attn)
        return self.with_mlp(self._graph.add("Add", states, attended), block)

    def projections(self, block: Any, *inputs: Value) -> list[Value]:
        """The queries, keys and values. Each has its own product, so is balanced alone in int8."""
        normed = (self.norm(each, block.ln_1) for each in inputs)
        weights, biases = block.attn.in_proj_weight.chunk(3), block.attn.in_proj_bias.chunk(3)
        return [*map(self.linear, normed, weights, biases)]

    def attend(self, queries: Value, keys: Value, values: Value, attention: Any) -> Value:
        """Multi-head attention, and its output projection."""
        graph, prefixes, output = self._graph, self._prefixes, attention.out_proj
        # Attention takes (inputs, tokens, width).
        operator, operand = ("Gather", prefixes.rows) if prefixes else ("Unsqueeze", [0])
        attended = graph.add(
            "MultiHeadAttention",
            *(graph.add(operator, each, operand) for each in (queries, keys, values)),
            domain=CONTRIB,
            num_heads=attention.num_heads,
            unidirectional=int(prefixes is not None),
        )
        table = graph.add("Flatten", attended, axis=2)
        table = graph.add("Gather", table, prefixes.firsts) if prefixes else table
        return self.linear(table, output.weight, output.bias)

    def with_mlp(self, states: Value, block: Any) -> Value:
        graph, (up, activation, down) = self._graph, block.mlp
        wide = self.linear(self.norm(states, block.ln_2), up.weight, up.bias)
        if isinstance(activation, torch.nn.GELU):
            wide = graph.add("Gelu", wide, approximate=activation.approximate)
        else:
            wide = graph.add("QuickGelu", wide, domain=CONTRIB, alpha=_QUICK_GELU_SLOPE)
        return graph.add("Add", states, self.linear(wide, down.weight, down.bias))

    def linear(self, table: Value, weight: Floats, bias: Floats) -> Value:
        return self._graph.add("Gemm", table, weight, bias, transB=1)

    def norm(self, table: Value, norm: Any) -> Value:
        return self._graph.add(
            "LayerNormalization", table, norm.weight, norm.bias, epsilon=norm.eps
        )

    def first_and_rest(self, table: Value) -> tuple[Value, Value]:
        """Separate the class token from the patches."""
        add = self._graph.add
        return add("Slice", table, [0], [1]), add("Slice", table, [1], [np.iinfo(np.int64).max])
