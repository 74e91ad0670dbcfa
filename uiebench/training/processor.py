"""What this machine's processor is good at, found without importing torch."""

from functools import cache

from uiebench.options import Dtype


def settled_dtype(dtype: Dtype, device: str) -> Dtype:
    """Without instructions for it, bfloat16 is several times slower."""
    if dtype != "auto":
        return dtype
    return "bfloat16" if device == "cpu" and has_bfloat16() else "float32"


@cache
def has_bfloat16() -> bool:
    from llvmlite.binding import get_host_cpu_features

    has = get_host_cpu_features()
    return bool(has.get("avx512bf16") or has.get("amx-bf16"))
