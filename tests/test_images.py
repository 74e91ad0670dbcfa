import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from uiebench import InputError
from uiebench.images import encode, find_images, read_header, read_image, write_image

PICTURE = np.random.default_rng(0).integers(256, size=(6, 10, 3), dtype=np.uint8)


@given(arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9), st.just(3))))
def test_png_loses_nothing(tmp_path_factory, image):
    path = tmp_path_factory.mktemp("png") / "海 a.b.PNG"
    write_image(path, image)
    assert np.array_equal(read_image(path), image)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_sixteen_bits_grey_and_alpha_read_as_the_plain_picture(tmp_path, suffix):
    grey = PICTURE[..., 0]
    cases = [
        (PICTURE[..., ::-1].astype(np.uint16) * 257, PICTURE),
        (grey, np.dstack([grey] * 3)),
        (grey.astype(np.uint16) * 257, np.dstack([grey] * 3)),
        (np.dstack([PICTURE[..., ::-1], np.full_like(grey, 255)]), PICTURE),
    ]
    for saved, expected in cases:
        cv2.imwrite(str(tmp_path / f"a{suffix}"), saved)
        assert np.array_equal(read_image(tmp_path / f"a{suffix}"), expected)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
def test_exif_rotation_is_applied_to_pixels_and_size_alike(tmp_path, suffix):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.rot90(PICTURE)).save(tmp_path / f"a{suffix}", exif=exif, lossless=True)
    assert np.array_equal(read_image(tmp_path / f"a{suffix}"), PICTURE)
    assert read_header(tmp_path / f"a{suffix}") == ((10, 6), 6)


@pytest.mark.parametrize(
    "content", [b"", b"text", encode(np.tile(PICTURE, (20, 20, 1)), ".jpg")[:3000]], ids=len
)
def test_a_damaged_file_is_named(tmp_path, content):
    (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.jpg"):
        read_image(tmp_path / "bad.jpg")


@pytest.mark.parametrize("side", [10_001, 60_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    png = encode(PICTURE)
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "huge.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(InputError, match="100 megapixels"):
        read_image(tmp_path / "huge.png")


def test_debris_is_not_an_image(tmp_path):
    for name in ("a.JPG", "._a.JPG", "Thumbs.db", "__MACOSX/b.png", "dive/b.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_images(tmp_path) == [tmp_path / "a.JPG", tmp_path / "dive/b.png"]
