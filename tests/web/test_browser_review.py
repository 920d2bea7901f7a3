"""Checking, boxes, the history and the review of examples, in a headless browser."""

import pytest
from playwright.sync_api import expect

from comparelearn import Region
from comparelearn.store import Store
from tests.web.conftest import eventually, id_of
from tests.web.pages import (
    delay_answers,
    expect_marks,
    fresh_round,
    ids,
    stored_marks,
    visit,
)

pytestmark = pytest.mark.browser


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def test_a_check_by_keys_gives_pythons_figures_and_shows_on_the_teach_page(taught, photos, app):
    bars = {id_of(path) for path in photos.glob("red/bar-*")}
    expected = taught.check("red", ask=lambda hit: id_of(hit.path) in bars)
    sample = [each.id for each in taught.check("red", answers={}).unanswered]
    delay_answers(app, 0, most_seconds=0.3)
    visit(app, "teach", name="red")
    app.reload()
    app.locator(".estimate").get_by_role("link", name="Check").click()
    for place, image in enumerate(sample):
        if place == 10:
            app.reload()
        if place == 12:
            app.route("**/api/check", lambda route: route.fulfill(status=503, body="{}"), times=1)
        if place in (0, 10, 20):
            expect(app.locator(".question-card")).to_have_attribute("data-id", image)
        for key in "syzz" * (place == 3) + "ny"[image in bars]:
            app.keyboard.press(key)
    expect(app.get_by_text("The sample is answered")).to_be_visible()
    assert (expected.matches.low, expected.precision.high) == (16, 0.8)
    expect(app.locator(".figures td:not(.quiet)")).to_have_text(["16", "0", "80%", "100%"])
    app.go_back()
    expect(app.locator(".estimate")).to_contain_text("16–16 true · precision 80–80%")  # noqa: RUF001
    app.go_forward()
    button(app, "Keep as examples").click()
    button(app, "Keep them").click()
    expect(app.locator("#toast")).to_contain_text("added 24 labels")


def test_a_threshold_is_saved_from_the_check_page(taught, app):
    hits = [id_of(hit.path) for hit in taught.search("red", top=0, threshold=0)]
    sample = [each.id for each in taught.check("red", answers={}).unanswered]
    true = set(sorted(sample, key=hits.index)[:12])  # More than pass.
    visit(app, "check", q="red")
    expect(app.locator(".question-card")).to_have_attribute("data-id", sample[0])
    app.get_by_label("Wanted precision").select_option("0.9")
    app.get_by_label("Wanted precision").focus()
    for image in sample:
        app.keyboard.press("ny"[image in true])
    expect(app.get_by_text("The sample is answered")).to_be_visible()
    button(app, "Save this threshold").click()
    button(app.get_by_role("dialog"), "Save").click()
    expect(app.locator("#toast")).to_contain_text("Saved the threshold")
    assert 20 < len(taught.search("red", top=0)) <= 25


def test_a_dragged_box_is_searched_by_and_a_typed_one_is_taught(indexed, photos, app):
    app.locator(".tile .picture").first.click()
    viewer = app.get_by_role("dialog")
    path = indexed.image(viewer.get_attribute("data-id")).paths[0]
    expect(viewer.locator("img")).not_to_have_js_property("naturalWidth", 0)
    expect(viewer.locator("time")).to_have_text(indexed.image(path).taken[:16].replace("T", " "))
    area = viewer.locator("img").bounding_box()
    side = min(area["width"], area["height"])  # The picture is square.
    x, y = area["x"] + (area["width"] - side) / 2, area["y"] + (area["height"] - side) / 2
    app.mouse.move(x + 0.7 * side, y + 0.2 * side)
    app.mouse.down()
    app.mouse.move(x + 0.2 * side, y + 1.03 * side, steps=3)
    app.mouse.up()
    viewer.get_by_role("link", name="Search by this part").click()
    nearest = indexed.search(like=Region(path, (0.2, 0.2, 0.7, 1)), top=3)
    expect(app.locator(".summary")).to_have_text("59 hits")
    assert ids(app.locator(".tile"))[:3] == [id_of(hit.path) for hit in nearest]
    app.locator(".likeness .picture").click()
    viewer.get_by_role("button", name="Select a part").press("Enter")
    for key in ("ArrowLeft", "ArrowLeft", "Shift+ArrowDown"):
        app.keyboard.press(key)
    viewer.get_by_role("link", name="Teach from this part").click()
    app.get_by_role("textbox", name="Name", exact=True).fill("patch")
    app.keyboard.press("Enter")
    expect_marks(app, 1, 0)
    assert [(e.path, e.boxes) for e in indexed.examples()] == [(path, ((0.2, 0.25, 0.7, 0.775),))]
    fresh_round(app)
    app.keyboard.press("Enter")
    viewer.get_by_role("button", name="Select a part").click()
    app.keyboard.press("y")
    expect_marks(app, 2, 0)
    assert {e.boxes for e in indexed.examples()} >= {((0.25, 0.25, 0.75, 0.75),)}


def test_the_history_is_one_key_away_and_names_what_a_change_would_remove(taught, app):
    visit(app, "concepts")
    button(app, "Rename the attribute color").click()
    app.get_by_label("New name").fill("shape")
    app.keyboard.press("Enter")
    expect(app.locator(".question")).to_contain_text("would remove bar, post")
    assert len(taught.history()) == 1
    app.keyboard.press("Enter")
    expect(app.get_by_role("article")).to_have_count(3)
    app.keyboard.press("h")
    expect(button(app, "Undo change 2")).to_be_focused()
    app.keyboard.press("Enter")
    expect(app.get_by_role("dialog")).to_contain_text("would remove blue, green, red")
    button(app, "Undo and remove").press("Enter")
    expect(app.locator(".history li").nth(1)).to_contain_text("Undone by 3")
    assert [each.attribute for each in taught.concepts()] == ["color"] * 3 + ["shape"] * 2


def test_a_cancelled_request_changes_nothing_and_leaves_the_next_dialog_alone(taught, app):
    visit(app, "concepts")
    with Store(taught.folder).write():  # As a long `teach`.
        button(app.get_by_role("article", name="red"), "Forget").click()
        button(app.get_by_role("dialog"), "Forget").click()
        button(app, "Keep it").click()
        button(app.get_by_role("article", name="blue"), "Rename").click()
    eventually(lambda: len(taught.history()) == 3)
    assert len(taught.concepts()) == 5
    button(app, "Cancel").click()
    visit(app, "search")
    held = []
    app.route("**/api/search?*since=*", lambda route: held.append(route))
    button(app, "Filters").click()
    app.get_by_label("Taken since").fill("2001")
    button(app, "Apply").click()
    button(app, "Cancel").click()
    visit(app, "history")
    with app.expect_response("**/api/search?*since=*"):
        held[0].continue_()
    app.wait_for_timeout(200)
    expect(app).to_have_title("History · comparelearn")


def test_a_page_follows_its_concept_through_a_rename_also_after_back(taught, app):
    visit(app, "teach", name="red")
    expect_marks(app, 12, 24)
    fresh_round(app)
    taught.rename("red", "rosy")
    app.keyboard.press("y")
    expect(app.locator("h1")).to_have_text("color: rosy")
    expect_marks(app, 13, 24)
    visit(app, "concepts")
    taught.rename("rosy", "pink")
    app.go_back()
    expect(app.locator("h1")).to_have_text("color: pink")
    assert len(taught.concepts()) == 5


def test_a_mark_that_changes_nothing_and_one_that_removes_a_value(taught, photos, app):
    first, only = photos / "blue/bar-1.png", photos / "blue/bar-0.png"
    taught.teach("aqua", attribute="color", like=[first, only])
    visit(app, "teach", name="green", tab="unlikes")
    tile = app.locator(f'.grid [data-id="{id_of(only)}"]')
    tile.get_by_label("Unlike (N)").click()
    expect(app.locator("#toast")).to_contain_text("stays an unlike")
    app.keyboard.press("z")
    expect_marks(app, 12, 24)
    expect(app.locator(".estimate")).to_have_attribute("aria-busy", "false")
    held = []
    app.route("**/api/lesson/steps", lambda route: held.append(route), times=1)
    app.locator(f'.grid [data-id="{id_of(first)}"] .mark.like').click()
    tile.get_by_label("Like (Y)", exact=True).click()
    expect(app.get_by_role("dialog")).to_contain_text("Remove “aqua”?")
    button(app, "Like it, and remove that").click()
    held[0].continue_()
    expect_marks(app, 14, 22)
    assert "aqua" not in [each.name for each in taught.concepts()]


def test_a_suspect_is_accepted_and_removing_it_brings_back_no_old_label(taught, photos, app):
    wrong = photos / "blue/bar-9.png"
    taught.teach("red", like=wrong)
    visit(app, "teach", name="red", tab="likes")
    expect(app.locator(".grid .tile")).to_have_count(13)
    held = []
    app.route("**/api/lesson/suspects?*", lambda route: held.append(route), times=1)
    with app.expect_request("**/api/lesson/suspects?*"):
        button(app, "Likely wrong").click()
    expect(app.locator(".grid .tile")).to_have_count(0)
    held[0].continue_()
    expect(app.locator(".grid .tile .chance bdi")).to_have_text(["Seems blue"])
    button(app, "Accept").click()
    expect_marks(app, 12, 25)
    visit(app, "teach", name="blue", tab="likes")
    button(app.locator(f'[data-id="{id_of(wrong)}"]'), "Remove").click()
    expect_marks(app, 12, 24)
    assert wrong not in [each.path for each in taught.examples("color")]


def test_a_pack_is_forgotten_and_examples_are_seen_with_nothing_indexed(taught, photos, app):
    taught.save_pack("pack", "color")
    taught.load_pack("pack", replace=True)
    taught.drop(photos)
    visit(app, "concepts")
    expect(app.get_by_role("article", name="red")).to_contain_text("From a pack")
    button(app.get_by_role("article", name="red"), "Forget").click()
    expect(app.get_by_role("dialog")).to_contain_text("blue, green, red")
    button(app.get_by_role("dialog"), "Forget").click()
    expect(app.get_by_role("article")).to_have_count(2)
    app.get_by_role("link", name="Examples").first.click()
    expect(app.locator(".grid .tile")).to_have_count(18)


def test_the_eighth_click_can_be_corrected_and_no_key_marks_behind_the_header(taught, app):
    app.set_viewport_size({"width": 1280, "height": 500})
    visit(app, "teach", name="rosy", start="red")
    first = fresh_round(app)
    expect(app.locator(".suggestions img").first).to_have_css("object-fit", "contain")
    for like in app.locator(".suggestions .mark.like").all():
        like.click()
    expect(app.locator(".suggestions")).to_have_attribute("aria-busy", "true")
    app.locator(".suggestions .mark.unlike").last.click()
    expect_marks(app, 7, 1)
    assert stored_marks(taught, "rosy")[first[-1]] == "unlike"
    fresh_round(app)
    picture = app.locator(".suggestions .picture").first
    picture.focus()
    picture.evaluate("picture => scrollBy(0, picture.getBoundingClientRect().bottom - 60)")
    app.keyboard.press("n")
    expect(app.locator('.suggestions .tile[data-intended=""]')).to_have_count(8)
    app.keyboard.press("n")
    expect_marks(app, 7, 2)
