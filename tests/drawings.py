"""Small stand-ins for photographs, for CLIP, and for its features."""

import itertools
import json
import zlib

import numpy as np
from PIL import Image, ImageDraw

from comparelearn.data.labels import Examples, Labels

COLOURS = {"red": (220, 30, 30), "green": (30, 180, 40), "blue": (30, 50, 220)}
SHAPES = ("bar", "post")
WORLD = {"color": ["blue", "green", "red"], "shape": ["cone", "cube"], "fill": ["dots", "plain"]}


def draw(colour, shape, seed):
    rng = np.random.default_rng(zlib.crc32(f"{colour}{shape}{seed}".encode()))
    image = Image.fromarray(rng.integers(225, 256, (32, 32, 3), dtype=np.uint8))
    box = np.array([2, 11, 29, 21] if shape == "bar" else [11, 2, 21, 29]) + rng.integers(-1, 2, 4)
    ImageDraw.Draw(image).rectangle(box.tolist(), fill=COLOURS[colour])
    return image


def draw_collection(folder):
    tables = {"train": ["file,color,shape"], "test": ["file,color,shape"]}
    for colour, shape, number in itertools.product(COLOURS, SHAPES, range(10)):
        name = f"{colour}/{shape}-{number}.png"
        (folder / colour).mkdir(exist_ok=True)
        draw(colour, shape, number).save(folder / name)
        tables["train" if number < 6 else "test"].append(f"{name},{colour},{shape}")
    for name, lines in tables.items():
        (folder / f"{name}.csv").write_text("\n".join(lines) + "\n")
    return folder


def save_tiny_clip(folder, seed, resnet=False):
    """A real open_clip model in open_clip's folder format, with random weights."""
    import open_clip
    import safetensors.torch
    import torch

    vision = {"layers": [1, 1, 1, 1], "width": 8} if resnet else {"layers": 4, "width": 64}
    config = {
        "embed_dim": 48,
        "vision_cfg": {"image_size": 32, "patch_size": 8, **vision},
        "text_cfg": {"context_length": 16, "width": 16, "heads": 1, "layers": 1},
    }
    torch.manual_seed(seed)
    folder.mkdir(exist_ok=True)
    weights = open_clip.CLIP(**config).state_dict()
    safetensors.torch.save_file(weights, folder / "open_clip_model.safetensors")
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    return folder


def text_vectors(texts, width=48):
    """A text tower that gives each word a direction, and a text the sum of its words."""

    def direction(word):
        return np.random.default_rng(zlib.crc32(word.encode())).normal(size=width)

    return np.array([sum(map(direction, text.split())) for text in texts], dtype=np.float32)


def synthetic(copies, seed, noise=0.4, world=WORLD, layers=("final", "middle")):
    """Features in which every word has a direction of its own, around a common centre."""
    rng = np.random.default_rng(seed)
    objects = list(itertools.product(*world.values())) * copies
    features = {}
    for layer in layers:
        prefix = "" if layer == "final" else layer  # The text tower reads the final layer's words.
        texts = [" ".join(prefix + word for word in words) for words in objects]
        clean = text_vectors(texts) + 3 * text_vectors([layer])
        features[layer] = (clean + noise * rng.normal(size=clean.shape)).astype(np.float32) / 2
    columns = dict(zip(world, zip(*objects, strict=True), strict=True))
    return Examples(features, Labels.from_columns(columns))
