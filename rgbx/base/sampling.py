"""Even samples of a sequence."""


def spread(frames: int, wanted: int | None) -> list[int]:
    """That many positions, evenly spread over so many frames. None: all."""
    wanted = frames if wanted is None else min(wanted, frames)
    return [i * frames // wanted for i in range(wanted)]
