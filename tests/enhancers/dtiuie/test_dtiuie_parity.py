"""The network against arrays that the authors' code gave."""

import numpy as np
import pytest
import torch

from uiebench.errors import InputError
from uiebench_enhancers.dtiuie.enhancer import DtiUie
from uiebench_enhancers.dtiuie.storage import load_network, save_network


@pytest.fixture(scope="module")
def expected(shared):
    return dict(np.load(shared / "reference/learned/dtiuie_parity.npz"))


@pytest.fixture(scope="module")
def files(authors_checkpoint, tmp_path_factory):
    paths = {version: tmp_path_factory.mktemp("authors") / "best.pth" for version in ("v0", "v1")}
    for version, path in paths.items():
        torch.save(authors_checkpoint(version), path)
    yield paths
    for path in paths.values():
        path.unlink()


def assert_close(actual, wanted):
    np.testing.assert_allclose(actual.detach().numpy(), wanted, rtol=0, atol=1e-4)


@pytest.mark.parametrize(("version", "suffix"), [("v1", ""), ("v0", "_v0")])
@pytest.mark.parametrize("gradients", [False, True])
def test_output_and_both_branches_match_the_authors(files, expected, version, suffix, gradients):
    network, image = load_network(files[version]), torch.from_numpy(expected["input"])
    with torch.set_grad_enabled(gradients):
        assert_close(network(image), expected[f"output{suffix}"])
        assert_close(network.deb(image), expected[f"deb{suffix}"])
        assert_close(image + network.frb(image, network.prior.priors(image)), expected["frb"])


def test_the_prior_network_matches_the_authors(files, expected):
    prior, image = load_network(files["v1"]).prior, torch.from_numpy(expected["input"])
    assert_close(prior(image), expected["logits"])
    for level, features in zip((5, 4, 3, 2), [prior.perceived(image), *prior.priors(image)], strict=True):
        assert_close(features[:, :4], expected[f"prior_c{level}_first4"])


def test_the_enhancer_rounds_the_authors_output(files, expected, device):
    image = np.rint(255 * expected["input"][0].transpose(1, 2, 0)).astype(np.uint8)
    error = DtiUie(weights=files["v1"], device=device)(image) - 255 * expected["output"][0].transpose(1, 2, 0)
    assert np.abs(error).max() < 0.53


def test_an_authors_checkpoint_survives_our_own_format(files, expected, tmp_path):
    save_network(load_network(files["v0"]), tmp_path / "ours", [])
    assert_close(load_network(tmp_path / "ours")(torch.from_numpy(expected["input"])), expected["output_v0"])


def test_priors_come_from_model_sa_unless_told_otherwise(authors_checkpoint, tmp_path):
    checkpoint = authors_checkpoint("v1")
    checkpoint["model_S"] = checkpoint["model_SA"] | {"up_conv6.bias": torch.full([512], 7.0)}
    torch.save(checkpoint, path := tmp_path / "both.pth")
    default, other = DtiUie(weights=path), DtiUie(weights=path, priors_from="model_S")
    assert torch.equal(
        default.network.prior.decoder[0].up.bias.cpu(), checkpoint["model_SA"]["up_conv6.bias"]
    )
    assert (other.network.prior.decoder[0].up.bias == 7).all()


def test_an_incomplete_checkpoint_is_refused(authors_checkpoint, files, tmp_path):
    with pytest.raises(InputError, match=r"best\.pth.*no network under 'model_S'"):
        load_network(files["v1"], "model_S")
    torch.save(authors_checkpoint("v1") | {"model_SA": {}}, tmp_path / "cut.pth")
    with pytest.raises(InputError, match=r"cut\.pth.*lacks prior\."):
        load_network(tmp_path / "cut.pth")
