"""Write image files that Pillow cannot: a camera's DNG, and an AVIF with a crop box."""

import io
import struct

import numpy as np
import tifffile

_XYZ_TO_SRGB = (3.2406, -1.5372, -0.4986, -0.9689, 1.8758, 0.0415, 0.0557, -0.204, 1.057)


def dng(picture, preview=None, orientation=1, taken=None):
    """A sensor's RGGB mosaic of the picture, behind a preview: JPEG bytes, a PIL image, or none."""
    linear = (np.asarray(picture, float) / 255) ** 2.2
    rows, columns = np.indices(linear.shape[:2])
    mosaic = (linear[rows, columns, rows % 2 + columns % 2] * 4095).astype(np.uint16)
    matrix = [part for value in _XYZ_TO_SRGB for part in (round(value * 10_000), 10_000)]
    camera = [
        (271, "s", 0, "Maker"),
        (272, "s", 0, "Model"),
        (274, "H", 1, orientation),
        (50706, "B", 4, (1, 4, 0, 0)),  # DNGVersion
        (50721, "2i", 9, matrix),
        (50728, "2I", 3, (1,) * 6),  # AsShotNeutral
        *([(36867, "s", 0, taken)] if taken else []),
    ]
    sensor = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "H", 1, 4095)]
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as tiff:
        first = {"photometric": "rgb", "subfiletype": 1, "subifds": 1, "extratags": camera}
        if isinstance(preview, bytes):
            # tifffile has no JPEG encoder, but passes coded strips on if it takes them for zlib's.
            layout = {"shape": (*mosaic.shape, 3), "rowsperstrip": picture.height, "dtype": "u1"}
            tiff.write(iter([preview]), compression="zlib", **layout, **first)
        elif preview is not None:
            tiff.write(np.asarray(preview), **first)
        own = sensor if preview is not None else [*camera, *sensor]
        tiff.write(mosaic, photometric="cfa", extratags=own)
    zlib, jpeg = (struct.pack("<HHII", 259, 3, 1, compression) for compression in (8, 7))
    return file.getvalue().replace(zlib, jpeg, 1)


def cropped_avif(picture, width, height):
    """An AVIF of the whole picture, with a box that shows only its middle."""
    file = io.BytesIO()
    picture.save(file, "AVIF", quality=95)
    data = bytearray(file.getvalue())

    def grow(place, by):
        struct.pack_into(">I", data, place, struct.unpack_from(">I", data, place)[0] + by)

    # Its last property, which says how colours are coded, gives way to the box.
    clap = struct.pack(">I4s8I", 40, b"clap", width, 1, height, 1, 0, 1, 0, 1)
    start = data.index(b"colr") - 4
    added = len(clap) - struct.unpack_from(">I", data, start)[0]
    data[start : start + len(clap) - added] = clap
    data[data.index(b"mdat") - 5] |= 0x80  # A crop must be marked as essential.
    for box in (b"meta", b"iprp", b"ipco"):
        grow(data.index(box) - 4, added)
    grow(data.index(b"iloc") + 18, added)  # Where the coded picture starts.
    return bytes(data)
