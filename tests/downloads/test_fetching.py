import io
import subprocess
import zipfile
from hashlib import sha256

import pytest

from uiebench.downloads import fetch
from uiebench.downloads.digests import digest_of
from uiebench.errors import InputError
from uiebench.spec import Download

CONTENT = bytes(range(256)) * 1000
FILE = Download(
    "net.pth", "https://host.invalid/net.pth", f"sha256:{sha256(CONTENT).hexdigest()}", "Ask first."
)
TREE = {"a/1.txt": b"one", "a.b": b"two", "a0": b"", "b/c/d": b"three"}


def write_tree(folder):
    for name, data in TREE.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def zipped(files):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as out:
        for name, data in files.items():
            out.writestr(name, data)
    return archive.getvalue()


def test_a_file_is_fetched_once_and_its_terms_are_shown(mirror, kept, capsys):
    mirror.files[FILE.address] = CONTENT
    assert fetch(FILE) == fetch(FILE) == kept / "net.pth"
    assert (kept / "net.pth").read_bytes() == CONTENT
    assert mirror.sent == [FILE.address]
    assert capsys.readouterr().err.count("Terms: Ask first.") == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("cut off", "IncompleteRead"), ("wrong", "its hash is sha256:"), ("absent", "404"), ("down", "refused")],
)
def test_a_failure_keeps_nothing_and_says_where_to_put_the_file(mirror, kept, fault, cause):
    if fault != "absent":
        mirror.files[FILE.address] = b"<html>Sign in</html>" if fault == "wrong" else CONTENT
    if fault == "cut off":
        mirror.cut_off.add(FILE.address)
    if fault == "down":
        mirror.stop()
    with pytest.raises(InputError, match=cause) as raised:
        fetch(FILE)
    assert f"Get it from {FILE.address} in another way, and save it as {kept / 'net.pth'}." in str(
        raised.value
    )
    assert not list(kept.iterdir())


def test_a_file_that_was_placed_is_checked_and_never_removed(kept):
    kept.mkdir()
    (kept / "net.pth").write_bytes(CONTENT)
    assert fetch(FILE) == kept / "net.pth"
    (kept / "net.pth").write_bytes(b"my own")
    with pytest.raises(InputError, match=r"net\.pth is not what https://host\.invalid/net\.pth should give"):
        fetch(FILE)
    assert (kept / "net.pth").read_bytes() == b"my own"


def test_offline_nothing_is_asked_for(mirror, monkeypatch):
    monkeypatch.setenv("UIEBENCH_OFFLINE", "1")
    with pytest.raises(InputError, match="UIEBENCH_OFFLINE"):
        fetch(FILE)
    assert not mirror.sent


def test_a_folder_that_cannot_be_made_names_the_variable(mirror, kept):
    kept.touch()
    with pytest.raises(InputError, match="Set UIEBENCH_DOWNLOADS"):
        fetch(FILE)


@pytest.mark.needs("git")
def test_git_ids_are_gits_own(tmp_path):
    write_tree(tmp_path)
    script = "git init -q && git add . && git write-tree && git hash-object a.b"
    theirs = subprocess.run(
        script, shell=True, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    assert [digest_of(path, "git") for path in (tmp_path, tmp_path / "a.b")] == [
        f"git:{each}" for each in theirs.split()
    ]


def test_one_folder_is_taken_from_an_archive_and_checked(mirror, kept, tmp_path):
    folder = Download(
        "set", "https://host.invalid/all.zip", digest_of(write_tree(tmp_path / "tree"), "git"), "", "top/set/"
    )
    files = {"top/other.txt": b"unused", **{f"top/set/{name}": data for name, data in TREE.items()}}
    for wrong, cause in [
        (zipped(files | {"top/set/a0": b"changed"}), "its hash is"),
        (b"<html>", "not a whole zip"),
    ]:
        mirror.files[folder.address] = wrong
        with pytest.raises(InputError, match=cause):
            fetch(folder)
        assert not list(kept.iterdir())
    mirror.files[folder.address] = zipped(files)
    assert (fetch(folder) / "b/c/d").read_bytes() == b"three"
    assert list(kept.iterdir()) == [kept / "set"]
    mirror.stop()
    (kept / "set").rename(tmp_path / "away")
    (kept / "set.zip").write_bytes(zipped(files))
    assert (fetch(folder) / "a/1.txt").read_bytes() == b"one"
    (kept / "set/a/1.txt").unlink()
    with pytest.raises(InputError, match="Move it away"):
        fetch(folder)


def test_a_dataset_on_the_hub_is_used_only_when_whole(mirror, kept):
    commit = "1" * 40
    dataset = Download("set", "https://huggingface.co/datasets/me/set", f"commit:{commit}", "")
    mirror.add_repository("me/set", commit, TREE, "datasets")
    lost = mirror.files.pop(address := f"{dataset.address}/resolve/{commit}/b/c/d")
    with pytest.raises(InputError, match="Cannot download"):
        fetch(dataset)
    assert not (kept / "set").exists()
    mirror.files[address] = lost
    fetch(dataset)
    mirror.stop()
    assert {name: (fetch(dataset) / name).read_bytes() for name in TREE} == TREE
