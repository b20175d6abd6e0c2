"""What can be set in LRFNet. The defaults are the paper's."""

from typing import Literal

from rgbx.models.settings import NetworkSettings, Width


class LRFNetSettings(NetworkSettings):
    backbone: str = "resnet18.tv_in1k"
    width: Width = 128
    """Channels of each path. The spatial path has half of it inside, and the head twice."""
    fusion: Literal[
        "lfm", "lfm_after_ffm", "addition", "concatenation", "stacked_input", "rgb_only"
    ] = "lfm"
    """Where and how the two images meet. The last two are one BiSeNet."""
    fem: bool = True
    """Whether an LFM computes W from enhanced features (eqs. 1 and 2)."""
    slim: bool = False
    """The same paths and fusion in a third of the multiply-adds."""

    @property
    def attention_maps(self) -> tuple[str, ...]:
        return {"lfm": ("spatial", "context"), "lfm_after_ffm": ("fused",)}.get(self.fusion, ())
