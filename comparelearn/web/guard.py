"""Refuse requests from other web sites.

Any page that the user has open can send requests to a loopback port, directly or through a
host name of its own that resolves there (DNS rebinding).
"""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 16_384

# Any port, since an SSH tunnel may use a different one.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and (refusal := _refusal(Headers(scope=scope))):
            app = JSONResponse({"message": refusal[1]}, refusal[0])
        await app(scope, receive, send_with_headers)


def _refusal(headers: Headers) -> tuple[int, str] | None:
    host = headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        return 403, "This app answers only to the names 127.0.0.1 and localhost."
    is_own_origin = all(origin == f"http://{host}" for origin in headers.getlist("origin"))
    if not is_own_origin or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return 403, "This app refuses requests from other sites. Type its address into the browser."
    if "transfer-encoding" in headers:
        return 411, "A request must state its length."
    if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return 413, f"A request may have up to {MAX_BODY_BYTES:,} bytes."
    return None
