"""Score the indexed images against the phrases of a query, which need no teaching."""

import functools
import logging
import unicodedata
from collections.abc import Sequence

from comparelearn.arguments import argument, method
from comparelearn.arrays import FINAL, REGIONS, Floats, Ints
from comparelearn.context import Context
from comparelearn.logic import Phrase
from comparelearn.logic.phrases import phrase_log_odds
from comparelearn.store import Snapshot

_LOG = logging.getLogger(__name__)
_MULTILINGUAL_BACKBONE = "ViT-B-16-SigLIP2/webli"


class FreeText:
    """Reads the phrases once. It holds no connection, so any thread may score rows."""

    def __init__(self, context: Context, snapshot: Snapshot, phrases: Sequence[Phrase]) -> None:
        texts = [phrase.text for phrase in phrases]
        self._directions = context.text_directions(texts)
        layers = {FINAL, REGIONS}.intersection(snapshot.images.common_layers())
        self._matrices = {layer: snapshot.images.matrices()[layer] for layer in layers}
        if any(map(_has_other_script, texts)) and not context.text_encoder().is_multilingual:
            _note_english_only(context.name(), tuple(texts))

    def log_odds(self, rows: Ints | slice) -> Floats:
        """-> (rows, phrases)"""
        features = {layer: matrix.read(rows) for layer, matrix in self._matrices.items()}
        return phrase_log_odds(features, self._directions)


@functools.lru_cache(maxsize=1)
def _note_english_only(backbone: str, texts: tuple[str, ...]) -> None:
    """Warn, but only once if the same texts are searched again at once, as for the best miss."""
    _LOG.warning(
        "The backbone %s reads only English, so these hits may be wrong. %s reads many languages: "
        "to move to it, run `%s` with %s.",
        backbone,
        _MULTILINGUAL_BACKBONE,
        method("reindex"),
        argument("backbone", _MULTILINGUAL_BACKBONE),
    )


def _has_other_script(text: str) -> bool:
    """Whether it has letters that are not Latin ones."""
    letters = filter(str.isalpha, unicodedata.normalize("NFKC", text))
    return any(not unicodedata.name(letter, "").startswith("LATIN") for letter in letters)
