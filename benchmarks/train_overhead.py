"""What DVC, Ray, MLflow and checkpoints add to a training: python -m benchmarks.train_overhead

The `paper` step of `benchmarks.train` runs under `dvc repro` for about `--minutes`. The library
alone, with no checkpoints, runs the same epochs before and after.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.training_case import CLASSES, prepared, write_frames, written
from pipeline.params import as_yaml
from pipeline.record import RunRecord
from rgbx.bench.compare import hardware
from rgbx.hardware import choose_device
from rgbx.training.loop import Training

FRAMES, LIBRARY_EPOCHS = 24, 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="lrfnet", choices=CLASSES)
    parser.add_argument("--minutes", type=float, default=15)
    options, device = parser.parse_args(), choose_device("auto")
    model, stage = (
        options.model,
        {"lrfnet": "lrfnet_retrain", "glpnet": "glpnet_train"}[options.model],
    )
    print(hardware(device))
    with tempfile.TemporaryDirectory() as folder:
        raw, shards, project = (Path(folder, name) for name in ("raw", "shards", "project"))
        write_frames(raw, FRAMES)
        settings = written(model, raw, "paper", device.type == "cuda")
        training = Training(prepared(settings, shards), shards, device)

        def library_rates() -> list[float]:
            epochs = [training.train_epoch(1, lambda _: None) for _ in range(1 + LIBRARY_EPOCHS)]
            return [epoch["frames_per_second"] for epoch in epochs[1:]]

        def repro(target: str) -> float:
            started = time.monotonic()
            subprocess.run(["dvc", "repro", target], cwd=project, check=True, capture_output=True)
            return time.monotonic() - started

        before = library_rates()
        settings["train"]["epochs"] = max(
            1, round(60 * options.minutes * statistics.mean(before) / FRAMES)
        )
        settings |= {"pretrain": {"epochs": 1}} if model == "lrfnet" else {}
        subprocess.run(["rgbx", "init", project], check=True, capture_output=True)
        selected = {name: ["timed"] * (name == model) for name in CLASSES}
        params = {"selected": selected, "experiments": {"timed": settings}}
        (project / "params.yaml").write_text(as_yaml(params))
        repro("lrfnet_mean_weights" if model == "lrfnet" else "glpnet_prepare")
        seconds = repro(stage)
        history = RunRecord.read(project / "results/timed/run.json").history
        after = library_rates()
    frames, library = len(history) * FRAMES, statistics.harmonic_mean(before + after)
    in_epochs = sum(FRAMES / epoch["frames_per_second"] for epoch in history)
    rates = (f"{statistics.harmonic_mean(side):.2f}" for side in (before, after))
    print(f"{model}, frames a second. The library: {' before, and '.join(rates)} after.")
    print(f"dvc repro: {frames / seconds:.2f}, and {frames / in_epochs:.2f} within its epochs.")
    print(f"It took {seconds:.0f} s, of which {seconds - in_epochs:.0f} s lay outside the epochs.")
    print(f"It adds {seconds * library / frames - 1:.1%}.")


if __name__ == "__main__":
    main()
