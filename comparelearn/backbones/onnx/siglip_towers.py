"""Write SigLIP's towers as ONNX graphs. They compute what `backbones.siglip` and open_clip do."""

from typing import Any

import onnx_ir as ir

from comparelearn.arrays import FINAL, MIDDLE
from comparelearn.backbones.base import PATCHES
from comparelearn.backbones.on_torch import middle_block
from comparelearn.backbones.onnx.graph import Graph
from comparelearn.backbones.onnx.layers import Block, Layers, timm_mlp
from comparelearn.backbones.onnx.patch_embedding import embed_pixels
from comparelearn.backbones.preprocess import Preprocess


def image_graph(trunk: Any, fit: Preprocess) -> Graph:
    graph = Graph.reading(ir.DataType.UINT8, [1, fit.height, fit.width, 3])
    layers, embedding, pool = Layers(graph), trunk.patch_embed.proj, trunk.attn_pool
    patches = embed_pixels(graph, embedding.weight.numpy(), fit)
    states = [graph.add("Add", patches, trunk.pos_embed[0] + embedding.bias)]
    for block in trunk.blocks:
        states.append(layers.block(states[-1], Block.of_timm(block)))
    middle = graph.add("ReduceMean", states[1 + middle_block(len(trunk.blocks))], [0])
    tokens = layers.norm(states[-1], trunk.norm)
    keys, values = map(layers.linear, [tokens] * 2, pool.kv.weight.chunk(2), pool.kv.bias.chunk(2))
    pooled = layers.attend(pool.q(pool.latent[0]), keys, values, pool.num_heads, pool.proj)
    final = layers.with_mlp(pooled, pool.norm, timm_mlp(pool.mlp))
    on_grid = graph.add("Reshape", tokens, [1, *trunk.patch_embed.grid_size, -1])
    graph.give({FINAL: final, MIDDLE: middle, PATCHES: on_grid})
    return graph


def region_head_graph(trunk: Any) -> Graph:
    graph, pool = Graph.reading(ir.DataType.FLOAT, ["regions", trunk.embed_dim]), trunk.attn_pool
    layers = Layers(graph)
    values = layers.linear(graph.input, pool.kv.weight.chunk(2)[1], pool.kv.bias.chunk(2)[1])
    pooled = layers.linear(values, pool.proj.weight, pool.proj.bias)
    graph.give({FINAL: layers.with_mlp(pooled, pool.norm, timm_mlp(pool.mlp))})
    return graph


def text_graph(tower: Any) -> Graph:
    """For one text that is padded to the whole context. The last token holds the result."""
    graph = Graph.reading(ir.DataType.INT64, [1, tower.context_length])
    layers, projection = Layers(graph), tower.text_projection
    words = graph.add("Gather", tower.token_embedding.weight, graph.input)
    states = graph.add("Flatten", graph.add("Add", words, tower.positional_embedding), axis=2)
    *blocks, last = map(Block.of_open_clip, tower.transformer.resblocks)
    for block in blocks:
        states = layers.block(states, block)
    ends = graph.add("Gather", states, [-1])  # Only this token's state is needed of the last block.
    queries, keys, values = layers.projections(last, ends, states, states)
    ends = graph.add("Add", ends, layers.attend(queries, keys, values, last.heads, last.output))
    ends = layers.with_mlp(ends, last.second_norm, last.mlp)
    final = layers.linear(layers.norm(ends, tower.ln_final), projection.weight, projection.bias)
    graph.give({FINAL: final})
    return graph
