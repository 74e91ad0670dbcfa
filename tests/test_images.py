import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import ImageOps, PngImagePlugin

from uiebench import InputError
from uiebench.images import encode, find_images, peak_of, read_header, read_image, unfilled_depth, write_image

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


def test_a_linked_folder_is_listed_once_and_loops_end(tmp_path):
    for name in ("set/dive/a.png", "elsewhere/b.png", "beside.png"):
        write_image(tmp_path / name, PICTURE)
    links = {"again": ".", "a_latest": "dive", "up": "..", "self": "self", "more": "../elsewhere"}
    for name, target in (links | {"more/back": "../set", "dive/top": ".."}).items():
        (tmp_path / "set" / name).symlink_to(target)
    assert find_images(tmp_path / "set") == [tmp_path / "set/dive/a.png", tmp_path / "set/more/b.png"]


def save_deep(path, rgb, orientation=1):
    tags = [(0x0112, "H", 1, orientation)]
    if path.stem == "planar":
        planes = np.moveaxis(rgb, 2, 0)
        tifffile.imwrite(path, planes, photometric="rgb", planarconfig="separate", extratags=tags)
    elif path.stem == "big-endian":
        tifffile.imwrite(path, rgb, photometric="rgb", byteorder=">", compression="zlib", extratags=tags)
    else:
        cv2.imwrite(str(path), rgb[..., ::-1])
    return path


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.ppm", "planar.tif", "big-endian.tif"])
@pytest.mark.parametrize("depth", [8, 10, 12, 14, 16])
def test_a_cameras_bits_give_the_plain_picture(tmp_path, name, depth):
    path = save_deep(tmp_path / name, PICTURE.astype(np.uint16) << depth - 8)
    assert np.array_equal(read_image(path, depth), PICTURE)
    assert unfilled_depth([0, peak_of(path)]) == (depth if depth < 16 else None)
    if depth > 8:
        with pytest.raises(InputError, match=f"`bit_depth` of {depth}, not 8"):
            read_image(path, 8)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["planar.tif", "big-endian.tif"])
def test_deep_tiffs_turn_as_plain_ones_do(tmp_path, name, orientation):
    plain = PIL.Image.fromarray(PICTURE)
    plain.getexif()[0x0112] = orientation
    path = save_deep(tmp_path / name, PICTURE.astype(np.uint16) * 257, orientation)
    assert np.array_equal(read_image(path), ImageOps.exif_transpose(plain))


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (PICTURE.astype(np.float32), "floating-point"),
        (PICTURE[..., 0].astype(np.float32), "floating-point"),
        (PICTURE[..., 0].astype(np.float64), "floating-point"),
        (PICTURE[..., 0].astype(np.int32) << 20, "int32"),
        (PICTURE[..., 0].astype(np.int16) - 128, "no fixed range"),
    ],
)
def test_numbers_with_no_fixed_range_are_refused(tmp_path, pixels, cause):
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb" if pixels.ndim == 3 else None)
    with pytest.raises(InputError, match=cause):
        read_image(tmp_path / "a.tif")


def test_eight_bits_in_an_int32_file(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", PICTURE[..., 0].astype(np.int32))
    assert np.array_equal(read_image(path, unfilled_depth([peak_of(path)]))[..., 1], PICTURE[..., 0])


@pytest.mark.parametrize("settings", [{}, {"progressive": True}, {"restart_marker_rows": 1}], ids=str)
def test_a_jpeg_may_lack_its_end_marker_but_no_pixels(tmp_path, settings):
    PIL.Image.fromarray(np.tile(PICTURE, (8, 3, 1))).save(path := tmp_path / "a.jpg", **settings)
    whole, expected = path.read_bytes(), read_image(path)
    path.write_bytes(whole[:-2])
    assert np.array_equal(read_image(path), expected)
    for end in range(whole.rindex(b"\xff\xda") + 20, len(whole) - 4):
        path.write_bytes(whole[:end])
        with pytest.raises(InputError, match="cannot read the image"):
            read_image(path)


def test_odd_exif_tags_do_not_matter(tmp_path):
    orientation, resolution = struct.pack("<HHII", 0x112, 3, 1, 6), struct.pack("<HHI4s", 0x11A, 2, 3, b"72")
    odd = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + orientation + resolution + bytes(4)
    for exif, shape in [(odd, (10, 6, 3)), (b"Exif\0\0not a directory", (6, 10, 3))]:
        for name in ("a.jpg", "a.png"):
            PIL.Image.fromarray(PICTURE).save(tmp_path / name, exif=exif)
            assert read_image(tmp_path / name).shape == shape


def test_xmp_turns_a_pngs_size_with_its_pixels(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", '<rdf:Description tiff:Orientation="6"/>')
    PIL.Image.fromarray(np.rot90(PICTURE)).save(tmp_path / "a.png", pnginfo=text)
    assert np.array_equal(read_image(tmp_path / "a.png"), PICTURE)
    assert read_header(tmp_path / "a.png") == ((10, 6), 6)


@pytest.mark.parametrize("suffix", [".pgm", ".xyz"])
def test_a_format_that_cannot_hold_the_picture(suffix):
    with pytest.raises(InputError, match=f"cannot write it as {suffix}"):
        encode(PICTURE, suffix)
