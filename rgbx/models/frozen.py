"""A network that begins with a part that learns nothing, so that its output can be cached."""

from typing import Any

from torch import Tensor, nn

from rgbx.models.network import FusionNetwork, Heads


class FrozenEncoder(nn.Module):
    """From the network's two inputs to maps (N, C, h, w), each of which covers the whole image."""

    settings: dict[str, Any]
    """With its weights and its code, all that decides those maps."""

    def train(self, mode: bool = True) -> "FrozenEncoder":
        return super().train(False)


class FrozenEncoderNetwork(FusionNetwork):
    """A subclass defines `decode` in place of `heads`."""

    encoder: FrozenEncoder

    def decode(self, *maps: Tensor) -> Heads:
        raise NotImplementedError

    def heads(self, rgb: Tensor, x: Tensor) -> Heads:
        return self.decode(*self.encoder(rgb, x))


def learnt_state(network: nn.Module) -> dict[str, Tensor]:
    """The state that training changes."""
    frozen = {name for name, p in network.named_parameters() if not p.requires_grad}
    return {name: tensor for name, tensor in network.state_dict().items() if name not in frozen}


def load_learnt_state(network: nn.Module, state: dict[str, Tensor]) -> None:
    network.load_state_dict(network.state_dict() | state)
