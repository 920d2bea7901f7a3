"""Texts that an earlier command has embedded."""

import numpy as np
import pytest

from comparelearn import backbones
from comparelearn.backbones import text_cache
from comparelearn.backbones.onnx import runtime
from comparelearn.backbones.text_cache import TextCache, texts_folder


@pytest.fixture
def encode(tiny_backbone):
    return lambda *texts: backbones.load_text_encoder(str(tiny_backbone)).encode_texts(texts)


def test_a_known_text_needs_no_tower(encode, monkeypatch):
    before = encode("a dog", "a cat")
    monkeypatch.delattr(runtime, "open_session")
    np.testing.assert_equal(encode("a cat", "a dog", "a cat"), before[[1, 0, 1]])
    with pytest.raises(ImportError):
        encode("a cow")


def test_the_cache_is_private_and_holds_no_text(encode):
    encode("my secret")
    assert not texts_folder().stat().st_mode & 0o077
    (file,) = texts_folder().iterdir()
    assert b"secret" not in file.read_bytes()


def test_a_damaged_cache_is_started_again(encode, monkeypatch):
    before = encode("a dog")
    (file,) = texts_folder().iterdir()
    file.write_bytes(b"not a database" * 100)
    np.testing.assert_equal(encode("a dog"), before)
    monkeypatch.delattr(runtime, "open_session")
    np.testing.assert_equal(encode("a dog"), before)


def test_texts_are_embedded_without_a_cache_folder(encode, monkeypatch, tmp_path):
    before = encode("a dog")
    (tmp_path / "file").touch()
    monkeypatch.setenv("COMPARELEARN_CACHE", str(tmp_path / "file"))
    np.testing.assert_equal(encode("a dog"), before)


def test_only_the_latest_texts_of_the_same_tower_are_found(monkeypatch):
    monkeypatch.setattr(text_cache, "_MOST_TEXTS", 2)
    for number, text in enumerate("abc"):
        TextCache("one").add({text: np.full(2, number)})
    assert {t: v.tolist() for t, v in TextCache("one").read("abc").items()} == {
        "b": [1, 1],
        "c": [2, 2],
    }
    assert TextCache("other").read("abc") == {}
