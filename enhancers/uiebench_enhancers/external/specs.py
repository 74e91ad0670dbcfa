"""The ways to run outside code, as the registry sees them."""

from uiebench.spec import OutsideSpec

_HERE = "uiebench_enhancers.external"
# Unlike a default in a signature, these are resolved against the suite file.
_BESIDE_THE_SUITE = "."

SPECS = [
    OutsideSpec(
        "enhancer",
        "command",
        f"{_HERE}.command:CommandEnhancer",
        "Any program, such as a MATLAB or Octave script, run on each file or on a folder.",
        defaults={"directory": _BESIDE_THE_SUITE},
        uses=f"{_HERE}.command:enhancer_uses",
    ),
    OutsideSpec(
        "metric",
        "command",
        f"{_HERE}.command:CommandMetric",
        "Any program that prints an image's score, such as NUIQ's MATLAB code.",
        defaults={"directory": _BESIDE_THE_SUITE},
        uses=f"{_HERE}.command:metric_uses",
    ),
    OutsideSpec(
        "enhancer",
        "torch",
        f"{_HERE}.torch_class:TorchClass",
        "A torch network from your own checkout.",
        defaults={"checkout": _BESIDE_THE_SUITE},
        uses=f"{_HERE}.checkout:uses",
        trainer=f"{_HERE}.torch_training:fit",
    ),
    OutsideSpec(
        "enhancer",
        "onnx",
        f"{_HERE}.onnx_file:OnnxFile",
        "An image-to-image network in an ONNX file.",
        extra="onnx",
        requires=("onnx", "onnxruntime"),
        uses=f"{_HERE}.onnx_data:uses",
    ),
]
