"""What each stage of a step may change."""

import copy

import pytest
import torch
import torch.nn.functional as F

from uiebench.data import IGNORE
from uiebench_enhancers.dtiuie.architecture import Architecture
from uiebench_enhancers.dtiuie.stages import Batch, Recipe, Stages, mix

SMALL = Architecture(preset="small", task_network="mobilenetv3", classes=2, stretch=False)


def stages_for(**fields):
    torch.manual_seed(0)
    return Stages(SMALL, Recipe(10, 1e-3, pretrained=False, **fields), torch.device("cpu"))


@pytest.fixture(scope="module")
def batch():
    raw = torch.rand(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    return Batch(raw, raw.sqrt(), (raw[:, 0] > 0.5).long())


def changed_by(action, *networks):
    before = [copy.deepcopy(network.state_dict()) for network in networks]
    action()
    return [
        any(not torch.equal(tensor, old[name]) for name, tensor in network.state_dict().items())
        for network, old in zip(networks, before, strict=True)
    ]


def test_a_step_trains_all_three_networks_on_the_papers_losses(batch):
    stages = stages_for(mixing="none", pixel_loss="mse")
    prior, task = copy.deepcopy(stages.network.prior), copy.deepcopy(stages.task)
    losses, networks = {}, (stages.network.prior, stages.network.frb, stages.network.deb, stages.task)
    assert all(changed_by(lambda: losses.update(stages.step(batch, 1)), *networks))
    # A new enhancer leaves images as they are.
    with torch.no_grad():
        wanted = {
            "prior": F.cross_entropy(prior(batch.raw), batch.mask),
            "pixel": F.mse_loss(batch.raw, batch.reference),
            "tdp": F.l1_loss(task.eval().perceived(batch.raw), task.perceived(batch.reference)),
        }
        logits = task.train()(torch.cat([batch.raw, batch.reference]))
        wanted["task"] = sum(F.cross_entropy(half, batch.mask) for half in logits.chunk(2))
    assert losses == pytest.approx({name: loss.item() for name, loss in wanted.items()}, rel=1e-3)


def test_stage_two_leaves_both_segmenters_alone(batch):
    stages = stages_for()
    networks = stages.network.prior, stages.task, stages.network.deb
    assert changed_by(lambda: stages._train_enhancer(batch, stages.task), *networks) == [False, False, True]
    assert all(parameter.grad is None for network in networks for parameter in network.parameters())


def test_the_tdp_loss_reaches_the_enhancer_only_after_the_warm_up(batch):
    def head_after(step, weight):
        stages = stages_for(tdp_weight=weight)
        stages.step(batch, step)
        return stages.network.deb.head.weight

    assert torch.equal(head_after(0, 1), head_after(0, 1e4))
    assert not torch.equal(head_after(1, 1), head_after(1, 1e4))


def test_a_frozen_task_network_learns_during_the_warm_up_only(batch):
    stages = stages_for(tdp="frozen")
    assert changed_by(lambda: stages.step(batch, 0), stages.task) == [True]
    assert changed_by(lambda: stages.step(batch, 1), stages.task) == [False]


def test_learning_rates_follow_a_cosine(batch):
    stages = stages_for(tdp="none")
    stages.step(batch, 5)
    for optimiser in (stages.enhancer_optimiser, stages.segmenter_optimiser):
        assert optimiser.param_groups[0]["lr"] == pytest.approx(0.505 * optimiser.defaults["lr"])


def test_ignored_pixels_cost_nothing(batch):
    losses = stages_for().step(batch._replace(mask=torch.full_like(batch.mask, IGNORE)), 1)
    assert (losses["prior"], losses["task"]) == (0, 0)


@pytest.mark.slow
def test_mixed_precision_gives_nearly_the_same_losses(batch):
    full, mixed = (stages_for(mixed_precision=on).step(batch, 1) for on in (False, True))
    assert mixed != full
    assert mixed == pytest.approx(full, rel=0.05, abs=0.01)


@pytest.mark.parametrize(("cells", "proportions"), [(1, 1), (8, 64), (16, 256), ("pixel", 512)])
def test_mixing_blends_each_cell_in_its_own_proportion(cells, proportions):
    torch.manual_seed(0)
    mixed = mix(torch.ones(2, 3, 16, 32), torch.zeros(2, 3, 16, 32), cells)
    assert [len(image.unique()) for image in mixed] == [proportions] * 2
    assert 0 < mixed.min() < mixed.max() < 1


def test_a_spike_in_the_tdp_loss_does_not_swamp_the_optimiser(batch):
    stages = stages_for(tdp_weight=1e9)
    stages.step(batch, 1)
    means = [state["exp_avg"] for state in stages.enhancer_optimiser.state.values()]
    assert 0 < torch.nn.utils.get_total_norm(means) < 0.11
