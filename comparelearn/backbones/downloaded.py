"""Tell whether a backbone's text tower is on this machine, without loading it."""

import contextlib
import importlib.util
import json
from pathlib import Path

from comparelearn.backbones import names
from comparelearn.backbones.onnx import cache

_TOKENIZER_CONFIG = "tokenizer_config.json"
_USUAL_FILES = (
    *("open_clip_model.safetensors", "open_clip_pytorch_model.bin"),
    *("config.json", _TOKENIZER_CONFIG),
)


def has_text_encoder(name: str) -> bool:
    """Whether `load_text_encoder` needs no download for this full name."""
    manifest = cache.read_manifest(cache.folder_of(name, "text"))
    if manifest and "problem" not in manifest:
        return True
    if known := names.BUILT_IN.get(name := names.base_of(name)):
        folder = _cached(known.repository)
        has_tokenizer = not known.has_own_tokenizer or _has_tokenizer(folder, known.repository)
        return _has_weights(folder) and has_tokenizer
    if not (location := names.location(name)):
        return _has_registered(name)
    folder = Path(location) if names.is_folder(name) else _cached(location)
    if folder is None or not _has_weights(folder):
        return False
    if names.is_transformers(name):
        return _has_tokenizer(folder)
    try:
        config = json.loads((folder / names.OPEN_CLIP_CONFIG).read_bytes())
        needs_tokenizer = config["model_cfg"]["text_cfg"].get("hf_tokenizer_name")
    except (OSError, ValueError, KeyError):
        return False
    return not needs_tokenizer or _has_tokenizer(folder, needs_tokenizer)


def _has_registered(name: str) -> bool:
    import open_clip

    architecture, _, tag = name.partition("/")
    source = open_clip.get_pretrained_cfg(architecture, tag).get("hf_hub", "")
    repository, _, file = source.rpartition("/")
    own_files = [file, f"{Path(file).stem}.safetensors"] if file else []
    if not _has_weights(_cached(repository, *own_files)):
        return False
    tokenizer = open_clip.get_model_config(architecture)["text_cfg"].get("hf_tokenizer_name")
    return not tokenizer or _has_tokenizer(_cached(tokenizer), tokenizer)


def _cached(repository: str, *other_files: str) -> Path | None:
    """Return the folder of a repository's files in the Hugging Face cache."""
    from huggingface_hub import try_to_load_from_cache

    with contextlib.suppress(ValueError):  # It is not a repository's name.
        for file in (*_USUAL_FILES, *other_files):
            if isinstance(path := try_to_load_from_cache(repository, file), str):
                return Path(path).parent
    return None


def _has_weights(folder: Path | None) -> bool:
    return folder is not None and any(p.suffix in names.WEIGHT_FILES for p in folder.glob("*"))


def _has_tokenizer(folder: Path | None, source: str = "") -> bool:
    is_cached = folder is not None and (folder / _TOKENIZER_CONFIG).is_file()
    is_readable = source.startswith(names.SIGLIP_TOKENIZERS) or importlib.util.find_spec(
        "transformers"
    )
    return is_cached and bool(is_readable)
