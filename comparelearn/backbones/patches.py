"""Embed a vision transformer's patches in the space of the texts, from its last block.

There, a patch attends by its key instead of its query, so that it gathers the patches that look
like it. The residual and the MLP are left out, since they mostly describe the whole picture.
"""

from collections.abc import Callable

import torch
from torch.nn import functional


def attend(
    queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, heads: int
) -> torch.Tensor:
    """Multi-head attention, without its projections. Each tensor is (images, tokens, width)."""
    by_head = (each.unflatten(2, (heads, -1)).transpose(1, 2) for each in (queries, keys, values))
    return functional.scaled_dot_product_attention(*by_head).transpose(1, 2).flatten(2)


def embed_patches(
    keys: torch.Tensor,
    values: torch.Tensor,
    heads: int,
    project: Callable[[torch.Tensor], torch.Tensor],
    grid: tuple[int, int],
) -> torch.Tensor:
    """Return unit vectors of shape (images, rows, columns, width of the final layer).

    The class token comes first in `keys` and `values`. `project` applies the attention's output
    projection, the final norm and the final projection.
    """
    patches = project(attend(keys[:, 1:], keys, values, heads))
    return functional.normalize(patches.float(), dim=2).reshape(len(patches), *grid, -1)
