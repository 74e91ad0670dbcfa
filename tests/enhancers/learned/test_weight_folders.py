import pytest

from uiebench.errors import InputError
from uiebench_enhancers.learned.weights import fetch_weights


def folder_of(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def test_a_folder_gives_its_only_weights(tmp_path):
    folder_of(tmp_path, "README.md", "nets/._best.PTH", "nets/best.PTH")
    assert fetch_weights(tmp_path, "usual") == tmp_path / "nets/best.PTH"


def test_the_usual_name_wins_among_several(tmp_path):
    folder_of(tmp_path, "other.safetensors", "nets/usual.pth")
    assert fetch_weights(tmp_path, "usual") == tmp_path / "nets/usual.pth"


@pytest.mark.parametrize(
    ("names", "message"),
    [(["notes.txt"], "no weights file"), (["a/usual.pth", "b/usual.pth"], "a/usual.pth, b/usual.pth")],
)
def test_a_folder_that_leaves_doubt_is_refused(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        fetch_weights(folder_of(tmp_path, *names), "usual")
