"""Single images. They are uploaded or asked for by id, and never by path."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from comparelearn.errors import UnreadableImageError
from comparelearn.utils.printable import printable
from comparelearn.web.schemas import Description, Image, ImageId
from comparelearn.web.state import Fitted, Served

router = APIRouter(tags=["images"])

_SIDES = {"thumbnail": 400, "preview": 1600}
_FILE = {"type": "string", "format": "binary"}
_UPLOADS = {
    "image/*": {"schema": _FILE},
    "multipart/form-data": {"schema": {"type": "object", "properties": {"image": _FILE}}},
}


@router.get("/images/{image}")
def describe(served: Served, image: ImageId) -> Image:
    """An image's files, and its probability of every concept."""
    info = served.workspace.image(image)
    paths = info.paths or info.taught_from
    return Image(
        name=printable(paths[0].name) if paths else None,
        paths=[*map(printable, info.paths)],
        taught_from=[*map(printable, info.taught_from)],
        concepts=info.concepts,
        taken=info.taken,
    )


@router.post("/describe", openapi_extra={"requestBody": {"required": True, "content": _UPLOADS}})
async def describe_upload(served: Fitted, request: Request) -> Description:
    """Which concepts an image shows. Send its bytes, or a form with one file. It is not stored."""
    if request.headers.get("content-type", "").startswith("multipart/form-data"):
        async with request.form(max_files=1) as form:
            files = [each for each in form.values() if not isinstance(each, str)]
            content = await files[0].read() if files else b""
    else:
        content = await request.body()
    if not content:
        raise HTTPException(400, "Send an image's bytes, or a form with one file.")
    (found,) = await run_in_threadpool(served.workspace.describe, content)
    return Description(concepts=found.concepts, values=found.values, unknown=found.unknown)


@router.get(
    "/images/{image}/{size}",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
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
