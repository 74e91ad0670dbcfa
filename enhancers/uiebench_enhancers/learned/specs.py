"""The learned baselines as the registry sees them."""

from collections.abc import Sequence
from dataclasses import replace

from uiebench.spec import Download, Fidelity, Spec

_NO_LICENCE = "The repository has no licence, so it grants no rights: ask its authors."


def _baseline(
    name: str, code: str, summary: str, fidelity: Fidelity, weights: str | Sequence[Download]
) -> Spec:
    """`weights` are its downloads, or else a sentence on where to get them."""
    spec = Spec("enhancer", name, f"uiebench_enhancers.learned.{code}", summary, fidelity=fidelity)
    if isinstance(weights, str):
        return replace(spec, weights_source=weights)
    return replace(spec, downloads=tuple(weights), weights_source="Without `weights`, they are downloaded.")


def _in_git(
    repository: str, commit: str, terms: str, digests: dict[str, str], folder: str = ""
) -> list[Download]:
    return [
        Download(
            folder + path.rpartition("/")[2],
            f"https://raw.githubusercontent.com/{repository}/{commit}/{path}",
            digest,
            terms,
        )
        for path, digest in digests.items()
    ]


def _on_released_weights(departures: str = "") -> Fidelity:
    basis = "Within 1e-4 of the authors' network with their released weights, on two photographs."
    return Fidelity("verified", f"{basis} {departures}".strip())


def _on_seeded_weights(departures: str = "") -> Fidelity:
    basis = "Within 1e-4 of the authors' network on seeded weights. It has never run with released ones."
    return Fidelity("verified", f"{basis} {departures}".strip())


SPECS = [
    _baseline(
        "usuir",
        "usuir:Usuir",
        "USUIR: five convolutions, trained without references to separate the scene from the water.",
        _on_released_weights(),
        _in_git(
            "zhenqifu/USUIR",
            "33683d54bb0c7617e584546257f1bdd73630aa41",
            _NO_LICENCE,
            {"final_weight/UIEBD_final.pth": "git:f0c9716ee809f2611fba0cbe19f4673dcd6d7b3c"},
        ),
    ),
    _baseline(
        "tfuie",
        "tfuie:Tfuie",
        "TFUIE: a U-shaped network of dense blocks, trained to help downstream tasks.",
        _on_released_weights("Sides are padded to multiples of 16."),
        _in_git(
            "gemyumeng/TFUIE",
            "ea4300f051a81f62748b5ebe1741e0dac8e217e1",
            "The BSD-style licence of CycleGAN.",
            {
                "checkpoints/latest_net_E_A.pth": "git:fe734b56fe4d57f21e85f625da688fd850e51dff",
                "checkpoints/latest_net_G_B.pth": "git:71b2487eb7d16427157944a46838495272ebf4bc",
            },
            folder="tfuie/",
        ),
    ),
    _baseline(
        "mobileie",
        "mobileie:MobileIe",
        "MobileIE: a network of 4,000 parameters, made for phones.",
        _on_released_weights("The code and the weights came from the copy at github.com/ndbao2002/MobileIE."),
        _in_git(
            "ndbao2002/MobileIE",
            "be82ace8d0f17c629faba47920a52233e331c493",
            "Apache-2.0.",
            {"pretrain/uieb_best_slim.pkl": "git:dca73d51da65017255cc265b92c2f2149efcbdef"},
        ),
    ),
    _baseline(
        "fa-plus",
        "fa_plus:FaPlus",
        "FA+Net: a network of 9,000 parameters that treats colour and detail apart.",
        _on_released_weights("Sides are padded to at least 128."),
        _in_git(
            "Owen718/FiveAPlus-Network",
            "c15e2234235ef4823ec6f5b28f0f1dfdf7173e87",
            _NO_LICENCE,
            {"model/FAPlusNet-alpha-0.1.pth": "git:a1f94e8cbbfa08b6fa73a0e6d83ed492a59a4d6c"},
        ),
    ),
    _baseline(
        "deep-wavenet",
        "deep_wavenet:DeepWaveNet",
        "Deep WaveNet: a branch for each colour, with wider kernels for light that travels further.",
        _on_released_weights(),
        _in_git(
            "pksvision/Deep-WaveNet-Underwater-Image-Restoration",
            "e6893b5782d22bb0ab0f58696fbc1ccda7f7b911",
            "CC BY-NC-ND 4.0, and for academic use only.",
            {"uie_uieb/ckpts/netG_295.pt": "git:93b97b130a8a9592d0ab55d8a837db40bcd1e5b0"},
        ),
    ),
    _baseline(
        "funie-gan",
        "funie_gan:FunieGan",
        "FUnIE-GAN: a U-shaped generator, trained adversarially on EUVP and made for robots.",
        _on_seeded_weights(
            "Sides are padded to multiples of 32, where the authors resize to 256x256 and stretch the result."
        ),
        _in_git(
            "xahidbuffon/FUnIE-GAN",
            "8f934c834c94e007b00866186b9ee624dc2b7b69",
            "MIT.",
            {"PyTorch/models/funie_generator.pth": "git:e8955f2139fc9593f4699cf32bee49c76268efde"},
        ),
    ),
    _baseline(
        "water-net",
        "water_net:WaterNet",
        "Water-Net: a learned blend of a white-balanced, an equalised and a brightened image.",
        _on_seeded_weights(
            "That network is the PyTorch port at github.com/tnwei/waternet, not their TensorFlow code."
        ),
        [
            Download(
                "waternet_exported_state_dict-daa0ee.pt",
                "https://www.dropbox.com/s/j8ida1d86hy5tm4/waternet_exported_state_dict-daa0ee.pt?dl=1",
                "sha256:daa0eeb74271c402b6772843a61dc751fcb243553e6650891285ad29ce7c7bc9",
                "The port that publishes them is MIT. The authors' own repository has no licence.",
            )
        ],
    ),
    _baseline(
        "nu2net",
        "nu2net:Nu2Net",
        "NU2Net: a U-shaped network, trained with a learned ranker of underwater quality.",
        _on_seeded_weights(
            "Sides are padded to multiples of 8, where the authors resize to multiples of 16."
        ),
        "Take NU2Net_ckpt.pth from https://drive.google.com/drive/folders/1foW7uXG0GfdGzIDQEhXA82PJryGRQ3aM, "
        "the link at https://github.com/RQ-Wu/UnderwaterRanker (CC BY-NC 4.0).",
    ),
    _baseline(
        "tacl",
        "tacl:Tacl",
        "TACL: a residual generator, trained adversarially and with a detector's feedback.",
        _on_seeded_weights("Sides are padded to multiples of 4, where the authors resize."),
        "Take latest_net_G_A.pth from https://drive.google.com/file/d/1VEx7CR0iFJNesCS_Ci98CEAaFhhzsela, "
        "the link at https://github.com/Jzy2017/TACL. "
        f"{_NO_LICENCE}",
    ),
    _baseline(
        "semi-uir",
        "semi_uir:SemiUir",
        "Semi-UIR: a multi-scale network guided by illumination, trained on labelled and unlabelled images.",
        _on_seeded_weights(
            "Its random hashing is seeded and equal hashes keep their order, on both sides of that "
            "comparison. There, torchvision's deformable convolution stood in for MMCV's."
        ),
        _in_git(
            "Huang-ShiRui/Semi-UIR",
            "14eb75d78a405cdc1f259a5ccc84dc90a63e8c13",
            _NO_LICENCE,
            {"pretrained/model.pth": "git:0e7cbc91e67abf4d86bfaeb334a6c7f77e93efb6"},
        ),
    ),
    _baseline(
        "ccmsr",
        "ccmsr:Ccmsr",
        "CCMSR-Net: learned colour correction, then a learned merge of Retinex at three scales.",
        _on_seeded_weights(),
        "No release is known: ask the authors, or train with https://github.com/INDTLab/CCMSRNet. "
        f"{_NO_LICENCE}",
    ),
    _baseline(
        "autoenh",
        "autoenh:AutoEnh",
        "AutoEnh: a U-shaped network of transformer blocks on RGB and Lab, found by architecture search.",
        _on_seeded_weights(),
        "Take the .pth file from https://drive.google.com/drive/folders/10dJI5Pb5NMYhCg0ffZKlTExut-_PQsVf, "
        "the link at https://github.com/piggy2009/autoEnhancer. "
        f"{_NO_LICENCE}",
    ),
]
