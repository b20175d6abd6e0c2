"""The slim LRFNet beside the paper's, on each backend: python -m benchmarks.slim"""

import statistics
from functools import partial

from rgbx.base.hardware import choose_device
from rgbx.base.timing import interleaved
from rgbx.bench.compare import hardware
from rgbx.bench.workload import USUAL_SIZE, Workload
from rgbx.evaluation.cost import cost
from rgbx.inference.loading import BACKENDS, segmenter_for

SECONDS = 12


def main() -> None:
    device = choose_device("auto")
    workloads = [Workload.untrained("lrfnet", slim=slim) for slim in (False, True)]
    print(
        hardware(device), *(cost(workload.config, USUAL_SIZE) for workload in workloads), sep="\n"
    )
    for backend in BACKENDS:
        calls = {
            number: partial(segmenter_for(*workload, device, backend).predict, *workload.scene())
            for number, workload in enumerate(workloads)
        }
        paper, slim = map(statistics.median, interleaved(calls, SECONDS).values())
        print(f"{backend}: paper {paper:.1f} ms, slim {slim:.1f} ms, {paper / slim:.2f}x")


if __name__ == "__main__":
    main()
