import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import normalize

from comparelearn import ComparelearnError
from comparelearn.arrays import arrays_in
from comparelearn.data.labels import Examples
from comparelearn.experiments import load_config, run_experiment, trial
from comparelearn.experiments.class_incremental.task_stream import TaskStream
from comparelearn.experiments.learners.method import LearnerMethod
from comparelearn.learners import LEARNERS, Resources
from comparelearn.logic import YES
from comparelearn.store.model_file import read_model
from comparelearn.training.scenarios import class_tasks
from tests.drawings import synthetic, text_vectors
from tests.experiments.test_experiments import Stopped, StopsAt

PIXELS, DIGITS = (each[:500] for each in load_digits(return_X_y=True))
IS_TRAIN = np.arange(500) < 300
ORDER = [3, 1, 4, 5, 9, 2, 6, 8, 7, 0]


def run(*overrides, **labels):
    split = np.where(IS_TRAIN, "train", "test")
    np.savez("digits.npz", features=PIXELS, split=split, **(labels or {"digit": DIGITS}))
    fixed = "data=digits.npz", "only=[nearest-class-mean]", "classes_per_task=3", "seeds=[0]"
    run_experiment(load_config("class-incremental", [*fixed, *overrides]), Path("out"))
    return json.loads(Path("out/results.json").read_text())


@pytest.mark.filterwarnings("ignore:self.within_class_std_dev_")
def test_the_accuracies_equal_scikit_learns_on_the_classes_so_far():
    [only] = run(f"order={ORDER}")["runs"]
    assert only["tasks"] == [list("3145"), list("926"), list("870")]
    expected, first_task = [], []
    for count in (4, 7, 10):
        train, test = (np.isin(DIGITS, ORDER[:count]) & side for side in (IS_TRAIN, ~IS_TRAIN))
        means = NearestCentroid().fit(normalize(PIXELS[train]), DIGITS[train])
        right = means.predict(normalize(PIXELS[test])) == DIGITS[test]
        expected.append(right.mean())
        first_task.append(right[np.isin(DIGITS[test], ORDER[:4])].mean())
    measured = only["splits"]["test"]
    assert measured["accuracy"] == pytest.approx(expected, abs=1e-4)
    assert measured["average_incremental_accuracy"] == pytest.approx(np.mean(expected))
    assert measured["final_accuracy"] == pytest.approx(expected[-1])
    assert [row[0] for row in measured["accuracy_matrix"]] == pytest.approx(first_task, abs=1e-4)
    assert measured["accuracy_matrix"][0][1:] == [None, None]
    assert len(read_model(Path("out", only["model"])).learner["concepts"]) == 10
    assert Path("out/tables/accuracy-on-test.tex").is_file()


def test_a_class_is_a_combination_of_values_and_each_seed_has_one_order_for_all_methods():
    size = np.where(DIGITS < 5, "low", "high")
    overrides = "only=[nearest-class-mean, discriminant-joint]", "seeds=[0, 1]"
    results = run(*overrides, size=size, rest=DIGITS % 5)
    first, same, other, _ = (each["tasks"] for each in results["runs"])
    assert first == same != other
    assert {name for task in first for name in task} == {
        f"{size} {rest}" for size in ("low", "high") for rest in range(5)
    }
    assert "make 10 classes" in results["data"]


@pytest.mark.parametrize(
    ("order", "message"),
    [([*ORDER, 11], "no class '11'"), ([*ORDER, 3], "repeats '3'"), (ORDER[1:], "leaves out '3'")],
)
def test_a_wrong_order_is_refused(order, message):
    with pytest.raises(ComparelearnError, match=message):
        run(f"order={order}")


TRAIN, TEST = (synthetic(6, seed, world={"kind": list("abcdef")}) for seed in (0, 1))
TASKS = class_tasks(TRAIN.labels.vocabulary.concepts, 2, np.random.default_rng(0))


def stream_of(name, strategy):
    quick = {"rounds": 1, "steps": 3, "width": 32}
    fields = LEARNERS[name].settings_type.model_fields
    settings = {key: value for key, value in quick.items() if key in fields}
    method = LearnerMethod(learner=name, strategy=strategy, settings=settings)
    return TaskStream(method, TASKS, Resources(0, text_vectors))


def weights(stream):
    return [array.tobytes() for array in arrays_in(stream.learner.to_tree())]


@pytest.mark.parametrize(
    ("name", "strategy"), [*((name, "der++") for name in LEARNERS), ("orthogonal", "joint")]
)
def test_nothing_learned_depends_on_images_of_a_later_class_and_a_run_resumes(name, strategy):
    """The learner's tree holds its input scaling, its calibration and its buffer too."""
    is_later = np.any([TRAIN.labels.of(each) == YES for each in TASKS[2]], axis=0)
    poisoned = {k: np.where(is_later[:, None], np.nan, v) for k, v in TRAIN.features.items()}
    stopped = []
    for file, train in ("clean", TRAIN), ("poisoned", Examples(poisoned, TRAIN.labels)):
        stopped.append(stream_of(name, strategy))
        with pytest.raises(Stopped):
            stopped[-1].run(train, {"test": TEST}, StopsAt(Path(file), 2))
    assert weights(stopped[0]) == weights(stopped[1])
    assert set(stopped[0].learner.vocabulary) == {*TASKS[0], *TASKS[1]}

    resumed, unbroken = stream_of(name, strategy), stream_of(name, strategy)
    resumed.run(TRAIN, {"test": TEST}, trial.Checkpoint(Path("poisoned")))
    unbroken.run(TRAIN, {"test": TEST}, trial.Checkpoint(Path("none")))
    assert resumed.right == unbroken.right
    scores = (each.learner.scores(TEST.features) for each in (resumed, unbroken))
    np.testing.assert_array_equal(*scores)
