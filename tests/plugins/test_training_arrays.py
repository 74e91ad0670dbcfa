import numpy as np
import pytest

from uiebench.plugins.arrays import stacked


@pytest.mark.parametrize("kept", [0, 50, -1])
def test_an_array_that_was_cut_short_is_written_again(tmp_path, kept):
    rows, path = np.arange(240, dtype=np.uint8).reshape(4, 60), tmp_path / "rows.npy"
    stacked(path, rows.shape, rows)
    path.write_bytes(path.read_bytes()[:kept])
    assert np.array_equal(stacked(path, rows.shape, rows), rows)
    assert np.array_equal(stacked(path, rows.shape, ()), rows)


def test_an_array_with_any_bit_flipped_is_written_again(tmp_path):
    rows, path = np.arange(24, dtype=np.uint8).reshape(4, 6), tmp_path / "rows.npy"
    stacked(path, rows.shape, rows)
    sound = path.read_bytes()
    for at in range(len(sound)):
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 1 << at % 8]) + sound[at + 1 :])
        assert np.array_equal(stacked(path, rows.shape, rows), rows)
        assert path.read_bytes() == sound
