"""What can be set in LRFNet. The defaults are the paper's."""

from typing import Literal

from pydantic import Field

from rgbx.models.settings import BackboneSettings, LossSettings, Width

Fusion = Literal["lfm", "lfm_after_ffm", "addition", "concatenation", "stacked_input", "rgb_only"]
ATTENTION_MAPS = {"lfm": ("spatial", "context"), "lfm_after_ffm": ("fused",)}
"""The names of the maps W, for each kind of fusion that has any."""


class LRFNetSettings(BackboneSettings):
    backbone: str = "resnet18.tv_in1k"
    width: Width = 128
    """Channels of each path. The spatial path has half of it inside, and the head twice."""
    fusion: Fusion = "lfm"
    """Where and how the two images meet. `stacked_input` and `rgb_only` are one BiSeNet."""
    fem: bool = True
    """Whether an LFM computes W from enhanced features (eqs. 1 and 2)."""
    slim: bool = False
    """The same paths and fusion in a third of the multiply-adds."""


class LRFNetLossSettings(LossSettings):
    eta: float = Field(0.1, ge=0)
    """The weight of eq. 6."""


def first_loss(loss: LRFNetLossSettings) -> LRFNetLossSettings:
    """The first training uses weighted cross entropy alone."""
    return LRFNetLossSettings(
        class_weights=loss.class_weights, class_weight_power=loss.class_weight_power, eta=0
    )


def is_guided(network: LRFNetSettings, loss: LRFNetLossSettings) -> bool:
    """Whether eq. 6 acts."""
    return network.fusion in ATTENTION_MAPS and loss.eta > 0
