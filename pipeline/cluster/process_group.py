"""How a training's workers find each other. Ray's own way listens on every interface."""

import os
import socket
import uuid

import psutil
import ray
import torch
import torch.distributed as distributed
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig


class _NoProcessGroup(Backend):
    share_cuda_visible_devices = True


class OwnProcessGroup(TorchConfig):
    """Leaves the process group to `join_process_group`."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _NoProcessGroup


def join_process_group(device: torch.device, local_folder: str | None) -> None:
    """Through a file in `local_folder` on one machine, else a port of the first worker."""

    context = ray.train.get_context()
    rank, workers = context.get_world_rank(), context.get_world_size()
    if workers == 1:
        return
    host = ray.util.get_node_ip_address()
    # Gloo would go by the host's name, which often stands for a loopback address.
    for interface, addresses in psutil.net_if_addrs().items():
        if any(address.address == host for address in addresses):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
    store: distributed.Store
    if local_folder:
        name = broadcast_from_rank_zero(uuid.uuid4().hex)  # a new one after each restart
        store = distributed.FileStore(f"{local_folder}/{name}", workers)
    elif rank == 0:
        listener = socket.create_server(
            (host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
        _, port = broadcast_from_rank_zero((host, listener.getsockname()[1]))
        store = distributed.TCPStore(host, port, workers, True, master_listen_fd=listener.detach())
    else:
        host, port = broadcast_from_rank_zero(None)
        store = distributed.TCPStore(host, port, workers)
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, store=store, world_size=workers, rank=rank)
