"""`check` finds what would otherwise fail only once the jobs start."""

import pytest

from tests.project import TINY_FPN
from uiebench.errors import InputError
from uiebench.runner.check import check_study
from uiebench.runner.session import open_session
from uiebench.runner.steps.datasets import load_datasets
from uiebench.suite.reader import load_suite


def check(project, *models):
    with open_session(load_suite(project.write_suite(models=models))) as session:
        return session.wait_for(check_study(session, session.wait_for(load_datasets(session))))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "cut.pth"}, r"cut\.pth: the file is damaged"),
        ({"encoder": "swin_tiny_patch4_window7_224"}, r"The model 'fpn'.*224"),
    ],
)
def test_a_built_in_model_is_loaded_and_run(project, options, message):
    project.write("cut.pth", "PK")
    with pytest.raises(InputError, match=message):
        check(project, TINY_FPN | options)


def test_a_plugin_that_only_evaluates_is_loaded_and_run(project):
    project.plugin(
        "fixed.py",
        """
        @uiebench.model("fixed", tasks=("semantic",))
        class Fixed:
            def __init__(self, task, classes, training):
                self.notes = []

            def fit(self, train, run):
                run.weights.write_text(run.start.read_text())

            def predict(self, weights, pictures):
                self.notes.append(f"It says {int(weights.read_text())}.")
                return [np.zeros(each.size[::-1], np.uint8) for each in pictures]
        """,
    )
    fixed = {"use": "fixed", "weights": "class.txt", "steps": 0}
    project.write("class.txt", "1")
    assert check(project, fixed) == ["It says 1."]
    project.write("class.txt", "one")
    with pytest.raises(InputError, match=r"The model 'fixed'.*invalid literal"):
        check(project, fixed)


def test_predictions_without_a_seed_are_filed_under_frozen(project):
    models = [{"use": "predictions", "path": "test/masks"}]
    assert project.run(models=models, protocol="retrain").scores == {("frozen", "raw", 0): 1}
