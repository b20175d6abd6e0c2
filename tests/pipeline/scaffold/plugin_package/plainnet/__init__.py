"""A model and a folder layout, as another package adds them to rgbx."""

from rgbx.data.readers.layouts import Layout
from rgbx.models.model import Model
from rgbx.models.settings import NetworkSettings, Width


class PlainNetSettings(NetworkSettings):
    width: Width = 16


MODEL = Model(network="plainnet.network:PlainNet", settings=PlainNetSettings)
LAYOUT = Layout(rgb="left", x="cam_lwir_0", label="truth")
