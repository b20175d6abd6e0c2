"""These fail when Ray changes what pipeline/cluster/internals.py relies on. No Ray is started."""

import os
import re
import socket
from pathlib import Path

import pytest

from pipeline.cluster import internals
from tests.pipeline.shell import CHECKOUT


def test_no_other_file_reaches_into_ray():
    private = re.compile(r"\bray(\.\w+)*\.(_|core\b|experimental\b|v2\b)|from ray\S* import _")
    files = [
        file for package in ("pipeline", "rgbx") for file in (CHECKOUT / package).rglob("*.py")
    ]
    assert [file.name for file in files if private.search(file.read_text())] == ["internals.py"]


@pytest.mark.parametrize("stopped", [False, True])
def test_the_bootstrap_file_stops_the_metadata_probe(tmp_path, monkeypatch, stopped):
    from ray._common.usage import usage_lib

    probes = []
    monkeypatch.setattr(
        usage_lib, "get_cloud_from_metadata_requests", lambda: probes.append(1) or ""
    )
    monkeypatch.setattr(
        socket.socket, "connect", lambda *_: pytest.fail("Ray probes in another way")
    )
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: pytest.fail("Ray probes in another way"))
    monkeypatch.setenv("HOME", str(tmp_path))
    if stopped:
        internals.stop_metadata_probe(tmp_path)
    usage_lib.get_cluster_config_to_report(str(tmp_path / internals.BOOTSTRAP_FILE))
    assert bool(probes) != stopped


def test_ray_looks_for_that_file_in_the_home_folder():
    import ray

    head = Path(ray.__file__).parent / "dashboard/modules/usage_stats/usage_stats_head.py"
    assert f"~/{internals.BOOTSTRAP_FILE}" in head.read_text()


def test_the_switch_keeps_rays_address_on_loopback(monkeypatch):
    from ray._private import ray_constants, services

    monkeypatch.setattr(services, "node_ip_address_from_perspective", lambda *_, **__: "outward")
    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", False)
    monkeypatch.setenv(ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR, "0")
    for wanted, address in ((True, "outward"), (False, "127.0.0.1")):
        internals.listen_beyond_loopback(wanted)
        assert os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] == str(int(wanted))
        assert services.get_node_ip_address() == address
