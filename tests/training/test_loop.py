import numpy as np
import pydantic
import pytest
import torch

from comparelearn.learners import LEARNERS, Resources
from comparelearn.training.lessons import Lesson
from comparelearn.training.loop import seeded
from comparelearn.training.strategies import STRATEGIES, MemorySettings, Strategy
from tests.drawings import synthetic

TRAIN = synthetic(2, seed=0)
ORTHOGONAL = LEARNERS["orthogonal"]


class ConstantSettings(MemorySettings):
    amount: float = 1.0


class Constant(Strategy):
    name = "constant"
    settings_type = ConstantSettings

    def extra_loss(self, network, rng):
        return self.settings.amount


@pytest.fixture
def constant(monkeypatch):
    monkeypatch.setitem(STRATEGIES._entries, "constant", Constant)
    return {"strategy": "constant", "rounds": 2, "steps": 2}


def test_a_strategys_own_setting_is_used_and_saved(constant):
    steps = []
    settings = ORTHOGONAL.settings_type(**constant, memory={"amount": 3})
    learner = ORTHOGONAL(settings, Resources(on_step=steps.append))
    learner.learn(Lesson.of(TRAIN))
    assert {step.strategy_loss for step in steps} == {3}
    assert ORTHOGONAL.from_tree(learner.to_tree()).trainer.strategy.settings.amount == 3


def test_a_strategy_gets_its_own_defaults_and_refuses_anothers_setting(constant):
    assert ORTHOGONAL.settings_type(**constant).memory == ConstantSettings()
    given = ORTHOGONAL.settings_type(**constant, memory=MemorySettings(draw=3))
    assert given.memory == ConstantSettings(draw=3)
    with pytest.raises(pydantic.ValidationError, match=r"memory\.amount"):
        ORTHOGONAL.settings_type(strategy="der++", memory={"amount": 3})


def test_the_callback_gets_every_step_and_changes_nothing():
    steps, words = [], TRAIN.labels.vocabulary.attributes
    settings = ORTHOGONAL.settings_type(rounds=2, steps=2)
    watched, plain = ORTHOGONAL(settings, Resources(on_step=steps.append)), ORTHOGONAL(settings)
    for learner in (watched, plain):
        learner.learn(Lesson(words["color"], TRAIN))
        learner.learn(Lesson(words["shape"], TRAIN))
    assert [each.lesson * each.steps + each.step for each in steps] == list(range(8))
    assert list(steps[-1].losses) == [str(word) for word in words["shape"]]
    assert steps[-1].loss == pytest.approx(np.mean(list(steps[-1].losses.values())))
    assert steps[0].strategy_loss == 0 < steps[-1].strategy_loss
    np.testing.assert_array_equal(watched.scores(TRAIN.features), plain.scores(TRAIN.features))


@pytest.mark.parametrize("name", ["cpu", "cuda", "mps"])
def test_dropout_follows_the_seed_and_leaves_the_callers_generator(name):
    module, device = torch.get_device_module(name), torch.device(name)
    if not module.is_available():
        pytest.skip(f"There is no {name} device")

    def dropped(seed):
        with seeded(seed, device=device):
            return torch.nn.functional.dropout(torch.ones(100, device=device))

    state = torch.get_rng_state if name == "cpu" else module.get_rng_state
    before = state()
    assert torch.equal(dropped(1), dropped(1))
    assert not torch.equal(dropped(1), dropped(2))
    assert torch.equal(before, state())
