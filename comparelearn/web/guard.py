"""Refuse requests without the token, and those from other web sites.

Every account on the machine can connect to a loopback port. So can any page that the user has open,
directly or through a host name of its own that resolves there (DNS rebinding).

A browser sends a cookie to every port of a host. So the cookie holds only a digest of the token,
and counts only together with a key, the token's first half, which the page keeps for its own port.
"""

import hashlib
import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 16_384
_LARGER_BODIES = {"/api/check": 1_000_000, "/api/describe": 100_000_000}

# Any port, since an SSH tunnel may use a different one.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_KEY = re.compile(rb"(^|&)key=[^&]*")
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
_NEEDS_TOKEN = (
    "This needs the app's token. Open the address that `comparelearn serve` printed when it last "
    "started. A program sends the token in the header `Authorization: Bearer TOKEN`."
)


class Guard:
    """Only the page and its static files are served without the token, whatever routes exist."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        self._cookie, self._key = (
            hashlib.sha256(token.encode()).hexdigest(),
            token[: len(token) // 2],
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request, app, added = HTTPConnection(scope), self._app, dict(_HEADERS)
        if refusal := self._refusal(request):
            app = JSONResponse({"message": refusal[1]}, refusal[0])
            added["WWW-Authenticate"] = "Bearer"
        elif self._is_printed_address(request):
            cookie = f"{_cookie_name(request)}={self._cookie}"
            added["Set-Cookie"] = f"{cookie}; Path=/; HttpOnly; SameSite=Strict"

        scope = {
            **scope,
            "query_string": _KEY.sub(b"", scope["query_string"]),
        }  # No route takes it.

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in added.items():
                    headers.setdefault(name, value)
            await send(message)

        return await app(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> tuple[int, str] | None:
        headers, path = request.headers, request.scope["path"]
        if not _LOOPBACK.fullmatch(headers.get("host", "")):
            return 403, "This app answers only to the names 127.0.0.1 and localhost."
        # The printed address may be a link anywhere, as in a notebook.
        if _is_from_another_site(request) and not self._is_printed_address(request):
            return 403, "This app refuses requests from other sites."
        if not (path == "/" or path.startswith("/static/") or self._has_token(request)):
            return 401, _NEEDS_TOKEN
        if "transfer-encoding" in headers:
            return 411, "A request must state its length."
        most = _LARGER_BODIES.get(path, MAX_BODY_BYTES)
        if int(headers.get("content-length", 0)) > most:
            return 413, f"This request may have up to {most:,} bytes."
        return None

    def _is_printed_address(self, request: HTTPConnection) -> bool:
        return request.scope["path"] == "/" and _same(
            request.query_params.get("token"), self._token
        )

    def _has_token(self, request: HTTPConnection) -> bool:
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        # "token" is Jupyter's name for the scheme.
        if scheme.lower() in ("bearer", "token") and _same(credentials.strip(), self._token):
            return True
        # A picture's or a download's request can have no header.
        key = request.headers.get("comparelearn-key") or request.query_params.get("key")
        cookie = request.cookies.get(_cookie_name(request))
        return _same(key, self._key) and _same(cookie, self._cookie)


def _same(given: str | None, secret: str) -> bool:
    return secrets.compare_digest((given or "").encode(), secret.encode())


def _is_from_another_site(request: HTTPConnection) -> bool:
    headers = request.headers
    is_own_origin = all(each == f"http://{headers['host']}" for each in headers.getlist("origin"))
    return not is_own_origin or headers.get("sec-fetch-site", "none") not in ("none", "same-origin")


def _cookie_name(request: HTTPConnection) -> str:
    """All ports of a host share their cookies, so two servers need different names."""
    return f"comparelearn-{request.headers['host'].rpartition(':')[2].strip(']')}"
