"""Who may talk to the server, and the command that starts it."""

import ast
import itertools
import re
import signal
import socket
import sys
from pathlib import Path

import httpx
import pytest

from comparelearn import web
from tests.web.conftest import client_of, id_of, serve_command, serving, token_in


def test_without_the_token_every_route_but_the_page_refuses(taught, photos):
    image, before = id_of(photos / "red/bar-0.png"), taught.status()
    with serving(taught.folder) as url, client_of(url) as api:
        described = api.http.get("/openapi.json").json()["paths"]
        calls = [(verb, path) for path, verbs in described.items() for verb in verbs]
        assert len(calls) >= 18
        calls += [("get", "/openapi.json"), ("get", "/any/later/route"), ("head", "/api/status")]
        token, cookie = token_in(url), f"comparelearn-{api.http.base_url.port}"
        with httpx.Client(base_url=api.http.base_url, trust_env=False) as stranger:
            for (verb, path), headers in itertools.product(
                calls,
                [
                    {},
                    {"Authorization": "Bearer"},
                    {"Authorization": f"Bearer {token[:-1]}"},
                    {"Authorization": b"Bearer \xff"},
                    {"Cookie": f"{cookie}={token}x"},
                    {"Cookie": f"{cookie}="},
                ],
            ):
                address = path.format(image=image, size="preview")
                body = {"name": "red"} if verb == "post" else None
                answer = stranger.request(verb, address, headers=headers, json=body)
                assert answer.status_code == 401, (verb, path, headers)
            for path in ("/static/%2e%2e/api/status", "/static/%2e%2e/openapi.json"):
                assert stranger.get(path).status_code == 404
            assert stranger.get("/", params={"token": "wrong"}).status_code == 200
            assert not stranger.cookies
            given = stranger.get(url).headers["Set-Cookie"]
            assert "HttpOnly; SameSite=Strict" in given
            # Any other server of the host gets the cookie, which must be of no use to it.
            key, value = token[: len(token) // 2], stranger.cookies[cookie]
            assert key not in given
            for stolen in ({}, {"Authorization": f"Bearer {value}"}, {"Comparelearn-Key": value}):
                assert stranger.get("/api/status", headers=stolen).status_code == 401
            assert stranger.get("/api/hits.zip", params={"key": key}).status_code == 200
            stranger.cookies.clear()
            assert stranger.get("/api/status", params={"key": key}).status_code == 401
    assert taught.status() == before


def test_each_start_has_a_new_token_unless_one_is_chosen(workspace, command, monkeypatch):
    def token():
        with serving(workspace.folder) as url:
            return token_in(url)

    assert token() != token()
    monkeypatch.setenv("COMPARELEARN_TOKEN", "a-token-of-my-own-choice")
    assert token() == "a-token-of-my-own-choice"
    monkeypatch.setenv("COMPARELEARN_TOKEN", "short")
    assert "16 to 256" in command.refusal("serve")


def test_other_sites_are_refused(indexed, photos, api):
    own = str(api.http.base_url).rstrip("/")
    mark = {"name": "rosy", "image": id_of(photos / "red/bar-0.png"), "holds": True}
    for headers in [
        {"Host": "photos.example"},
        {"Host": "localhost.photos.example"},
        {"Host": "photos.example", "Origin": "http://photos.example"},
        {"Origin": "http://photos.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ]:
        for path in ("/", "/api/search", f"/api/images/{mark['image']}/thumbnail"):
            assert api.http.get(path, headers=headers).status_code == 403
        assert api.http.post("/api/lesson/mark", json=mark, headers=headers).status_code == 403
    assert indexed.concepts() == []
    for headers in [{"Origin": own, "Sec-Fetch-Site": "same-origin"}, {"Host": "localhost:9000"}]:
        assert api.http.post("/api/lesson/mark", json=mark, headers=headers).status_code == 200


def test_a_bad_request_gets_a_message(api):
    for content, status in [
        (b" " * 20_000, 413),
        (iter([b"{}"]), 411),
        (b"{", 422),
        (b"\xff", 400),
        (rb'{"name": "\ud800"}', 400),
    ]:
        headers = {"Content-Type": "application/json"}
        answer = api.http.post("/api/lesson/undo", content=content, headers=headers)
        assert (answer.status_code, bool(answer.json()["message"])) == (status, True)
    assert api.http.get("/static/%2e%2e/app.py").status_code == 404
    message = api.get("search", 400)["message"]
    assert "No image is indexed" in message
    assert "`comparelearn index FOLDER`" in message


def test_the_app_uses_no_private_attribute_of_another_object():
    """import-linter checks what the app imports, but cannot see this."""
    for path in Path(web.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
                assert ast.unparse(node.value) == "self", f"{path}:{node.lineno}"


def test_the_page_needs_nothing_from_elsewhere(api, workspace):
    page = api.http.get("/")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert not re.search(r"unsafe|http|\*", policy)
    for path in re.findall(r'(?:src|href)="([^#"]+)"', page.text):
        assert path.startswith("/static/")
        assert api.http.get(path).status_code == 200
    assert api.http.get("/docs").status_code == 404
    assert api.get("status")["images"] == 0
    assert not workspace.folder.exists()


def test_every_answer_is_described(api):
    description = api.http.get("/openapi.json").json()
    for path, operations in description["paths"].items():
        (operation,) = operations.values()
        assert operation["description"]
        if "204" not in operation["responses"]:
            ((kind, content),) = operation["responses"]["200"]["content"].items()
            assert kind != "application/json" or content["schema"], path


def test_serve_refuses_a_port_that_it_cannot_have(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in command.refusal("serve", "--port", taken.getsockname()[1])
    assert "65535" in command.refusal("serve", "--port", 70000)
    assert "no such folder" in command.refusal("serve", "nowhere")


def test_serve_names_its_extra(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "pip install '.[serve]'" in command.refusal("serve")


@pytest.mark.slow
def test_serve_listens_on_loopback_until_ctrl_c(indexed):
    with serve_command() as (server, url):
        with client_of(url) as api:
            status = api.get("status")
        server.send_signal(signal.SIGINT)
        _, said = server.communicate(timeout=60)
    assert url.startswith("http://127.0.0.1:")
    assert (status["images"], server.returncode, "Traceback" in said) == (60, 0, False)
