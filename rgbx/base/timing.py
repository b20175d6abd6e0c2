"""Timing calls that return only when their result is there."""

import statistics
import time
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

Key = TypeVar("Key", bound=Hashable)

WARM_UP_CALLS, TIMED_CALLS = 3, 21
TURN_SECONDS, LEAST_ROUNDS = 0.3, 5


def median_ms(call: Callable[..., object], *arguments: Any) -> float:
    times = [_ms(call, *arguments) for _ in range(WARM_UP_CALLS + TIMED_CALLS)]
    return statistics.median(times[WARM_UP_CALLS:])


def interleaved(
    calls: Mapping[Key, Callable[[], object]], seconds: float
) -> dict[Key, list[float]]:
    """Milliseconds of each call. They take turns, so that all meet the same disturbances."""
    for call in calls.values():
        call()
    times: dict[Key, list[float]] = {key: [] for key in calls}
    deadline, rounds = time.monotonic() + seconds, 0
    while rounds < LEAST_ROUNDS or time.monotonic() < deadline:
        for key, call in calls.items():
            call()  # untimed: the last runtime's data fill the caches, and its threads still spin
            turn_ends = time.monotonic() + min(TURN_SECONDS, seconds / len(calls) / LEAST_ROUNDS)
            times[key].append(_ms(call))
            while time.monotonic() < turn_ends:
                times[key].append(_ms(call))
        rounds += 1
    return times


def _ms(call: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    call(*arguments)
    return 1000 * (time.perf_counter() - started)
