import pytest

from uiebench.suite.reader import load_suite


@pytest.mark.parametrize("folder", ["suim", "aquarium_yolo", "trashcan_coco"])
def test_init_on_real_labels_writes_a_study_that_can_decide(shared, cli, tmp_path, folder):
    cli("init", shared / "data" / folder)
    suite = load_suite(tmp_path / "suite.yaml")
    assert [model.spec.name for model in suite.models] == ["probe"]
    assert (suite.datasets[0].common.folds, suite.precision) == (5, 1.0)


def test_the_synthetic_suite_needs_no_download(cli, tmp_path):
    cli("init")
    assert not any(model.common.pretrained for model in load_suite(tmp_path / "suite.yaml").models)
