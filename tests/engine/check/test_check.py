"""`check` in Python and in the terminal."""

import io
from pathlib import Path

import numpy as np
import pytest

from comparelearn import ComparelearnError, Interval, Workspace
from comparelearn.api import ConceptModel
from comparelearn.engine.check.save_threshold import save_threshold
from comparelearn.logic import Concept
from comparelearn.scoring.thresholds import rescaled
from tests.drawings import save_tiny_clip


def is_red(hit):
    return hit.path.parent.name == "red"


def is_red_bar(hit):
    return hit.path.match("red/bar-*")


def exactly(value):
    return Interval(value, value, value)


def chances(workspace, query):
    return {hit.path: hit.probability for hit in workspace.search(query, top=0, threshold=0)}


@pytest.fixture
def rosy(workspace, photos):
    """A word that passes every red image, whose examples are not indexed."""
    workspace.index(photos)
    likes, unlikes = ([*photos.glob(f"{c}/*-[0-2].png")] for c in ("red", "[bg]*"))
    workspace.teach("rosy", like=likes, unlike=unlikes)
    workspace.drop([*likes, *unlikes])
    assert len(workspace.search("rosy", top=0)) == 14
    return workspace


def test_with_every_image_answered_the_figures_are_counts(rosy):
    found = rosy.check("rosy", ask=lambda hit: hit.path.match("bar-*"))
    assert (found.images, found.hits, found.answered, found.needs_more) == (42, 14, 42, False)
    assert (found.matches, found.missed) == (exactly(21), exactly(14))
    assert (found.precision, found.recall) == (exactly(1 / 2), exactly(1 / 3))


def test_each_image_is_asked_about_once_and_a_skipped_one_is_replaced(rosy):
    asked = []

    def ask(hit):
        asked.append(hit.path)
        return None if len(asked) % 3 == 0 else np.bool_(is_red(hit))

    first = rosy.check("rosy or blue", ask=ask, count=10)
    assert (first.answered, len(asked), first.needs_more, first.word) == (10, 14, True, None)
    assert "4 of the 14" in first.notes[0]
    second = rosy.check("rosy or blue", ask=ask, answers=first.answers, count=16)
    assert (second.answered, len({*asked})) == (16, len(asked))
    assert rosy.check("rosy or blue", answers=second.answers, count=10).matches == first.matches


def test_the_seed_decides_the_sample(rosy):
    def sample(seed):
        return [each.id for each in rosy.check("rosy", answers={}, count=9, seed=seed).unanswered]

    assert sample(1) == sample(1) != sample(2)


def test_ending_early_gives_the_figures_so_far(rosy):
    replies = iter([True, False, True])
    found = rosy.check("rosy", ask=lambda hit: next(replies), count=20)
    assert (found.answered, len(found.unanswered), found.needs_more) == (3, 17, True)


def test_a_words_own_examples_are_counted_but_not_asked_about(taught):
    found = taught.check("red", ask=is_red)
    assert (found.images, found.answered, found.matches) == (60, 24, exactly(20))


def test_a_file_that_moves_leaves_and_enters_a_folder(rosy, photos):
    assert rosy.check("rosy", answers={}, within=photos / "red").images == 14
    (photos / "red/bar-9.png").rename(photos / "blue/moved.png")
    rosy.index(photos)
    assert len(rosy.check("rosy", answers={}, within=photos / "red").unanswered) == 13


def test_filters_and_the_threshold_are_those_of_search(rosy, photos):
    found = rosy.check("rosy", ask=is_red, within=[photos / "red", photos / "blue"], threshold=0)
    assert (found.images, found.hits, found.precision) == (28, 28, exactly(0.5))


@pytest.mark.parametrize(
    ("query", "true"), [("red and not bar", 4), ("blue or posts", 16), ("green post", 4)]
)
def test_a_table_answers_words_that_were_never_taught(workspace, photos, query, true):
    files = [line.split(",")[0] for line in (photos / "test.csv").read_text().splitlines()[1:]]
    workspace.index([photos / file for file in files])
    assert workspace.check(query, labels=photos / "test.csv").matches == exactly(true)


def test_one_column_may_answer_the_whole_query(rosy, photos, command):
    def table(heading):
        rows = (f"{p},{'yes' if p.match('red/bar-*') else 'no'}" for p in photos.glob("*/*.png"))
        (photos / "answers.csv").write_text("\n".join([f"file,{heading}", *rows]))
        return photos / "answers.csv"

    found = command.json("check", "rosy and a bar", "--labels", table("right"))
    assert (found["matches"]["high"], "'right'" in found["notes"][0]) == (7, True)
    assert '"a bar"' in command.refusal("check", "rosy and a bar", "--labels", table("rosy"))
    assert "--attributes" in command.refusal("check", "rosy", "--labels", table("blurry"))
    printed = command("check", "rosy", "--labels", table("Rosy")).out
    assert "precision     0.50 (0.50 to 0.50)" in printed


def test_an_empty_column_is_not_offered_as_an_answer(rosy, photos):
    (photos / "blank.csv").write_text("file,dog,blurry\nred/bar-9.png,,yes\nred/bar-8.png,,no\n")
    with pytest.raises(ComparelearnError, match=r"columns with labels are: blurry\."):
        rosy.check("dog", labels=photos / "blank.csv")


def test_a_table_of_few_images_says_so(rosy, photos):
    (photos / "few.csv").write_text("file,rosy\nred/bar-9.png,yes\nred/bar-8.png,no\n")
    found = rosy.check("rosy", labels=photos / "few.csv")
    assert "40 of the 42" in found.notes[0]
    assert (found.missed.low, found.missed.high) == (0, 28)
    (photos / "few.csv").write_text("file,rosy\nred/bar-0.png,yes\n")
    with pytest.raises(ComparelearnError, match="none of the searched images"):
        rosy.check("rosy", labels=photos / "few.csv")


def test_the_terminal_asks_skips_takes_back_and_stops(rosy, command, monkeypatch):
    sample = [str(e.paths[0]) for e in rosy.check("rosy", answers={}, count=5).unanswered]
    monkeypatch.setattr("sys.stdin", io.StringIO("y\nZ\n no \nwhat\ns\nyes\nq\n"))
    found = command.json("check", "rosy", "--count", 4)
    assert found["answers"] == {sample[0]: False, sample[1]: None, sample[2]: True}
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n" * 5))
    assert "More answers are needed" in command("check", "rosy", "--count", 5).err
    assert "--labels" in command.refusal("check", "rosy")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"query": " "}, "empty"),
        ({"count": 0}, "1 or more"),
        ({"threshold": 2}, "from 0 to 1"),
        ({"save": True}, "precision_target"),
        ({"query": "not rosy", "keep": True}, "one taught word"),
        ({"labels": "x.csv"}, "either"),
        ({"ask": None}, "either"),
        ({"ask": lambda hit: "no"}, "True, False"),
    ],
)
def test_a_mistake_is_refused_before_any_question(rosy, arguments, cause):
    with pytest.raises(ComparelearnError, match=cause):
        rosy.check(**{"query": "rosy", "ask": pytest.fail} | arguments)


def test_the_answers_become_examples_only_on_request(rosy):
    before = rosy.examples()
    answers = rosy.check("rosy", ask=is_red_bar, count=12).answers
    assert rosy.examples() == before
    (change,) = rosy.check("rosy", answers=answers, count=12, keep=True).changes
    assert {str(e.path): e.holds for e in rosy.examples() if e not in before} == answers
    rosy.undo(change)
    assert rosy.examples() == before


class TestSavedThreshold:
    @pytest.fixture
    def best(self, rosy):
        """The five best hits, which are all that pass once the threshold is saved."""
        best = [hit.path for hit in rosy.search("rosy", top=5)]
        rosy.check("rosy", ask=lambda hit: hit.path in best, precision_target=1, save=True)
        return best

    @staticmethod
    def passing(workspace, query):
        return {hit.path for hit in workspace.search(query, top=0)}

    def test_every_answer_draws_the_line_there(self, rosy, best):
        passing = self.passing(rosy, "rosy")
        assert passing
        assert passing <= {*best}
        assert self.passing(rosy, "not rosy") == chances(rosy, "rosy").keys() - passing
        assert {e.path for e in rosy.describe(best) if e.values["rosy"]} == passing
        rosy.undo()
        assert (len(self.passing(rosy, "rosy")), rosy.concepts()[0].threshold) == (14, None)

    def test_it_outlives_teaching_renaming_and_a_pack(self, rosy, best, photos, tmp_path):
        threshold = rosy.concepts()[0].threshold
        rosy.teach("rosy", unlike=photos / "blue/bar-9.png")
        rosy.rename("rosy", "pink")
        assert rosy.concepts()[0].threshold == threshold > 0.5
        rosy.save_pack(tmp_path / "pack")
        expected = rosy.describe(best)
        other = Workspace(tmp_path / "other", backbone=rosy._context.name())
        other.load_pack(tmp_path / "pack")
        assert other.concepts()[0].threshold == threshold
        found = [each.concepts["pink"] for each in other.describe(best)]
        assert found == pytest.approx([each.concepts["pink"] for each in expected], abs=0.01)
        model = ConceptModel.load(tmp_path / "pack", backbone=rosy._context.name())
        assert model.predict_proba(best, ["pink"])[:, 0] == pytest.approx(found, abs=0.01)

    def test_it_outlives_a_reindex_only_on_the_same_backbone(self, rosy, best, tmp_path):
        threshold = rosy.concepts()[0].threshold
        rosy.reindex()
        assert rosy.concepts()[0].threshold == threshold > 0.5
        rosy.reindex(backbone=save_tiny_clip(tmp_path / "other", seed=1))
        assert rosy.concepts()[0].threshold is None

    def test_kept_answers_move_it_so_that_as_many_images_pass(self, rosy, best):
        before = self.passing(rosy, "rosy")
        found = rosy.check("rosy", ask=is_red, count=8, keep=True)
        answered = {*map(Path, found.answers)}
        assert [each.action for each in found.changes] == ["mark", "check"]
        assert len(self.passing(rosy, "rosy") - answered) == len(before - answered)

    def test_undo_and_merges_go_word_by_word(self, taught):
        def saved():
            return {each.name: each.threshold for each in taught.concepts() if each.threshold}

        first = save_threshold(taught._context, Concept("color", "red"), 0.75)
        save_threshold(taught._context, Concept("color", "blue"), 0.25)
        taught.undo(first)
        assert saved() == {"blue": 0.25}
        taught.rename("blue", "green")
        assert saved() == {}
        taught.undo()
        assert saved() == {"blue": 0.25}

    @pytest.mark.parametrize("learner", ["discriminant", "nearest-class-mean", "orthogonal"])
    def test_it_rescales_one_values_odds(self, workspace, photos, learner, by_model):
        workspace.index(photos)
        settings = {"steps": 5, "rounds": 1} if learner == "orthogonal" else None
        workspace.teach(labels=photos / "train.csv", learner=learner, settings=settings)
        before = {word: chances(workspace, word) for word in ("red", "blue", "bar")}
        for threshold in (0.75, 2 / 3):
            save_threshold(workspace._context, Concept("color", "red"), threshold)
        expected = {path: p / (p + 6 * (1 - p)) for path, p in before["red"].items()}
        assert chances(workspace, "red") == pytest.approx(expected, abs=1e-4)
        for word in ("blue", "bar"):
            assert chances(workspace, word) == pytest.approx(before[word], abs=1e-5)
        workspace.teach("bar", like=photos / "red/bar-9.png")
        assert [c.name for c in workspace.concepts() if c.threshold] == ["red"]
        workspace.forget("red")
        workspace.teach("red", attribute="color", like=photos / "red")
        assert not any(each.threshold for each in workspace.concepts())


@pytest.mark.parametrize("threshold", [0.01, 0.3, 0.9])
def test_rescaling_keeps_a_distribution_and_moves_the_line(threshold):
    table = np.random.default_rng(0).dirichlet([0.3] * 4, 200)
    after = rescaled(table, 1, threshold)
    assert after.sum(axis=1) == pytest.approx(1)
    assert ((after[:, 1] >= 0.5) == (table[:, 1] >= threshold)).all()
    assert (after[:, [0, 2]] <= table[:, [0, 2]] + 1e-12).all()
