"""The scorecard's figures against scikit-learn and hand calculations, and its comparisons."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score, recall_score

from benchmarks.labelled import Labelled, Library, Split
from benchmarks.scorecard import questions
from benchmarks.scorecard.__main__ import main
from benchmarks.scorecard.comparison import change
from benchmarks.scorecard.lines import Answer, Line, Series
from benchmarks.scorecard.runs import Run


@pytest.mark.parametrize("seed", range(3))
def test_the_figures_are_scikit_learns(seed):
    rng, line = np.random.default_rng(seed), Line()
    truth = rng.choice([0, 1, np.nan], (3, 200), p=[0.7, 0.2, 0.1])
    chances = (rng.random((3, 200)) + 0.4 * np.nan_to_num(truth)) / 1.4
    line.add_answers({str(n): (Answer(chances[n], chances[n]), truth[n]) for n in range(3)})
    known = [(t[~np.isnan(t)], p[~np.isnan(t)]) for t, p in zip(truth, chances, strict=True)]
    expected = {
        "mAP": np.mean([average_precision_score(t, p) for t, p in known]),
        "F1": np.mean([f1_score(t, p >= 0.5) for t, p in known]),
        "worst recall": min(recall_score(t, p >= 0.5) for t, p in known),
    }
    assert {name: line.figures()[name] for name in expected} == pytest.approx(expected, abs=1e-4)


def test_calibration_leaves_out_the_probabilities_near_zero():
    chances, line = np.array([0.01, 0.01, 0.75, 0.75, 0.25, 0.25]), Line()
    line.add_answers({"a": (Answer(chances, chances), np.array([0, 0, 1, 1, 0, 1.0]))})
    assert line.figures()["calibration"] == pytest.approx((0.5 + 0.5) / 4)


def test_a_value_on_a_noun_is_unknown_unless_every_such_object_is_labelled(monkeypatch):
    monkeypatch.setattr(questions, "_LEAST_TRUE", 1)
    buses = {"a": ["red", ""], "b": ["blue"], "c": ["blue", ""], "d": [], "e": ["blue", "blue"]}
    rows = [f"{file},bus,{colour}" for file, colours in buses.items() for colour in colours]
    for name in ("boxes.csv", "attributes.csv"):
        Path(name).write_text("\n".join(["file,class,color", *rows]))
    paths = np.array([str(Path.cwd() / file) for file in buses])
    data = SimpleNamespace(source=Path.cwd(), test=Split(paths, {}))
    np.testing.assert_equal(
        questions.value_and_noun(data, "color", least=1)["red bus"], [1, 0, np.nan, 0, 0]
    )
    np.testing.assert_equal(questions.two_of_a_noun(data)["two buses"], [1, 0, 1, np.nan, 1])


def words(*values, images=50):
    return {str(number): Series(images, list(draws)) for number, draws in enumerate(values)}


STEADY = words(*[[0.8, 0.8, 0.8]] * 10)


@pytest.mark.parametrize(
    ("measure", "after", "is_fall"),
    [
        ("F1", STEADY, False),
        ("F1", words(*[[0.75] * 3] * 10), True),
        ("F1", words([0.1] * 3, *[[0.8] * 3] * 9), True),
        ("F1", words([0.78] * 3, *[[0.8] * 3] * 9), False),  # One image of one word.
        ("F1", words(*[[0.9, 0.5, 0.95]] * 10), False),  # The draws disagree.
        ("F1", words(*[[0.9] * 3] * 10), False),
        ("worst recall", words([0.6] * 3, *[[0.95] * 3] * 9), True),
        ("passing", words(*[[0.9] * 3] * 10), True),
        ("passing", words(*[[0.1] * 3] * 10), False),
    ],
)
def test_only_a_change_for_the_worse_beyond_the_noise_is_a_fall(measure, after, is_fall):
    assert change(measure, STEADY, after).is_fall == is_fall


def test_validation_never_sees_a_test_row_and_keeps_groups_whole(
    tiny_data, tiny_backbone, tmp_path
):
    library = Library.open(tiny_data, str(tiny_backbone))
    whole = Labelled(library, "trashnet")
    groups = np.array([Path(path).stem[-1] for path in whole.train.paths])
    (source := tmp_path / "grouped/trashnet").mkdir(parents=True)
    whole.train.write(source / "train.csv"), whole.test.write(source / "test.csv")
    Split(whole.train.paths, {"group": groups}).write(source / "labels.csv")
    halved = Labelled(Library.open(source.parent, str(tiny_backbone)), "trashnet", validation=True)
    assert sorted([*halved.train.paths, *halved.test.paths]) == sorted(whole.train.paths)
    taught, asked = ({Path(p).stem[-1] for p in each.paths} for each in (halved.train, halved.test))
    assert (len(taught), len(asked), taught & asked) == (2, 2, set())
    assert halved.workspace().status().images == len(halved.test.paths)


def test_a_saved_run_is_compared_on_the_same_draws(tiny_data, tiny_backbone, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["scorecard", *map(str, arguments)])
        return main(), capsys.readouterr().out

    same = tiny_data, "--backbone", tiny_backbone, "--sets", "voc", "--parts", "typed", "5 likes"
    same = *same, "--draws", 2, "--jobs", 1, "--test"
    _, printed = run(*same, "--save", "before.json")
    assert all(title in printed for title in ("typed: AND NOT", "colour and noun", "nonsense"))
    status, printed = run(*same, "--against", "before.json")
    assert (status, "0 changed, and 0 fell" in printed) == (0, True)

    worse = Run.load(Path("before.json"))
    worse.lines["voc", "5 likes"].measures["mAP"]["bird"].draws[:] = 0, 0
    worse.save(Path("worse.json"))
    status, printed = run("worse.json", "--against", "before.json")
    (marked,) = (line for line in printed.splitlines() if "FELL" in line)
    assert (status, marked.split()[:3]) == (1, ["5", "likes", "mAP"])
    with pytest.raises(SystemExit):
        run(tiny_data, "--against", "before.json")
    assert "2 draws on the test rows" in capsys.readouterr().err
