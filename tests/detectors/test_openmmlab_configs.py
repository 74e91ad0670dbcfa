import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from uiebench.errors import InputError
from uiebench.plugins.configuring import configure
from uiebench.plugins.registry import find
from uiebench.runner.plan import make_plan
from uiebench.runner.session import open_session
from uiebench.runner.steps.datasets import load_datasets
from uiebench.suite.reader import load_suite

pytestmark = [pytest.mark.slow, pytest.mark.needs("mmdet", "mmseg")]


@pytest.mark.parametrize(
    ("use", "stock", "task", "jitter"),
    [
        ("mmdet", "retinanet_r18_fpn_1x_coco", "detection", None),
        ("mmdet", "yolox/yolox_nano_8xb8-300e_coco", "detection", "YOLOXHSVRandomAug"),
        ("mmseg", "fcn_r18-d8_4xb2-80k_cityscapes-512x1024", "semantic", "PhotoMetricDistortion"),
    ],
)
def test_a_stock_config_trains_by_name_and_its_colour_jitter_is_noted(trial, use, stock, task, jitter):
    trained = trial(use, config=stock, task=task).fit()
    assert len(trained.predict()) == 8
    assert [jitter in note for note in trained.model.notes] == ([True] if jitter else [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"config": "faster-rcnn_r50_fpn_1x_cooc"}, "Did you mean 'faster-rcnn_r50_fpn_1x_coco'"),
        ({"config": "absent.py"}, "absent.py does not exist"),
        ({"config": "_base_/models/ssd300"}, "it has no `train_dataloader`"),
        ({"config": "faster-rcnn_r50_fpn_1x_coco"}, "Give it `task: detection`"),
        ({"config": "htc_r50_fpn_1x_coco"}, "labels other than"),
        ({"task": "detection"}, "trains on masks"),
    ],
)
def test_a_config_that_cannot_run_is_refused_with_the_cause(trial, options, message):
    with pytest.raises(InputError, match=message):
        trial("mmdet", **options)


def test_a_broken_or_foreign_config_is_named(trial, config):
    with pytest.raises(InputError, match=r"mine0\.py: mmengine cannot read this config"):
        trial("mmdet", config=config("instances", "model = dict("))
    with pytest.raises(InputError, match="a config for mmseg, not mmdet"):
        trial("mmdet", config=config("semantic"))
    with pytest.raises(InputError, match="cannot import 'absent_module'"):
        trial("mmdet", config=config("instances", "custom_imports = dict(imports=['absent_module'])"))


def test_a_stock_name_with_a_dot_is_not_taken_for_a_path():
    from uiebench_detectors.openmmlab.configs import stock_config

    for scope in ("mmdet", "mmseg"):
        odd = sorted(stock_config(scope, "_base_/default_runtime").parents[1].rglob("*.*.py"))
        assert odd
        for path in odd:
            assert configure(find("model", scope), {"config": path.stem}).options["config"] == path.stem


def test_the_key_follows_all_that_a_config_reaches(config, tmp_path):
    path = config("semantic", "custom_imports = dict(imports=['my_heads'])\nload_from = 'start.pth'")
    files = {"my_heads.py": "import my_layers", "my_layers.py": "WIDTH = 1", "start.pth": "", "other.py": ""}
    for name, text in files.items():
        path.with_name(name).write_text(text)
    model = {"use": "mmseg", "config": f"configs/{path.name}", "device": "cpu", "pretrained": False}
    (tmp_path / "suite.yaml").write_text(
        "datasets: [{use: synthetic, train: 2, test: 2}]\nmetrics: [entropy]\nseeds: 1\n"
        "executor: {use: local, workers: 1}\n"
        f"models: [{model | {'steps': 1, 'batch_size': 2}}]"
    )

    async def key(session, train):
        [branch] = make_plan(session, await load_datasets(session)).branches
        await branch.raw.make()
        fit = branch.evaluations[0].parts[0].fit
        if train:  # Its imports are seen as it runs.
            await fit.done()
        return fit.key

    def key_while_changed(name, train=False):
        before = path.with_name(name).read_text()
        path.with_name(name).write_text(before + "\nparam_scheduler = []\n")
        with open_session(load_suite(tmp_path / "suite.yaml"), None) as session:
            found = session.wait_for(key(session, train))
        path.with_name(name).write_text(before)
        return found

    first = key_while_changed("other.py", train=True)
    reached = ["semantic.py", "my_heads.py", "my_layers.py", "start.pth", path.name]
    assert first not in map(key_while_changed, reached)
    assert key_while_changed("other.py") == first


def test_a_custom_module_beside_the_config_is_used(trial, config):
    path = config(
        "semantic",
        """
        custom_imports = dict(imports=['beside_the_config'])
        model = dict(decode_head=dict(type='MarkedHead'))
        """,
    )
    path.with_name("beside_the_config.py").write_text(
        "import torch\nfrom mmseg.models import FPNHead\nfrom mmseg.registry import MODELS\n"
        "@MODELS.register_module()\nclass MarkedHead(FPNHead):\n"
        "    def __init__(self, **options):\n        super().__init__(**options)\n"
        "        self.register_buffer('mark', torch.ones(1))\n"
    )
    assert "decode_head.mark" in trial("mmseg", config=path).fit().tensors()


def test_a_config_in_the_style_with_imports_trains_as_the_same_in_the_plain_one(trial, tmp_path):
    from mmengine.config import Config

    plain = trial("mmseg")
    Config(plain.model.config).dump(tmp_path / "whole.py")
    (tmp_path / "mine.py").write_text(
        "from mmengine.config import read_base\nfrom torch.optim import AdamW\n"
        "with read_base():\n    from .whole import *\n"
        "optim_wrapper['optimizer']['type'] = AdamW\n"
    )
    assert trial("mmseg", config=tmp_path / "mine.py").fit().differing(plain.fit()) == []


@pytest.mark.parametrize(
    ("change", "notes"),
    [
        ("decode_head=dict(loss_decode=dict(class_weight=list(range(19))))", ["without class weights"]),
        ("decode_head=dict(loss_decode=dict(class_weight=[1.0, 2.0, 3.0, 4.0]))", []),
    ],
)
def test_a_random_start_and_dropped_class_weights_are_noted(trial, config, change, notes):
    path = config("semantic", f"model = dict(pretrained=None, {change})")
    given = trial("mmseg", config=path, pretrained=True).fit().model.notes
    for note, expected in zip(given, [*notes, "started from random ones"], strict=True):
        assert expected in note


def test_a_checkpoint_that_mmengine_wrote_loads(trial, tmp_path):
    from mmengine.logging import MessageHub

    source, hub = trial("mmseg").fit(), MessageHub("log")
    hub.update_scalar("train/loss", 0.5)
    saved = {"meta": {"iter": 2}, "state_dict": load_file(source.weights), "message_hub": hub.state_dict()}
    torch.save(saved, tmp_path / "iter_2.pth")
    assert trial("mmseg", weights=tmp_path / "iter_2.pth", steps=0).fit().differing(source) == []


def test_a_configs_pretrained_weights_load_or_are_an_error(trial, config, tmp_path):
    path = config("semantic", "model = dict(pretrained='encoder.pth')")

    def started():
        return trial("mmseg", config=path, pretrained=True, learning_rate=1e-9).fit()

    with pytest.raises(InputError, match=r"cannot get the pretrained weights .*encoder\.pth"):
        started()
    torch.save({"unrelated": torch.ones(1)}, path.with_name("encoder.pth"))
    with pytest.raises(InputError, match="fit no layer"):
        started()

    class Trap:
        def __reduce__(self):
            return shutil.copy, (str(path), str(tmp_path / "sprung"))

    torch.save({"meta": Trap()}, path.with_name("encoder.pth"))
    with pytest.raises(InputError, match="cannot get the pretrained weights"):
        started()
    assert not (tmp_path / "sprung").exists()

    stem = torch.rand(4, 3, 3, 3)
    torch.save({"stem.0.weight": stem}, path.with_name("encoder.pth"))
    np.testing.assert_allclose(started().tensors()["backbone.stem.0.weight"], stem, atol=1e-6)


def rates(trial, use, **options):
    """The learning rate that each step was taken with."""
    from torch.optim.optimizer import register_optimizer_step_pre_hook

    taken = []
    with register_optimizer_step_pre_hook(
        lambda optimiser, *_: taken.append(optimiser.param_groups[0]["lr"])
    ):
        trial(use, batch_size=1, **options).fit()
    return np.array(taken)


def test_a_schedule_in_epochs_is_stretched_over_the_steps(trial):
    # The stock schedule: a warm-up, and a tenth of the rate after 8 and after 11 of 12 epochs.
    expected = [0.001, 0.5005] + [1] * 14 + [0.1] * 6 + [0.01] * 2
    np.testing.assert_allclose(rates(trial, "mmdet", steps=24, learning_rate=0.002) / 0.002, expected)


def test_a_schedule_in_iterations_is_stretched_over_the_steps(trial):
    taken = rates(trial, "mmseg", steps=10)
    np.testing.assert_allclose(taken, 1e-4 + (0.01 - 1e-4) * (1 - np.arange(10) / 9) ** 0.9)


def test_a_preset_follows_the_shared_loops_schedule(trial):
    np.testing.assert_allclose(rates(trial, "mmseg-fpn", steps=41), rates(trial, "fpn", steps=41), rtol=1e-6)
