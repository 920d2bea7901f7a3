"""Tokenizers that need no torch, on the `tokenizers` library."""

import html
import re
import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

from comparelearn.arrays import Ints

_SPACES = [normalizers.Replace(Regex(r"\s+"), " "), normalizers.Strip()]
# As Python's `lower`, which gives a sigma at the end of a word its own letter.
_LOWER = [
    normalizers.Replace(Regex(r"(?<=\p{L})\u03a3(?!\p{L})"), "\u03c2"),
    normalizers.Lowercase(),
]
_PUNCTUATION = Regex(f"[{re.escape(string.punctuation)}]")
# The equivalent of each of open_clip's cleaning functions, by its name.
_CLEANING = {
    "_clean_whitespace": _SPACES,
    "_clean_lower": [*_SPACES, *_LOWER],
    "_clean_canonicalize": [
        normalizers.Replace("_", " "),
        normalizers.Replace(_PUNCTUATION, ""),
        *_LOWER,
        *_SPACES,
    ],
}


def token_ids(tokenizer: Tokenizer, texts: Sequence[str]) -> Ints:
    """-> (texts, context length)"""
    return np.array([tokenizer.encode(repaired(text)).ids for text in texts], np.int64)


def repaired(text: str) -> str:
    """Fix encodings and HTML, as CLIP does. Plain ASCII needs no ftfy, which is slow to import."""
    if text.isascii() and text.isprintable() and "&" not in text:
        return text
    import ftfy

    return html.unescape(html.unescape(ftfy.fix_text(text)))


def from_open_clip(original: Any) -> Tokenizer:
    """Convert open_clip's SimpleTokenizer or HFTokenizer."""
    is_simple = hasattr(original, "bpe_ranks")
    tokenizer = _byte_pairs(original) if is_simple else original.tokenizer.backend_tokenizer
    cleaning = _CLEANING[original.clean_fn.__name__]
    return _configure(
        _copy(tokenizer), cleaning, original.context_length, original.pad_token_id or 0
    )


def from_transformers(original: Any, length: int) -> Tokenizer:
    """Convert a transformers tokenizer, adding the lower-casing that SigLIP 2's leaves out."""
    cleaning = _CLEANING["_clean_lower"]
    return _configure(_copy(original.backend_tokenizer), cleaning, length, original.pad_token_id)


def from_file(file: Path, cleaning: str, length: int, padding: str) -> Tokenizer:
    """Read a tokenizer.json. `cleaning` is as in open_clip's configurations."""
    tokenizer = Tokenizer.from_str(file.read_text(encoding="utf-8"))
    steps = _CLEANING[f"_clean_{cleaning}"]
    return _configure(tokenizer, steps, length, tokenizer.token_to_id(padding))


def _copy(tokenizer: Tokenizer) -> Tokenizer:
    return Tokenizer.from_str(tokenizer.to_str())


def _configure(tokenizer: Tokenizer, cleaning: list[Any], length: int, pad_id: int) -> Tokenizer:
    own = [tokenizer.normalizer] if tokenizer.normalizer is not None else []
    tokenizer.normalizer = normalizers.Sequence([*cleaning, *own])
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length, pad_id=pad_id)
    return tokenizer


def _byte_pairs(original: Any) -> Tokenizer:
    merges = list(original.bpe_ranks)
    tokenizer = Tokenizer(models.BPE(original.encoder, merges, end_of_word_suffix="</w>"))
    # open_clip reads "<end_of_text>" in a text as that token.
    tokenizer.add_tokens([original.decoder[token] for token in original.all_special_ids])
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(original.pat.pattern), "removed", invert=True),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.post_processor = processors.TemplateProcessing(
        single="start $A end",
        special_tokens=[("start", original.sot_token_id), ("end", original.eot_token_id)],
    )
    return tokenizer
