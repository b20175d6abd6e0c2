"""The papers' networks beside plain PyTorch and the stock runtimes: python -m benchmarks.inference

The weights are random and the frames generated. It needs neither Ray nor the network.
"""

import time

from rgbx.base.hardware import choose_device
from rgbx.bench.compare import compare, hardware, table
from rgbx.bench.workload import Workload

CASES = (("lrfnet", (480, 640)), ("glpnet", (480, 640)), ("lrfnet", (640, 1280)))
SECONDS = {"cpu": 60, "cuda": 8}


def main() -> None:
    device = choose_device("auto")
    print(hardware(device))
    for number, (model, size) in enumerate(CASES):
        started, workload = time.monotonic(), Workload.untrained(model)
        # Compiling every case twice would not fit into eight minutes.
        rows = compare(workload, workload.scene(size), device, SECONDS[device.type], number == 0)
        title = f"{model}, {size[0]}x{size[1]}, measured in {time.monotonic() - started:.0f} s"
        print(f"\n{title}\n\n{table(rows)}", flush=True)


if __name__ == "__main__":
    main()
