"""The slim LRFNet beside the paper's, on each runtime: python -m benchmarks.slim"""

import statistics
from functools import partial

from rgbx.bench.compare import hardware
from rgbx.bench.subject import USUAL_SIZE, Subject
from rgbx.bench.timing import interleaved
from rgbx.evaluation.cost import cost
from rgbx.hardware import choose_device
from rgbx.inference.runtimes import RUNTIMES, segmenter_for

SECONDS = 12


def main() -> None:
    device = choose_device("auto")
    subjects = [Subject.untrained("lrfnet", slim=slim) for slim in (False, True)]
    print(hardware(device), *(cost(subject.config, USUAL_SIZE) for subject in subjects), sep="\n")
    for runtime in RUNTIMES:
        calls = {
            number: partial(segmenter_for(*subject, device, runtime).predict, *subject.scene())
            for number, subject in enumerate(subjects)
        }
        paper, slim = map(statistics.median, interleaved(calls, SECONDS).values())
        print(f"{runtime}: paper {paper:.1f} ms, slim {slim:.1f} ms, {paper / slim:.2f}x")


if __name__ == "__main__":
    main()
