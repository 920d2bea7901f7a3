"""Turn what a user types for a backbone into its one full name."""

import difflib
import json
import re
from pathlib import Path
from typing import NamedTuple

from comparelearn.errors import BackboneError
from comparelearn.utils.change_times import change_time
from comparelearn.utils.extras import import_extra

DEFAULT_BACKBONE = "ViT-B-16-SigLIP2/webli"
"""That of a new workspace."""
PAPERS_BACKBONE = "ViT-B-32-quickgelu/openai"
"""That of experiments and the research API. Users also name it `fast`."""


class BuiltIn(NamedTuple):
    """What is known of a backbone without looking it up in open_clip, which imports torch."""

    repository: str
    width: int
    has_own_tokenizer: bool
    megabytes: int
    """Of its download."""


BUILT_IN = {
    DEFAULT_BACKBONE: BuiltIn("timm/ViT-B-16-SigLIP2", 768, True, 1535),
    PAPERS_BACKBONE: BuiltIn("timm/vit_base_patch32_clip_224.openai", 512, False, 605),
}
OPEN_CLIP_WEIGHTS = "open_clip_model.safetensors"
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
SIGLIP_TOKENIZERS = "timm/"
"""The start of the repositories whose tokenizer is read without transformers."""
FOLDER_PREFIX = "local-dir:"
HUB_PREFIX = "hf-hub:"
TRANSFORMERS_PREFIX = "transformers:"
OPEN_CLIP_CONFIG, _TRANSFORMERS_CONFIG = "open_clip_config.json", "config.json"
LORA_CONFIG = "adapter_config.json"
WEIGHT_FILES = (".safetensors", ".bin", ".pt", ".pth")
_CONFIGS = OPEN_CLIP_CONFIG, _TRANSFORMERS_CONFIG, LORA_CONFIG
_MODEL_FILES = (*WEIGHT_FILES, ".json", ".model")
_QUICK_GELU = "-quickgelu"
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def resolve(name: str) -> str:
    """Return `ARCHITECTURE/WEIGHTS`, `hf-hub:OWNER/REPOSITORY` (both open_clip's),
    `transformers:OWNER/REPOSITORY`, or `local-dir:/absolute/path` (either library's)."""
    name = name.strip()
    if name.lower() == "fast":
        return PAPERS_BACKBONE
    if name in BUILT_IN or name.startswith(HUB_PREFIX):
        return name
    bare = name.removeprefix(FOLDER_PREFIX).removeprefix(TRANSFORMERS_PREFIX)
    folder = Path(bare).expanduser()
    if any((folder / config).is_file() for config in _CONFIGS):
        return f"{FOLDER_PREFIX}{folder.resolve()}"
    if is_folder(name) or folder.is_absolute() or folder.is_dir():
        raise BackboneError(
            f"{folder} is not a backbone folder: it must hold {OPEN_CLIP_CONFIG} or "
            f"{_TRANSFORMERS_CONFIG}, and the weights."
        )
    if _REPOSITORY.fullmatch(bare) and (bare != name or _is_owner(bare.split("/")[0])):
        return f"{TRANSFORMERS_PREFIX}{bare}"
    return _resolve_registered(name)


def is_folder(name: str) -> bool:
    return name.startswith(FOLDER_PREFIX)


def base_of(name: str) -> str:
    """For the folder of a LoRA, the backbone that it adapts. For any other, its own name."""
    if not (is_folder(name) and (config := Path(location(name), LORA_CONFIG)).is_file()):
        return name
    try:
        return resolve(json.loads(config.read_bytes())["base_model_name_or_path"])
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BackboneError(f"{config} names no backbone: {error!r}") from error


def is_transformers(name: str) -> bool:
    if is_folder(name := base_of(name)):
        return not Path(location(name), OPEN_CLIP_CONFIG).is_file()
    return name.startswith(TRANSFORMERS_PREFIX)


def location(name: str) -> str:
    """Return the folder or repository in a full name, or "" for one of open_clip's own names."""
    return name.partition(":")[2]


def folder_stamp(name: str) -> list[object]:
    """Return the name, size and time of each model file in a folder. Other backbones have none."""
    if not is_folder(name):
        return []
    files = sorted(p for p in Path(location(name)).glob("[!.]*") if p.suffix in _MODEL_FILES)
    return [(file.name, file.stat().st_size, change_time(file, file.stat())) for file in files]


def weights_stamp(name: str) -> list[object]:
    """Return a value that changes when the weights under this name do, without reading them.

    It is a folder's stamp, or the cached Hub revision. open_clip's own weights never change.
    """
    if is_folder(name):
        return folder_stamp(name)
    if not location(name):
        return []
    from huggingface_hub import try_to_load_from_cache

    config = _TRANSFORMERS_CONFIG if is_transformers(name) else OPEN_CLIP_CONFIG
    try:
        cached = try_to_load_from_cache(location(name), config)
    except ValueError:  # No repository can have this name, as loading it will say.
        return []
    return [Path(cached).parent.name] if isinstance(cached, str) else []


def embedding_width(name: str) -> int:
    """Return the width of the final layer, without loading the weights."""
    if (name := base_of(name)) in BUILT_IN:
        return BUILT_IN[name].width
    from comparelearn.backbones.hub import cache_first

    try:
        return cache_first(lambda: _configured_width(name))
    except (OSError, ValueError, KeyError, AttributeError) as error:
        raise BackboneError(f"Cannot read the configuration of {name}: {error}") from error


def _configured_width(name: str) -> int:
    if is_transformers(name):
        transformers = import_extra("transformers", f"The backbone {name}", "transformers")
        config = transformers.AutoConfig.from_pretrained(location(name), trust_remote_code=False)
        return int(getattr(config, "projection_dim", config.vision_config.hidden_size))
    import open_clip

    return int(
        open_clip.get_model_config(name if location(name) else name.split("/")[0])["embed_dim"]
    )


def _is_owner(typed: str) -> bool:
    """Whether this is a Hub account, and not an open_clip architecture or a misspelling of one."""
    import open_clip

    architectures = [known.lower() for known in open_clip.list_models()]
    return not difflib.get_close_matches(typed.lower(), architectures, n=1, cutoff=0.8)


def _resolve_registered(name: str) -> str:
    import open_clip

    typed, _, tag = (part.strip() for part in name.replace(":", "/").partition("/"))
    architectures = {known.lower(): known for known in open_clip.list_models()}
    architecture = architectures.get(typed.lower())
    if architecture is None:
        close = difflib.get_close_matches(typed, architectures.values(), n=3)
        hint = f" Did you mean {' or '.join(close)}?" if close else ""
        raise BackboneError(
            f"Unknown backbone {name!r}.{hint} Give `fast`, an open_clip name such as "
            f"{DEFAULT_BACKBONE}, {HUB_PREFIX}OWNER/REPOSITORY, a transformers model's "
            "OWNER/REPOSITORY, or a folder."
        )
    tags = open_clip.list_pretrained_tags_by_model(architecture)
    tag = tag.lower().replace("-", "_") or next(iter(tags), "")
    if tag not in tags:
        raise BackboneError(
            f"{architecture} has no pretrained weights named {tag!r}. "
            f"It has: {', '.join(tags) or 'none'}."
        )
    # With the other activation, open_clip only warns, and gives subtly wrong embeddings.
    needs_quick_gelu = open_clip.get_pretrained_cfg(architecture, tag).get("quick_gelu")
    if needs_quick_gelu and (architecture + _QUICK_GELU).lower() in architectures:
        architecture += _QUICK_GELU
    return f"{architecture}/{tag}"
