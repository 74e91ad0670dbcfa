"""A study on a real GPU."""

import pytest

from tests.project import TINY_FPN

pytestmark = pytest.mark.gpu


def test_auto_takes_the_gpu_and_keeps_its_results_apart_from_the_cpus(project):
    def run(device):
        return project.run(
            models=[TINY_FPN | {"steps": 3, "device": device}],
            executor={"use": "local", "workers": 2, "jobs_per_gpu": 2},
        )

    first = run("auto")
    assert not first.study.failures
    assert {test.parts[0].fit.entry.common.device for test in first.tests} == {"cuda"}
    assert not run("cuda").computed
    assert len(run("cpu").jobs("train")) == 2


def test_an_enhancer_with_a_device_runs_on_the_gpu(project):
    project.plugin(
        "negative.py",
        """
        import torch

        @uiebench.enhancer("negative")
        def negative(image, *, device: str = "auto"):
            pixels = torch.from_numpy(image).to(device)
            assert pixels.is_cuda
            return (255 - pixels).cpu().numpy()
        """,
    )
    ran = project.run(enhancers=["negative"], models=[])
    assert not ran.study.failures
    assert "reef/negative" in ran.jobs("enhance")
