import pytest


@pytest.fixture
def indexed(workspace, photos):
    workspace.index(photos)
    return workspace


@pytest.mark.parametrize("phrase", ["一只猫", "рыжий кот", "ねこ"])
def test_another_script_gets_a_note_that_names_a_backbone_for_it(indexed, phrase, caplog, command):
    command("search", phrase, "--threshold", "1")  # With no hit, it also looks for the best miss.
    assert caplog.text.count("only English") == 1
    assert "ViT-B-16-SigLIP2/webli" in caplog.text
    assert len(indexed.search(f'"{phrase}"', threshold=0)) == 20
    assert "only English" in indexed.page(phrase).interpretation.notes[0].text


@pytest.mark.parametrize("phrase", ["a café", "3 cats 🐈", "ｃａｔ"])  # noqa: RUF001
def test_latin_letters_get_no_note(indexed, phrase, caplog):
    indexed.search(f'"{phrase}"')
    assert not caplog.text


def test_an_article_makes_no_difference(indexed):
    bare, with_article = (indexed.search(text, threshold=0) for text in ('"bar"', "a bar"))
    assert [(hit.path, hit.probability) for hit in bare] == [
        (hit.path, hit.probability) for hit in with_article
    ]
