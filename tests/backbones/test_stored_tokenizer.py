"""A tokenizer that reads only a text's own tokens gives the ids of the whole one."""

import numpy as np
import open_clip
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, trainers

from comparelearn.backbones import tokens
from comparelearn.backbones.stored_tokenizer import StoredTokenizer, save_tokenizer
from comparelearn.scoring.text.vocabulary import Everyday

WORDS = Everyday.built_in().words
PIECES = [*WORDS[::9], *" \t_.&'Zдé犬🐕", "<end_of_text>", "<eos>", "&amp;", "cafÃ©"]


def like_gemmas():
    """It merges across spaces, and falls back on bytes."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", byte_fallback=True, fuse_unk=True))
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Strip(), normalizers.Replace(" ", "▁")]
    )
    special = ["<pad>", "<eos>", "<unk>", *(f"<0x{each:02X}>" for each in range(256))]
    trainer = trainers.BpeTrainer(vocab_size=1500, special_tokens=special, show_progress=False)
    tokenizer.train_from_iterator([f"a photo of a {word}" for word in WORDS], trainer)
    tokenizer.enable_truncation(64)
    tokenizer.enable_padding(length=64)
    return tokenizer


@pytest.fixture(scope="module", params=["clip", "gemma"])
def both(request, tmp_path_factory):
    is_clip = request.param == "clip"
    whole = tokens.from_open_clip(open_clip.SimpleTokenizer()) if is_clip else like_gemmas()
    save_tokenizer(whole, folder := tmp_path_factory.mktemp("tokenizer"))
    return whole, StoredTokenizer(folder)


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), min_size=1, max_size=3))
@example(["far too long " * 40, ""])
def test_it_gives_the_same_ids(both, texts):
    whole, stored = both
    np.testing.assert_array_equal(stored.token_ids(texts), tokens.token_ids(whole, texts))
