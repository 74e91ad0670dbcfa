import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from uiebench.training.batch_order import draws


def drawn(seed, records, copies=1, steps=30):
    return [draw for step in range(steps) for draw in draws(seed, step, records, 4, copies)]


def test_an_epoch_is_the_seeds_permutation_with_its_mirroring():
    for epoch in range(3):
        generator = np.random.default_rng([5, epoch])
        expected = zip(generator.permutation(10), generator.random(10) < 0.5, strict=True)
        assert drawn(5, 10)[10 * epoch : 10 * epoch + 10] == list(expected)


def test_copies_keep_the_order_and_mirroring_of_a_plain_training():
    assert [(image % 10, mirrored) for image, mirrored in drawn(5, 20, copies=2)] == drawn(5, 10)


def test_every_copy_is_drawn_and_apart_from_mirroring():
    batch = drawn(5, 20, copies=2, steps=500)
    assert {image for image, _ in batch} == set(range(20))
    for side in (False, True):
        assert 0.45 < np.mean([image >= 10 for image, mirrored in batch if mirrored == side]) < 0.55


@given(st.integers(1, 20), st.integers(1, 8), st.integers(0, 9))
def test_every_epoch_holds_every_image_once(images, batch_size, seed):
    drawn = [draw.image for step in range(images) for draw in draws(seed, step, images, batch_size)]
    assert np.sort(np.reshape(drawn, (batch_size, images))).tolist() == [list(range(images))] * batch_size
