"""Turn what a user types for a backbone into its one full name."""

import difflib
from pathlib import Path

from comparelearn.errors import BackboneError

DEFAULT_BACKBONE = "ViT-B-32-quickgelu/openai"
FOLDER_PREFIX = "local-dir:"
HUB_PREFIX = "hf-hub:"
_DEFAULT_WIDTH = 512
_CONFIG_FILE = "open_clip_config.json"
_QUICK_GELU = "-quickgelu"


def resolve(name: str) -> str:
    """Return `ARCHITECTURE/WEIGHTS`, `hf-hub:OWNER/REPOSITORY` or `local-dir:/absolute/path`."""
    name = name.strip()
    if name == DEFAULT_BACKBONE or name.startswith(HUB_PREFIX):
        return name
    folder = Path(name.removeprefix(FOLDER_PREFIX)).expanduser()
    if (folder / _CONFIG_FILE).is_file():
        return f"{FOLDER_PREFIX}{folder.resolve()}"
    if is_folder(name) or folder.is_absolute() or folder.is_dir():
        raise BackboneError(
            f"{folder} is not a backbone folder: it must hold {_CONFIG_FILE} and the weights."
        )
    return _resolve_registered(name)


def is_folder(name: str) -> bool:
    return name.startswith(FOLDER_PREFIX)


def embedding_width(name: str) -> int:
    """The width of the final layer, without loading the weights."""
    if name == DEFAULT_BACKBONE:
        return _DEFAULT_WIDTH
    import open_clip

    from comparelearn.backbones.hub import cache_first

    prefixed = name.startswith((FOLDER_PREFIX, HUB_PREFIX))
    model = name if prefixed else name.split("/")[0]
    try:
        return int(cache_first(lambda: open_clip.get_model_config(model))["embed_dim"])
    except (OSError, ValueError, KeyError) as error:
        raise BackboneError(f"Cannot read the configuration of {name}: {error}") from error


def _resolve_registered(name: str) -> str:
    import open_clip

    typed, _, tag = (part.strip() for part in name.replace(":", "/").partition("/"))
    architectures = {known.lower(): known for known in open_clip.list_models()}
    architecture = architectures.get(typed.lower())
    if architecture is None:
        close = difflib.get_close_matches(typed, architectures.values(), n=3)
        hint = f" Did you mean {' or '.join(close)}?" if close else ""
        raise BackboneError(
            f"Unknown backbone {name!r}.{hint} Give an open_clip name such as {DEFAULT_BACKBONE}, "
            f"{HUB_PREFIX}OWNER/REPOSITORY, or a folder."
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
