from pathlib import Path

import numpy as np
import pytest

import uiebench
from uiebench.plugins import registry

IMAGE = np.random.default_rng(0).integers(40, 200, size=(32, 40, 3), dtype=np.uint8)


def test_options_and_variants_reach_the_plugin():
    assert not np.array_equal(uiebench.enhance(IMAGE, "clahe"), uiebench.enhance(IMAGE, "clahe", tiles=1))
    assert uiebench.score(IMAGE, "entropy:grey") == uiebench.score(IMAGE, "entropy", variant="grey")
    assert uiebench.score(IMAGE, "entropy:grey") != uiebench.score(IMAGE, "entropy")
    assert uiebench.score(IMAGE, "psnr", IMAGE + 1) == pytest.approx(20 * np.log10(255))


@pytest.mark.parametrize("image", [IMAGE / 255, IMAGE[..., 0], IMAGE[:0], "reef.png"], ids=range(4))
def test_what_is_not_an_image_is_explained(image):
    with pytest.raises(uiebench.InputError, match="uint8 array of height x width x 3"):
        uiebench.enhance(image, "wb")


def test_weights_stay_loaded_until_their_file_changes(tmp_path):
    loads = []
    with registry.collected():

        @uiebench.enhancer("lift")
        class Lift:
            def __init__(self, *, weights: Path):
                self.amount = int(weights.read_text())
                loads.append(self.amount)

            def __call__(self, image):
                return image + self.amount

        for amount in (1, 20):
            (tmp_path / "w").write_text(str(amount))
            for _ in range(2):
                assert np.array_equal(uiebench.enhance(IMAGE, "lift", weights=tmp_path / "w"), IMAGE + amount)
    assert loads == [1, 20]


def test_options_that_print_alike_are_told_apart():
    class Table:
        def __init__(self, level):
            self.level = level

        def __repr__(self):
            return "Table"

    with registry.collected():
        uiebench.enhancer("add")(lambda image, *, fields, table: fields["a"][0] + np.uint8(table.level))
        field, table = np.zeros_like(IMAGE), Table(0)

        def brightest(table):
            return uiebench.enhance(IMAGE, "add", fields={"a": [field.copy()]}, table=table).max()

        assert brightest(table) == 0
        field[16, 20] = 99
        assert [brightest(table), brightest(Table(1)), brightest(Table(2))] == [99, 100, 101]
