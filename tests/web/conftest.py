import contextlib
import hashlib
import shutil
import threading

import httpx
import pytest

from comparelearn import Workspace
from comparelearn.web.server import Server

QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def id_of(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@contextlib.contextmanager
def serving(folder):
    """A real server on a free port. Yields its address."""
    server = Server(Workspace(folder), port=0)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server.url
    finally:
        server.stop()
        thread.join()


class Client:
    """Gives the JSON of an answer, and insists on its status."""

    def __init__(self, http):
        self.http = http

    def get(self, path, status=200, **parameters):
        return self._checked(self.http.get(f"/api/{path}", params=parameters), status)

    def post(self, path, status=200, **body):
        return self._checked(self.http.post(f"/api/{path}", json=body), status)

    def mark(self, name, path, holds, status=200, **more):
        return self.post("lesson/mark", status, name=name, image=id_of(path), holds=holds, **more)

    def undo(self, name, status=200):
        return self.post("lesson/undo", status, name=name)

    def chances(self, query):
        hits = self.get("search", q=query, threshold=0, limit=1000)["hits"]
        return [(hit["id"], hit["probability"]) for hit in hits]

    @staticmethod
    def _checked(response, status):
        assert response.status_code == status, response.text
        return response.content and response.json()


@pytest.fixture
def api(workspace):
    with serving(workspace.folder) as url, httpx.Client(base_url=url, trust_env=False) as http:
        http.timeout = 120
        yield Client(http)


@pytest.fixture
def indexed(workspace, photos):
    workspace.index(photos)
    return workspace


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while playwright runs, no other test could start an event loop."""
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """Fails its test if a script throws, or the page breaks its own security policy."""
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield page
    assert not faults
