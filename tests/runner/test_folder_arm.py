import numpy as np
import pytest

from uiebench import InputError
from uiebench.images import read_image, resize, write_image


def export(project, name_of, change=lambda image: 255 - image):
    for path in project.folder.glob("*/images/*.png"):
        write_image(project.folder / "made" / name_of(path), change(read_image(path)))


def run(project, **options):
    return project.run(enhancers=[{"use": "folder", "name": "mine", "path": "made", **options}], models=[])


def test_outputs_are_paired_through_affixes_extensions_and_subfolders(project):
    export(project, lambda path: f"{path.parts[-3]}/out_{path.stem}_v2.BMP")
    with pytest.raises(InputError, match=r"no output for 10 images.*`prefix: out_`, `suffix: _v2`"):
        run(project)
    pictures = run(project, prefix="out_", suffix="_v2").study.pictures
    for raw, mine in zip(pictures["reef", "raw"], pictures["reef", "mine"], strict=True):
        assert np.array_equal(mine.read(), 255 - raw.read())


def test_a_replaced_output_is_read_again(project):
    export(project, lambda path: path.name)
    run(project)
    write_image(project.folder / "made/test0.png", np.zeros((36, 48, 3), np.uint8))
    quality = run(project).study.quality
    assert quality[quality.blank][["enhancer", "image"]].to_numpy().tolist() == [["mine", "test0.png"]]


def test_another_size_needs_resize_and_is_noted(project):
    export(project, lambda path: path.name, lambda image: resize(image, (32, 32)))
    with pytest.raises(InputError, match=r"32x32, but the original is 48x36.*resize: true"):
        run(project)
    study = run(project, resize=True).study
    assert study.pictures["reef", "mine"][0].read().shape == (36, 48, 3)
    assert "resized" in study.notes[0]


def test_stems_that_two_splits_share_need_split_folders(project):
    for path in project.folder.glob("*/*/*.png"):
        path.rename(path.with_name(path.name.removeprefix(path.parts[-3])))
    export(project, lambda path: path.name)
    with pytest.raises(InputError, match="could be the output for"):
        run(project)
    export(project, lambda path: f"{path.parts[-3]}/{path.name}")
    pictures = run(project).study.pictures
    assert np.array_equal(pictures["reef", "mine"][0].read(), 255 - pictures["reef", "raw"][0].read())


def test_another_splits_output_never_stands_in_for_a_missing_one(project):
    for path in project.folder.glob("*/*/*.png"):
        path.rename(path.with_name(path.name.removeprefix(path.parts[-3])))
    export(project, lambda path: f"{path.parts[-3]}/{path.name}")
    (project.folder / "made/test/1.png").rename(project.folder / "made/test/11.png")
    with pytest.raises(InputError, match=r"no output for 1 images: 1\.png\.$"):
        run(project)


@pytest.mark.slow
def test_outputs_of_both_splits_may_lie_in_a_folder_named_test(project):
    export(project, lambda path: f"test/{path.name}.jpg")
    assert len(run(project).study.quality.query("enhancer == 'mine'")) == 10


def test_every_kind_of_file_that_fits_is_listed_with_the_likely_output_first(project):
    for suffix in ("_real_A", "_fake_B", "_rec_A"):
        export(project, lambda path, suffix=suffix: f"{path.stem}{suffix}.png")
    with pytest.raises(InputError, match=r": `suffix: _fake_B`; `suffix: _rec_A`; `suffix: _real_A`\.$"):
        run(project)


def test_one_half_of_a_pair_is_taken_and_never_squashed(project):
    export(project, lambda path: path.name, lambda image: np.hstack([image, 255 - image]))
    for options in ({}, {"resize": True}):
        with pytest.raises(InputError, match=r"side by side.*`part: right`") as refusal:
            run(project, **options)
        assert "resize" not in str(refusal.value).rpartition(".png")[2]
    for part, expected in {"right": lambda raw: 255 - raw, "left": lambda raw: raw}.items():
        pictures = run(project, part=part).study.pictures
        assert np.array_equal(pictures["reef", "mine"][0].read(), expected(pictures["reef", "raw"][0].read()))
