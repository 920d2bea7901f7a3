"""The plain ways to embed a folder and to search it, which the benchmarks run beside ours.

python -m benchmarks.peers open_clip BACKBONE FOLDER WORKERS
python -m benchmarks.peers export BACKBONE MODEL.onnx
python -m benchmarks.peers onnxruntime FOLDER MODEL.onnx
python -m benchmarks.peers usearch REGIONS.i8 WIDTH
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

_BATCH = 32
_MEAN, _STD = np.array([[0.4815, 0.4578, 0.4082], [0.2686, 0.2613, 0.2758]], np.float32)


def _clip(backbone: str) -> tuple[Any, Any]:
    # open_clip would spend seconds on importing it, where it happens to be installed.
    sys.modules["transformers"] = None  # type: ignore[assignment]
    # Like ours, it loads from the cache without asking for news.
    os.environ["HF_HUB_OFFLINE"] = "1"
    import open_clip

    name = [backbone] if ":" in backbone else backbone.split("/")
    model, _, transform = open_clip.create_model_and_transforms(*name)
    return model.eval(), transform


def open_clip(backbone: str, folder: str, workers: str) -> None:
    """As its README shows, in batches; with autocast on a GPU."""
    import torch
    from PIL import Image

    model, transform = _clip(backbone)
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    model.to(device)
    paths: Any = sorted(Path(folder).iterdir())
    loader = torch.utils.data.DataLoader(
        paths,
        _BATCH if device.type == "cpu" else 256,
        num_workers=int(workers),
        collate_fn=lambda paths: torch.stack([transform(Image.open(path)) for path in paths]),
        multiprocessing_context="fork" if int(workers) else None,
    )
    with torch.inference_mode(), torch.autocast(device.type, enabled=device.type != "cpu"):
        print(torch.cat([model.encode_image(batch.to(device)).cpu() for batch in loader]).shape)


def export(backbone: str, target: str) -> None:
    import torch

    tower = _clip(backbone)[0].visual
    example, batch = torch.zeros(2, 3, *tower.image_size), {0: torch.export.Dim("batch")}
    torch.onnx.export(tower, (example,), target, input_names=["x"], dynamic_shapes=[batch])


def onnxruntime(folder: str, model: str) -> None:
    """The whole tower in fp32, with decoding on threads."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime import InferenceSession
    from PIL import Image, ImageOps

    session, paths = InferenceSession(model), sorted(Path(folder).iterdir())
    size = tuple(session.get_inputs()[0].shape[2:])

    def prepare(path: Path) -> np.ndarray:
        pixels = np.asarray(ImageOps.fit(Image.open(path).convert("RGB"), size), np.float32)
        return np.asarray((pixels / 255 - _MEAN) / _STD).transpose(2, 0, 1)

    with ThreadPoolExecutor(2) as pool:
        batches = (pool.map(prepare, paths[n : n + _BATCH]) for n in range(0, len(paths), _BATCH))
        print(np.vstack([session.run(None, {"x": np.stack([*each])})[0] for each in batches]).shape)


def usearch(regions: str, width: str) -> None:
    """An exact scan of a workspace's region vectors, mapped from their file. It reads no text."""
    from usearch.index import MetricKind, search

    vectors = np.memmap(regions, np.int8, "r").reshape(-1, int(width))
    threads = len(os.sched_getaffinity(0))
    print(search(vectors, vectors[0], 100, MetricKind.IP, exact=True, threads=threads).keys)


if __name__ == "__main__":
    peers = {peer.__name__: peer for peer in (open_clip, export, onnxruntime, usearch)}
    peers[sys.argv[1]](*sys.argv[2:])
