"""Reading the checkpoints that mmengine writes."""

_BESIDE_THE_WEIGHTS = (
    "mmengine.logging.history_buffer.HistoryBuffer",
    "builtins.getattr",
    "numpy.ndarray",
    "numpy.dtype",
    *(f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("_reconstruct", "scalar")),
)


class _Ignored:
    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


LOGS = [(_Ignored, name) for name in _BESIDE_THE_WEIGHTS]
"""mmengine pickles its training log with the weights. Given these, torch does not build those objects."""
