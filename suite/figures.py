"""Numbers as people read them."""

import math


def duration(seconds: float) -> str:
    units = ((1, "s"), (1e3, "ms"), (1e6, "µs"), (1e9, "ns"))
    scale, unit = next((each for each in units if seconds * each[0] >= 0.9995), units[-1])
    return f"{seconds * scale:.3g} {unit}" if seconds < 999 else f"{seconds:.0f} s"


def amount(value: float) -> str:
    """Three digits, with k, M or G."""
    power = sum(abs(value) >= 999.5 * 1000**step for step in range(4))
    return f"{value / 1000**power:.3g}" + ("", "k", "M", "G", "T")[power]


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB" if size >= 9.95e6 else f"{size / 1e6:.1f} MB"


def times(ratio: float) -> str:
    return (
        f"{ratio:,.0f}x"
        if ratio >= 9.95
        else f"{ratio:.1f}x"
        if ratio >= 1.95
        else f"{ratio:.2f}x"
        if ratio >= 0.1
        else f"{ratio:.2g}x"
    )


def number(value: float | None, digits: int = 3) -> str:
    return (
        ""
        if value is None
        else "∞"
        if math.isinf(value)
        else f"{value:.{digits}g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)
