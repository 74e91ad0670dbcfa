"""A change recomputes what depends on it, and nothing else."""

import numpy as np

import uiebench
from tests.project import TINY_FPN
from uiebench import images
from uiebench.images import read_image, write_image
from uiebench.training import processor

GAMMA = """
from curves import bend

@uiebench.enhancer("gamma")
def gamma(image, *, power: float = 0.8):
    return bend(image, power)
"""
CURVES = """
import numpy as np

def bend(image, power):
    return (255 * (image / 255) ** power).astype(np.uint8)
"""


def trainings(*arms):
    return {f"reef/colours/{arm}/seed {seed}" for arm in arms for seed in (0, 1)}


def tested(*arms):
    return {f"reef/colours/retrain/{arm}/seed {seed}" for arm in arms for seed in (0, 1)}


tested.__test__ = False


def with_gamma(project):
    project.plugin("gamma.py", GAMMA)
    project.write("curves.py", CURVES)


def test_an_idle_run_computes_nothing_and_a_new_arm_or_seed_only_itself(project):
    with_gamma(project)
    first = project.run()
    assert first.jobs("train") == trainings("raw")
    assert project.run().computed == set()

    added = project.run(enhancers=["gamma"])
    assert (added.jobs("enhance"), added.jobs("train")) == ({"reef/gamma"}, trainings("gamma"))
    assert added.jobs("test") == tested("gamma")
    assert first.scores.items() <= added.scores.items()

    seeded = project.run(enhancers=["gamma"], seeds=3)
    assert {job.rpartition("/")[2] for job in seeded.computed} == {"seed 2"}


def test_editing_a_plugin_its_helper_or_an_option_recomputes_that_arm(project):
    with_gamma(project)
    before = project.run(enhancers=["gamma"])

    project.plugin("gamma.py", GAMMA + "# A comment.\n")
    assert project.run(enhancers=["gamma"]).computed == set()
    project.plugin("gamma.py", GAMMA + "THE_SAME_PIXELS = True\n")
    assert project.run(enhancers=["gamma"]).computed == {"enhance reef/gamma"}

    project.write("curves.py", CURVES.replace("255 * (", "200 * ("))
    edited = project.run(enhancers=["gamma"])
    assert edited.jobs("train") == trainings("gamma")
    assert not edited.study.quality.entropy.equals(before.study.quality.entropy)

    tuned = project.run(enhancers=[{"use": "gamma", "power": 2}])
    assert (tuned.jobs("enhance"), tuned.jobs("train")) == ({"reef/gamma"}, trainings("gamma"))


def test_a_file_that_a_plugin_opens_is_part_of_its_key(project):
    project.plugin(
        "table.py",
        """
        from pathlib import Path

        @uiebench.enhancer("table")
        def table(image):
            return np.load(Path(__file__).parent / "levels.npy")[image]
        """,
    )
    entropies = []
    for step in (1, 32):
        np.save(project.folder / "levels.npy", (np.arange(256) // step * step).astype(np.uint8))
        entropies.append(project.run(enhancers=["table"], models=[]).study.quality.entropy.iloc[-1])
    assert entropies[1] < entropies[0] - 3


def test_editing_images_and_masks_recomputes_what_reads_them(project):
    def touch_up(name, mask=False):
        pixels = read_image(project.folder / name)
        pixels[:6, :6] = (pixels[0, 0] + 1) % 3
        write_image(project.folder / name, pixels[..., 0] if mask else pixels)
        return project.run()

    first = project.run()
    relabelled = touch_up("test/masks/test0.png", mask=True)
    assert (relabelled.jobs("enhance"), relabelled.jobs("train")) == (set(), set())
    assert relabelled.scores != first.scores
    assert relabelled.study.trials[0].predictions == first.study.trials[0].predictions

    repainted = touch_up("test/images/test0.png")
    assert (repainted.jobs("train"), repainted.jobs("test")) == (set(), tested("raw"))

    retaught = touch_up("train/masks/train0.png", mask=True)
    assert (retaught.jobs("enhance"), retaught.jobs("train")) == (set(), trainings("raw"))
    assert touch_up("train/images/train0.png").jobs("train") == trainings("raw")


def test_a_new_metric_neither_enhances_nor_trains(project):
    project.run(enhancers=["wb"])
    scored = project.run(enhancers=["wb"], metrics=["entropy", "entropy:grey"])
    assert scored.computed == {"score reef/raw/entropy:grey", "score reef/wb/entropy:grey"}
    assert scored.study.metrics == {"entropy": "entropy:pooled", "entropy:grey": "entropy:grey"}


def test_a_function_with_no_file_is_keyed_by_what_it_holds(project):
    def define(gain):
        @uiebench.enhancer("notebook")
        def darker(image):
            return (image * gain).astype(np.uint8)

        return project.run(enhancers=["notebook"], models=[])

    with uiebench.plugins.registry.collected():
        assert "reef/notebook" in define(0.5).jobs("enhance")
        assert define(0.5).computed == set()
        assert define(0.25).jobs("enhance") == {"reef/notebook"}


def test_an_identity_plugin_scores_as_raw_does_even_from_another_store(project):
    project.plugin("same.py", '@uiebench.enhancer("same")\ndef same(image):\n    return image.copy()\n')
    model = {"use": "fpn", "encoder": "resnet10t", "pretrained": False, "decoder_channels": 64}
    keys = {"models": [model | {"size": 32, "steps": 4, "batch_size": 4}]}
    alone = project.run(cache=project.folder / "first", **keys).scores
    both = project.run(cache=project.folder / "second", enhancers=["wb", "same"], **keys).scores
    assert alone["retrain", "raw", 0] != alone["retrain", "raw", 1]
    for seed in (0, 1):
        assert both["retrain", "same", seed] == both["retrain", "raw", seed] == alone["retrain", "raw", seed]


def test_a_processor_with_bfloat16_does_not_reuse_a_float32_training(project, monkeypatch):
    trained = []
    for has in (False, False, True):
        monkeypatch.setattr(processor, "has_bfloat16", lambda has=has: has)
        trained.append(len(project.run(models=[TINY_FPN | {"steps": 1}], seeds=1).jobs("train")))
    assert trained == [1, 0, 1]


def test_sizes_are_remembered_until_a_file_changes(project, monkeypatch):
    monkeypatch.setattr("uiebench.store.keys._SETTLED_NS", 0)
    opened = []
    monkeypatch.setattr(
        images, "open_image", lambda path, real=images.open_image: opened.append(path) or real(path)
    )
    project.run(models=[])
    assert len(opened) == 10
    for kind, pixels in (("images", np.ones((20, 30, 3), np.uint8)), ("masks", np.ones((20, 30), np.uint8))):
        images.write_image(project.folder / "test" / kind / "test0.png", pixels)
    assert project.run(models=[]).study.datasets["reef"].tested[0].size == (30, 20)
    assert [path.name for path in opened[10:]] == ["test0.png"]
