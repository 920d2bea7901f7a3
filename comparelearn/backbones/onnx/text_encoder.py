"""The exported text tower. It is loaded only for a text that no earlier command has embedded."""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from comparelearn.arrays import Floats
from comparelearn.backbones.onnx.cache import MODEL, obtain
from comparelearn.backbones.text_cache import TextCache
from comparelearn.errors import BackboneError


class OnnxTextEncoder:
    def __init__(self, name: str) -> None:
        self._folder, self._manifest = obtain(name, "text")
        self.name, self.fingerprint = name, self._manifest["fingerprint"]
        self.is_multilingual = self._manifest["is_multilingual"]
        self._cache = TextCache(tower=[str(self._folder), self._manifest])

    def encode_texts(self, texts: Sequence[str]) -> Floats:
        vectors = self._cache.read(texts)
        if missing := [text for text in dict.fromkeys(texts) if text not in vectors]:
            self._cache.add(new := dict(zip(missing, self._tower(missing), strict=True)))
            vectors |= new
        return np.array([vectors[text] for text in texts])

    @functools.cached_property
    def _tower(self) -> Callable[[Sequence[str]], Floats]:
        from comparelearn.backbones.onnx.runtime import open_session, run_text_tower

        # In a server, the export may have been deleted since the start.
        if obtain(self.name, "text")[0] != self._folder:
            raise BackboneError(f"The weights of {self.name} have changed. Start again.")
        with ThreadPoolExecutor(1) as pool:
            # Unpacked weights are mapped from their file, so that the first text comes sooner.
            opened = pool.submit(
                open_session, self._folder / MODEL, packed=self._manifest["is_int8"]
            )
            from comparelearn.backbones.stored_tokenizer import StoredTokenizer

            tokenizer, session = StoredTokenizer(self._folder), opened.result()
        end_token = self._manifest["end_token"]
        return lambda texts: run_text_tower(session, tokenizer.token_ids(texts), end_token)
