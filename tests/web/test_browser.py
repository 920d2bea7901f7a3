"""Searching and the frame of the app, in a headless browser."""

import csv
import json
import os
import queue
import shutil
import zipfile
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from comparelearn import BackboneError, Workspace
from comparelearn.inputs.tables.read import read_table
from comparelearn.web.launch import opened_in_browser
from comparelearn.web.server import Server
from tests.web.conftest import id_of, in_both_browsers, serve_command, serving, token_in, window
from tests.web.pages import expect_marks, expect_ranking, fresh_round, ids, search, visit

pytestmark = pytest.mark.browser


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
        expect_ranking(page, workspace.search("a card with diamonds", top=5))
        expect(page.locator(".grid img").first).not_to_have_js_property("naturalWidth", 0)

        page.get_by_role("link", name="Teach from this").click()
        page.get_by_role("textbox", name="Name", exact=True).fill("Pointy")
        page.get_by_role("button", name="Start teaching").click()
        expect(page.locator(".estimate")).to_have_text("No like yet")
        marked = []
        for by_mouse in (True, False, True):
            for each in fresh_round(page):
                marked.append(is_like := shapes[each] == "diamond")
                if by_mouse:
                    tile = page.locator(f'.suggestions [data-id="{each}"]')
                    tile.get_by_label("Like (Y)" if is_like else "Unlike (N)", exact=True).click()
                else:
                    page.keyboard.press("y" if is_like else "n")
        expect_marks(page, marked.count(True), marked.count(False))
        passing = f"{len(workspace.search('pointy', top=0))} of {len(shapes)} images pass"
        expect(page.locator(".estimate")).to_contain_text(passing)
        taught = workspace.search("pointy", top=0, threshold=0)
        page.mouse.move(0, 0)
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
        page.get_by_role("button", name="Update list").click()
        expect_ranking(page, misled)
        page.reload()
        expect_ranking(page, misled)
        page.get_by_role("button", name="Undo").click()
        expect_marks(page, marked.count(True), marked.count(False))
        expect_ranking(page, taught[:8])
        assert workspace.search("pointy", top=0, threshold=0) == taught


@in_both_browsers
def test_an_empty_workspace_fills_in_as_the_command_line_works(app, workspace, photos):
    command = f"comparelearn index photos/ --workspace {workspace.folder}"
    expect(app.locator("pre")).to_have_text(command)
    workspace.index(photos)
    expect(app.locator(".summary")).to_have_text("60 images")
    app.get_by_role("link", name="Concepts").click()
    expect(app.get_by_text("Nothing is taught yet")).to_be_visible()
    workspace.teach("rosy", like=photos / "red")
    app.get_by_role("article", name="rosy").get_by_role("button", name="Forget").click()
    app.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(app.get_by_text("Nothing is taught yet")).to_be_visible()
    assert workspace.concepts() == []


@in_both_browsers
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
    app.locator(".advice", has_text="Did you mean").get_by_role("button").click()
    expect(box).to_have_value(f'(bar and "{name}") or blue or red')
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
    app.get_by_text("Like this, but…").click()
    app.get_by_role("link", name="blue color").click()
    mug = taught.search("red")[0].path
    expected = taught.search("red", threshold=0, like=mug, changes={"color": "blue"}, top=0)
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
    app.set_viewport_size({"width": 320, "height": 700})
    app.locator(".tile .picture").first.click()
    app.get_by_role("link", name="Teach a concept from this").click()
    app.get_by_role("textbox", name="Name", exact=True).fill("a rather long name " * 10)
    app.keyboard.press("Enter")
    expect_marks(app, 1, 0)
    suggestions = app.locator(".suggestions .tile")
    first_round = fresh_round(app)
    for _ in first_round:
        app.keyboard.press("n")
    expect(suggestions.first).not_to_have_attribute("data-id", first_round[0])
    expect(suggestions.first).to_be_in_viewport(ratio=0.99)
    app.keyboard.press("z")
    expect_marks(app, 1, 7)
    assert ids(suggestions) == first_round
    expect(suggestions.last.locator(".picture")).to_be_focused()
    app.keyboard.press("Enter")
    app.get_by_role("dialog").get_by_role("button", name="Like", exact=True).click()
    expect_marks(app, 2, 7)
    assert app.locator(".teaching > header").bounding_box()["height"] < 140
    for name in ("Concepts", "Search", "Teach"):
        assert app.evaluate("document.documentElement.scrollWidth") <= 320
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
    for _ in range(3):
        app.keyboard.press("PageDown")
    expect(tile(1)).not_to_be_attached()
    expect(app.locator(".tile .picture:focus")).to_be_in_viewport(ratio=0.99)


def test_a_query_says_how_it_was_read_and_its_hits_say_where(taught, app):
    search(app, "red barr")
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


@in_both_browsers
def test_only_the_printed_address_opens_the_app(indexed, page):
    with serving(indexed.folder) as url:
        page.goto(url.partition("?")[0])
        expect(page.get_by_role("heading", name="This app is private")).to_be_visible()
        page.goto(url)
        expect(page.locator(".tile img").first).not_to_have_js_property("naturalWidth", 0)
        assert page.evaluate("[location.search, document.cookie]") == ["", ""]
        page.reload()
        expect(page.locator(".summary")).to_have_text("60 images")


def test_open_leads_to_the_app_without_the_token_on_a_command_line(indexed, page, monkeypatch):
    monkeypatch.setenv("HOME", str(home := Path.cwd()))
    opened = queue.Queue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    with serving(indexed.folder) as url, opened_in_browser(url):
        address = opened.get(timeout=60)
        assert token_in(url) not in address
        assert address.startswith(f"{home.as_uri()}/comparelearn-")  # A snap can read it there.
        assert Path(urlsplit(address).path).parent.stat().st_mode & 0o077 == 0
        page.goto(address, wait_until="commit")
        expect(page.locator(".summary")).to_have_text("60 images")


def test_serve_starts_from_nothing(page, photos, tiny_backbone):
    with serve_command(photos, "--backbone", tiny_backbone) as (_, url):
        page.goto(url)
        expect(page.locator(".summary")).to_have_text("60 images")
        expect(page.locator("progress")).to_have_count(0)


def test_progress_and_the_first_images_are_shown_while_indexing(page, workspace, photos):
    server = Server(Workspace(workspace.folder), 0)
    with server.running(), server.indexing() as progress:
        page.goto(server.url)
        expect(page.get_by_role("heading", name="Indexing your images")).to_be_visible()
        workspace.index(photos / "red")
        progress("Embedding", 20, 60)
        expect(page.locator(".tile")).to_have_count(20)
        expect(page.locator("#census")).to_contain_text("Embedding: 20 of 60")
        page.locator(".tile").first.hover()  # Images that are only added move none.
        workspace.index(photos)
        expect(page.locator(".summary")).to_have_text("60 images")


def test_mistakes_lead_to_the_query_that_was_meant(taught, app):
    box = app.get_by_role("combobox", name="Query")
    for typed, completed in [("a sky so bl", "a sky so bl"), ("not bl", "not blue ")]:
        box.fill(typed)
        expect(app.get_by_role("option")).to_have_count(1)
        box.press("Tab")
        expect(box).to_have_value(completed)
    search(app, "bar and color:bleu or red")
    expect(app.locator(".problem mark")).to_have_text("color:bleu")
    app.get_by_role("alert").get_by_role("button", name="blue").click()
    expect(box).to_have_value("bar and blue or red")
    search(app, "red and blue")
    app.get_by_role("button", name="Rank all images").click()
    expect(app.locator(".summary")).to_have_text("60 hits")
    assert app.evaluate("document.activeElement !== document.body")
    search(app, "red")
    expect(app.locator(".summary")).to_have_text("20 hits")


@in_both_browsers
def test_back_closes_the_large_view_and_then_returns_to_the_same_place(taught, app):
    app.set_viewport_size({"width": 700, "height": 500})
    visit(app, "search", q="red", threshold=0)
    expect(app.locator(".summary")).to_have_text("60 hits")
    app.evaluate("scrollTo(0, 900)")
    ranked = [id_of(hit.path) for hit in taught.search("red", top=0, threshold=0)]
    app.locator(f'[data-id="{ranked[21]}"] .picture').click()
    viewer, position = app.get_by_role("dialog"), app.evaluate("scrollY")
    app.keyboard.press("ArrowRight")
    expect(viewer).to_have_attribute("data-id", ranked[22])
    viewer.get_by_role("button", name="Previous").dblclick()
    expect(viewer).to_have_attribute("data-id", ranked[20])
    app.evaluate("history.back()")
    expect(app.locator(f'[data-id="{ranked[20]}"] .picture')).to_be_focused()
    app.keyboard.press("Enter")
    viewer.get_by_role("link", name="Teach a concept from this").click()
    expect(app).to_have_title("Teach · comparelearn")
    app.evaluate("history.back()")
    expect(app.locator(f'[data-id="{ranked[20]}"]')).to_be_in_viewport()
    assert app.evaluate("scrollY") == position > 500


def test_like_this_but_keeps_the_query_and_the_earlier_change(taught, photos, app):
    visit(app, "search", q="not green", like=id_of(photos / "red/bar-0.png"), set="color=blue")
    expect(app.locator(".summary")).to_have_text("39 hits")
    app.locator(".tile .picture").first.click()
    address, image = app.url, app.get_by_role("dialog").get_attribute("data-id")
    app.get_by_text("Like this, but…").press("ArrowDown")
    expect(app.get_by_role("dialog").get_by_role("link", name="blue color")).to_be_focused()
    assert app.url == address
    app.get_by_role("dialog").get_by_role("link", name="post shape").press("Enter")
    expect(app.locator(".likeness .chip")).to_have_text(["blue", "post"])
    assert parse_qs(app.url.partition("?")[2]) == {
        "q": ["not green"],
        "like": [image],
        "set": ["color=blue", "shape=post"],
    }


def test_filters_and_copies(workspace, photos, app):
    shutil.copy(photos / "red/bar-0.png", photos / "red/copy.png")
    for path in photos.glob("red/post-[0-2].png"):
        os.utime(path, (1e9, 1e9))
    workspace.index(photos)
    app.get_by_role("button", name="Filters").click()
    expect(app.locator("#folders option")).to_have_count(4)
    app.get_by_label("In the folder").fill(str(photos / "red"))
    app.get_by_label("Taken until").fill("31.12.2001")
    app.keyboard.press("Enter")
    expect(app.get_by_role("dialog").get_by_role("alert")).to_contain_text("the year first")
    app.get_by_label("Taken until").fill("2001")
    app.keyboard.press("Enter")
    expect(app.locator(".summary")).to_have_text("3 images")
    app.get_by_role("link", name="Remove until 2001").click()
    expect(app.locator(".summary")).to_have_text("20 images")
    expect(app.locator(".files:visible")).to_have_text(["2 copies"])
    app.get_by_role("button", name="Filters").click()
    app.get_by_label("One hit for copies and near-copies").check()
    app.get_by_role("button", name="Apply").click()
    distinct = workspace.search("", within=photos / "red", distinct=True, top=0)
    expect(app.locator(".filters .chip")).to_have_text(["in red", "no near-copies"])
    expect(app.locator(".summary")).to_contain_text(f"{len(distinct)} image")


def test_the_page_follows_its_address_through_a_restart(taught, page):
    with serving(taught.folder) as url:
        page.set_viewport_size({"width": 500, "height": 400})
        page.goto(url)
        search(page, "red")
        expect(page.locator(".summary")).to_have_text("20 hits")
        search(page, "not blue")
        expect(page.locator(".summary")).to_have_text("40 hits")
    page.evaluate("scrollTo(0, 1e6)")
    expect(page.locator(".missing .brief").last).to_have_text("Not loaded")
    other = page.context.new_page()
    with serving(taught.folder, urlsplit(url).port) as url:
        expect(page.locator("#banner")).to_contain_text("Open the address")
        other.goto(url)
        expect(page.locator(".missing")).to_have_count(0)
    page.go_back()
    expect(page.get_by_role("combobox", name="Query")).to_have_value("red")
    with serving(taught.folder, urlsplit(url).port) as url:
        other.goto(url)
        expect(page.locator(".summary")).to_have_text("20 hits")
        expect(page.locator("#banner")).to_be_hidden()


@in_both_browsers
def test_rename_and_forget_act_once_and_can_be_undone(taught, app):
    visit(app, "concepts")
    rename = app.get_by_role("article", name="red").get_by_role("button", name="Rename")
    rename.click()
    app.keyboard.press("Escape")
    expect(rename).to_be_focused()
    rename.click()
    app.get_by_label("New name").fill("rosy")
    app.keyboard.press("Enter")
    rosy = app.get_by_role("article", name="rosy")
    rosy.get_by_role("button", name="Forget").dblclick()
    app.get_by_role("dialog").get_by_role("button", name="Forget").dblclick()
    expect(rosy).to_have_count(0)
    expect(app.get_by_role("dialog")).to_have_count(0)
    assert app.evaluate("document.activeElement !== document.body")
    assert [each.action for each in taught.history()] == ["teach", "rename", "forget"]
    assert (taught.concepts()[0].name, taught.concepts()[0].counter_examples) == ("blue", 12)
    app.locator("#toast").get_by_role("button", name="Undo").click()
    expect(rosy).to_contain_text("12 likes")


def test_a_relation_opens_the_images_that_it_counts(taught, app):
    visit(app, "concepts")
    relation = app.locator(".relations li a").first
    count = relation.locator("small").inner_text().split()[0]
    relation.click()
    expect(app.locator(".summary")).to_have_text(f"{count} hits")
    expect(app.locator(".filters .chip")).to_have_count(2)


def test_no_page_is_wider_than_a_small_phone(browser, taught, photos):
    name = "w" * 150
    taught.teach(name, like=photos / "red", unlike=photos / "blue")
    phone = {"viewport": {"width": 320, "height": 600}, "has_touch": True, "is_mobile": True}
    with serving(taught.folder) as url, window(browser, **phone) as page:
        page.goto(url)
        like = {"like": id_of(photos / "red/bar-0.png"), "set": f"{name}=no"}
        for where, parameters, last in [
            ("search", {"q": f"{name} without bar"}, ".advice"),
            ("search", like, ".likeness .chip"),
            ("concepts", {}, ".relations li"),
            ("history", {}, ".history li"),
            ("check", {"q": name}, ".figures h2"),
            ("teach", {}, ".start .chip"),
            ("teach", {"name": name}, ".suggestions .tile"),
            ("teach", {"name": name, "tab": "likes"}, ".remove"),
        ]:
            visit(page, where, **parameters)
            expect(page.locator(last).first).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") <= 320, parameters
        expect(page.locator(".grid .tile").first).to_be_in_viewport(ratio=0.99)


def test_what_a_new_query_and_a_likeness_keep_of_the_last_search(taught, photos, app):
    visit(app, "search", q="red", threshold=0, within=photos / "blue")
    expect(app.locator(".summary")).to_have_text("20 hits")
    box = app.get_by_role("combobox", name="Query")
    box.fill("")
    for typed in ("blu", "po"):
        box.press_sequentially(typed)
        box.press("Tab")
    expect(box).to_have_value("blue post ")
    box.press("Enter")
    expect(app.get_by_role("slider")).to_have_value("0.5")
    expect(app.locator(".summary")).to_have_text("10 hits")
    app.locator(".tile .picture").first.click()
    app.get_by_role("link", name="More like this").click()
    expect(app.locator(".summary")).to_have_text("19 hits")


def test_the_large_view_and_the_download_are_of_the_list_on_the_screen(taught, photos, app):
    shutil.copy(photos / "red/bar-9.png", photos / "blue/a-copy.png")
    taught.index(photos)
    visit(app, "search", q="bar", within=photos / "red")
    button = app.get_by_role("button", name="bar-9.png")
    expect(button).to_have_count(1)  # The list from before the visit has several.
    button.click()
    expect(app.locator(".path")).to_have_text([str(photos / "red/bar-9.png")])
    app.get_by_role("link", name="Only this folder").click()
    expect(app.locator(".filters .chip")).to_have_text(["in red"])
    button.hover()
    shown = ids(app.locator(".tile"))
    taught.teach("post", like=[*photos.glob("red/bar-[0-4].png")])
    expect(app.get_by_role("button", name="Update list")).to_be_visible()
    app.get_by_text("Download").press("Enter")
    with app.expect_download() as started:
        app.get_by_role("link", name="CSV").press("Enter")
    rows = csv.DictReader(started.value.path().read_text("utf-8-sig").splitlines())
    assert [id_of(Path(row["path"])) for row in rows] == shown == ids(app.locator(".tile"))


def test_on_a_phone_nothing_leaves_the_screen_or_covers_the_query(taught, app):
    app.set_viewport_size({"width": 320, "height": 600})
    visit(app, "search", q="red")
    app.get_by_text("Download").click()
    expect(app.get_by_role("link", name="CSV")).to_be_in_viewport(ratio=0.99)
    field, update = (app.locator(each).bounding_box() for each in (".field", ".update"))
    assert update["y"] >= field["y"] + field["height"]


def test_the_first_start_says_what_has_gone_wrong(page, workspace, photos, monkeypatch):
    def fail(*arguments):
        raise BackboneError("The model cannot be loaded. See `comparelearn --help`.")

    server, notices = Server(Workspace(workspace.folder), 0), page.locator("#notices")
    Path("empty").mkdir()
    workspace.index("empty")
    with server.running():
        page.goto(server.url)
        expect(page.get_by_role("heading", name="No image was found")).to_be_visible()
        with monkeypatch.context() as patch:
            patch.setattr("comparelearn.engine.index.embed_files.embed_files", fail)
            with pytest.raises(BackboneError):
                workspace.index(photos)
        page.reload()
        expect(notices).to_contain_text(f"The indexing of {photos} has not finished")
        (photos / "broken.png").write_text("no image")
        workspace.index()
        with pytest.raises(BackboneError), server.indexing():
            fail()
        page.reload()
        expect(notices.locator("code")).to_have_text(["comparelearn --help"])
        expect(notices).not_to_contain_text("not finished")
        notices.get_by_role("button", name="Show which").click()
        expect(page.get_by_role("dialog")).to_contain_text("broken.png")
