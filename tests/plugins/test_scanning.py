from importlib import metadata

import pytest

from uiebench.plugins.scanning import Libraries


@pytest.mark.parametrize("top", ["cv2", "PIL", "numpy", "torch", "ruamel", "typing_extensions", "absent"])
def test_providers_are_those_that_the_standard_library_finds(top, standard):
    expected = sorted({(name, metadata.version(name)) for name in standard.get(top, ())})
    assert [each[:2] for each in Libraries().providers(top)] == expected
    assert bool(expected) == (top != "absent")


@pytest.fixture(scope="module")
def standard():
    return metadata.packages_distributions()
