"""Single images. They are asked for by id, and never by path."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Response

from comparelearn.errors import UnreadableImageError
from comparelearn.utils.printable import printable
from comparelearn.web.schemas import Image, ImageId
from comparelearn.web.state import Served

router = APIRouter(prefix="/images", tags=["images"])

_SIDES = {"thumbnail": 400, "preview": 1600}


@router.get("/{image}")
def describe(served: Served, image: ImageId) -> Image:
    """An image's files, and its probability of every concept."""
    info = served.workspace.image(image)
    paths = info.paths or info.taught_from
    return Image(
        name=printable(paths[0].name) if paths else None,
        paths=[*map(printable, info.paths)],
        taught_from=[*map(printable, info.taught_from)],
        concepts=info.concepts,
    )


@router.get(
    "/{image}/{size}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}
)
def picture(served: Served, image: ImageId, size: Literal["thumbnail", "preview"]) -> Response:
    """An indexed image or an example as a JPEG, while its file still has the same content."""
    try:
        jpeg = served.workspace.thumbnail(image, side=_SIDES[size])
    except UnreadableImageError as error:
        raise HTTPException(404, f"There is no picture of that image: {error}.") from error
    # An id always means the same content.
    headers = {"Cache-Control": "private, max-age=86400, immutable"}
    return Response(jpeg, media_type="image/jpeg", headers=headers)
