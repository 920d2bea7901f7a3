"""Write open_clip's plain transformers as ONNX graphs, straight from their weights.

That takes a second where tracing takes half a minute, and gives fewer, fused operators. The graphs
compute what `backbones.clip` does.
"""

from typing import Any

import numpy as np
import onnx_ir as ir
import open_clip
import torch

from comparelearn.arrays import FINAL, MIDDLE
from comparelearn.backbones import siglip
from comparelearn.backbones.base import PATCHES
from comparelearn.backbones.clip import reads_only_class_token
from comparelearn.backbones.on_torch import TorchBackbone, middle_block
from comparelearn.backbones.onnx import siglip_towers
from comparelearn.backbones.onnx.graph import Graph, Value
from comparelearn.backbones.onnx.layers import Block, Layers, Rows
from comparelearn.backbones.onnx.patch_embedding import embed_pixels


def image_graph(backbone: TorchBackbone) -> Graph | None:
    """The image tower for one picture's bytes, or None if it is not a plain one."""
    tower, fit = getattr(backbone.model, "visual", None), backbone.preprocess
    if trunk := siglip.trunk_of(backbone.model):
        return siglip_towers.image_graph(trunk, fit)
    if not (
        isinstance(tower, open_clip.transformer.VisionTransformer)
        and reads_only_class_token(tower)
        and _are_plain(tower.transformer.resblocks)
        and isinstance(tower.ln_pre, torch.nn.LayerNorm)
        and not np.mod((fit.height, fit.width), tower.patch_size).any()
    ):
        return None
    graph = Graph.reading(ir.DataType.UINT8, [1, fit.height, fit.width, 3])
    layers = Layers(graph)
    patches = embed_pixels(graph, tower.conv1.weight.numpy(), fit)
    tokens = graph.add("Concat", tower.class_embedding.numpy()[np.newaxis], patches, axis=0)
    states = [layers.norm(graph.add("Add", tokens, tower.positional_embedding), tower.ln_pre)]
    for block in tower.transformer.resblocks[:-1]:
        states.append(layers.block(states[-1], Block.of_open_clip(block)))
    token, others = layers.first_and_rest(states[1 + middle_block(len(states))])
    middle = graph.add("Concat", token, graph.add("ReduceMean", others, [0]), axis=1)
    final, embedded = _last_block(graph, layers, tower, states[-1])
    graph.give({FINAL: final, MIDDLE: middle, PATCHES: embedded})
    return graph


def text_graph(backbone: TorchBackbone) -> Graph | None:
    """The text tower for token ids of any shape, or None if it is not a plain one."""
    model = backbone.model
    if siglip.trunk_of(model) and _reads_last_token(tower := getattr(model, "text", None)):
        return siglip_towers.text_graph(tower)
    if not (
        isinstance(model, open_clip.CLIP)
        and backbone.end_token == "highest"
        and _are_plain(model.transformer.resblocks)
        and isinstance(model.text_projection, torch.Tensor)
    ):
        return None
    graph = Graph.reading(ir.DataType.INT64, ["texts", "tokens"])
    layers = Layers(graph, prefixes := _distinct_prefixes(graph), is_causal=True)
    _, length = graph.split(graph.add("Shape", graph.input), 2)
    tokens = graph.add("Gather", graph.add("Reshape", graph.input, [-1]), prefixes.firsts)
    words = graph.add("Gather", model.token_embedding.weight, tokens)
    places = graph.add("Mod", prefixes.firsts, length)
    states = graph.add("Add", words, graph.add("Gather", model.positional_embedding, places))
    for block in model.transformer.resblocks:
        states = layers.block(states, Block.of_open_clip(block))
    highest = graph.add("ArgMax", graph.input, axis=1)
    ends = graph.add(
        "Gather", states, graph.add("GatherND", prefixes.of_tokens, highest, batch_dims=1)
    )
    final = graph.add("MatMul", layers.norm(ends, model.ln_final), model.text_projection)
    graph.give({FINAL: final})
    return graph


def _distinct_prefixes(graph: Graph) -> Rows:
    """A token's state depends only on the tokens up to it, so texts that start alike share it."""
    add, ids = graph.add, graph.input
    same = add("Equal", add("Unsqueeze", ids, [1]), ids)
    differences = add("CumSum", add("Where", same, np.int32(0), np.int32(1)), np.int64(2))
    earliest = add("ArgMin", differences, axis=1, keepdims=0)
    shape = add("Shape", ids)
    places = add("Reshape", add("Range", 0, add("Size", ids), 1), shape)
    shared = add("GatherElements", places, earliest, axis=0)
    firsts, _, rows = graph.add_with_outputs(3, "Unique", shared)
    return Rows(add("Reshape", rows, shape), firsts)


def _reads_last_token(tower: Any) -> bool:
    """Whether it is a text tower as SigLIP's, in which every token attends to every other."""
    return (
        type(tower) is open_clip.transformer.TextTransformer
        and (tower.pool_type, tower.attn_mask, tower.cls_emb) == ("last", None, None)
        and not tower.use_pad_mask
        and isinstance(tower.text_projection, torch.nn.Linear)
        and _are_plain(tower.transformer.resblocks)
    )


def _are_plain(blocks: Any) -> bool:
    return all(
        type(block) is open_clip.transformer.ResidualAttentionBlock
        and isinstance(block.ls_1, torch.nn.Identity)
        and isinstance(block.ln_1, torch.nn.LayerNorm)
        and isinstance(block.mlp.gelu, torch.nn.GELU | open_clip.transformer.QuickGELU)
        for block in blocks
    )


def _last_block(graph: Graph, layers: Layers, tower: Any, states: Value) -> tuple[Value, Value]:
    """Return the final layer and the patches' embeddings, from the last block's input."""
    block = Block.of_open_clip(tower.transformer.resblocks[-1])
    attention, (token, _) = (block.heads, block.output), layers.first_and_rest(states)
    query, keys, values = layers.projections(block, token, states, states)

    def head(tokens: Value) -> Value:
        return graph.add("MatMul", layers.norm(tokens, tower.ln_post), tower.proj)

    token = graph.add("Add", token, layers.attend(query, keys, values, *attention))
    patches = head(layers.attend(layers.first_and_rest(keys)[1], keys, values, *attention))
    unit_patches = graph.add("LpNormalization", patches)
    on_grid = graph.add("Reshape", unit_patches, [1, *tower.grid_size, -1])
    return head(layers.with_mlp(token, block.second_norm, block.mlp)), on_grid
