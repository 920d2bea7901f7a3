"""Random keys, slow answers and reloads leave the marks that a plain model of the keys gives."""

import random

import pytest
from playwright.sync_api import expect

from tests.web.conftest import eventually, serving
from tests.web.pages import delay_answers, fresh_round, ids, stored_marks, visit

pytestmark = pytest.mark.browser

MARKS = {"y": "like", "n": "unlike", "Backspace": None}


class Model:
    """What the keys mean, given the images that were on the screen when the page was loaded."""

    def __init__(self, where):
        self.where, self.marks, self.made = where, {}, []
        self.images, self.current = [], None

    def press(self, key):
        if key == "z":
            if self.made:
                self.current, before = self.made.pop()
                self.marks[self.current] = before
                if self.current not in self.images:
                    self.images = [self.current, *self.images[:7]]
        elif key == "ArrowRight":
            self.current = self.images[min(self._place + 1, len(self.images) - 1)]
        else:
            if (before := self.marks.get(self.current)) != MARKS[key]:
                self.made.append((self.current, before))
            self.marks[self.current] = MARKS[key]
            self._move_on(key)

    def unmarked(self):
        return [each for each in self.images if not self.marks.get(each)]

    @property
    def _place(self):
        return self.images.index(self.current)

    def _move_on(self, key):
        if "suggestions" in self.where:
            later = [each for each in self.unmarked() if self.images.index(each) >= self._place]
            self.current = [*later, *self.unmarked()][0]
        elif "large" in self.where and key != "Backspace":
            self.press("ArrowRight")


@pytest.mark.parametrize(
    ("where", "seed"),
    [("grid", 1), ("large grid", 2), ("suggestions", 3), ("large suggestions", 4)],
)
def test_the_marks_are_those_of_the_keys(taught, page, where, seed):
    rng, model = random.Random(seed), Model(where)
    page.set_viewport_size({"width": 1600, "height": 1700})
    delay_answers(page, seed, most_seconds=1)
    with serving(taught.folder) as url:
        page.goto(url)
        visit(page, "teach", name="rosy", start="red")
        for _ in range(3):
            tiles = page.locator(".suggestions .tile" if "suggestions" in where else ".grid .tile")
            expect(tiles).to_have_count(8 if "suggestions" in where else 60)
            tiles.first.locator(".picture").focus()
            if "large" in where:
                page.keyboard.press("Enter")
            model.images = ids(tiles)
            model.current = model.images[0]
            for _ in range(25):
                keys = [*MARKS, "z", "ArrowRight"] if len(model.unmarked()) > 1 else ["z"]
                (key,) = rng.choices(keys, [4, 4, 1, 3, 1][: len(keys)])
                page.keyboard.press(key)
                model.press(key)
                page.wait_for_timeout(rng.choice([0, 0, 0, 30, 120]))
            page.reload()
        expected = {image: mark for image, mark in model.marks.items() if mark}
        page.wait_for_function(
            "() => !Object.keys(localStorage).some((k) => k.startsWith('unsent'))"
        )
        assert stored_marks(taught, "rosy") == expected
        eventually(lambda: not taught.status().queued_marks)
        assert stored_marks(taught, "rosy") == expected != {}


def test_marks_outlive_both_the_tab_and_the_server(taught, page):
    with serving(taught.folder) as url:
        page.goto(url)
        visit(page, "teach", name="rosy", start="red")
        first = fresh_round(page)
    for key in "yynzy":
        page.keyboard.press(key)
    expect(page.locator("#toast")).to_contain_text("waits in this browser")
    other = page.context.new_page()
    page.close()
    with serving(taught.folder, int(url.split(":")[2].partition("/")[0])) as url:
        other.goto(url)
        eventually(lambda: stored_marks(taught, "rosy") == dict.fromkeys(first[:3], "like"), 60)
