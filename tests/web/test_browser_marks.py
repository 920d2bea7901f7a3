"""Marking in a headless browser: no mark is lost, and each lands on the image that was in view."""

import contextlib
import shutil

import pytest
from playwright.sync_api import expect

from comparelearn import Workspace
from comparelearn.store import Store
from tests.web.conftest import id_of, in_both_browsers, serve_command, serving
from tests.web.pages import (
    expect_marks,
    expect_ranking,
    focused_id,
    fresh_round,
    ids,
    stored_marks,
    visit,
)

pytestmark = pytest.mark.browser

SHOWN_MARKS = """tiles => Object.fromEntries(
    tiles.filter((tile) => tile.dataset.mark).map((tile) => [tile.dataset.id, tile.dataset.mark])
)"""


def open_ranking(page, url):
    """A window with room for the whole ranking. Returns the ids in it."""
    page.set_viewport_size({"width": 1600, "height": 1700})
    page.goto(url)
    visit(page, "teach", name="rosy", start="red")
    fresh_round(page)
    expect(page.locator(".grid .tile")).to_have_count(60)
    return ids(page.locator(".grid .tile"))


def mark_quickly(turns):
    """Press a key on each (page, id), 50 ms apart. Returns the marks that were meant."""
    meant = {}
    for number, (page, image) in enumerate(turns):
        page.wait_for_timeout(50)
        meant[image] = "like" if number % 3 == 2 else "unlike"
        page.evaluate(
            "id => document.querySelector(`.grid [data-id='${id}'] button`).focus()", image
        )
        page.keyboard.press("y" if meant[image] == "like" else "n")
    return meant


def shown_marks(page):
    return page.locator(".tile").evaluate_all(SHOWN_MARKS)


def check_kept(workspace, shown, meant):
    """Whatever was shown is stored, and whatever is stored was meant, and becomes an example."""
    stored = stored_marks(workspace, "rosy")
    assert shown
    assert shown.items() <= stored.items() <= meant.items()
    workspace.fit_marks()
    taught = {id_of(e.path): "like" if e.holds else "unlike" for e in workspace.examples("rosy")}
    assert stored.items() <= taught.items() <= meant.items()


@in_both_browsers
@pytest.mark.parametrize("ending", ["reload", "close"])
@pytest.mark.parametrize("is_busy", [False, True], ids=["alone", "beside a teach"])
def test_forty_quick_marks_outlive_the_page(taught, page, ending, is_busy):
    with serving(taught.folder) as url:
        ranked = open_ranking(page, url)
        page.on("dialog", lambda dialog: dialog.accept())
        with Store(taught.folder).write() if is_busy else contextlib.nullcontext():  # As `teach`.
            meant = mark_quickly((page, each) for each in ranked[:40])
            shown = shown_marks(page)
            getattr(page, ending)()
            assert shown.items() <= stored_marks(taught, "rosy").items()
            if ending == "reload":
                expect(page.locator(".grid .tile")).to_have_count(60)
                assert shown.items() <= shown_marks(page).items()
    check_kept(taught, shown, meant)


@in_both_browsers
def test_forty_quick_marks_in_two_tabs_outlive_the_server(taught, page):
    with serve_command() as (server, url):
        other = page.context.new_page()
        ranked = open_ranking(page, url)
        open_ranking(other, url)
        for tab in (page, other):
            tab.locator(".grid .picture").first.focus()
        meant = mark_quickly(zip([page, other] * 20, ranked, strict=False))
        server.kill()
        server.wait()
    for tab in (page, other):
        expect(tab.locator(".sending")).to_have_count(0)
    shown = shown_marks(page) | shown_marks(other)
    check_kept(Workspace(taught.folder), shown, meant)
    page.locator(f'.grid [data-id="{ranked[-1]}"] .picture').press("y")
    expect(page.locator("#toast")).to_contain_text("That mark was not stored")
    assert ranked[-1] not in shown_marks(page)


@in_both_browsers
def test_the_ranking_stays_still_under_the_focus_and_the_pointer(taught, app):
    marks = stored_marks(taught, "red")
    visit(app, "teach", name="red")
    fresh_round(app)
    expect(app.locator(".grid .tile").first).to_be_visible()
    before, update = ids(app.locator(".grid .tile")), app.get_by_role("button", name="Update list")
    app.locator(".grid .picture").first.focus()
    app.keyboard.press("n")
    expect(update).to_be_visible()
    assert (ids(app.locator(".grid .tile")), focused_id(app)) == (before, before[0])
    app.keyboard.press("y")
    expect(app.locator(".grid .tile").first).to_have_attribute("data-mark", "like")
    assert stored_marks(taught, "red") == marks | {before[0]: "like"}
    app.locator(".grid .tile").nth(1).get_by_label("Unlike (N)").click()
    expect(app.locator(".grid .tile").nth(1)).to_have_attribute("data-mark", "unlike")
    expect(app.locator(".learning")).to_have_count(0)
    app.locator("main").evaluate("main => main.focus({preventScroll: true})")
    expect(update).to_be_visible()
    shown = ids(app.locator(".grid .tile"))
    app.mouse.move(5, 5)
    expect_ranking(app, taught.search("red", top=8, threshold=0))
    assert ids(app.locator(".grid .tile")) != shown


@in_both_browsers
def test_no_key_overwrites_a_mark_or_meets_an_unseen_image(taught, app):
    visit(app, "teach", name="rosy", start="red")
    first = fresh_round(app)
    # On a busy machine, the keys could otherwise pause for long enough to bring the next round.
    app.evaluate("() => { const now = performance.now(); performance.now = () => now; }")
    for key in "yyyyyyyy" + "n":
        app.keyboard.press(key)
    expect_marks(app, 8, 0)
    app.evaluate("() => delete performance.now")
    second = fresh_round(app)
    assert stored_marks(taught, "rosy") == dict.fromkeys(first, "like")
    app.keyboard.press("Enter")
    for key, following in [("y", second[1]), ("n", second[2])]:
        app.keyboard.press(key)
        expect(app.get_by_role("dialog")).to_have_attribute("data-id", following)
    app.keyboard.press("Escape")
    expect(app.get_by_role("dialog")).to_have_count(0)
    app.keyboard.press("n")
    expect_marks(app, 9, 2)
    stored = stored_marks(taught, "rosy")
    assert [stored.get(each) for each in second[:4]] == ["like", "unlike", "unlike", None]


@in_both_browsers
def test_undo_takes_back_its_own_tabs_mark_and_shows_the_image(taught, app):
    visit(app, "teach", name="rosy", start="red")
    mine = fresh_round(app)[0]
    app.keyboard.press("y")
    expect_marks(app, 1, 0)
    other = app.context.new_page()
    other.goto(app.url)
    theirs = fresh_round(other)[0]
    other.keyboard.press("n")
    expect_marks(other, 1, 1)
    app.bring_to_front()
    app.reload()
    expect_marks(app, 1, 1)
    app.keyboard.press("z")
    expect(app.locator("#toast .picture")).to_have_attribute("data-id", mine)
    expect(app.locator("#toast")).to_contain_text(taught.image(mine).paths[0].name)
    expect_marks(app, 0, 1)
    assert stored_marks(taught, "rosy") == {theirs: "unlike"}
    assert [each.undoes for each in taught.history(last=3)] == [None, None, 2]


def test_a_like_says_which_value_it_takes_the_image_from(taught, photos, app):
    red = id_of(photos / "red/bar-0.png")
    visit(app, "teach", image=red)
    app.get_by_role("textbox", name="Name", exact=True).fill("Color:yellow")
    app.get_by_role("button", name="Start teaching").dblclick()
    expect(app.locator("h1")).to_have_text("color: yellow")
    expect(app.locator("#toast")).to_contain_text("no longer a like of red")
    expect_marks(app, 1, 35)
    app.get_by_role("button", name="Likes 1").click()
    app.locator(f'.grid [data-id="{red}"] .remove').wait_for()
    app.locator(".grid").get_by_label("Unlike (N)").click()
    expect(app.locator("#toast")).to_contain_text("a like of red again")
    expect_marks(app, 0, 36)
    assert red in taught.marks("red").likes
    assert len(taught.history()) == 3


def test_a_name_that_is_taken_is_asked_about(taught, photos, app):
    visit(app, "teach", image=id_of(photos / "red/bar-9.png"))
    app.get_by_role("textbox", name="Name", exact=True).fill("RED")
    app.keyboard.press("Enter")
    expect(app.locator(".question")).to_contain_text("taught already, from 12 likes")
    assert len(taught.marks("red").likes) == 12
    app.get_by_role("button", name="Add to that concept").click()
    expect_marks(app, 13, 24)


def test_the_estimate_says_when_it_lags(taught, app):
    visit(app, "teach", name="red")
    expect(app.locator(".estimate")).to_contain_text("20 of 60 images pass")
    fresh_round(app)
    with Store(taught.folder).write():
        app.keyboard.press("n")
        expect(app.locator(".tabs .badge").last).to_have_text("25")
        expect(app.locator(".estimate")).to_contain_text("Without your latest marks")
    expect(app.locator(".estimate")).to_contain_text("A check says")


def test_examples_are_reviewed_with_pictures_and_names(workspace, photos, tmp_path, app):
    elsewhere = shutil.move(photos / "red", tmp_path / "elsewhere")
    workspace.index(photos)
    workspace.teach("rosy", like=[elsewhere, photos / "blue/bar-0.png"], unlike=photos / "green")
    workspace.teach("rosy", unlike=list(photos.glob("blue/*-[1-9].png")))
    visit(app, "concepts")
    app.get_by_role("link", name="Examples").click()
    first = app.locator(".grid .tile").first
    expect(first.locator(".caption")).to_have_text("bar-0.png")
    expect(first.locator("img")).not_to_have_js_property("naturalWidth", 0)
    before, spot = ids(app.locator(".grid .tile")), first.locator(".remove").bounding_box()
    for _ in range(2):
        app.mouse.click(spot["x"] + 20, spot["y"] + 10)
        expect_marks(app, 20, 38)
        expect(app.get_by_text("Update list")).to_be_visible()
    assert ids(app.locator(".grid .tile")) == before
    app.keyboard.press("Escape")  # The second click has opened the image.
    expect(app.get_by_role("dialog")).to_have_count(0)
    app.get_by_role("button", name="Likely wrong").click()
    expect(first).to_have_attribute("data-id", id_of(photos / "blue/bar-0.png"))
    expect(first).to_contain_text("Seems not rosy")
    first.get_by_label("Unlike (N)").click()
    expect_marks(app, 19, 39)
