"""Interpret a picture's channels and colours by its file's own tags, and convert them to sRGB."""

import contextlib
import functools
import io
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps

from comparelearn.inputs.images.depth import Levels, levels_of, sampling_step, to_eight_bits

MAX_CHANNELS = 64

# TIFF's values of PhotometricInterpretation, and those of ExtraSamples that mean opacity.
WHITE_IS_ZERO, _INKS = 0, 5
_OPACITY = 1, 2

# The code points of ITU-T H.273, by which HEIF, AVIF and PNG name a colour space.
_CODE_POINTS = re.compile(rb"(?s)(?:colrnclx\0(.)\0(.)|\0\0\0\x04cICP(.)(.))")
_PQ, _HLG = 16, 18
_TO_SRGB_PRIMARIES = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    12: [[1.2249, -0.2249, 0.0], [-0.0421, 1.0421, 0.0], [-0.0196, -0.0786, 1.0983]],
}
"""From linear BT.2020, and from linear Display P3."""
_PQ_WHITE, _HLG_WHITE = 0.58, 0.75
"""The signals of a white surface, after ITU-R BT.2408. Anything brighter is shown as white."""


class Channels(NamedTuple):
    """Which of a picture's channels are shown."""

    mode: str
    """L, RGB or CMYK, which take the first channels."""
    opacity: int | None = None
    is_negative: bool = False

    @classmethod
    def of_tiff(cls, photometric: int, count: int, extra: Sequence[int]) -> "Channels":
        """Only the tag ExtraSamples makes a channel opacity. It may as well be infrared."""
        places = (n for n, kind in enumerate(extra, count - len(extra)) if kind in _OPACITY)
        opacity = next(places, None)
        colours = count if opacity is None else opacity
        is_cmyk = photometric == _INKS and colours >= 4
        mode = "CMYK" if is_cmyk else "RGB" if colours >= 3 else "L"
        return cls(mode, opacity, photometric == WHITE_IS_ZERO)

    @property
    def used(self) -> int:
        return len(self.mode) + (self.opacity is not None)

    def picture(self, samples: NDArray[Any]) -> Image.Image:
        """Make an 8-bit picture of (height, width, channels)."""
        height, width, _ = samples.shape
        step, colours = sampling_step(width, height), len(self.mode)
        is_deep = samples.dtype != np.uint8
        levels = levels_of(samples[::step, ::step, :colours]) if is_deep else None
        picture = Image.merge(self.mode, [_band(samples[..., n], levels) for n in range(colours)])
        if self.is_negative:
            picture = ImageOps.invert(picture)
        if self.opacity is not None and self.mode != "CMYK":
            whole = Levels(0, 1 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max)
            picture.putalpha(_band(samples[..., self.opacity], whole if is_deep else None))
        return picture


class ColourSpace(NamedTuple):
    """An ICC profile, or else the code points of its primaries and of its transfer function."""

    profile: bytes | None = None
    primaries: int = 1
    transfer: int = 13

    @classmethod
    def of(cls, image: Image.Image) -> "ColourSpace":
        named = image.info.get("nclx_profile") or {}
        points = named.get("color_primaries", 1), named.get("transfer_characteristics", 13)
        return cls(image.info.get("icc_profile"), *points)

    @property
    def needs_code_points(self) -> bool:
        is_hdr = self.transfer in (_PQ, _HLG)
        return is_hdr or (not self.profile and self.primaries in _TO_SRGB_PRIMARIES)

    def to_srgb(self, image: Image.Image) -> Image.Image:
        if image.mode not in ("L", "RGB", "CMYK", "LAB"):
            image = image.convert("RGB")
        if self.needs_code_points:
            return self._by_code_points(image.convert("RGB"))
        if self.profile and (transform := _transform_to_srgb(self.profile, image.mode)):
            return transform.apply(image)
        return image.convert("RGB")

    def _by_code_points(self, image: Image.Image) -> Image.Image:
        light = _linear(np.arange(256) / 255, self.transfer).astype(np.float32)[np.asarray(image)]
        light = light @ np.array(_TO_SRGB_PRIMARIES.get(self.primaries, np.eye(3)), np.float32).T
        light = (light / np.maximum(1, light.max(axis=2, keepdims=True))).clip(0)
        signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        return Image.fromarray(to_eight_bits(signal, Levels(0, 1)))


def code_points_in(header: bytes) -> dict[Any, Any]:
    """For an AVIF or a PNG, the entry of `Image.info` that pillow-heif gives a HEIF."""
    if not (found := _CODE_POINTS.search(header)):
        return {}
    primaries, transfer = map(ord, filter(None, found.groups()))
    return {"nclx_profile": {"color_primaries": primaries, "transfer_characteristics": transfer}}


def _linear(signal: NDArray[Any], transfer: int) -> NDArray[Any]:
    """Signals from 0 to 1 -> light, of which a white surface has 1."""
    if transfer == _PQ:
        light = _pq(signal) / _pq(np.array(_PQ_WHITE))
    elif transfer == _HLG:
        light = _hlg(signal) / _hlg(np.array(_HLG_WHITE))
    else:
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return np.asarray(light)


def _pq(signal: NDArray[Any]) -> Any:
    """The EOTF of ITU-R BT.2100, table 4."""
    power = signal ** (32 / 2523)
    return ((power - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)


def _hlg(signal: NDArray[Any]) -> Any:
    """The inverse OETF of its table 5."""
    upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, upper)


def _band(samples: NDArray[Any], levels: Levels | None) -> Image.Image:
    return Image.fromarray(to_eight_bits(samples, levels) if levels else samples)


@functools.lru_cache(maxsize=16)
def _transform_to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Build a profile's transform. Cached, as that is slow and a camera's pictures share one."""
    # Viewers ignore a profile that is damaged or made for another colour space.
    with contextlib.suppress(ImageCms.PyCMSError):
        return ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    return None
