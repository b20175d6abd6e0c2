"""All that rgbx needs from inside Ray. tests/pipeline/cluster/test_internals.py holds Ray to it."""

import os
from pathlib import Path

from ray._private import ray_constants
from ray.util.placement_group import PlacementGroup

BOOTSTRAP_FILE = "ray_bootstrap_config.yaml"


def stop_metadata_probe(home: Path) -> None:
    """Ray asks cloud metadata addresses where it runs, unless its home folder holds this file."""
    (home / BOOTSTRAP_FILE).write_text("{}")


def listen_beyond_loopback(wanted: bool) -> None:
    """Ray reads this switch when it is imported, which is before the cluster's address is known."""
    ray_constants.ENABLE_RAY_CLUSTER = wanted
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = str(int(wanted))


def autoscaler_refuses(group: PlacementGroup) -> bool:
    """Ray's public status leaves out the requests that its autoscaler calls infeasible."""
    from ray.core.generated import autoscaler_pb2
    from ray.experimental.internal_kv import internal_kv_get_gcs_client

    reply = autoscaler_pb2.GetClusterStatusReply  # type: ignore[attr-defined]
    status = reply.FromString(internal_kv_get_gcs_client().get_cluster_status(30))
    refused = status.autoscaling_state.infeasible_gang_resource_requests
    return any(request.details.startswith(group.id.hex()) for request in refused)
