import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from comparelearn.backbones.preprocess import Preprocess
from comparelearn.errors import UnreadableImageError
from comparelearn.inputs.images.decode import decode

QUARTERS = np.array([[[220, 30, 30], [30, 180, 40]], [[30, 50, 220], [240, 240, 240]]], np.uint8)
UPRIGHT = Image.fromarray(QUARTERS).resize((64, 48), Image.Resampling.NEAREST)
# What a camera stores for each EXIF orientation: the inverse of what a viewer then does.
STORED_AS = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.transpose(1, 0, 2),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).transpose(1, 0, 2),
    8: lambda a: np.rot90(a, -1),
}


def through(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    file.seek(0)
    return decode(file)


def assert_alike(actual, expected, tolerance=8):
    assert (actual.mode, actual.size) == ("RGB", expected.size)
    assert np.abs(np.asarray(actual, float) - expected.convert("RGB")).mean() <= tolerance


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_every_orientation_is_shown_upright(kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = Image.fromarray(STORED_AS[orientation](np.asarray(UPRIGHT)))
    assert_alike(through(stored, kind, exif=exif.tobytes()), UPRIGHT)


@pytest.mark.parametrize(("mode", "kind"), [("P", "GIF"), ("P", "BMP"), ("CMYK", "JPEG")])
def test_other_modes_keep_their_colours(mode, kind):
    image = UPRIGHT.quantize(4) if mode == "P" else UPRIGHT.convert(mode)
    assert_alike(through(image, kind), UPRIGHT)


def test_a_profile_for_another_colour_space_is_ignored():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert_alike(through(UPRIGHT.convert("CMYK"), "JPEG", icc_profile=profile), UPRIGHT)


def test_a_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_and_green_swapped = (
        srgb.replace(b"rXYZ", b"____").replace(b"gXYZ", b"rXYZ").replace(b"____", b"gXYZ")
    )
    stored = Image.fromarray(np.asarray(UPRIGHT)[..., [1, 0, 2]])
    assert_alike(through(stored, "PNG", icc_profile=red_and_green_swapped), UPRIGHT, tolerance=1)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_sixteen_bits_are_scaled_not_clipped(kind):
    grey = UPRIGHT.convert("L")
    assert_alike(through(Image.fromarray(np.asarray(grey, np.uint16) * 257), kind), grey, 0)


def test_transparency_shows_a_white_page():
    pixels = np.array([[[0, 255, 0, 0], [0, 0, 0, 128], [9, 9, 9, 255]]], np.uint8)
    shown = np.asarray(through(Image.fromarray(pixels), "PNG"))
    assert shown.tolist() == [[[255] * 3, [127] * 3, [9] * 3]]
    keyed = through(UPRIGHT.quantize(4), "GIF", transparency=UPRIGHT.quantize(4).getpixel((0, 0)))
    assert keyed.getpixel((0, 0)) == (255, 255, 255)


def test_a_cut_off_file_is_refused_rather_than_padded():
    file = io.BytesIO()
    Image.effect_noise((200, 200), 50).save(file, "JPEG")
    with pytest.raises(UnreadableImageError, match="truncated"):
        decode(io.BytesIO(file.getvalue()[:5000]))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_past_the_pixel_limit():
    with pytest.raises(UnreadableImageError, match="250 megapixels"):
        through(Image.new("1", (16_000, 16_000)), "PNG", compress_level=1)


def test_a_strip_is_cropped_before_it_is_enlarged():
    strip = Image.new("RGB", (1, 50_000), "red")
    assert (Preprocess(224, 224, (), ())(strip) == [255, 0, 0]).all()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_a_large_picture_shrinks_and_stays_upright(kind):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    stored = Image.fromarray(np.rot90(np.asarray(UPRIGHT))).resize((2100, 2800), 0)
    stored.save(file, kind, exif=exif.tobytes(), compress_level=1)
    shown = decode(io.BytesIO(file.getvalue()), shrink=True)
    assert_alike(shown, UPRIGHT.resize((1400, 1050), 0), tolerance=1.5)


@pytest.mark.parametrize(("dtype", "white"), [(np.float32, 1), (np.int32, 65535)])
def test_32_bits_are_scaled_to_their_range(dtype, white):
    grey = UPRIGHT.convert("L")
    deep = (np.asarray(grey) / 255 * white).astype(dtype)
    assert_alike(through(Image.fromarray(deep), "TIFF"), grey, 0)
