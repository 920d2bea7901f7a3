import itertools

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from comparelearn import backbones
from comparelearn.experiments.multitask import mnist
from comparelearn.experiments.multitask.balancing import make_balancer
from comparelearn.experiments.multitask.encoders import EncoderSettings, build_encoder
from comparelearn.experiments.multitask.tasks import digit_tasks
from comparelearn.experiments.multitask.training import Trainer, TrainingSettings, Trial
from comparelearn.store.tensor_file import read_tensor_file, write_tensor_file
from comparelearn.training.loop import seeded
from tests.experiments.multitask import samples

CPU = torch.device("cpu")


@pytest.fixture
def tasks(tmp_path):
    return digit_tasks(mnist.read_digits(samples.write_digits(tmp_path / "d.npz")), "", 0.04, False)


def trainer(tasks, method="domain-expansion", encoder="cnn", clip=None, **training):
    settings = TrainingSettings(**{"epochs": 3, "batch": 16} | training)
    shape = EncoderSettings(name=encoder, latent=8, hidden=16, channels=[4, 8])
    with seeded(0):
        example = tasks.feed.inputs(tasks.train[:2], CPU)
        network = build_encoder(shape, example, settings.is_mixed_on(CPU), clip)
    trial = Trial(method, 2, 0, {"angle": 1, "digit": 2}, {"angle": 1.0, "digit": 1.0})
    return Trainer(network, tasks, trial, settings)


def losses(training, latents):
    labels = {
        name: (torch.tensor(target.values).float(), torch.tensor(target.known))
        for name, target in training.tasks.targets_of(training.tasks.train).items()
    }
    return training.losses(latents, labels)


@pytest.mark.parametrize(("method", "conflict"), [("domain-expansion", False), ("baseline", True)])
def test_pooling_makes_the_tasks_gradients_orthogonal_for_every_image(tasks, method, conflict):
    training = trainer(tasks, method)
    training.run_epoch()
    latents = training.embed(tasks.train).requires_grad_()
    one, other = (
        torch.autograd.grad(loss, latents, retain_graph=True)[0]
        for loss in losses(training, latents)
    )
    assert (torch.cosine_similarity(one, other).abs().max() > 1e-3) == conflict


@pytest.mark.parametrize(("freeze_after", "moves"), [(2, [True, False]), (None, [True, True])])
def test_the_axes_move_until_they_are_frozen(tasks, freeze_after, moves):
    training, axes = trainer(tasks, freeze_after=freeze_after), []
    for _ in range(3):
        training.run_epoch()
        axes.append(training.pooling.axes("angle").clone())
    assert [not torch.equal(*pair) for pair in itertools.pairwise(axes)] == moves


@pytest.mark.parametrize("unfold_epochs", [0, 2])
def test_a_resumed_run_equals_an_unbroken_one(tasks, tmp_path, unfold_epochs):
    unbroken, resumed = (trainer(tasks, views=2, unfold_epochs=unfold_epochs) for _ in range(2))
    unbroken.run_epoch()
    write_tensor_file(tmp_path / "state", "checkpoint", unbroken.state())
    resumed.restore(read_tensor_file(tmp_path / "state", "checkpoint"))
    for training in (unbroken, resumed):
        training.run_epoch()
    assert_close(resumed.embed(tasks.train), unbroken.embed(tasks.train), rtol=0, atol=0)


@pytest.mark.parametrize("unfold_epochs", [0, 1])
def test_only_unfolding_tells_a_number_from_its_mirror_image(tasks, unfold_epochs):
    training = trainer(tasks, unfold_epochs=unfold_epochs)
    latents = training.embed(tasks.train)
    same = torch.isclose(losses(training, 50 * latents), losses(training, -50 * latents))
    assert same.tolist() == [not unfold_epochs, True]


def test_mixed_precision_runs_the_trunk_in_bfloat16_and_still_learns(tasks):
    training, kinds = trainer(tasks, precision="bf16", epochs=6, learning_rate=0.02), set()
    training.encoder.trunk.register_forward_hook(lambda *call: kinds.add(call[2].dtype))
    before = losses(training, training.embed(tasks.train))
    for _ in range(6):
        training.run_epoch()
    latents = training.embed(tasks.train)
    assert (kinds, latents.dtype) == ({torch.bfloat16}, torch.float32)
    assert (losses(training, latents) < before).all()
    assert not TrainingSettings().is_mixed_on(CPU)


def balanced(method):
    """-> three tasks' gradients of unequal size, and the gradient that the method makes of them."""
    pytest.importorskip("torchjd")
    gradients = torch.tensor([[9.0, 1, 0, 2], [0.1, 0.5, 0.2, 0], [-1, 1, 3, 1]])
    shared = torch.ones(4, requires_grad=True)
    make_balancer(method, 3, 1).combine(gradients @ shared, shared, [shared], 0).backward()
    return gradients, shared.grad


def test_imtl_projects_equally_on_every_task():
    gradients, update = balanced("imtl")
    projections = gradients @ update / gradients.norm(dim=1)
    assert_close(projections, projections.mean().expand(3), rtol=1e-3, atol=0)


def test_nash_mtl_gives_every_task_the_same_weighted_gain():
    pytest.importorskip("cvxpy")
    gradients, update = balanced("nash-mtl")
    gains = np.linalg.lstsq(gradients.T.numpy(), update.numpy())[0] * (gradients @ update).numpy()
    np.testing.assert_allclose(gains, gains.mean(), rtol=0.05)


def test_famo_shifts_weight_to_the_loss_that_falls_slower():
    pytest.importorskip("torchjd")
    balancer, values = make_balancer("famo", 2, 1), torch.ones(2, requires_grad=True)
    balancer.combine(values, values, [], 0)
    balancer.after_step(lambda: torch.tensor([0.5, 0.99]))
    balancer.combine(values, values, [], 1).backward()
    assert values.grad[1] > values.grad[0]


@pytest.mark.slow
def test_lora_trains_and_saves_its_own_weights_alone(tasks, tiny_backbone):
    pytest.importorskip("peft")
    clip = backbones.load(str(tiny_backbone), "cpu")
    training, pixels = (
        trainer(tasks, encoder="lora", clip=clip),
        np.full((1, 32, 32, 3), 90, "uint8"),
    )
    expected = clip.encode_images(pixels)["final"]

    def features():
        return training.encoder.trunk(torch.full((1, 1, 32, 32), 90 / 255)).detach()

    np.testing.assert_allclose(features(), expected, atol=1e-5)
    training.run_epoch()
    assert not np.allclose(features(), expected, atol=1e-3)
    np.testing.assert_array_equal(clip.encode_images(pixels)["final"], expected)
    saved = [name for name in training.state()["weights"] if "resblocks" in name]
    assert len(saved) == 4 * 2 * 2
    assert all("lora_" in name for name in saved)


@pytest.mark.slow
def test_resnet_50_trains_from_scratch(tasks):
    training = trainer(tasks, encoder="resnet-50")
    first = training.shared[0].clone()
    training.run_epoch()
    assert sum(each.numel() for each in training.encoder.trunk.parameters()) == 23_508_032
    assert not torch.equal(first, training.shared[0])
