"""When a training reports its progress: every few seconds, and at the same step on all workers."""

import math
import time

import torch
import torch.distributed as distributed

SECONDS_BETWEEN_REPORTS = 2


class ReportTimer:
    """It counts steps, by the first worker's rate, since clocks would disagree."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._since = device, time.monotonic()
        self._steps, self._interval = 0, 1

    def due_after_step(self) -> bool:
        self._steps += 1
        if self._steps < self._interval:
            return False
        now = time.monotonic()
        interval = math.ceil(SECONDS_BETWEEN_REPORTS * self._steps / max(now - self._since, 1e-3))
        if distributed.is_initialized():
            agreed = torch.tensor(interval, device=self._device)
            distributed.broadcast(agreed, 0)
            interval = int(agreed)
        self._steps, self._interval, self._since = 0, interval, now
        return True
