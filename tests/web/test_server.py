"""Who may talk to the server, and the command that starts it."""

import ast
import json
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from comparelearn import web
from tests.web.conftest import id_of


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


def test_serve_names_its_extra(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "pip install '.[serve]'" in command.refusal("serve")


@pytest.mark.slow
def test_serve_listens_on_loopback_until_ctrl_c(indexed):
    command = [sys.executable, "-m", "comparelearn", "serve", "--port", "0", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            status = httpx.get(f"{url}api/status", trust_env=False, timeout=60).json()
        finally:
            server.send_signal(signal.SIGINT)
        _, said = server.communicate(timeout=60)
    assert url.startswith("http://127.0.0.1:")
    assert (status["images"], server.returncode, "Traceback" in said) == (60, 0, False)
