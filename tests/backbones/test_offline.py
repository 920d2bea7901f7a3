import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub.constants
import numpy as np
import open_clip
import pytest
from huggingface_hub.utils._http import default_client_factory, hf_request_event_hook

from comparelearn import BackboneError, backbones
from comparelearn.backbones.hub import cache_first
from comparelearn.backbones.onnx.cache import folder_of
from tests.hub import Hub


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
        (backbones.DEFAULT_BACKBONE, "timm/ViT-B-16-SigLIP2"),
        ("fast", "timm/vit_base_patch32_clip_224.openai"),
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


def test_other_threads_download_while_a_model_loads_from_the_cache(cache):
    hub = Hub()
    hub.files["someone/notes"] = {"a.txt": b"hello"}

    def download():
        return Path(huggingface_hub.hf_hub_download("someone/notes", "a.txt")).read_bytes()

    def load():
        assert huggingface_hub.is_offline_mode()
        with ThreadPoolExecutor() as other_thread:
            return other_thread.submit(download).result()

    client = hub.client()
    client.event_hooks = {"request": [hf_request_event_hook]}  # It enforces the offline mode.
    huggingface_hub.set_client_factory(lambda: client)
    try:
        assert cache_first(load) == b"hello"
    finally:
        huggingface_hub.set_client_factory(default_client_factory)
    assert huggingface_hub.constants.HF_HUB_OFFLINE is False


def test_open_clip_too_asks_for_no_conversion_and_the_environment_is_restored(
    cache, tiny_backbone, monkeypatch
):
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    create, seen = open_clip.create_model, []

    def uncached(*arguments, **options):
        if huggingface_hub.is_offline_mode():
            raise FileNotFoundError
        seen.append(os.environ.get("DISABLE_SAFETENSORS_CONVERSION"))
        return create(*arguments, **options)

    monkeypatch.setattr(open_clip, "create_model", uncached)
    backbones.load(str(tiny_backbone))
    assert seen == ["1"]
    assert "DISABLE_SAFETENSORS_CONVERSION" not in os.environ


def put_in_cache(cache, repository, file, text=""):
    home, commit = cache / f"models--{repository.replace('/', '--')}", "0" * 40
    for path, content in [(home / "snapshots" / commit / file, text), (home / "refs/main", commit)]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)


@pytest.mark.parametrize(
    ("name", "repository", "files"),
    [
        (backbones.PAPERS_BACKBONE, None, ["open_clip_model.safetensors"]),
        (
            backbones.DEFAULT_BACKBONE,
            None,
            ["open_clip_model.safetensors", "tokenizer_config.json"],
        ),
        ("ViT-B-32/laion2b_s34b_b79k", None, ["open_clip_pytorch_model.bin"]),
        ("ViT-B-16-SigLIP/webli", None, ["open_clip_model.safetensors", "tokenizer_config.json"]),
        ("hf-hub:a/b", "a/b", ["open_clip_config.json", "open_clip_model.safetensors"]),
        ("transformers:a/b", "a/b", ["config.json", "tokenizer_config.json", "model.safetensors"]),
    ],
)
def test_a_text_encoder_is_at_hand_once_its_last_file_is_cached(
    cache, attempts, monkeypatch, tmp_path, name, repository, files
):
    monkeypatch.setenv("COMPARELEARN_MODELS", str(tmp_path / "no exports"))
    repository = repository or open_clip.get_pretrained_cfg(*name.split("/"))["hf_hub"].rstrip("/")
    for file in files:
        assert not backbones.has_text_encoder(name)
        put_in_cache(cache, repository, file, '{"model_cfg": {"text_cfg": {}}}')
    assert backbones.has_text_encoder(name)
    assert attempts == []


@pytest.mark.parametrize("name", ["local-dir:/gone", "hf-hub:not a name", "unknown", ""])
def test_an_unknown_backbone_has_no_text_encoder(cache, name):
    assert not backbones.has_text_encoder(name)


def test_an_export_is_a_text_encoder_without_the_weights(
    cache, tiny_backbone, monkeypatch, tmp_path
):
    name = backbones.load_text_encoder(str(tiny_backbone)).name
    export = folder_of(name, "text")
    monkeypatch.setenv("COMPARELEARN_MODELS", str(tmp_path / "models"))
    shutil.copytree(export, folder_of(backbones.DEFAULT_BACKBONE, "text"))
    assert backbones.has_text_encoder(backbones.DEFAULT_BACKBONE)


def test_a_first_use_says_how_much_it_downloads_and_reports_the_progress(
    cache, monkeypatch, caplog
):
    def download(repository, file, tqdm_class):
        assert "605 MB" in caplog.text
        with tqdm_class(total=605_000_000, desc=file, name="huggingface_hub.http_get") as bar:
            for _ in range(2):
                bar.update(302_500_000)

    monkeypatch.setenv("COMPARELEARN_MODELS", str(cache / "models"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    steps = []
    backbones.download_if_missing(backbones.PAPERS_BACKBONE, lambda _, *step: steps.append(step))
    assert steps == [(302, 605), (604, 605), (605, 605)]
