"""How protocols, metrics, numbers and names are written, in every output."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

NOTHING = "n/a"


class ProtocolWords(NamedTuple):
    question: str
    method: str


PROTOCOLS = {
    "retrain": ProtocolWords(
        "Should my pipeline enhance?", "A model is trained and tested on each enhancer's images."
    ),
    "frozen": ProtocolWords(
        "Can I put an enhancer before the model I have?",
        "A model trained on raw images is tested, unchanged, on each enhancer's images.",
    ),
    "finetune": ProtocolWords(
        "Can I adapt the model I have?",
        "A model trained on raw images is briefly trained on each enhancer's images, and tested on them.",
    ),
    "mixed": ProtocolWords(
        "Does enhancement help as augmentation?",
        "A model is trained on raw and enhanced images together, and tested on raw ones.",
    ),
}

STRATEGIES = {
    "raw": "Raw everywhere",
    "best-single": "Best single enhancer",
    "upper-bound": "Best per image, with hindsight",
    "held-out-seeds": "Best per image, by other seeds",
    "selector": "Selector, cross-validated",
}

CLASS_KINDS = {"miou": "iou", "map": "ap", "mask_map": "mask_ap", "suim_iou": "suim_iou", "suim_f": "suim_f"}
"""The per-class metric of which each overall one is the mean."""

_METRICS = {
    "miou": "mIoU",
    "iou": "IoU",
    "dice": "Dice",
    "ap": "AP",
    "map": "mAP",
    "map50": "mAP50",
    "map75": "mAP75",
    "map_s": "mAP small",
    "map_m": "mAP medium",
    "map_l": "mAP large",
    "suim_iou": "SUIM IoU",
    "suim_f": "SUIM F-score",
    "dtiuie_miou": "DTI-UIE mIoU",
    "dtiuie_dice": "DTI-UIE Dice",
    "q_index": "Q-index",
    "entropy": "Entropy",
} | {name: name.upper() for name in ("uiqm", "uciqe", "ccf", "psnr", "ssim")}


def protocol_line(protocol: str) -> str:
    return f"The {protocol} protocol asks: {PROTOCOLS[protocol].question}"


def metric_label(metric: str) -> str:
    """`mask_map50` as "mask mAP50", and `uiqm:funie` as "UIQM (funie)"."""
    name, _, variant = metric.partition(":")
    plain = name.removeprefix("mask_")
    if plain not in _METRICS:
        return metric
    return ("" if plain == name else "mask ") + _METRICS[plain] + (f" ({variant})" if variant else "")


def number(value: float, spec: str = ".2f") -> str:
    return NOTHING if math.isnan(value) else format(value, spec)


def percent(fraction: float) -> str:
    return number(100 * fraction)


def points(difference: float) -> str:
    return number(100 * difference, "+.2f")


def spread(mean: float, std: float, spec: str = ".2f") -> str:
    return number(mean, spec) + ("" if math.isnan(std) else f" ± {std:{spec}}")


def interval(low: float, high: float, scale: float = 100, spec: str = "+.2f") -> str:
    return "" if math.isnan(low) else f"[{scale * low:{spec}}, {scale * high:{spec}}]"


def settle_with(row: Mapping[str, Any]) -> str:
    """The study that would decide an unclear row of the leaderboard, such as `8 seeds`."""
    seeds, units = row["settle_seeds"], row["settle_units"]
    more = [counted(int(seeds), "seed")] if seeds > row["paired_seeds"] else []
    return listed([*more, f"{int(units):,} test images or groups"] if units > row["units"] else more or [""])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def printable(text: str) -> str:
    """One line, with control characters spelt out so that they cannot drive a terminal."""
    spaced = re.sub(r"[\t\n\r\u2028\u2029]+", " ", text)
    return "".join(spelt(each) if unicodedata.category(each) in {"Cc", "Cs"} else each for each in spaced)


def spelt(character: str) -> str:
    return f"[U+{ord(character):04X}]"
