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


def test_a_third_split_of_masks_is_pooled_under_folds_and_reported_without(project, cli):
    for index in range(3):
        project.draw("valid", index, seed=500 + index)
    (project.folder / "data").mkdir()
    for split in ("train", "valid", "test"):
        (project.folder / split).rename(project.folder / "data" / split)
    cli("init", "data")
    text = project.suite.read_text().replace("  - probe ", "  # ")
    project.suite.write_text(text)
    assert "6 train, 3 val, 4 test" in cli("check", "suite.yaml")
    project.suite.write_text(text.replace("folds: 5", ""))
    assert "Left out the 3 images of `val`" in cli("check", "suite.yaml")
