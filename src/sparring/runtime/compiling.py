"""How long this process has spent on compiling, which a first run does and later ones do not."""

_seconds = 0.0


def seconds_compiling() -> float:
    return _seconds


def add_compiling(seconds: float) -> None:
    global _seconds
    _seconds += seconds
