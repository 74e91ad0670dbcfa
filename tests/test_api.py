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
