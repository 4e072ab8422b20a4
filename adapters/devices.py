"""Names of devices: a kind, and after a colon its number, as in cuda:1."""

from refbench.adapters.backend import Unsupported


def kind_and_number(device: str) -> tuple[str, int]:
    kind, _, number = device.partition(":")
    return kind, int(number or 0)


def require_tf32(capability: float) -> None:
    """`capability` is NVIDIA's, and 0 for other devices, which would compute in float32 without saying so."""
    if capability < 8:
        raise Unsupported("TF32 needs an NVIDIA GPU of compute capability 8 or more")
