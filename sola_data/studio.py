"""The scene that Mitsuba traces: one object on a grey floor, under large soft lights."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import drjit
import mitsuba
import numpy as np
from scipy import ndimage

from sola_data.denoise import merge_passes, smooth_floor, soften
from sola_data.develop import TRACED_ALBEDOS, Pixels
from sola_data.meshing import Mesh

# Mitsuba's classes depend on the variant chosen at run time, which its stubs cannot express.
mi: Any = mitsuba
Plugin = dict[str, Any]

IMAGE_SIZE = 224
_FIELD_OF_VIEW = 38
_FLOOR_ALBEDO = 0.45
_SKY_RADIANCE = 0.45
# Even deeply coloured glass lets this share of all light through.
_GLASS_CLEARNESS = 0.04
# No path can hit a point light by chance, so it casts a crisp shadow and no speckles through glass.
_KEY_POSITION = (-4.2, 0.4, 4.8)
_KEY_INTENSITY = 170.0
# Position, radius and radiance. Small bright lamps would scatter speckles around shiny objects.
_LAMPS = (
    ((-1.5, -4.5, 5.0), 2.0, 11.0),
    ((5.5, -1.0, 4.0), 2.0, 9.0),
    ((-1.0, 5.0, 5.0), 2.0, 11.0),
)
# The floor is smooth and quickly clean, so most samples go to a window around the object.
_FLOOR_SAMPLES = 4
_SAMPLES_PER_PASS = 16
_PASSES_OF_MATERIAL = {"rubber": 2, "plastic": 2, "metal": 3, "glass": 4}
_NORMAL_SAMPLES = 4
_WINDOW_MARGIN = 8
_MAX_BOUNCES = 12
# Mitsuba seeds by block, and would size the blocks by the number of threads.
_BLOCK_SIZE = 16


@contextmanager
def open_studio(threads: int) -> Iterator[None]:
    """Set Mitsuba up for `trace`, and give the caller's own settings back afterwards."""
    previous_variant, previous_threads = mi.variant(), drjit.thread_count()
    mi.set_variant("scalar_rgb")
    drjit.set_thread_count(threads)
    try:
        yield
    finally:
        drjit.set_thread_count(previous_threads)
        if previous_variant is not None:
            mi.set_variant(previous_variant)


def trace(mesh: Mesh, material: str, view: str, seed: int) -> Pixels:
    """Denoised linear light (H, W, 3), a channel for each of `TRACED_ALBEDOS`."""
    shape = _mitsuba_mesh(mesh, material)
    normals = _trace_normals(shape, view)
    scene = _scene(shape, floor_height=float(mesh.vertices[:, 2].min()) - 1e-3)
    window = _window_around(normals)
    floor_seed, *pass_seeds = (
        np.random.SeedSequence(seed).generate_state(1 + _PASSES_OF_MATERIAL[material]).tolist()
    )
    passes = [_photograph(scene, view, _SAMPLES_PER_PASS, each, window) for each in pass_seeds]
    traced = _photograph(scene, view, _FLOOR_SAMPLES, floor_seed)
    floor = np.logical_not(normals.any(axis=-1))
    # Fading out with distance from the object hides the window's edge.
    fade = np.clip(1 - ndimage.distance_transform_edt(floor[window]) / _WINDOW_MARGIN, 0, 1)
    traced[window] += fade[..., None] * (
        merge_passes(np.stack(passes), normals[window]) - traced[window]
    )
    return soften(smooth_floor(traced, floor))


def _scene(shape: Any, floor_height: float) -> Any:
    return mi.load_dict(
        {
            "type": "scene",
            "integrator": {
                "type": "path",
                "max_depth": _MAX_BOUNCES,
                "rr_depth": _MAX_BOUNCES,
                "block_size": _BLOCK_SIZE,
            },
            "object": shape,
            "floor": _floor(floor_height),
            # Sampling each light equally often suits four samples a pixel: one for each.
            "key": {"type": "point", "position": _KEY_POSITION, "intensity": _KEY_INTENSITY},
            **{f"lamp_{number}": _lamp(*lamp) for number, lamp in enumerate(_LAMPS)},
            # The sky needs no sampling of its own, as bounced rays hit it.
            "sky": {"type": "constant", "radiance": _SKY_RADIANCE, "sampling_weight": 0.0},
        }
    )


def _bsdf(material: str) -> Plugin:
    albedo = {"type": "rgb", "value": list(TRACED_ALBEDOS)}
    if material == "glass":
        # Light crosses two surfaces on its way through.
        tint = {"type": "rgb", "value": np.sqrt(np.add(TRACED_ALBEDOS, _GLASS_CLEARNESS)).tolist()}
        return {"type": "dielectric", "int_ior": 1.45, "specular_transmittance": tint}
    coated = {"type": "roughplastic", "distribution": "ggx", "diffuse_reflectance": albedo}
    opaque = {
        "metal": {"type": "principled", "base_color": albedo, "metallic": 1.0, "roughness": 0.3},
        "plastic": {**coated, "alpha": 0.07, "int_ior": 1.5},
        "rubber": {**coated, "alpha": 0.38, "int_ior": 1.3},
    }
    # A user's mesh may be open, and its back faces would be black.
    return {"type": "twosided", "front": opaque[material]}


def _mitsuba_mesh(mesh: Mesh, material: str) -> Any:
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(_bsdf(material))
    shape = mi.Mesh(
        "object", len(mesh.vertices), len(mesh.faces), props=properties, has_vertex_normals=True
    )
    buffers = mi.traverse(shape)
    buffers["vertex_positions"] = mesh.vertices.astype(np.float32).ravel()
    buffers["faces"] = mesh.faces.astype(np.uint32).ravel()
    buffers.update()
    # Set last, since new positions make Mitsuba work out its own, coarser normals.
    buffers["vertex_normals"] = mesh.normals.astype(np.float32).ravel()
    buffers.update()
    return shape


def _floor(height: float) -> Plugin:
    return {
        "type": "rectangle",
        "to_world": mi.ScalarTransform4f().translate([0, 0, height]).scale(40),
        "bsdf": {"type": "diffuse", "reflectance": _FLOOR_ALBEDO},
    }


def _lamp(position: tuple[float, float, float], radius: float, radiance: float) -> Plugin:
    return {
        "type": "disk",
        "to_world": _facing_origin(list(position)).scale(radius),
        "emitter": {"type": "area", "radiance": radiance},
    }


def _facing_origin(position: list[float]) -> Any:
    return mi.ScalarTransform4f().look_at(origin=position, target=[0, 0, 0], up=[0, 0, 1])


def _trace_normals(shape: Any, view: str) -> Pixels:
    """The object's normals (H, W, 3), averaged over each pixel and zero where it is absent."""
    integrator = {"type": "aov", "aovs": "normal:sh_normal", "block_size": _BLOCK_SIZE}
    scene = mi.load_dict({"type": "scene", "integrator": integrator, "object": shape})
    return _photograph(scene, view, _NORMAL_SAMPLES, seed=0)


def _window_around(normals: Pixels) -> tuple[slice, slice]:
    covered = np.argwhere(normals.any(axis=-1))
    if len(covered) == 0:  # A flat mesh, seen edge on.
        return slice(0, IMAGE_SIZE), slice(0, IMAGE_SIZE)
    top, left = np.maximum(covered.min(axis=0) - _WINDOW_MARGIN, 0).tolist()
    bottom, right = np.minimum(covered.max(axis=0) + 1 + _WINDOW_MARGIN, IMAGE_SIZE).tolist()
    return slice(top, bottom), slice(left, right)


def _photograph(
    scene: Any,
    view: str,
    samples: int,
    seed: int,
    window: tuple[slice, slice] = (slice(0, IMAGE_SIZE), slice(0, IMAGE_SIZE)),
) -> Pixels:
    rows, columns = window
    camera = {
        "type": "perspective",
        "fov": _FIELD_OF_VIEW,
        "to_world": _facing_origin([float(coordinate) for coordinate in view.split("_")]),
        "sampler": {"type": "ldsampler", "sample_count": samples},
        "film": {
            "type": "hdrfilm",
            "width": IMAGE_SIZE,
            "height": IMAGE_SIZE,
            "crop_offset_x": columns.start,
            "crop_offset_y": rows.start,
            "crop_width": columns.stop - columns.start,
            "crop_height": rows.stop - rows.start,
            # Wider filters add up across blocks, in an order that depends on the threads.
            "rfilter": {"type": "box"},
        },
    }
    return np.array(mi.render(scene, sensor=mi.load_dict(camera), seed=seed), dtype=np.float32)
