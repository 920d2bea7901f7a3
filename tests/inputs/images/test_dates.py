import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageFile

from comparelearn import backbones
from comparelearn.engine.index.file_features import encode_files, identify
from comparelearn.inputs.images.dates import exif_date
from comparelearn.inputs.images.decode import date_taken, decode_with_date

PICTURE = Image.new("RGB", (64, 48), "red")


def exif(original=None, digitized=None):
    tags = Image.Exif()
    tags[ExifTags.Base.DateTime] = "2030:01:01 00:00:00"  # When it was last edited.
    dates = {ExifTags.Base.DateTimeOriginal: original, ExifTags.Base.DateTimeDigitized: digitized}
    tags[ExifTags.IFD.Exif] = {tag: date for tag, date in dates.items() if date is not None}
    return tags.tobytes()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_every_format_gives_its_date(tmp_path, kind):
    PICTURE.save(path := tmp_path / "photo", kind, exif=exif("2021:07:04 18:05:09"))
    assert date_taken(path) == decode_with_date(path)[1] == "2021-07-04T18:05:09"


@pytest.mark.parametrize(
    ("original", "digitized", "expected"),
    [
        ("1999:12:31 23:59:59", "2005:01:02 03:04:05", "1999-12-31T23:59:59"),
        (None, "2005:01:02 03:04:05", "2005-01-02T03:04:05"),
        ("0000:00:00 00:00:00", "2005:01:02 03:04:05", "2005-01-02T03:04:05"),
        ("2020-02-29T10:00:00+02:00", None, "2020-02-29T10:00:00"),
        (b"2020:02:29 10:00:00\0\xff", None, "2020-02-29T10:00:00"),
        ("2021:02:29 10:00:00", None, None),
        ("    :  :     :  :  ", "", None),
        ("2021:07:04", 20210704, None),
        (None, None, None),
    ],
)
def test_the_first_valid_date_counts(tmp_path, original, digitized, expected):
    PICTURE.save(path := tmp_path / "photo.jpg", exif=exif(original, digitized))
    assert date_taken(path) == expected


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@given(st.integers(6, 90), st.binary(max_size=6), st.booleans())
def test_a_damaged_block_raises_nothing(start, junk, is_cut):
    block, picture = exif("2021:07:04 18:05:09"), PICTURE.copy()
    picture.info["exif"] = block[:start] + junk + (b"" if is_cut else block[start + len(junk) :])
    date = exif_date(picture)
    assert date is None or str(np.datetime64(date)) == date


@pytest.mark.parametrize("options", [{}, {"exif": exif("2021:07:04 18:05:09")}])
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_reading_the_date_decodes_nothing(tmp_path, monkeypatch, kind, options):
    PICTURE.save(path := tmp_path / "photo", kind, **options)
    loaded = []
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda image: loaded.append(image))
    assert bool(date_taken(path)) == bool(options)
    assert not loaded


def test_a_file_that_is_no_image_has_no_date(tmp_path):
    (tmp_path / "text.jpg").write_text("not a picture")
    assert date_taken(tmp_path / "text.jpg") is None
    assert date_taken(tmp_path / "gone.jpg") is None


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_embedding_a_file_reads_its_date(tiny_backbone):
    block = exif("2021:07:04 18:05:09")
    for name, tags in {"dated.jpg": block, "damaged.jpg": block[:30], "plain.jpg": b""}.items():
        PICTURE.save(name, exif=tags)
    files = map(identify, ["dated.jpg", "damaged.jpg", "plain.jpg"])
    encoded = encode_files(backbones.load(str(tiny_backbone), "cpu"), files, ["frame"])
    assert [(file.taken, file.problem) for file in encoded] == [
        ("2021-07-04T18:05:09", None),
        (None, None),
        (None, None),
    ]
