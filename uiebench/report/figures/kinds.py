"""The kinds of figure: what each is called, how it is drawn, and how to read it."""

from typing import NamedTuple


class Kind(NamedTuple):
    title: str
    drawing: str
    """The module under `drawing`."""
    caption: str


_FILLED = "A marker is filled when its 95% interval excludes zero; an arrow means that the interval goes on."

KINDS = {
    "forest": Kind("Gain from enhancement", "intervals", f"Each enhancer's mean gain over raw. {_FILLED}"),
    "quality": Kind(
        "Image quality, mean ± std",
        "intervals",
        "Mean ± standard deviation over the tested images. The upright line is the mean of the raw images.",
    ),
    "q-index": Kind(
        "Q-index before and after",
        "violins",
        "The Q-index of the raw images, and how each enhancer changes it, image by image. The bar spans "
        "the middle half of the images, and the white tick is the median.",
    ),
    "correlation": Kind(
        "Image quality against task score",
        "scatter",
        "One point for the raw images and for each enhancer: its mean quality on the test images against its "
        "mean score. A correlation needs three points, and with few its 95% interval is wide.",
    ),
    "gain-by-quality": Kind(
        "Gain by raw quality",
        "scatter",
        "Test images in bins of equal size, the poorest on the left. If only poor images gain, a line "
        f"falls to the right. {_FILLED}",
    ),
    "selective": Kind(
        "Enhancing only some images",
        "intervals",
        "Picking each image's best enhancer with hindsight gains from noise alone, even when all are "
        "alike. Picking by other seeds shows how much of that repeats. The selector picks from the raw "
        f"image's quality, as could be done in use. {_FILLED}",
    ),
    "cost": Kind(
        "Cost against gain",
        "scatter",
        "The median time to enhance an image against the gain. Up and to the left is better.",
    ),
    "classes": Kind(
        "Gain by class",
        "heatmap",
        "Each class's change from raw. ▲ and ▼ mark intervals that exclude zero; with many classes, "
        "expect some by chance.",
    ),
    "errors": Kind(
        "Types of error", "heatmap", "The box AP50 that fixing one type of error alone would win, after TIDE."
    ),
    "shares": Kind(
        "Sources of the references", "bars", "The enhancer that won the vote on each training image."
    ),
    "bins": Kind(
        "One image from each Q-index bin",
        "mosaic",
        "Images chosen by a hash of their names, through every enhancer. Under each is its Q-index.",
    ),
    "sample": Kind("Sample images", "mosaic", "Chosen by a hash of their names, through every enhancer."),
    "predictions": Kind(
        "Predictions",
        "mosaic",
        "Test images chosen by a hash of their names, with one seed's predictions over the pixels that the "
        "model saw, and the score of that image alone.",
    ),
    "extremes": Kind(
        "Most helped and most hurt",
        "mosaic",
        "The largest gains and losses on single images, in points averaged over seeds, each shown with a "
        "seed that agrees in sign and is nearest that average. "
        "They are picked with hindsight and are not typical.",
    ),
    "sweep": Kind(
        "Gain against an option",
        "scatter",
        f"The difference from raw at each value of the option, on the tested images. {_FILLED}",
    ),
    "duplicates": Kind("Duplicates", "mosaic", "The first pairs that the audit took for the same picture."),
    "odd-masks": Kind("Repaired masks", "mosaic", "The first masks that needed a repair, as they were read."),
    "missed-labels": Kind(
        "Model-proposed labels",
        "mosaic",
        "The first proposals and their agreement, raw and with the enhancer that was surest of each.",
    ),
}
