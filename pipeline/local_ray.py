"""A private Ray on this machine that contacts no other."""

import logging
import os
import secrets
import site
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import ray

OBJECT_STORE_BYTES = 128 * 2**20
"""Frames never pass through Ray's object store."""


@contextmanager
def local_ray() -> Iterator[Path]:
    """Run Ray during the block, and yield a scratch folder that lasts as long."""
    # Not TMPDIR: Ray's socket paths must stay under 104 characters.
    with tempfile.TemporaryDirectory(
        prefix="rgbx-", dir="/tmp", ignore_cleanup_errors=True
    ) as name:
        scratch = Path(name)
        try:
            with patch.dict(os.environ, _environment(scratch / "home")):
                ray.init(
                    address="local",
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                    object_store_memory=OBJECT_STORE_BYTES,
                    _temp_dir=name,
                )
            yield scratch
        finally:
            ray.shutdown()


def _environment(home: Path) -> dict[str, str]:
    # Even with usage statistics off, Ray asks cloud metadata addresses where it is, unless its
    # home holds this file. So its processes get a home of their own, with the real one's caches.
    home.mkdir()
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    real_places = {
        "PYTHONUSERBASE": site.getuserbase(),
        "TRITON_HOME": str(Path.home()),
        "XDG_CACHE_HOME": str(Path.home() / ".cache"),
    }
    return {
        **{name: os.environ.get(name, place) for name, place in real_places.items()},
        "HOME": str(home),
        "RAY_AUTH_MODE": "token",  # other users of this machine can reach its loopback ports
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_worker_niceness": "0",  # by default any other busy program starves the training
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
    }
