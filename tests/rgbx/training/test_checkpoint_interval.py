from types import SimpleNamespace

import pytest

from rgbx.training import checkpoints
from tests.tiny import MemoryStore


@pytest.mark.parametrize(
    ("cost", "expected"), [(0, [5, 10, 15, 20, 27, 36]), (1, [5, 105, 205]), (9, [5, 305])]
)
def test_checkpoints_thin_out_with_time_and_with_their_cost(monkeypatch, cost, expected):
    clock, store, times = SimpleNamespace(now=0), MemoryStore(), []
    monkeypatch.setattr(checkpoints, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(checkpoints, "pack", lambda _: setattr(clock, "now", clock.now + cost))
    keeper = checkpoints.CheckpointSaver(store, 300, print)
    while len(times) < len(expected):
        clock.now += 1
        if keeper.due():
            times.append(clock.now - cost * len(times))
            keeper.save(len(times), {})
            keeper.wait()
    assert times == expected
