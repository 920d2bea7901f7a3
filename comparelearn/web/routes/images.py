"""Single images. They are asked for by id, and never by path."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Response

from comparelearn.errors import UnreadableImageError
from comparelearn.printable import printable
from comparelearn.web.schemas import Image, ImageId
from comparelearn.web.state import Served

router = APIRouter(prefix="/images", tags=["images"])

_SIDES = {"thumbnail": 400, "preview": 1600}


@router.get("/{image}")
def describe(served: Served, image: ImageId) -> Image:
    """An image's files, and its probability of every concept."""
    info = served.workspace.image(image)
    name = printable(info.paths[0].name) if info.paths else None
    return Image(name=name, paths=[*map(printable, info.paths)], concepts=info.concepts)


@router.get(
    "/{image}/{size}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}
)
def picture(served: Served, image: ImageId, size: Literal["thumbnail", "preview"]) -> Response:
    """An indexed image as a JPEG, while its file still has the content that was indexed."""
    try:
        jpeg = served.workspace.thumbnail(image, side=_SIDES[size])
    except UnreadableImageError as error:
        raise HTTPException(404, f"There is no picture of that image: {error}.") from error
    # An id always means the same content.
    headers = {"Cache-Control": "private, max-age=86400, immutable"}
    return Response(jpeg, media_type="image/jpeg", headers=headers)
