"""Figures as people read them. Rounding never turns some into none, or most into all."""


def percent(share: float, *, signed: bool = False) -> str:
    """0.25 gives 25.0%, and 0.9998 gives 99.98%."""
    sign = "+" if signed and share else ""
    texts = (f"{share:{sign}.{places}%}" for places in range(1, 16))
    return next((t for t in texts if float(t[:-1]) not in {0, 100} - {100 * share}), "0.0%")
