"""What this machine's processor is good at, found without importing torch."""

from functools import cache
from typing import Literal


@cache
def fastest_dtype(device: str) -> Literal["bfloat16", "float32"]:
    """For a transformer's forward pass. Without instructions for it, bfloat16 is several times slower."""
    from llvmlite.binding import get_host_cpu_features

    has = get_host_cpu_features()
    return "bfloat16" if device == "cpu" and (has.get("avx512bf16") or has.get("amx-bf16")) else "float32"
