"""The connection to Ray, and how files reach its workers."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path

import psutil
import ray

from pipeline import SWITCHES
from pipeline.cluster.internals import listen_beyond_loopback
from pipeline.cluster.local import local_ray
from pipeline.cluster.storage import StorageFolder
from pipeline.config.cluster import ClusterSettings
from pipeline.project.paths import Project
from pipeline.project.signals import stop_as_on_ctrl_c
from rgbx.base.errors import RgbxError
from rgbx.base.source import PACKAGES, package_folder

CONNECT_SECONDS = 5


@contextmanager
def connected(settings: ClusterSettings) -> Iterator[None]:
    """Inside another such block it does nothing, so that many jobs can share one Ray."""
    if ray.is_initialized():
        yield
        return
    try:
        with _joined(settings.address) if settings.address else local_ray():
            stop_as_on_ctrl_c()  # Ray has put its own handler in place
            yield
    except ray.exceptions.RayError as error:
        raise RgbxError(f"Ray failed: {last_line(error)}") from None


def storage(settings: ClusterSettings) -> StorageFolder:
    """As it is written, so that a record of it still holds in a moved or copied project."""
    return StorageFolder(settings.storage or ".rgbx/storage", settings.storage_endpoint)


def shared(
    project: Project, settings: ClusterSettings, source: Path, key: str, only: str | None = None
) -> StorageFolder:
    """The folder `source`, or `only` one file of it, where workers can read it.

    `key` stands for the content, so that it is uploaded once.
    """
    local = StorageFolder(str(source.absolute()))
    if not settings.address:
        return local
    target = storage(settings).located(project) / key
    try:
        local.copy_to(target, [only] if only else None)
    except OSError as error:
        raise RgbxError(f"cluster.storage: {target.uri} cannot be written ({error}).") from None
    return target


def last_line(error: object) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[-1]


@contextmanager
def _joined(address: str) -> Iterator[None]:
    host, _, port = address.rpartition(":")
    try:  # Ray would try for minutes
        with socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS) as probe:
            own = probe.getsockname()[0]
    except OSError as error:
        raise RgbxError(f"cluster.address: no Ray answers at {address} ({error}).") from None
    if not any(process.info["name"] == "raylet" for process in psutil.process_iter(["name"])):
        raise RgbxError(
            f"This machine is not a node of the cluster. Run `ray start --address={address} "
            "--num-cpus=0 --num-gpus=0` here."
        )
    far = not ip_address(own).is_loopback
    listen_beyond_loopback(far)
    code = {
        "py_modules": [str(package_folder(package)) for package in PACKAGES],
        "excludes": ["__pycache__", "/template"],
        "env_vars": SWITCHES | {"OMP_WAIT_POLICY": os.environ["OMP_WAIT_POLICY"]},
    }
    try:
        try:
            ray.init(address, runtime_env=code, log_to_driver=False, logging_level=logging.ERROR)
        except (RuntimeError, OSError, ValueError) as error:
            reason = " ".join(str(error).split())
            raise RgbxError(f"The cluster at {address} cannot be joined: {reason}") from None
        if far and ray.util.get_node_ip_address() in ("127.0.0.1", "::1"):
            raise RgbxError(
                "This machine's node has a loopback address, which the others cannot reach. "
                f"Start it with --node-ip-address={own}."
            )
        yield
    finally:
        ray.shutdown()
