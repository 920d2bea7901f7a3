"""Files that a viewer shows, and that Pillow alone refuses or gets wrong."""

import io
from pathlib import Path

import numpy as np
import pytest
import pyvips
import tifffile
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from comparelearn.errors import UnreadableImageError
from comparelearn.inputs.images.decode import date_taken, decode
from tests.inputs.images.makers import cropped_avif, dng
from tests.inputs.images.test_images import STORED_AS, UPRIGHT, assert_alike

LARGE = UPRIGHT.resize((640, 480), Image.Resampling.NEAREST)
GREY = UPRIGHT.convert("L")
GRAINY = Image.blend(
    LARGE, Image.fromarray(np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)), 0.1
)


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def shown(name, content, **options):
    """Decode from a file, and check that a stream gives the same."""
    Path(name).write_bytes(content)
    picture = decode(Path(name), **options)
    assert np.array_equal(decode(io.BytesIO(content), **options), picture)
    return picture


def tiff(samples, **options):
    file = io.BytesIO()
    photometric = "rgb" if samples.ndim == 3 else "minisblack"
    tifffile.imwrite(file, samples, **{"photometric": photometric} | options)
    return file.getvalue()


@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
@pytest.mark.parametrize("kind", ["jpeg", "bitmap"])
def test_a_raw_file_is_shown_by_its_preview(kind, orientation):
    stored = Image.fromarray(STORED_AS[orientation](np.asarray(LARGE)))
    preview = encoded(stored, "JPEG") if kind == "jpeg" else stored
    content = dng(Image.new("RGB", stored.size), preview, orientation)
    assert_alike(shown("a.DNG", content), LARGE)


def test_a_preview_that_is_upright_already_is_not_turned_again():
    assert_alike(shown("a.dng", dng(Image.new("RGB", (480, 640)), LARGE, orientation=6)), LARGE)


@pytest.mark.parametrize("preview", [None, Image.new("RGB", (160, 120))])
@pytest.mark.parametrize("orientation", [1, 6])
def test_a_raw_file_without_a_good_preview_is_developed(preview, orientation):
    stored = Image.fromarray(STORED_AS[orientation](np.asarray(LARGE)))
    content = dng(stored, preview, orientation, taken="2021:03:04 05:06:07")
    assert_alike(shown("a.dng", content), LARGE, tolerance=15)
    assert shown("a.dng", content, shrink=True, least_side=200).size == (320, 240)
    assert date_taken("a.dng") == "2021-03-04T05:06:07"


def test_the_content_decides_whether_a_file_is_raw():
    assert_alike(shown("a.nef", encoded(UPRIGHT, "JPEG")), UPRIGHT)
    assert shown("a.tif", dng(LARGE, Image.new("RGB", (160, 120)))).size == LARGE.size
    for broken in (b"junk" * 99, dng(LARGE)[:9999]):
        with pytest.raises(UnreadableImageError):
            shown("a.cr2", broken)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("least_side", [60, 1024])
def test_a_jpeg_may_lack_its_end_but_not_its_picture(progressive, least_side):
    whole = encoded(GRAINY, "JPEG", quality=90, progressive=progressive)
    options = {"shrink": True, "least_side": least_side}
    expected = shown("a.jpg", whole, **options)
    assert_alike(shown("a.jpg", whole[:-2], **options), expected, tolerance=0.1)
    assert_alike(shown("a.jpg", whole[:-200], **options), expected, tolerance=1)
    # A progressive file has the whole picture, in ever more detail, once its last scan begins.
    nearly = whole.rindex(b"\xff\xda") - 9 if progressive else int(0.9 * len(whole))
    for size in (len(whole) // 10, nearly):
        with pytest.raises(UnreadableImageError, match="truncated"):
            shown("a.jpg", whole[:size], **options)


@pytest.mark.parametrize(("kind", "end"), [("PNG", 12), ("GIF", 1)])
def test_other_formats_may_lack_their_end_too(kind, end):
    assert_alike(shown("a", encoded(UPRIGHT, kind)[:-end]), UPRIGHT)


@pytest.mark.parametrize(
    ("dtype", "white", "options"),
    [
        (np.float32, 1, {}),
        (np.float32, 1, {"compression": "zlib", "tile": (16, 16), "bigtiff": True}),
        (np.float32, 255, {"byteorder": ">"}),
        (np.float16, 1, {}),
        (np.float64, 1, {}),
        (np.uint32, 2**32 - 1, {}),
        (np.int16, 4095, {}),
        (np.uint16, 65535, {}),
        (np.uint16, 4095, {}),
        (np.uint16, 1023, {"byteorder": ">"}),
        (np.uint16, 255, {}),
    ],
)
@pytest.mark.parametrize("picture", [UPRIGHT, GREY], ids=["colour", "grey"])
def test_deep_samples_are_scaled_to_the_range_that_they_use(picture, dtype, white, options):
    samples = (np.asarray(picture) / 255 * white).astype(dtype)
    assert_alike(shown("a.tif", tiff(samples, **options)), picture, tolerance=1)


@pytest.mark.parametrize("picture", [UPRIGHT, GREY], ids=["colour", "grey"])
def test_a_dim_frame_with_hot_pixels(picture):
    samples = np.round(np.asarray(picture) / 255 * 63).astype(np.uint16)
    samples[5, 5:7] = 65535
    png = pyvips.Image.new_from_array(
        samples, interpretation="rgb16" if samples.ndim == 3 else "grey16"
    )
    assert_alike(shown("a.tif", tiff(samples)), picture, tolerance=2)
    assert_alike(shown("a.png", png.pngsave_buffer(bitdepth=16)), picture, tolerance=2)


@pytest.mark.parametrize(
    ("dtype", "low"), [(np.uint16, 29_000), (np.uint16, 2000), (np.int16, -999)]
)
def test_a_signal_on_an_offset_is_stretched(dtype, low):
    ramp = np.tile(np.arange(256), (8, 1))
    assert np.array_equal(
        np.asarray(shown("a.tif", tiff((ramp + low).astype(dtype))))[..., 0], ramp
    )


def test_deep_colour_keeps_its_orientation_profile_and_transparency():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"gXYZ", b"rXYZ").replace(b"____", b"gXYZ")
    samples = np.rot90(np.asarray(LARGE.convert("RGBA"), np.float32))[..., [1, 0, 2, 3]] / 255
    samples[-100:, :, 3] = 0
    options = {"iccprofile": swapped, "extratags": [(274, "H", 1, 6)], "extrasamples": [2]}
    content = tiff(np.moveaxis(samples, 2, 0), planarconfig="separate", **options)
    expected = LARGE.copy()
    expected.paste("white", (0, 0, 100, 480))
    assert_alike(shown("a.tif", content), expected, tolerance=1)
    assert_alike(shown("a.tif", content, shrink=True, least_side=120), expected.reduce(4), 1)


def test_values_that_are_no_numbers_are_black_and_a_cut_off_file_is_refused():
    samples = np.asarray(UPRIGHT, np.float32) / 255
    samples[0, 0] = np.nan
    assert shown("a.tif", tiff(samples)).getpixel((0, 0)) == (0, 0, 0)
    with pytest.raises(UnreadableImageError, match="cannot be decoded"):
        shown("a.tif", tiff(samples)[:9999])


@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize("mode", ["L", "RGBA"])
def test_an_uncompressed_tiff_is_turned_without_streaks(mode, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = Image.fromarray(STORED_AS[orientation](np.asarray(UPRIGHT))).convert(mode)
    assert_alike(shown("a.tif", encoded(stored, "TIFF", exif=exif)), UPRIGHT.convert(mode), 0)


def test_an_avif_is_cut_to_its_crop_box():
    assert_alike(shown("a.avif", cropped_avif(LARGE, 320, 400)), LARGE.crop((160, 40, 480, 440)))


def test_a_png_with_a_long_history():
    texts = PngImagePlugin.PngInfo()
    texts.add_itxt("XML:com.adobe.xmp", "<rdf:li>xmp.did:0</rdf:li>" * 200_000, zip=True)
    assert_alike(shown("a.png", encoded(UPRIGHT, "PNG", pnginfo=texts)), UPRIGHT, 0)
