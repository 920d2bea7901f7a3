"""The app in headless Chromium."""

import csv
import json
import shutil
import zipfile
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from comparelearn import Workspace
from comparelearn.tables.read import read_table
from tests.web.conftest import id_of, serving

pytestmark = pytest.mark.slow


def search(page, query):
    page.get_by_role("combobox", name="Query").fill(query)
    page.keyboard.press("Enter")


def ids(tiles):
    return tiles.evaluate_all("tiles => tiles.map((tile) => tile.dataset.id)")


def expect_ranking(page, hits):
    """The grid comes to show these hits first, each with its probability."""
    for place, hit in enumerate(hits, 1):
        tile = page.locator(f'.grid .tile[aria-posinset="{place}"]')
        expect(tile).to_have_attribute("data-id", id_of(hit.path))
        expect(tile.locator(".chance b").first).to_have_text(f"{hit.probability:.2f}")


def expect_marks(page, likes, unlikes):
    expect(page.locator(".tabs .badge")).to_have_text([str(likes), str(unlikes)])
    expect(page.locator(".learning")).to_have_count(0)


def test_search_teach_undo_and_reload_on_photographs(page, shared_data, tmp_path):
    table = read_table(shared_data / "set_cards/test.csv")
    (tmp_path / "cards").mkdir()
    shapes = {}
    for path, shape in list(zip(table.paths, table.columns["shape"], strict=True))[::11]:
        shapes[id_of(tmp_path / shutil.copy(path, "cards"))] = shape
    workspace = Workspace()
    workspace.index("cards")
    with serving(workspace.folder) as url:
        page.goto(url)
        search(page, "a card with diamonds")
        page.get_by_role("button", name="Rank all images").click()
        expect_ranking(page, workspace.search("a card with diamonds", top=5, threshold=0))
        expect(page.locator(".grid img").first).not_to_have_js_property("naturalWidth", 0)

        page.get_by_role("link", name="Teach from this").click()
        page.get_by_role("textbox", name="Name", exact=True).fill("Pointy")
        page.get_by_role("button", name="Start teaching").click()
        expect(page.locator(".quality")).to_contain_text("after 5 more likes and 5 more unlikes")
        marked = []
        for by_mouse in (True, False, True):
            expect(page.locator('.suggestions .tile[data-mark=""]')).to_have_count(8)
            for each in ids(page.locator(".suggestions .tile")):
                marked.append(is_like := shapes[each] == "diamond")
                if by_mouse:
                    tile = page.locator(f'.suggestions [data-id="{each}"]')
                    tile.get_by_label("Like (Y)" if is_like else "Unlike (N)", exact=True).click()
                else:
                    page.keyboard.press("y" if is_like else "n")
        expect_marks(page, marked.count(True), marked.count(False))
        expect(page.locator(".quality")).to_contain_text("right on held-out marks")
        taught = workspace.search("pointy", top=0, threshold=0)
        expect_ranking(page, taught[:8])
        best = taught[: list(shapes.values()).count("diamond")]
        assert sum(shapes[id_of(hit.path)] == "diamond" for hit in best) >= 0.9 * len(best)

        # A mistake reorders the ranking, is still there after a reload, and can then be undone.
        wrong = page.locator(f'.grid [data-id="{id_of(taught[0].path)}"]')
        was_like = wrong.get_attribute("data-mark") == "like"
        wrong.get_by_label("Unlike (N)").click()
        expect_marks(page, marked.count(True) - was_like, marked.count(False) + 1)
        misled = workspace.search("pointy", top=8, threshold=0)
        assert misled[0].path != taught[0].path
        expect_ranking(page, misled)
        page.reload()
        expect_ranking(page, misled)
        page.get_by_role("button", name="Undo").click()
        expect_marks(page, marked.count(True), marked.count(False))
        expect_ranking(page, taught[:8])
        assert workspace.search("pointy", top=0, threshold=0) == taught


@pytest.mark.xfail(strict=True, reason="Free text scores these printed shapes below 0.5")
def test_a_phrase_for_a_printed_shape_has_hits(shared_data):
    workspace = Workspace()
    workspace.index(list(read_table(shared_data / "set_cards/test.csv").paths)[::11])
    assert workspace.search("a card with diamonds")


@pytest.fixture
def app(page, workspace):
    with serving(workspace.folder) as url:
        page.goto(url)
        yield page


def test_an_empty_workspace_fills_in_as_the_command_line_works(app, workspace, photos):
    expect(app.get_by_text("comparelearn index photos/")).to_be_visible()
    workspace.index(photos)
    expect(app.locator(".summary")).to_have_text("60 images")
    app.get_by_role("link", name="Concepts").click()
    expect(app.get_by_text("Nothing is taught yet")).to_be_visible()
    workspace.teach("rosy", like=photos / "red")
    app.get_by_role("article", name="rosy").get_by_role("button", name="Forget").click()
    app.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(app.get_by_text("Nothing is taught yet")).to_be_visible()
    assert workspace.concepts() == []


def test_names_are_completed_and_stay_text(taught, photos, app):
    name = "<img src=x onerror=alert(1)> \U0001f99c"
    (photos / "red/bar-0.png").rename(photos / "red/<b id=bold>.png")
    taught.index(photos)
    taught.teach(name, like=photos / "red", unlike=photos / "blue")
    app.reload()
    box = app.get_by_role("combobox", name="Query")
    box.press_sequentially("bar and <im")
    expect(app.get_by_role("option")).to_have_text([f'"{name}"'])
    box.press("Tab")
    box.press_sequentially("or bleu or red")
    box.press("Enter")
    expect(app.locator(".problem mark")).to_have_text("bleu")
    expect(app.get_by_role("alert")).to_contain_text("Did you mean blue?")
    search(app, f'bar and "{name}"')
    expect(app.locator(".tile").first.locator("bdi")).to_have_text(["match", "bar", name])
    app.get_by_role("button", name="<b id=bold>.png").click()
    expect(app.get_by_role("dialog").locator("h2")).to_have_text("<b id=bold>.png")
    app.keyboard.press("Escape")
    app.get_by_role("link", name="Concepts").click()
    app.get_by_role("article", name=name).get_by_role("link", name="Teach").click()
    expect(app.locator("h1")).to_have_text(name)
    expect(app.locator("#bold, img[src=x]")).to_have_count(0)


def test_the_threshold_a_changed_image_and_downloads(taught, app):
    search(app, "red")
    expect(app.locator(".summary")).to_have_text("20 hits")
    app.get_by_role("slider").press("Home")
    expect(app.locator(".summary")).to_have_text("60 hits")
    app.locator(".tile .picture").first.click()
    app.get_by_label("Like this, but").select_option("color=blue")
    mug = taught.search("red")[0].path
    expected = taught.search(like=mug, changes={"color": "blue"}, top=0)
    expect(app.locator(".summary")).to_have_text("59 hits")
    app.reload()
    expect(app.locator(".tile").first).to_have_attribute("data-id", id_of(expected[0].path))

    def download(label):
        app.get_by_text("Download").click()
        with app.expect_download() as started:
            app.get_by_role("link", name=label).click()
        return started.value.path()

    rows = csv.DictReader(download("CSV").read_text("utf-8-sig").splitlines())
    assert [row["path"] for row in rows] == [str(hit.path) for hit in expected]
    assert len(zipfile.ZipFile(download("All 59 images")).namelist()) == 59


def test_the_large_view_says_why_it_has_no_picture(indexed, photos, app):
    shutil.rmtree(photos)
    app.locator(".tile .picture").first.click()
    expect(app.get_by_role("dialog")).to_contain_text("is gone")


def test_a_long_name_leaves_room_for_the_figures_of_the_relations(page, taught, photos, tmp_path):
    taught.teach("w" * 150, like=photos / "red", unlike=photos / "blue")
    taught.relations(out=tmp_path / "relations.html")
    page.goto((tmp_path / "relations.html").as_uri())
    assert page.locator("table").first.bounding_box()["width"] <= 1280


def test_teaching_from_one_image_on_a_phone(indexed, app):
    app.set_viewport_size({"width": 340, "height": 700})
    app.locator(".tile .picture").first.click()
    app.get_by_role("link", name="Teach a concept from this").click()
    app.get_by_role("textbox", name="Name", exact=True).fill("a rather long name for one concept")
    app.keyboard.press("Enter")
    expect_marks(app, 1, 0)
    suggestions = app.locator(".suggestions .tile")
    expect(suggestions).to_have_count(8)
    first_round = ids(suggestions)
    for _ in first_round:
        app.keyboard.press("n")
    expect(suggestions.first).not_to_have_attribute("data-id", first_round[0])
    app.keyboard.press("z")
    expect_marks(app, 1, 7)
    assert ids(suggestions) == first_round
    expect(suggestions.last.locator(".picture")).to_be_focused()
    app.keyboard.press("Enter")
    app.get_by_role("dialog").get_by_role("button", name="Like", exact=True).click()
    expect_marks(app, 2, 7)
    for name in ("Concepts", "Search", "Teach"):
        assert app.evaluate("document.documentElement.scrollWidth") <= 340
        app.locator("nav").get_by_role("link", name=name).click()
        expect(app).to_have_title(f"{name} · comparelearn")


def test_the_grid_scrolls_through_a_million_hits(indexed, app):
    def million(route):
        asked = parse_qs(urlsplit(route.request.url).query)
        start = int(asked["offset"][0])
        places = range(start, min(10**6, start + int(asked["limit"][0])))
        hits = [{"id": f"{n:064x}", "name": f"{n + 1}.png", "terms": {}} for n in places]
        route.fulfill(body=json.dumps({"total": 10**6, "untaught": [], "hits": hits}))

    def tile(place):
        return app.get_by_role("button", name=f"{place}.png", exact=True)

    app.route("**/api/search?*", million)
    app.reload()
    tile(1).press("End")
    expect(tile(10**6)).to_be_in_viewport(ratio=0.99)
    expect(tile(10**6)).to_be_focused()
    app.evaluate("scrollTo(0, document.documentElement.scrollHeight / 2)")
    expect(app.locator('.tile[aria-posinset="500001"]')).to_be_attached()
    assert app.locator(".tile").count() < 120
    # The scrollbar is out of scale, but the wheel is not.
    watched = app.locator(f'[data-id="{ids(app.locator(".tile"))[48]}"]')
    before = watched.bounding_box()["y"]
    app.mouse.wheel(0, 300)
    app.wait_for_timeout(1500)
    assert watched.bounding_box()["y"] == pytest.approx(before - 300, abs=2)
    watched.locator(".picture").press("Home")
    expect(tile(1)).to_be_in_viewport(ratio=0.99)


def test_a_query_says_how_it_was_read_and_its_hits_say_where(taught, app):
    search(app, "red bars")
    app.get_by_role("button", name="something(red and bar)").click()
    hits = taught.search("red bar")
    expect_ranking(app, hits[:3])
    outline = app.locator(".grid .outline path").first
    expect(outline).to_be_visible()
    drawn = outline.evaluate("path => ['x', 'y', 'width', 'height'].map((k) => path.getBBox()[k])")
    left, top, right, bottom = (32 * share for share in hits[0].box)
    assert drawn == pytest.approx([left, top, right - left, bottom - top], abs=0.01)
    search(app, "red without bar")
    expect(app.locator(".advice code")).to_have_text("red and not bar")
