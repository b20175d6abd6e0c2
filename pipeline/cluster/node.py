"""What any work on a node starts with: its device and its files."""

import os
import socket
from pathlib import Path
from typing import TYPE_CHECKING

import ray

from pipeline.cluster.storage import StorageFolder
from rgbx.base.errors import RgbxError

if TYPE_CHECKING:
    import torch


def worker_device(threads: int) -> "torch.device":
    """The GPU that Ray has given to this worker, if any."""
    import torch

    from rgbx.base.hardware import choose_device

    torch.set_num_threads(threads)
    gpus = ray.get_gpu_ids()
    if not gpus:
        return torch.device("cpu")
    # Ray Train shows each worker the GPUs of its neighbours too, which NCCL needs.
    index = os.environ["CUDA_VISIBLE_DEVICES"].split(",").index(str(gpus[0]))
    device = choose_device(f"cuda:{index}")
    torch.cuda.set_device(device)
    return device


def fetched(folder: StorageFolder) -> Path:
    if not folder.names():
        raise RgbxError(
            f"A worker on {socket.gethostname()} finds nothing in {folder.uri}. "
            "cluster.storage must be the same place on every node."
        )
    return folder.on_this_machine()
