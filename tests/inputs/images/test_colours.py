"""Channels, colours and frames are read by the file's own tags."""

import io
import json
from datetime import datetime
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, PngImagePlugin
from skimage.color import rgb2lab

from comparelearn.inputs.images import decode as decoding
from comparelearn.store import Store
from tests.drawings import draw
from tests.inputs.images.test_images import UPRIGHT, assert_alike
from tests.inputs.images.test_viewable import encoded, shown, tiff
from tests.store import released

RED, BLUE, WHITE, BLACK = (255, 0, 0), (0, 0, 255), (255, 255, 255), (0, 0, 0)


def halves(left, right, dtype=np.uint16):
    return np.repeat(np.repeat(np.array([[left, right]], dtype), 32, axis=0), 32, axis=1)


def assert_halves(picture, left, right, tolerance=12):
    found = [picture.getpixel((x, 16)) for x in (8, 56)]
    np.testing.assert_allclose(found, [left, right], atol=tolerance)


@pytest.mark.parametrize(
    ("dtype", "top"), [(np.uint8, 255), (np.uint16, 4095), (np.float32, 1), (np.float64, 1)]
)
def test_only_the_tag_makes_a_channel_opacity(dtype, top):
    four = halves((top, 0, 0, 0), (0, 0, top, top / 2), dtype)
    assert_halves(shown("a.tif", tiff(four, extrasamples=["unspecified"])), RED, BLUE)
    assert shown("a.tif", tiff(four, extrasamples=["unassalpha"])).getpixel((8, 16)) == WHITE
    two = halves((top, 0), (0, 0), dtype)
    options = {"photometric": "minisblack", "planarconfig": "contig", "extrasamples": [0]}
    assert_halves(shown("a.tif", tiff(two, **options)), WHITE, BLACK)


@pytest.mark.parametrize(("dtype", "top"), [(np.uint8, 255), (np.uint16, 65535), (np.float64, 1)])
def test_white_is_zero(dtype, top):
    content = tiff(halves(0, top, dtype), photometric="miniswhite")
    assert_halves(shown("a.tif", content), WHITE, BLACK)


def test_deep_lab():
    lab = rgb2lab(halves(RED, BLUE, np.uint8)) * [655.35, 256, 256]
    content = tiff(lab.round().astype(int).astype(np.uint16), photometric="cielab")
    assert_halves(shown("a.tif", content), RED, BLUE, tolerance=25)


@pytest.mark.parametrize(
    ("transfer", "red", "white"),
    [(16, (0.533, 0.326, 0.220), 0.58), (18, (0.656, 0.234, 0.114), 0.75)],
)
def test_hdr_shows_its_reference_white_as_white(transfer, red, white):
    """The signals are those of 100% red and white in BT.709, carried in BT.2100."""
    signals = halves(red, [white] * 3, float)
    heif, file = (
        pillow_heif.from_bytes("RGB;16", (64, 32), np.uint16(signals * 65535).tobytes()),
        io.BytesIO(),
    )
    heif.save(
        file,
        quality=95,
        color_primaries=9,
        transfer_characteristics=transfer,
        matrix_coefficients=9,
    )
    assert_halves(shown("a.hif", file.getvalue()), RED, WHITE, tolerance=30)
    (chunks := PngImagePlugin.PngInfo()).add(b"cICP", bytes([9, transfer, 0, 1]))
    content = encoded(Image.fromarray(np.uint8(signals * 255 + 0.5)), "PNG", pnginfo=chunks)
    assert_halves(shown("a.png", content), RED, WHITE, tolerance=30)


def test_a_pyramid_with_a_maker_is_no_raw_file():
    samples, file = np.asarray(UPRIGHT, np.uint16) * 257, io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(samples, photometric="rgb", subifds=1, extratags=[(271, "s", 0, "Leica")])
        writer.write(samples[::2, ::2], photometric="rgb", subfiletype=1)
    assert_alike(shown("a.tif", file.getvalue()), UPRIGHT, tolerance=1)


@pytest.mark.parametrize("kind", ["GIF", "TIFF", "PNG", "WEBP"])
def test_a_blank_start_gives_way_to_a_frame_that_shows_something(kind):
    def frames(first, *rest):
        return encoded(first, kind, save_all=True, append_images=rest, lossless=True)

    fade = [UPRIGHT.point(lambda level, n=n: level * n // 4) for n in (0, 1, 2, 4, 3)]
    assert_alike(shown("a.gif", frames(*fade)), UPRIGHT, tolerance=2)
    assert_alike(shown("a.gif", frames(*fade[2:])), fade[2], tolerance=2)


def test_a_deep_tiff_with_a_blank_first_page():
    samples = np.asarray(UPRIGHT, np.uint16) * 257
    content = tiff(np.stack([0 * samples, samples]), photometric="rgb")
    assert_alike(shown("a.tif", content), UPRIGHT, tolerance=1)


def test_dates_from_xmp_and_from_sidecars(workspace):
    def taken_in(year):
        return {hit.path.name for hit in workspace.search(since=year, until=year)}

    (folder := Path("takeout")).mkdir()
    long = "a" * 50 + ".jpg"
    sidecars = {
        "a.jpg": "a.jpg.json",
        "a-edited.jpg": "a.jpg.json",
        "b.jpg": "b.jpg.supplemental-metadata.json",
        "c(1).jpg": "c.jpg(1).json",
        long: long[:46] + ".json",
    }
    for name in (*sidecars, "c.jpg", "beside.jpg"):
        draw("red", "bar", name).save(folder / name)
    draw("red", "bar", 0).save(
        folder / "inside.jpg", xmp=b'<x photoshop:DateCreated="2012-07-14"/>'
    )
    workspace.index(folder)
    seconds = str(int(datetime(2011, 7, 14).timestamp()))
    for name in sidecars.values():  # A later archive of the export brings them.
        (folder / name).write_text(json.dumps({"photoTakenTime": {"timestamp": seconds}}))
    (folder / "beside.xmp").write_text("<exif:DateTimeOriginal>2012-07-14T10:30+02:00</exif:D")
    workspace.index()
    assert (taken_in(2011), taken_in(2012)) == ({*sidecars}, {"inside.jpg", "beside.jpg"})


def test_the_next_index_embeds_again_what_an_earlier_release_misread(
    workspace, photos, monkeypatch
):
    def distance():
        return workspace.search(like=photos / "red/bar-0.png", within=folder)[0].distance

    (folder := Path("scans").absolute()).mkdir()
    page = Image.open(photos / "red/bar-0.png")
    Image.new("RGB", page.size).save(folder / "a.tif", save_all=True, append_images=[page])
    with monkeypatch.context() as patch:
        patch.setattr(decoding, "first_that_shows_something", lambda first, _: first)
        workspace.index(folder, photos)
        workspace.teach("scanned", like=folder)
    with released.catalogue(workspace.folder) as db:
        for statement in ("DROP TABLE commits", "DROP TABLE outdated", "PRAGMA user_version = 6"):
            db.execute(statement)
        for name in ("likes_by_word", "history_by_author", "history_by_undone", "skipped_files"):
            db.execute(f"DROP INDEX {name}")
        for column in ("identity", "unfinished"):
            db.execute(f"ALTER TABLE sources DROP COLUMN {column}")
    (workspace.folder / "catalogue.sqlite.commit").unlink()
    assert distance() > 0.01
    assert workspace.index().embedded == 1
    assert distance() == pytest.approx(0, abs=1e-3)
    assert workspace.search("scanned", top=1)[0].path == folder / "a.tif"
    assert Store(workspace.folder).read(lambda now: now.images.outdated()) == {}
    assert workspace.undo().removed == 1
