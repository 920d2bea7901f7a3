"""The ways to ask for an object of some colour and shape, with or without another."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from comparelearn import Workspace
from comparelearn.arrays import FINAL, Floats, cosines
from comparelearn.engine.context import Context
from comparelearn.engine.index.embed_files import rows_of
from comparelearn.experiments.binding.scenes import Pair, Scenes

MethodName: TypeAlias = Literal["sentence", "free-text", "whole-image", "anywhere", "one-region"]
Scorer: TypeAlias = Callable[[Pair, Pair | None], Floats]
"""(what is wanted, what must be absent) -> a score for each scene."""

QUERIES = {
    "free-text": '"a {} {}"',
    "whole-image": "({} and {})",
    "anywhere": "(something({}) and something({}))",
    "one-region": "{} {}",
}


def query(name: str, wanted: Pair, absent: Pair | None) -> str:
    pairs = filter(None, (wanted, absent))
    return " and not ".join(QUERIES[name].format(*pair) for pair in pairs)


def searching(workspace: Workspace, scenes: Scenes, name: str) -> Scorer:
    def scores(wanted: Pair, absent: Pair | None) -> Floats:
        hits = workspace.search(query(name, wanted, absent), top=0, threshold=0)
        ranks = {hit.path: -rank for rank, hit in enumerate(hits)}
        return np.array([ranks[path] for path in scenes.paths], float)

    return scores


def sentence(context: Context, scenes: Scenes) -> Scorer:
    """CLIP's cosine of the whole picture with the query as a sentence."""
    rows = rows_of(context, [*map(str, scenes.paths)])
    embeddings = context.store.read(lambda now: now.images.features(rows, [FINAL]))[FINAL]

    def scores(wanted: Pair, absent: Pair | None) -> Floats:
        text = " and no ".join(" ".join(pair) for pair in filter(None, (wanted, absent)))
        prompt = f"a photo of a {text}".replace("_", " ")
        return cosines(embeddings, context.encode_texts([prompt]))[:, 0]

    return scores
