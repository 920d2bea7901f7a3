"""What the browser tests do on the app's pages, and expect of them."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.web.conftest import id_of


def visit(page, where, **parameters):
    page.evaluate("hash => { location.hash = hash }", f"#/{where}?{urlencode(parameters, True)}")


def search(page, query):
    page.get_by_role("combobox", name="Query").fill(query)
    page.keyboard.press("Enter")


def ids(tiles):
    return tiles.evaluate_all("tiles => tiles.map((tile) => tile.dataset.id)")


def focused_id(page):
    return page.evaluate("document.activeElement.closest('.tile')?.dataset.id")


def fresh_round(page):
    """The ids of a round, once it is there with no image marked."""
    expect(page.locator('.suggestions[aria-busy="false"] .tile[data-mark=""]')).to_have_count(8)
    return ids(page.locator(".suggestions .tile"))


def expect_ranking(page, hits):
    """The grid comes to show these hits first, each with its probability."""
    for place, hit in enumerate(hits, 1):
        tile = page.locator(f'.grid .tile[aria-posinset="{place}"]')
        expect(tile).to_have_attribute("data-id", id_of(hit.path))
        expect(tile.locator(".chance b").first).to_have_text(f"{hit.probability:.2f}")


def expect_marks(page, likes, unlikes):
    """That many are stored, and fitted."""
    expect(page.locator(".tabs .badge")).to_have_text([str(likes), str(unlikes)])
    expect(page.locator(".learning")).to_have_count(0)


def delay_answers(page, seed, most_seconds):
    """Hold back each call to the API, both on its way out and on its way back."""
    page.add_init_script(f"({_DELAYS})({seed}, {1000 * most_seconds})")


_DELAYS = """(state, most) => {
    const send = fetch;
    const wait = () => {
        state = (state * 48271 + 11) % 2147483647;
        return new Promise((done) => setTimeout(done, (state % 1000) * most / 2000));
    };
    window.fetch = async (...request) => {
        await wait();
        const response = await send(...request);
        await wait();
        return response;
    };
}"""


def stored_marks(workspace, name):
    marks = workspace.marks(name)
    return dict.fromkeys(marks.likes, "like") | dict.fromkeys(marks.unlikes, "unlike")
