"""The learned baselines beside their authors' networks, on one thread or on a GPU.

Both sides go from 8-bit image to 8-bit image with the same random weights, whose values do not change the
cost. Of the authors' code, only what the enhanced image needs is run: not USUIR's transmission network, nor
TACL's second generator.
"""

import ast
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from statistics import median
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import MagicMock, patch

import cv2
import numpy as np
import torch
from figures import Figure, Inputs
from timing import in_new_process, seconds_each
from torch import Tensor, nn

from uiebench.images import Image
from uiebench.plugins import registry
from uiebench.plugins.configuring import configure
from uiebench.training.torch_support import exact_inference, resolve_device

SIZE = (320, 240)


class Peer(NamedTuple):
    files: dict[str, nn.Module]
    """The networks, by the name of the file that the authors save each in."""
    run: Callable[[Image], Tensor]
    black: float = 0
    """The value of black in the output. White is 1."""


def tensor(image: Image) -> Tensor:
    return torch.from_numpy(image).to(resolve_device("auto")).permute(2, 0, 1).contiguous()[None] / 255


def usuir() -> Peer:
    network = import_module("net.net").net()
    return Peer({"UIEBD_final": network}, lambda image: network.image_net(tensor(image)))


def tfuie() -> Peer:
    # It imports a detector that is not in the repository, and that only training uses.
    sys.modules["models.base_model"] = MagicMock()
    code = import_module("models.DenseNet")
    encoder, decoder = code.Encoder_A(), code.Generator_B()
    files = {"latest_net_E_A": encoder, "latest_net_G_B": decoder}
    return Peer(files, lambda image: decoder(encoder(2 * tensor(image) - 1)), black=-1)


def mobileie() -> Peer:
    network = import_module("model.lle").MobileIELLENetS(12)
    return Peer({"uieb_best_slim": network}, lambda image: network(tensor(image)))


def nu2net() -> Peer:
    network = import_module("all_model.NU2Net.model").NU2Net()
    return Peer({"NU2Net_ckpt": network}, lambda image: network(tensor(image)))


def tacl() -> Peer:
    code = import_module("models.networks")
    network = code.ResnetGenerator(3, 3, norm_layer=code.get_norm_layer("instance"), n_blocks=9)
    return Peer({"latest_net_G_A": network}, lambda image: network(2 * tensor(image) - 1), black=-1)


def semi_uir() -> Peer:
    from torchvision.ops import deform_conv2d

    def deform(maps: Tensor, offsets: Tensor, mask: Tensor, weight: Tensor, *_: Any) -> Tensor:
        return deform_conv2d(maps, offsets, weight, padding=(1, 1), mask=mask)

    # MMCV's own has to be compiled.
    sys.modules["mmcv.ops"] = SimpleNamespace(modulated_deform_conv2d=deform)
    network = import_module("model").AIMnet()
    # Their script would go on to convert a folder, so only its function is defined.
    script = ast.parse(Path(sys.path[0], "estimate_illumination.py").read_bytes())
    names = {"np": np, "cv2": cv2}
    exec(ast.unparse(next(node for node in script.body if isinstance(node, ast.FunctionDef))), names)

    def run(image: Image) -> Tensor:
        torch.manual_seed(0)
        # Their attention leaves the order of equal hashes to the sort, which differs between processors.
        with patch.object(Tensor, "sort", lambda values, dim: torch.sort(values, dim=dim, stable=True)):
            return network(tensor(image), tensor(names["luminance_estimation"](image)))[0]

    return Peer({"model": network}, run)


def ccmsr() -> Peer:
    network = import_module("models.CCMSRNet").UNet(3, 3, img_size=256)
    return Peer({"latest": network}, lambda image: network(tensor(image))[1])


def autoenh() -> Peer:
    # Their code imports this module, which it neither has nor uses.
    sys.modules["underwater_model.vit"] = MagicMock()
    network, path = (
        import_module("underwater_model.model_SPOS").Water(48),
        [2, 5, 5, 4, 0, 8, 8, 1, 2, 5, 5, 1],
    )

    def run(image: Image) -> Tensor:
        return network(tensor(image), tensor(cv2.cvtColor(image, cv2.COLOR_RGB2LAB)), path)[0]

    return Peer({"200000": network}, run)


def fa_plus() -> Peer:
    network = import_module("archs.FIVE_APLUS").FIVE_APLUSNet()
    return Peer({"FAPlusNet-alpha-0.1": network}, lambda image: network(tensor(image))[0])


def deep_wavenet() -> Peer:
    network = import_module("uie_uieb.models").CC_Module()
    return Peer({"netG_295": network}, lambda image: network(tensor(image)))


def funie_gan() -> Peer:
    network = import_module("PyTorch.nets.funiegan").GeneratorFunieGAN()

    def run(image: Image) -> Tensor:
        height, width = image.shape[:2]
        padded = cv2.copyMakeBorder(image, 0, -height % 32, 0, -width % 32, cv2.BORDER_REFLECT_101)
        return network(2 * tensor(padded) - 1)[:, :, :height, :width]

    return Peer({"funie_generator": network}, run, black=-1)


def water_net() -> Peer:
    network, prepare = import_module("waternet.net").WaterNet(), import_module("waternet.data").transform

    def run(image: Image) -> Tensor:
        balanced, brightened, equalised = prepare(image)
        return network(*map(tensor, (image, balanced, equalised, brightened)))

    return Peer({"waternet": network}, run)


PEERS = {
    "usuir": ("USUIR", usuir),
    "tfuie": ("TFUIE", tfuie),
    "mobileie": ("MobileIE", mobileie),
    "nu2net": ("UnderwaterRanker", nu2net),
    "tacl": ("TACL", tacl),
    "semi-uir": ("Semi-UIR", semi_uir),
    "ccmsr": ("CCMSRNet", ccmsr),
    "autoenh": ("autoEnhancer", autoenh),
    "fa-plus": ("FiveAPlus-Network", fa_plus),
    "deep-wavenet": ("Deep-WaveNet-Underwater-Image-Restoration", deep_wavenet),
    "funie-gan": ("FUnIE-GAN", funie_gan),
    "water-net": ("waternet", water_net),
}


def load_peer(load: Callable[[], Peer], checkout: Path) -> Peer:
    sys.path.insert(0, str(checkout))
    sys.dont_write_bytecode = True
    torch.manual_seed(0)
    with warnings.catch_warnings(action="ignore"):
        peer = load()
    for network in peer.files.values():
        network.eval().to(resolve_device("auto"))
    return peer


def load_ours(name: str, peer: Peer) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        for stem, network in peer.files.items():
            torch.save(network.state_dict(), Path(folder, f"{stem}.pth"))
        return configure(registry.find("enhancer", name), {"weights": folder}).function()


@torch.no_grad()
def compare(name: str, checkout: Path, inputs: Inputs) -> Figure:
    torch.set_num_threads(1)
    on_gpu = torch.cuda.is_available()
    images = inputs.photographs(12, (640, 480)) if on_gpu else inputs.photographs(3, SIZE)
    peer = load_peer(PEERS[name][1], checkout)
    ours = load_ours(name, peer)

    def theirs(image: Image) -> Image:
        values = peer.run(image)[0].permute(1, 2, 0).cpu().numpy()
        return (255 * ((values - peer.black) / (1 - peer.black)).clip(0, 1)).astype(np.uint8)

    # A small image, to compile and load kernels.
    corner = images[0][:128, :128].copy()
    with exact_inference():
        difference = (ours.forward([corner]) - peer.run(corner)).abs().max()

    def in_turns(tf32: bool) -> tuple[float, str]:
        """So that a busy spell of the machine falls on both."""
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=tf32):
            times = [[seconds_each(enhance, [image]) for enhance in (theirs, ours)] for image in images]
        before, after = (1000 * median(each) for each in zip(*times, strict=True))
        return median(their / our for their, our in times), f"{after:,.1f} ms against {before:,.1f}"

    ratio, remark = in_turns(ours.tf32)
    remark += f"; outputs differ by {difference:.0e}"
    if on_gpu:
        remark += "; both in TF32" if ours.tf32 else f"; with theirs in TF32, {in_turns(True)[1]}"
    return Figure(f"{name}, against its authors", ratio, "x", remark, at_least=1 if on_gpu else 2)


def figures(inputs: Inputs) -> Iterator[Figure]:
    for name, (repository, _) in PEERS.items():
        if checkout := inputs.peer(repository):
            # The checkouts use the same names for their modules.
            yield in_new_process(compare, name, checkout, inputs)
