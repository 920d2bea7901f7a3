"""Single images. They are asked for by id, and never by path."""

from typing import Literal

import numpy as np
from fastapi import APIRouter, HTTPException, Response

from comparelearn.concepts import listing
from comparelearn.errors import UnreadableImageError
from comparelearn.images.thumbnails import jpeg_thumbnail
from comparelearn.printable import printable
from comparelearn.search.indexed_files import indexed_files, open_indexed
from comparelearn.store import Snapshot
from comparelearn.web.rankings import row_of
from comparelearn.web.routes.hits import file_name
from comparelearn.web.schemas import Image, ImageId
from comparelearn.web.state import Served

router = APIRouter(prefix="/images", tags=["images"])

_SIDES = {"thumbnail": 400, "preview": 1600}


@router.get("/{image}")
def describe(served: Served, image: ImageId) -> Image:
    """An image's files, and its probability of every concept."""

    def read(snapshot: Snapshot) -> Image:
        row = row_of(snapshot, image)
        paths = snapshot.images.paths_of(row)
        (described,) = listing.describe(snapshot, [image], np.array([row]))
        name = file_name(paths[0]) if paths else None
        return Image(name=name, paths=[*map(printable, paths)], concepts=described.concepts)

    return served.store.read(read)


@router.get(
    "/{image}/{size}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}
)
def picture(served: Served, image: ImageId, size: Literal["thumbnail", "preview"]) -> Response:
    """An indexed image as a JPEG, while its file still has the content that was indexed."""
    digest = bytes.fromhex(image)
    files = served.store.read(lambda snapshot: indexed_files(snapshot, digest))
    try:
        with open_indexed(files, digest) as file:
            jpeg = jpeg_thumbnail(file, _SIDES[size])
    except UnreadableImageError as error:
        raise HTTPException(404, f"There is no picture of that image: {error}.") from error
    # An id always means the same content.
    headers = {"Cache-Control": "private, max-age=86400, immutable"}
    return Response(jpeg, media_type="image/jpeg", headers=headers)
