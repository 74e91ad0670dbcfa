"""`--out` replaces and removes only what uiebench wrote."""

import pytest

import uiebench


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


def test_a_taken_name_or_a_file_is_refused_before_any_work(project):
    suite, out = project.write_suite(), project.folder / "out"
    with pytest.raises(uiebench.InputError, match="not a folder"):
        uiebench.run(suite, out=suite / "results")
    out.mkdir()
    (out / "scores.csv").symlink_to(suite)
    with pytest.raises(uiebench.InputError, match=r"scores\.csv, which uiebench did not write"):
        uiebench.run(suite, out=out)
    assert not (project.folder / ".uiebench").exists()


@pytest.mark.slow
def test_a_smaller_study_removes_its_own_stale_files_and_no_other(project):
    out = project.folder / "out"
    uiebench.run(project.write_suite(enhancers=["wb"]), out=out)
    larger = contents(out)
    mine = {"notes.txt": b"mine", "figures/mine.png": b"mine"}
    for name, content in mine.items():
        (out / name).write_bytes(content)
    uiebench.run(project.write_suite(enhancers=["wb"], models=[]), out=out)
    smaller = contents(out)
    assert mine.items() <= smaller.items()

    # The user takes a name that the larger study needs and that no check at the start knows of.
    taken = min(name for name in larger.keys() - smaller.keys() if name.startswith("figures/"))
    (out / taken).write_text("mine")
    with pytest.raises(uiebench.InputError, match="did not write"):
        uiebench.run(project.write_suite(enhancers=["wb"]), out=out)
    assert (out / taken).read_text() == "mine"
    (out / taken).unlink()
    assert uiebench.run(project.suite, out=out).computed == ()
    assert contents(out)["scores.csv"] == larger["scores.csv"]
