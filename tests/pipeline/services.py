"""A Ray cluster, an MLflow server and an S3 server, as separate processes on loopback."""

import os
import socket
import tempfile
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.pipeline.shell import CHECKOUT, HERE, Command, until

CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_EC2_METADATA_DISABLED": "true",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": os.urandom(32).hex(),
}
# `ray start` takes a second node only in the mode in which it looks for this machine's outward
# address and listens everywhere. Here that address is loopback.
RAY_ON_LOOPBACK = (
    "from ray._private import ray_constants, services; from ray.scripts.scripts import main;"
    "ray_constants.ENABLE_RAY_CLUSTER = True;"
    "services.node_ip_address_from_perspective = lambda *_: '127.0.0.1'; main()"
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def answers(url):
    with suppress(OSError):
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5)


class Services(ExitStack):
    """None of them can import rgbx, or open a file under `hidden`."""

    def __init__(self, shell, hidden):
        super().__init__()
        # Not under pytest's folder: Ray's socket paths must be short.
        self.home = Path(
            self.enter_context(tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True))
        )
        # With this file Ray does not ask cloud metadata addresses where it is.
        (self.home / "ray_bootstrap_config.yaml").write_text("{}")
        closed = [hidden, CHECKOUT / "rgbx", CHECKOUT / "pipeline"]
        self.environment = (
            shell.environment
            | CREDENTIALS
            | {
                "HOME": str(self.home),
                "XDG_CACHE_HOME": str(self.home / "cache"),
                "PYTHONPATH": str(HERE / "guard"),
                "ADDRESS_LOG": str(self.home / "addresses"),
                "HIDDEN_FOLDERS": os.pathsep.join(f"{folder}/" for folder in closed),
                "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
                "RAY_USAGE_STATS_REPORT_URL": "",  # a head reports even that it does not report
                "RAY_worker_niceness": "0",
            }
        )
        self.ray_port, self.mlflow_port, self.s3_port = free_port(), free_port(), free_port()
        self.address = f"127.0.0.1:{self.ray_port}"
        self.mlflow_uri = f"http://127.0.0.1:{self.mlflow_port}"

    def start(self, command, **environment):
        started = Command(command, self.home, self.environment | environment, self.home)
        self.callback(started.kill)
        return started

    def head(self, **environment):
        options = (
            f"--head --port={self.ray_port} --include-dashboard=false --temp-dir={self.home}/ray"
        )
        return self._ray(f"{options} --disable-usage-stats", environment)

    def node(self):
        return self._ray(f"--address={self.address}", {})

    def mlflow(self):
        server = self.start(
            f"mlflow server --host 127.0.0.1 --port {self.mlflow_port} --workers 1 "
            "--backend-store-uri sqlite:///server.db --artifacts-destination artifacts"
        )
        server.wait_for(lambda: answers(f"{self.mlflow_uri}/health"))
        return server

    def s3(self):
        endpoint = f"http://127.0.0.1:{self.s3_port}"
        self.start(f"moto_server --host 127.0.0.1 --port {self.s3_port}")
        until(lambda: answers(urllib.request.Request(f"{endpoint}/bucket", method="PUT")))
        return endpoint

    def _ray(self, options, environment):
        node = self.start(
            f'python -c "{RAY_ON_LOOPBACK}" start --block --num-cpus=1 --num-gpus=0 {options} '
            "--object-store-memory=100000000 --dashboard-agent-listen-port=0 "
            "--min-worker-port=0 --max-worker-port=0",
            **environment,
        )
        node.wait_for("Ray runtime started")
        return node
