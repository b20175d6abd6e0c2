"""GLPNet's loss (its section 3.1)."""

from torch import Tensor

from rgbx.models.network import CrossEntropy, Heads, ModelLoss


class AuxiliaryLoss(ModelLoss):
    """Cross entropy of the logits, plus `weight` times that of each earlier decoder level."""

    def __init__(self, weight: float) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, heads: Heads, label: Tensor, cross_entropy: CrossEntropy) -> Tensor:
        loss = cross_entropy(heads.logits)
        for logits in heads.auxiliary_logits:
            loss = loss + self.weight * cross_entropy(logits)
        return loss
