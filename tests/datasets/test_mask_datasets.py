import cv2
import numpy as np
import PIL.Image
import pytest

from uiebench.data import IGNORE
from uiebench.errors import InputError
from uiebench.images import encode

MASK = np.zeros((30, 40), np.uint8)
MASK[:16, :16], MASK[16:, 24:] = 1, 2
NAMES = ["water", "fish", "rock"]
PALETTE = np.array([[0, 0, 0], [255, 0, 0], [0, 128, 255]], np.uint8)
COLOURS = dict(zip(NAMES, PALETTE.tolist(), strict=True))


def as_palette(mask):
    image = PIL.Image.fromarray(mask)
    image.putpalette(PALETTE.tobytes())
    return image


@pytest.fixture
def masked(write, tmp_path, check):
    def masked(mask, classes=NAMES, name="a.png", orientation=1, **options):
        write("test/images/a.jpg", orientation=orientation)
        write(f"test/masks/{name}", mask)
        test = {"images": tmp_path / "test/images", "masks": tmp_path / "test/masks"}
        return check("masks", test=test, classes=classes, **options)

    return masked


@pytest.mark.parametrize(
    ("stored", "classes"),
    [
        (MASK, NAMES),
        (MASK, dict(enumerate(NAMES))),
        (MASK.astype(np.uint16), NAMES),
        (np.dstack([MASK] * 3), NAMES),
        (np.dstack([MASK, MASK * 0 + 255]), NAMES),
        (as_palette(MASK), NAMES),
        (MASK * 100, {"water": 0, "fish": 100, "rock": 200}),
        (as_palette(MASK), COLOURS),
        (PALETTE[MASK], COLOURS),
        (np.dstack([PALETTE[MASK], MASK * 0 + 255]), COLOURS),
        (PALETTE[MASK], {"water": "#000000", "fish": "#ff0000", "rock": "0080FF"}),
        (PALETTE[MASK], [{"name": name, "color": colour} for name, colour in COLOURS.items()]),
        (PALETTE[MASK], [{name: colour} for name, colour in COLOURS.items()]),
    ],
)
def test_every_way_of_storing_a_mask_gives_the_same_classes(masked, stored, classes):
    result = masked(stored, classes, name="A.PNG")
    assert np.array_equal(result.test[0].read_mask(), MASK)
    assert result.totals("test") == {"water": 720, "fish": 256, "rock": 224}
    assert not result.dataset.findings


@pytest.mark.parametrize("stored", [MASK == 1, (MASK == 1) * np.uint8(255)])
def test_white_is_the_second_of_two_classes(masked, stored):
    result = masked(stored, ["water", "fish"])
    assert np.array_equal(result.test[0].read_mask(), MASK == 1)
    assert result.totals("test")["fish"] == 256


def test_ignored_pixels_stay_ignored(masked):
    expected = np.where(MASK == 2, IGNORE, MASK).astype(np.uint8)
    assert np.array_equal(masked(expected, NAMES[:2]).test[0].read_mask(), expected)
    coloured = masked(PALETTE[MASK], {name: COLOURS[name] for name in NAMES[:2]}, ignore=COLOURS["rock"])
    assert np.array_equal(coloured.test[0].read_mask(), expected)


def test_jpeg_noise_is_snapped_and_counted(masked):
    result = masked(encode(PALETTE[MASK], ".jpg", quality=80), COLOURS, name="a.jpg")
    assert (result.test[0].read_mask() == MASK).mean() > 0.98
    assert result.files("mask-colours-snapped") == ["test/a.jpg"]


@pytest.mark.parametrize(
    ("stored", "classes", "cause"),
    [
        (MASK, NAMES[:2], "no class has the value 2"),
        (MASK.astype(np.uint16) * 300, NAMES, "holds 300"),
        (MASK, COLOURS, "class indices, not colours"),
        (PALETTE[MASK], NAMES, "has colours"),
        (PALETTE[MASK], {"water": [0, 0, 0], "fish": [255, 0, 0]}, r"colour \[0, 128, 255\]"),
        (
            cv2.blur(PALETTE[MASK], (3, 3)),
            {"water": [0, 0, 0], "fish": [255, 0, 0]},
            "no class has the colour",
        ),
        (MASK[:15, :20], NAMES, "20x15 but its image is 40x30"),
        (b"not a picture", NAMES, "damaged"),
        (MASK, {"water": 0, "fish": 0}, "both 0"),
        (MASK, {"water": 0, "fish": [1, 2, 3]}, "every class"),
        (MASK, ["water", "water"], "same name"),
    ],
)
def test_a_mask_that_could_be_misread_is_refused(masked, stored, classes, cause):
    with pytest.raises(InputError, match=cause):
        masked(stored, classes)


@pytest.mark.parametrize(
    ("stored", "kind"), [(MASK, "labels-turned"), (np.rot90(MASK, -1), "exif-orientation")]
)
def test_a_mask_follows_its_rotated_image(masked, stored, kind):
    result = masked(stored, orientation=6)
    assert np.array_equal(result.test[0].read_mask(), np.rot90(MASK, -1))
    assert result.files(kind) == ["test/a.jpg"]


def test_broken_training_images_are_counted_and_broken_test_images_stop_the_run(masked, write, tmp_path):
    for stem in ["good", "empty", "cut", "orphan"]:
        write(f"train/masks/{stem}.png", MASK)
    whole = write("train/images/good.jpg").read_bytes()
    for name, content in {
        "empty.jpg": b"",
        "cut.jpg": whole[:-300],
        "bare.jpg": None,
        "._good.jpg": b"x",
    }.items():
        write(f"train/images/{name}", content)
    train = {"images": tmp_path / "train/images", "masks": tmp_path / "train/masks"}
    result = masked(MASK, train=train)
    assert [record.name for record in result.train] == ["good.jpg"]
    assert result.files("unreadable") == ["train/empty.jpg", "train/cut.jpg"]
    assert result.files("missing-label") == ["train/bare.jpg"]
    assert result.files("missing-image") == ["train/orphan.png"]
    write("test/images/b.jpg")
    with pytest.raises(InputError, match=r"b\.jpg: it has no mask"):
        masked(MASK, train=train)


def test_losing_much_of_the_training_split_is_an_error(masked, write, tmp_path):
    for number in range(20):
        write(f"train/images/{number}.jpg")
        write(f"train/masks/{number}.png", MASK + (number < 11) * np.uint8(5))
    with pytest.raises(InputError, match="11 of the 20 images"):
        masked(MASK, train={"images": tmp_path / "train/images", "masks": tmp_path / "train/masks"})


def test_two_masks_for_one_image_are_ambiguous(masked, write):
    write("test/masks/a.bmp", MASK)
    with pytest.raises(InputError, match=r"a\.bmp, a\.png have the same stem"):
        masked(MASK)


@pytest.mark.parametrize("separator", [",", ";"])
def test_liaci_lays_details_over_the_hull(write, check, tmp_path, separator):
    from uiebench.datasets.detect.recognise import recognise
    from uiebench.datasets.formats.liaci import CLASSES

    rows = ",file_name,split\r\n0,image_0.jpg,train\r\n1,image_1.jpg,Test\r\n2,image_2.jpg,not_used\r\n"
    write("LIACi_dataset_pretty/train_test_split.csv", rows.replace(",", separator))
    for number in range(3):
        write(f"LIACi_dataset_pretty/images/image_{number}.jpg")
        for name in CLASSES:
            layer = {"ship_hull": MASK > 0, "anode": MASK == 2}.get(name, MASK > 9)
            write(f"LIACi_dataset_pretty/masks/{name}/image_{number}.bmp", layer * np.uint8(255))
    result = check("liaci", root=tmp_path)
    names = np.array(result.dataset.classes)[result.test[0].read_mask()]
    assert np.array_equal(names, np.array(["background", "ship_hull", "anode"])[MASK])
    assert [each.name for each in (*result.train, *result.test)] == ["image_0.jpg", "image_1.jpg"]
    assert result.files("unused-split") == ["image_2.jpg"]
    assert recognise(tmp_path)["use"] == "liaci"


def test_images_are_paired_with_references_by_stem(write, check, tmp_path):
    for name in ["1.v2.JPG", "2.jpg", "珊瑚 3.png", "clean/1.v2.png"]:
        write(name)
    write("clean/2.png", MASK[:9])
    write("4.heic", b"")
    result = check("images", root=tmp_path, references=tmp_path / "clean")
    references = {record.name: record.reference for record in result.dataset.splits["all"]}
    assert references == {"1.v2.JPG": tmp_path / "clean/1.v2.png", "2.jpg": None, "珊瑚 3.png": None}
    assert result.files("missing-reference") == ["all/珊瑚 3.png"]
    assert result.files("bad-reference") == ["all/2.jpg"]
    assert result.files("unsupported-format") == ["all/4.heic"]
