"""One side-by-side measurement, and its table."""

from typing import NamedTuple

import numpy as np
import torch

from rgbx.base.parallel import processor
from rgbx.base.tables import as_markdown
from rgbx.base.timing import interleaved
from rgbx.bench.runtimes import PLAIN, Runtimes
from rgbx.bench.workload import Workload

HEADINGS = (
    "Runtime",
    "Network, ms",
    "99th percentile",
    "Array to mask, ms",
    "99th percentile",
    "Calls",
    "Over plain",
    "Pixels equal",
)


class Timing(NamedTuple):
    runtime: str
    network_ms: float
    network_p99_ms: float
    mask_ms: float
    mask_p99_ms: float
    calls: int
    speedup: float
    pixels_equal: float

    def cells(self) -> list[str]:
        times = (f"{ms:.{2 if ms < 10 else 1}f}" for ms in self[1:5])
        return [
            self.runtime,
            *times,
            str(self.calls),
            f"{self.speedup:.2f}x",
            f"{self.pixels_equal:.2f}%",
        ]


def compare(
    workload: Workload,
    pair: tuple[np.ndarray, np.ndarray],
    device: torch.device,
    seconds: float,
    stock_compiled: bool = True,
) -> list[Timing]:
    runtimes = Runtimes(workload, *pair, device)
    stock, own = list(runtimes.stock(stock_compiled)), list(runtimes.own())
    masks = {c.name: workload.config.labels.to_ids(c.whole().astype(np.uint8)) for c in stock}
    masks |= {runtime.name: runtime.whole() for runtime in own}
    times = interleaved(
        {(c.name, part): getattr(c, part) for c in stock + own for part in ("network", "whole")},
        seconds,
    )
    spans = {key: np.percentile(values, [50, 99]).tolist() for key, values in times.items()}
    return [
        Timing(
            name,
            spans[name, "network"][0],
            spans[name, "network"][1],
            spans[name, "whole"][0],
            spans[name, "whole"][1],
            calls=len(times[name, "whole"]),
            speedup=spans[PLAIN, "whole"][0] / spans[name, "whole"][0],
            pixels_equal=100 * float(np.mean(mask == masks[PLAIN])),
        )
        for name, mask in masks.items()
    ]


def table(rows: list[Timing]) -> str:
    return as_markdown([HEADINGS, *(row.cells() for row in rows)])


def hardware(device: torch.device) -> str:
    card = [torch.cuda.get_device_name(device)] if device.type == "cuda" else []
    kernels = torch.backends.cpu.get_cpu_capability()
    return ", ".join([*card, f"{processor()} ({kernels})", f"PyTorch {torch.__version__}"])
