"""GLPNet: Chen et al., Global-Local Propagation Network for RGB-D Semantic Segmentation, 2021."""

from rgbx.models.glpnet.settings import GLPNetLossSettings, GLPNetSettings
from rgbx.models.model import Model

MODEL = Model(
    network="rgbx.models.glpnet.network:GLPNet",
    settings=GLPNetSettings,
    loss=GLPNetLossSettings,
    default_for=("depth", "hha"),
    dataset="nyuv2",
)
