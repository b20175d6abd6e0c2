"""Kill the demo at random moments, and compare with an undisturbed run: python -m benchmarks.soak

A kill takes a Ray Train worker, the node's raylet, DVC alone, or everything at once, or is Ctrl-C.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

import pipeline  # noqa: F401  (turns MLflow's telemetry off)

EXPERIMENTS = ("demo_lrfnet", "demo_glpnet", "demo_vitfuse")
VICTIMS = ("RayTrainWorker", "raylet/raylet", "dvc", "everything", "Ctrl-C")
SECONDS_TO_END = 60
LONGEST_LIFE = 1 / 4
"""The most that a start may run before it is killed, as a share of the undisturbed run."""


def init(folder: Path, epochs: int) -> Path:
    settings = (f"--set=train.epochs={epochs}", "--set=train.checkpoint_seconds=1")
    subprocess.run(["rgbx", "init", folder, *settings], check=True, capture_output=True)
    return folder


def start(project: Path) -> psutil.Popen:
    with (project.parent / "log").open("a") as log:
        return psutil.Popen(
            ["dvc", "repro"],
            cwd=project,
            stdout=log,
            stderr=log,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )


def log(project: Path) -> str:
    return (project.parent / "log").read_text(errors="replace")


def strike(repro: psutil.Popen, victim: str) -> bool:
    """Return whether there was such a process."""
    if victim == "Ctrl-C":
        os.killpg(repro.pid, signal.SIGINT)
        return True
    family, struck = [repro] if victim == "dvc" else [repro, *repro.children(recursive=True)], False
    for process in family:
        with suppress(psutil.Error):
            if victim in ("dvc", "everything") or victim in "".join(process.cmdline()[:1]):
                process.kill()
                struck = True
    return struck


def disturb(project: Path, kills: int, chance: random.Random, longest: float) -> int:
    """Return the number of kills that were dealt before the pipeline ended."""
    repro, dealt = start(project), 0
    while dealt < kills:
        deadline = time.monotonic() + chance.uniform(0, longest)
        while time.monotonic() < deadline and repro.poll() is None:
            time.sleep(0.05)
        if repro.poll() == 0:
            return dealt
        if repro.poll() is not None:
            sys.exit(f"It failed by itself:\n{log(project)[-3000:]}")
        victim = next(
            victim for victim in chance.sample(VICTIMS, len(VICTIMS)) if strike(repro, victim)
        )
        dealt += 1
        stage = log(project).rpartition("Running stage ")[2].split(":")[0]
        print(f"{victim}, in {stage}", flush=True)
        if victim != VICTIMS[0]:  # a worker is replaced by itself
            with suppress(psutil.TimeoutExpired):
                repro.wait(SECONDS_TO_END)
            if repro.poll() is not None:
                repro = start(project)
    if repro.wait():
        sys.exit(log(project)[-3000:])
    return dealt


def outcome(project: Path) -> dict[str, object]:
    import mlflow

    uri = f"sqlite:///{project / 'mlflow.db'}"
    client = mlflow.MlflowClient(uri, uri)
    runs = [
        (
            run.info.run_name,
            run.info.status,
            sorted((m.step, m.value) for m in client.get_metric_history(run.info.run_id, "loss")),
        )
        for run in client.search_runs(["1"])
    ]
    weights = [
        (project / "results" / name / "model/model.safetensors").read_bytes()
        for name in EXPERIMENTS
    ]
    return {
        "weights": weights,
        "runs and curves": sorted(runs),
        "versions": len(client.search_model_versions()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    chance, left = random.Random(options.seed), options.kills
    with tempfile.TemporaryDirectory() as folder:
        calm, started = init(Path(folder, "calm"), options.epochs), time.monotonic()
        disturb(calm, 0, chance, 0)
        longest, expected = LONGEST_LIFE * (time.monotonic() - started), outcome(calm)
        while left:  # a project that ends before all kills are dealt is followed by another
            project = init(Path(tempfile.mkdtemp(dir=folder)), options.epochs)
            dealt = disturb(project, left, chance, longest)
            left, found = left - dealt, outcome(project)
            if different := [name for name in expected if found[name] != expected[name]]:
                sys.exit(f"After {dealt} kills these differ: {', '.join(different)}.")
            print(f"After {dealt} kills these are the same: {', '.join(expected)}.", flush=True)


if __name__ == "__main__":
    main()
