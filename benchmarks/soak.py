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

EXPERIMENTS = ("demo_lrfnet", "demo_glpnet")
VICTIMS = ("RayTrainWorker", "raylet/raylet", "dvc", "everything", "Ctrl-C")
SECONDS_BEFORE_A_KILL = (1, 30)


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


def disturb(project: Path, kills: int, seed: int) -> int:
    """Return the number of kills that were dealt before the pipeline ended."""
    chance, repro, dealt = random.Random(seed), start(project), 0
    while dealt < kills:
        deadline = time.monotonic() + chance.uniform(*SECONDS_BEFORE_A_KILL)
        while time.monotonic() < deadline and repro.poll() is None:
            time.sleep(0.05)
        if repro.poll() == 0:
            return dealt
        if repro.poll() is not None:
            repro = start(project)
            continue
        victim = next(
            victim for victim in chance.sample(VICTIMS, len(VICTIMS)) if strike(repro, victim)
        )
        dealt += 1
        stage = (project.parent / "log").read_text().rpartition("Running stage ")[2].split(":")[0]
        print(f"Kill {dealt}: {victim}, in {stage}", flush=True)
    if repro.wait() and start(project).wait():
        sys.exit((project.parent / "log").read_text()[-3000:])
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
    parser.add_argument("--epochs", type=int, default=24)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with tempfile.TemporaryDirectory() as folder:
        calm, stormy = (init(Path(folder, name), options.epochs) for name in ("calm", "stormy"))
        disturb(calm, 0, options.seed)
        dealt = disturb(stormy, options.kills, options.seed)
        expected, found = outcome(calm), outcome(stormy)
    for name in expected:
        verdict = "the same" if found[name] == expected[name] else "DIFFERENT"
        print(f"After {dealt} kills, {name}: {verdict}")
    if found != expected or dealt < options.kills:
        sys.exit("It failed." if found != expected else "It ended too soon. Raise --epochs.")


if __name__ == "__main__":
    main()
