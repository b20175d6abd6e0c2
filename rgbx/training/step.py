"""One optimisation step: mixed precision, compilation and the workers' shared gradients."""

from typing import Any, cast

import torch
import torch.distributed as distributed
from timm.layers import convert_sync_batchnorm
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from rgbx.base.hardware import choose_precision, compiler_problem, device_name, mixed_precision
from rgbx.models.frozen import FrozenEncoderNetwork
from rgbx.models.network import FusionNetwork, Heads
from rgbx.training.losses import Criterion
from rgbx.training.memory import reuse_freed_memory
from rgbx.training.optimizers import build_optimizer, restore_optimizer, set_learning_rate
from rgbx.training.settings import TrainSettings


def rank_and_world_size() -> tuple[int, int]:
    """This worker's rank, and the number of workers."""
    if distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


class _Objective(nn.Module):
    def __init__(
        self, network: FusionNetwork, criterion: Criterion, dtype: torch.dtype, encoded: bool
    ) -> None:
        super().__init__()
        self.network, self.criterion, self.dtype, self.encoded = network, criterion, dtype, encoded

    def heads(self, *inputs: Tensor) -> Heads:
        with mixed_precision(inputs[0].device, self.dtype):
            if self.encoded:
                return cast(FrozenEncoderNetwork, self.network).decode(*inputs)
            return self.network.heads(*inputs)

    def forward(self, *batch: Tensor) -> Tensor:
        *inputs, label = batch
        return self.criterion(self.heads(*inputs), label).sum()


class OptimizerStep:
    """Moves `network` to `device` and trains it in place."""

    def __init__(
        self,
        network: FusionNetwork,
        criterion: Criterion,
        settings: TrainSettings,
        device: torch.device,
    ) -> None:
        _, self._workers = rank_and_world_size()
        self._batch_size = settings.batch_size
        self.dtype = choose_precision(settings.precision, device)
        precision = str(self.dtype).removeprefix("torch.")
        self.hardware = {"device": device_name(device), "precision": precision}
        on_gpu, shared = device.type == "cuda", self._workers > 1
        plain = _Objective(network, criterion, self.dtype, bool(settings.cached_views))
        self.heads = plain.heads
        objective: nn.Module = plain
        if on_gpu and shared:
            objective = convert_sync_batchnorm(objective)  # torch's own drops timm's activations
        objective.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._optimizer = build_optimizer(network, settings)
        self._scaler = torch.amp.GradScaler(device.type, enabled=self.dtype == torch.float16)
        if shared:
            # The search keeps DDP from regrouping gradients after its first step, which would make
            # a resumed run add them up in another order.
            objective = DistributedDataParallel(objective, find_unused_parameters=not on_gpu)
        self._uncompiled = compiler_problem(device) if on_gpu and settings.compile else None
        if not on_gpu:
            reuse_freed_memory()
        else:
            torch.backends.cudnn.benchmark = True
            if settings.compile and not self._uncompiled:
                # CUDA graphs remove the launch time that dominates at small batches.
                objective.compile(mode="default" if shared else "reduce-overhead", dynamic=False)
        self._objective = objective

    def sentence(self) -> str:
        text = "Training on {device}, in {precision}.".format(**self.hardware)
        if self._uncompiled:
            text += f" The step is not compiled, and so slower: {self._uncompiled}"
        return text

    def state(self) -> dict[str, Any]:
        return {"optimizer": self._optimizer.state_dict(), "scaler": self._scaler.state_dict()}

    def restore(self, state: dict[str, Any]) -> None:
        restore_optimizer(self._optimizer, state["optimizer"])
        if state["scaler"]:  # empty unless the checkpoint is from float16
            self._scaler.load_state_dict(state["scaler"])

    def __call__(self, *batch: Tensor, rate: float) -> Tensor:
        """Return this worker's part of the global batch's mean loss, without waiting for it.

        `batch` is the two images, or with cached views the encoder's maps, and then the labels.
        """
        torch.compiler.cudagraph_mark_step_begin()
        set_learning_rate(self._optimizer, rate)
        part = self._objective(*batch) / self._batch_size
        # The workers' gradients are averaged, and their parts of the loss must add up.
        self._scaler.scale(part * self._workers).backward()
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()
        return part.detach()
