"""What is known of a backbone's text: its prompts, its curves, and the everyday words' embeddings.

`benchmarks/text_curves.py` writes them for the built-in backbones. Any other borrows the curves of
the papers' CLIP, and has the words embedded once.
"""

import contextlib
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np

from comparelearn.arrays import Floats, unit_rows
from comparelearn.scoring.text.phrases import Curves
from comparelearn.scoring.text.siblings import fixed_prompts
from comparelearn.scoring.text.vocabulary import Everyday
from comparelearn.utils.cache import digest, models_folder
from comparelearn.utils.parallel import batched
from comparelearn.utils.progress import Progress, silent
from comparelearn.utils.saving import replacing

EncodeTexts: TypeAlias = Callable[[Sequence[str]], Floats]

FOLDER = Path(__file__).with_name("data")
FIXED_SUFFIX = ".fixed.npy"
LENDER = "ViT-B-32-quickgelu-openai"
PROMPTS = "a photo of a {}", "{}"
"""Few, since some text towers take a tenth of a second for each."""

_NONSENSE = """
qnhibbae qxnpzsq oyhvra woats ecwaochm kaada nqgqtjl uzjryqvr kwdpsvn ikmsx ynj ogispni kixgfsq
cjv uiguw bri dwlxus tbok fycqpxhx xftybjq nqt klmyfmbl qjzpyalv kmknfuc httsy ecdszyrz adwczvyj
nzj jvfmigxu yzg orldy bvtepna
""".split()  # noqa: SIM905
_WORDS_AT_ONCE = 32


@dataclass(frozen=True)
class Fitted:
    fingerprint: str
    words: str
    """The `words_digest` of the vocabulary that it was made with."""
    prompts: Sequence[str]
    with_regions: Curves
    without_regions: Curves
    vectors: Floats
    """(everyday words + 1, width): their embeddings, and last the mean of random letters'."""
    fixed: Mapping[str, Floats] = field(default_factory=dict)
    """The embeddings of `fixed_prompts`, for a text tower that is too slow to do without."""


def of_backbone(fingerprint: str, encode_texts: EncodeTexts, progress: Progress = silent) -> Fitted:
    return shipped(fingerprint) or borrowed(fingerprint, encode_texts, progress)


@functools.cache
def shipped(fingerprint: str) -> Fitted | None:
    for file in FOLDER.glob("*.json"):
        if (fields := json.loads(file.read_bytes()))["fingerprint"] == fingerprint:
            vectors = np.load(file.with_suffix(".npy")).astype(np.float32)
            return Fitted(**fields, vectors=vectors, fixed=_fixed(file.with_suffix(FIXED_SUFFIX)))
    return None


def _fixed(file: Path) -> dict[str, Floats]:
    if not file.exists():
        return {}
    return dict(zip(fixed_prompts(), unit_rows(np.load(file)), strict=True))


def borrowed(fingerprint: str, encode_texts: EncodeTexts, progress: Progress) -> Fitted:
    file = models_folder() / f"words-{digest(fingerprint, PROMPTS, words_digest())}.npy"
    try:
        vectors = np.load(file)
    except (OSError, ValueError, EOFError):
        vectors = everyday_vectors(encode_texts, PROMPTS, progress)
        with contextlib.suppress(OSError):  # Then the next command embeds them again.
            file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(file) as opened:
                np.save(opened, vectors)
    lent = json.loads((FOLDER / f"{LENDER}.json").read_bytes())
    curves = lent["with_regions"], lent["without_regions"]
    return Fitted(fingerprint, words_digest(), PROMPTS, *curves, vectors)


def words_digest() -> str:
    return digest(Everyday.built_in().words)


def everyday_vectors(
    encode_texts: EncodeTexts, prompts: Sequence[str], progress: Progress = silent
) -> Floats:
    words, parts = Everyday.built_in().words, []
    for part in batched(words, _WORDS_AT_ONCE):
        parts.append(embed(encode_texts, prompts, part))
        progress("Reading everyday words", sum(map(len, parts)), len(words))
    return np.vstack([*parts, embed(encode_texts, prompts, _NONSENSE).mean(axis=0)])


def embed(encode_texts: EncodeTexts, prompts: Sequence[str], texts: Sequence[str]) -> Floats:
    """-> (texts, width): the mean over each text's prompts, at unit length."""
    vectors = unit_rows(encode_texts([each.format(text) for text in texts for each in prompts]))
    return unit_rows(vectors.reshape(len(texts), len(prompts), -1).mean(axis=1))
