"""Small phrases that the window, the commands and the exports share."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(probability: float) -> str:
    """Rounded down, so that it agrees with a threshold; never 0% or 100%, since no model is certain."""
    return "<1%" if probability < 0.01 else f"{min(int(probability * 100 + 1e-9), 99)}%"
