"""Run a causal text tower only as far as the end-of-text token. Later tokens cannot change it."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from comparelearn.arrays import Floats, Ints

EndToken: TypeAlias = int | Literal["highest"] | None
"""The id of the token that a causal tower reads, or "highest" for a text's highest id.

None for a tower that needs its padding.
"""


def encode_trimmed(
    tower: Callable[[Ints], Floats], ids: Ints, end_token: EndToken, batch_size: int
) -> Floats:
    """Encode (texts, context length) ids in batches of similar length, each cut to its longest."""
    if end_token is None:
        lengths = np.full(len(ids), ids.shape[1])
    else:
        lengths = (ids if end_token == "highest" else ids == end_token).argmax(axis=1) + 1
    order = lengths.argsort(kind="stable")
    batches = np.split(order, range(batch_size, len(order), batch_size))
    vectors = np.vstack([tower(ids[rows, : lengths[rows].max()]) for rows in batches])
    return vectors[order.argsort()]
