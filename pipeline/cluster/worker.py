"""What a Ray Train worker runs. Only there is torch imported, which takes seconds."""

import json
import os
import socket
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import psutil
import ray
import ray.train

from pipeline.cluster.mailbox import Mailbox
from pipeline.cluster.node import fetched, worker_device
from pipeline.cluster.storage import PARTIAL, StorageFolder
from rgbx.base.errors import RgbxError
from rgbx.training.job import Job

if TYPE_CHECKING:
    import torch

HISTORY_FILE = "history.json"


class RemoteJob(NamedTuple):
    """One training, with nothing that points to the driver's own disk unless Ray is local."""

    job: Job
    shards: StorageFolder
    weights: StorageFolder | None
    """`job.pretrained` is a path in it: a file, or the folder itself."""
    folder: StorageFolder
    """For checkpoints, then the model, and last of all the history."""

    @property
    def model(self) -> StorageFolder:
        return self.folder / "model"


def work(order: RemoteJob, threads: int, rendezvous_file: str | None, mailbox: Mailbox) -> None:
    first = ray.train.get_context().get_world_rank() == 0
    if first and (group := ray.util.get_current_placement_group()):
        mailbox.put(group.id.hex())
    import torch

    from rgbx.models.folder import save_model
    from rgbx.training.loop import Training

    job, store = order.job, order.folder / "checkpoints"
    device = worker_device(job.train.device, threads)
    try:
        if order.weights:
            weights = fetched(order.weights) / str(job.pretrained)
            job = job.model_copy(update={"pretrained": str(weights)})
        shards = fetched(order.shards)
        if first:
            store.write(PARTIAL, b"")  # to fail now, and not when the model is to be written
            for name in store.names():
                if name.startswith(PARTIAL):
                    store.remove(name)
        _rendezvous(device, rendezvous_file)
        training = Training(job, shards, device)
        model = training.run(mailbox.put if first else lambda _: None, store)
        if first:
            with tempfile.TemporaryDirectory() as folder:
                save_model(Path(folder), *model)
                order.model.delete()
                StorageFolder(folder).copy_to(order.model)
            order.folder.write(HISTORY_FILE, json.dumps(training.history).encode())
            store.delete()
    except torch.OutOfMemoryError:
        raise RgbxError(
            "The GPU ran out of memory. Lower train.batch_size or train.short_side."
        ) from None
    except OSError as error:
        raise RgbxError(
            f"A worker on {socket.gethostname()} cannot use cluster.storage ({error}). "
            "Mend that and run again: whole checkpoints are kept."
        ) from None


def _rendezvous(device: "torch.device", rendezvous_file: str | None) -> None:
    """Form the process group: through a file on one machine, else a port of the first worker."""
    import torch.distributed as distributed
    from ray.train.collective import broadcast_from_rank_zero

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
    if rendezvous_file:
        store = distributed.FileStore(rendezvous_file, workers)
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
