"""What a network costs: its parameters, and the multiply-adds of one frame."""

import torch
from torch.utils.flop_counter import FlopCounterMode

from rgbx.frames.preprocessing import Size
from rgbx.models.folder import ModelConfig


def cost(config: ModelConfig, frame_size: Size) -> dict[str, int]:
    """Convolutions and matrix products count, at the working size."""
    channels = config.inputs.sensor.channels
    size = config.inputs.working_size(frame_size, config.scale)
    with torch.device("meta"):
        network = config.architecture.build(len(config.labels.classes), channels, False).eval()
        with FlopCounterMode(display=False) as counter:
            network.heads(torch.zeros(1, 3, *size), torch.zeros(1, channels, *size))
    return {
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "multiply_adds": counter.get_total_flops() // 2,
    }
