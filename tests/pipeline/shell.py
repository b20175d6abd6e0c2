"""Running the installed product as its users do, and watching its processes."""

import os
import re
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import torch

import pipeline  # noqa: F401  (turns MLflow's telemetry off)
import rgbx
from pipeline.config.assignments import parse_assignments
from pipeline.config.yaml_files import as_yaml, for_editing, load_yaml
from rgbx.experiments.overrides import merge

HERE = Path(__file__).parent
CHECKOUT = HERE.parents[1]
LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1", "localhost"}
STORES = ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI")
"""MLflow exports these when a test connects, and later tests would find that test's models."""


def until(condition, seconds=150):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)
    return found


def stages_in(output):
    return re.findall(r"Running stage '(.*)'", output)


class Command:
    """In a process group of its own. Its descendants are known by a mark in their environment."""

    def __init__(self, command, folder, environment, logs):
        self.mark = uuid.uuid4().hex
        self.log = logs / f"{self.mark}.log"
        with self.log.open("w") as output:
            self.process = subprocess.Popen(
                command,
                shell=True,
                cwd=folder,
                env=environment | {"TEST_MARK": self.mark},
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def family(self, title=""):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = process.environ().get("TEST_MARK") == self.mark
                if ours and title in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def wait_for(self, condition):
        def met():
            ended = self.process.poll() is not None
            found = condition in self.output if isinstance(condition, str) else condition()
            assert found or not ended, self.output
            return found

        return until(met)

    def kill(self):
        while family := self.family():
            for process in family:
                with suppress(psutil.Error):
                    process.kill()
        self.process.wait()

    def ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)
        self.process.wait(60)


class Shell:
    """Runs commands in a folder, with the wheel's copy of rgbx first on the path."""

    def __init__(self, folder, site):
        self.folder, self.site, self.listened = folder, site, set()
        self.environment = os.environ | {
            "PATH": os.pathsep.join(
                [str(site / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
            ),
            "PYTHONPATH": os.pathsep.join([str(site), str(HERE / "guard")]),
            "SPT_NOENV": "1",  # or Ray's process titles overwrite the environment
            "ADDRESS_LOG": str(site.parent / "addresses"),
            **{
                f"GIT_{who}_{what}": "test@localhost"
                for who in ("AUTHOR", "COMMITTER")
                for what in ("NAME", "EMAIL")
            },
        }
        for quietening in ("CI", "PYTEST_CURRENT_TEST"):  # telemetry would be off anyway
            self.environment.pop(quietening, None)
        for store in STORES:
            self.environment.pop(store, None)

    def start(self, command):
        return Command(command, self.folder, self.environment, self.site.parent)

    def __call__(self, command, succeeds=True):
        return self.finish(self.start(command), succeeds)

    def finish(self, started, succeeds=True):
        deadline = time.monotonic() + 900
        while started.process.poll() is None:
            if time.monotonic() > deadline:
                started.kill()
                break
            self._note_listeners(psutil.Process(started.process.pid))
            with suppress(subprocess.TimeoutExpired):
                started.process.wait(1)
        assert (started.process.returncode == 0) == succeeds, started.output
        assert "Traceback" not in started.output, started.output
        until(lambda: not started.family(), 20)
        return started.output

    def set(self, section, *assignments):
        """In params.yaml, below a dotted `section`."""
        document = place = for_editing((self.folder / "params.yaml").read_text())
        for key in filter(None, section.split(".")):
            place = place.setdefault(key, {})
        merge(place, parse_assignments(assignments))
        (self.folder / "params.yaml").write_text(as_yaml(document))

    def weights(self, experiment):
        return (self.folder / "results" / experiment / "model/model.safetensors").read_bytes()

    def stages(self, command="dvc repro"):
        return stages_in(self(command))

    def edit(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new, 1))

    def _note_listeners(self, process):
        with suppress(psutil.Error):
            family = {child.pid for child in process.children(recursive=True)}
            sockets = psutil.net_connections("tcp")
            self.listened |= {
                s.laddr.ip for s in sockets if s.pid in family and s.status == psutil.CONN_LISTEN
            }


def train_in_python(folder, experiment, out):
    """A demo's experiment, on the one thread that the demo has. Returns its raw data."""
    written = load_yaml((folder / "params.yaml").read_text(), folder)["experiments"][experiment]
    scenes, threads = folder / "results" / experiment / "scenes", torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        rgbx.train(scenes, out, written.pop("data")["dataset"], settings=written)
    finally:
        torch.set_num_threads(threads)
    return scenes


def client(place):
    """Of a project's folder, or of a server's address."""
    import mlflow

    uri = place if isinstance(place, str) else f"sqlite:///{place / 'mlflow.db'}"
    return mlflow.MlflowClient(uri, uri)


def runs(place):
    """Each run's name, status, and the epochs of its losses, the oldest first."""
    mlflow = client(place)
    return [
        (
            run.info.run_name,
            run.info.status,
            sorted(point.step for point in mlflow.get_metric_history(run.info.run_id, "loss")),
        )
        for run in mlflow.search_runs(["1"], order_by=["start_time"])
    ]
