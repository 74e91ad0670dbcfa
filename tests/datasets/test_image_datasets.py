import os

import cv2
import numpy as np
import pytest

from uiebench.errors import InputError
from uiebench.images import read_image


@pytest.fixture
def pairs(write, tmp_path):
    def pairs(split, count):
        for number in range(count):
            write(f"{split}/raw/{number}.png")
            write(f"{split}/clean/{number}.png")
        return {"images": tmp_path / split / "raw", "references": tmp_path / split / "clean"}

    return pairs


def test_pairs_have_splits_and_a_leak_is_dropped(check, pairs, write):
    train, test = pairs("train", 3), pairs("test", 2)
    write("train/raw/2.png", (test["images"] / "0.png").read_bytes())
    result = check("images", train=train, test=test)
    assert [each.reference for each in result.train] == [train["references"] / f"{n}.png" for n in (0, 1)]
    assert [each.reference for each in result.test] == [test["references"] / f"{n}.png" for n in (0, 1)]
    assert [(each.kind, each.changes_data) for each in result.dataset.findings] == [("duplicate", True)]


def test_pairs_in_one_folder_take_a_holdout_or_folds(check, pairs):
    root, references = pairs("all", 5).values()
    held = check("images", root=root, references=references, holdout=0.4)
    assert (len(held.train), len(held.test)) == (3, 2)
    assert len(check("images", root=root, references=references, folds=2).dataset.tested) == 5
    with pytest.raises(InputError, match="images with `references`"):
        check("images", root=root, holdout=0.4)
    with pytest.raises(InputError, match="give `root`, or else"):
        check("images", root=root, test={"images": root})


def test_unused_top_bits_need_a_bit_depth(check, write, tmp_path):
    write("plain.jpg")
    for name, peak in {"dark.tif": 900, "bright.png": 4000}.items():
        cv2.imwrite(str(tmp_path / name), np.full((30, 40, 3), peak, np.uint16))
    with pytest.raises(InputError, match=r"above 4000 .*`bit_depth: 12`"):
        check("images", root=tmp_path)
    for depth in (12, 16):
        assert [
            each.bit_depth for each in check("images", root=tmp_path, bit_depth=depth).dataset.tested
        ] == [depth] * 3


def test_a_name_that_is_not_utf8_is_spelt_out(check, write, tmp_path):
    write("a.png")
    write(os.fsdecode(b"caf\xe9.heic"), b"")
    assert check("images", root=tmp_path).files("unsupported-format") == [r"all/caf\xe9.heic"]
    write(os.fsdecode(b"caf\xe9.png"))
    with pytest.raises(InputError, match=r"caf\\xe9\.png: the name is not UTF-8"):
        check("images", root=tmp_path)


def test_a_study_sees_twelve_bits_as_the_plain_picture(project):
    def raw_pixels(bit_depth):
        dataset = {"use": "images", "root": "test/images", "bit_depth": bit_depth}
        return [
            each.read() for each in project.run(datasets=[dataset], models=[]).study.pictures["images", "raw"]
        ]

    paths = sorted(project.folder.glob("test/images/*.png"))
    plain = np.array([read_image(path) for path in paths])
    for path, image in zip(paths, plain, strict=True):
        cv2.imwrite(str(path), image[..., ::-1].astype(np.uint16) << 4)
    assert np.array_equal(raw_pixels(12), plain)
    assert np.array_equal(raw_pixels(14), plain >> 2)
