"""LRFNet: Lin, Lin and Guo, Label-guided Real-time Fusion Network, 2023."""

from rgbx.models.lrfnet.settings import LRFNetLossSettings, LRFNetSettings, first_loss, is_guided
from rgbx.models.model import ExtraTraining, Measurement, Model

MODEL = Model(
    network="rgbx.models.lrfnet.network:LRFNet",
    settings=LRFNetSettings,
    loss=LRFNetLossSettings,
    steps=(
        ExtraTraining("pretrain", first_loss),
        Measurement("mean_weights", "pretrain", "rgbx.models.lrfnet.mean_weights:mean_weights"),
    ),
    needs_steps=is_guided,
    least_frames_per_worker=2,  # BN on pooled features cannot take a batch of one
    default_for=("thermal",),
    dataset="mfnet",
)
