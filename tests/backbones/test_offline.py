import shutil
import socket

import huggingface_hub.constants
import numpy as np
import pytest

from comparelearn import BackboneError, backbones
from comparelearn.backbones.hub import cache_first


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    return tmp_path / "hub"


@pytest.fixture(autouse=True)
def attempts(monkeypatch):
    """Cuts the network off, and lists what tried to reach it."""
    tried = []

    def refuse(*address, **_):
        tried.append(address)
        raise RuntimeError("no network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    return tried


def test_a_cached_hub_model_and_its_tokenizer_need_no_network(cache, tiny_backbone, attempts):
    repository, commit = cache / "models--someone--tiny", "0" * 40
    shutil.copytree(tiny_backbone, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    cached, original = map(backbones.load, ["hf-hub:someone/tiny", str(tiny_backbone)])
    assert cached.fingerprint == original.fingerprint
    np.testing.assert_equal(cached.encode_texts(["a dog"]), original.encode_texts(["a dog"]))
    assert backbones.embedding_width("hf-hub:someone/tiny") == 48
    assert attempts == []
    assert not huggingface_hub.is_offline_mode()


@pytest.mark.parametrize(
    ("name", "source"),
    [
        (backbones.DEFAULT_BACKBONE, "timm/vit_base_patch32_clip_224.openai"),
        ("hf-hub:someone/tiny", "someone/tiny"),
    ],
)
def test_without_a_network_or_a_cache_the_error_says_what_to_fetch(cache, attempts, name, source):
    with pytest.raises(BackboneError, match=f"hf download {source}`"):
        backbones.load(name)
    assert attempts


def test_the_users_own_offline_mode_is_kept(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert cache_first(huggingface_hub.is_offline_mode)
    assert huggingface_hub.is_offline_mode()
