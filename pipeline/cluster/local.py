"""A private Ray on this machine that contacts no other."""

import logging
import os
import secrets
import shutil
import site
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import ray
from filelock import FileLock

from pipeline.cluster.internals import stop_metadata_probe
from rgbx.base.parallel import usable_cores

OBJECT_STORE_BYTES = 128 * 2**20
"""Frames never pass through Ray's object store."""
PREFIX = "rgbx-ray-"
_TOKEN = secrets.token_hex(32)  # one for the process, since Ray keeps the first that it reads


@contextmanager
def local_ray() -> Iterator[None]:
    _remove_leftovers()
    # Not TMPDIR: Ray's socket paths must stay under 104 characters.
    with (
        tempfile.TemporaryDirectory(prefix=PREFIX, dir="/tmp", ignore_cleanup_errors=True) as name,
        FileLock(Path(name, "lock")),
    ):
        try:
            with _exported(_environment(Path(name, "home"))):
                # Ray counts a container's CPUs rightly, but not those that a process is bound to.
                ray.init(
                    address="local",
                    num_cpus=usable_cores() if usable_cores() != os.cpu_count() else None,
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                    object_store_memory=OBJECT_STORE_BYTES,
                    _temp_dir=name,
                )
            yield
        finally:
            ray.shutdown()


def _remove_leftovers() -> None:
    """Delete the temporary folders of earlier local Rays that were killed."""
    for home in Path("/tmp").glob(f"{PREFIX}*/home"):
        with suppress(OSError), FileLock(home.with_name("lock"), blocking=False):
            shutil.rmtree(home.parent)


@contextmanager
def _exported(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def _environment(home: Path) -> dict[str, str]:
    """Ray's processes get a home folder of their own, with the real one's caches."""
    home.mkdir()
    stop_metadata_probe(home)
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    real_places = {
        "AWS_CONFIG_FILE": str(Path.home() / ".aws" / "config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(Path.home() / ".aws" / "credentials"),
        "PYTHONUSERBASE": site.getuserbase(),
        "TRITON_HOME": str(Path.home()),
        "XDG_CACHE_HOME": str(Path.home() / ".cache"),
    }
    return {
        **{name: os.environ.get(name, place) for name, place in real_places.items()},
        "HOME": str(home),
        "RAY_AUTH_MODE": "token",  # other users of this machine can reach its loopback ports
        "RAY_AUTH_TOKEN": _TOKEN,
        # Whenever one of Ray's timers takes a core, all of the training's threads wait for it.
        "RAY_enable_metrics_collection": "0",
        "RAY_task_events_report_interval_ms": "0",
        "RAY_raylet_report_resources_period_milliseconds": "500",
        "RAY_enable_worker_prestart": "0",  # Ray Train's processes cannot use those workers
        "RAY_prestart_worker_first_driver": "0",
        "RAY_worker_niceness": "0",  # by default any other busy program starves the training
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
    }
