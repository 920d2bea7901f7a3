import contextlib
import hashlib
import json
import shutil
import subprocess
import sys
import time
from urllib.parse import parse_qs, urljoin, urlsplit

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
def serving(folder, port=0):
    """A real server, by default on a free port. Yields its address."""
    server = Server(Workspace(folder), port)
    with server.running():
        yield server.url


@contextlib.contextmanager
def serve_command(*arguments):
    """`comparelearn serve` in a process of its own. Yields that, and the address it prints."""
    command = [sys.executable, "-m", "comparelearn", "serve", "--port=0", "--json", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            yield process, json.loads(process.stdout.readline())["url"]
        finally:
            process.kill()


def token_in(url):
    return parse_qs(urlsplit(url).query)["token"][0]


@contextlib.contextmanager
def client_of(url):
    headers = {"Authorization": f"Bearer {token_in(url)}"}
    with httpx.Client(base_url=urljoin(url, "/"), headers=headers, trust_env=False) as http:
        http.timeout = 120
        yield Client(http)


def eventually(find, seconds=120):
    """Call `find` until it gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


class Client:
    """Gives the JSON of an answer, and insists on its status."""

    def __init__(self, http):
        self.http = http

    def get(self, path, status=200, **parameters):
        return self._checked(self.http.get(f"/api/{path}", params=parameters), status)

    def post(self, path, status=200, **body):
        return self._checked(self.http.post(f"/api/{path}", json=body), status)

    def mark(self, name, path, holds, status=200, **more):
        """Mark an image, and wait for the fit."""
        answer = self.post("lesson/mark", status, name=name, image=id_of(path), holds=holds, **more)
        self.wait_for_fit()
        return answer

    def undo(self, name, status=200, **more):
        answer = self.post("lesson/undo", status, name=name, **more)
        self.wait_for_fit()
        return answer

    def wait_for_fit(self):
        eventually(lambda: not self.get("status")["queued_marks"])

    def chances(self, query):
        hits = self.get("search", q=query, threshold=0, limit=1000)["hits"]
        return [(hit["id"], hit["probability"]) for hit in hits]

    @staticmethod
    def _checked(response, status):
        assert response.status_code == status, response.text
        return response.content and response.json()


@pytest.fixture
def api(workspace):
    with serving(workspace.folder) as url, client_of(url) as client:
        yield client


@pytest.fixture
def indexed(workspace, photos):
    workspace.index(photos)
    return workspace


@pytest.fixture(scope="module")
def _playwright():
    """Not for the session: while playwright runs, no other test could start an event loop."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(request, _playwright):
    """Chromium, unless the test is marked `in_both_browsers`."""
    name = getattr(request, "param", "chromium")
    if not (program := shutil.which(name)):
        pytest.skip(f"{name} is not on PATH")
    if name == "chromium":
        browser = _playwright.chromium.launch(executable_path=program, args=QUIET_CHROMIUM)
    else:  # This channel speaks WebDriver BiDi, and so needs no patched build.
        browser = _playwright.firefox.launch(executable_path=program, channel="moz-firefox")
    yield browser
    browser.close()


in_both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox-esr"], indirect=True)


@contextlib.contextmanager
def window(browser, **options):
    """Fails its test if a script throws in any tab, or the page breaks its own security policy."""
    faults = []

    def watch(page):
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))

    with browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options) as context:
        context.on("page", watch)
        yield context.new_page()
    assert not faults


@pytest.fixture
def page(browser):
    with window(browser) as page:
        yield page


@pytest.fixture
def app(page, workspace):
    with serving(workspace.folder) as url:
        page.goto(url)
        yield page
