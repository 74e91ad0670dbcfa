"""DTI-UIE as the registry sees it."""

from uiebench.spec import Fidelity, Spec

_WEIGHTS_SOURCE = (
    "Train your own with `uiebench train dti-uie` or with `train: {references: DIR}` in a suite, or take the "
    "authors' checkpoint from https://pan.baidu.com/s/1A3nXzvM7dLWm6OxAeIHWgw?pwd=nkbi, the link at "
    "https://github.com/oucailab/DTIUIE (CC BY-NC 4.0)."
)

SPECS = [
    Spec(
        "enhancer",
        "dti-uie",
        "uiebench_enhancers.dtiuie.enhancer:DtiUie",
        "A two-branch network that is guided by a segmenter's features and trained for downstream tasks.",
        fidelity=Fidelity(
            "verified",
            "Within 1e-4 of the authors' network, in both of its layouts, on generated weights. Their "
            "released checkpoint has never been run, and images keep their own size where the authors "
            "resize to 256x256.",
        ),
        weights_source=_WEIGHTS_SOURCE,
        trainer="uiebench_enhancers.dtiuie.training:fit",
        prefetch="uiebench_enhancers.dtiuie.task_network:prefetch",
    )
]
