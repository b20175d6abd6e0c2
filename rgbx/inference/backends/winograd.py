"""Winograd's F(4x4, 3x3) (Lavin and Gray, 2016) as a rewrite of an OpenVINO graph of fixed size.

It needs a quarter of a 3x3 convolution's multiplications. OpenVINO has no such kernel, but its
matrix products run at the processor's limit, so the method is spelled as two gathers and three
products, on tensors with one row for each pixel.
"""

import numpy as np
import openvino
import openvino.opset13 as op
from openvino import Node, Output
from openvino.op import Constant
from openvino.passes import ConstantFolding, Manager
from openvino.utils import replace_node

TILE, PATCH = 4, 6
POINTS = (0, 1, -1, 2, -0.5)
"""With infinity. They round less than the usual 0, 1, -1, 2, -2."""
LEAST_CHANNELS = 64
"""Below this, the transforms cost more than the products save."""
LEAST_PIXELS = 256
"""Below this, fetching four times the weights does."""
CACHED_PIXELS = 2**15
"""Above this the transforms wait for memory, and it takes twice the channels to gain."""
POINTWISE = {"Add": op.add, "Relu": op.relu}


def _evaluation(terms: int) -> np.ndarray:
    """(PATCH ** 2, terms ** 2): a polynomial of two variables at every pair of points."""
    along = np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])
    return np.kron(along, along)


INPUT_TRANSFORM = np.linalg.inv(_evaluation(PATCH)).T.astype(np.float32)
KERNEL_TRANSFORM = _evaluation(3).astype(np.float32)
OUTPUT_TRANSFORM = _evaluation(TILE).T.astype(np.float32)


def use_winograd(model: openvino.Model) -> None:
    """Rewrite, in place, the convolutions that gain by it. The graph must not be quantised."""
    folding = Manager()
    folding.register_pass(ConstantFolding())
    folding.run_passes(model)
    twins: dict[str, Node] = {}

    def rows(features: Output) -> Node:
        """(1, C, H, W) as (H * W, C)."""
        if (name := features.get_node().get_name()) in twins:
            return twins[name]
        return _reshape(op.transpose(features, [0, 2, 3, 1]), -1, features.get_shape()[1])

    for node in model.get_ordered_ops():
        sources, kind = node.input_values(), node.get_type_name()
        if kind == "Convolution" and _gains(node):
            kernel, size = sources[1].get_node().data, list(node.shape)[2:]
            result = _convolve(rows(sources[0]), kernel, size, node.get_dilations())
        elif (
            kind in POINTWISE
            and any(source.get_node().get_name() in twins for source in sources)
            and all(_is_map_or_bias(source, node) for source in sources)
        ):
            # Staying in rows saves two transposes between convolutions.
            result = POINTWISE[kind](*map(rows, sources))
        else:
            continue
        _, channels, height, width = node.shape
        restored = op.transpose(_reshape(result, 1, height, width, channels), [0, 3, 1, 2])
        twins[restored.get_name()] = result
        replace_node(node, restored)


def _gains(convolution: Node) -> bool:
    kernel = convolution.input_value(1)
    outputs, inputs, *window = kernel.get_shape()
    dilations = list(convolution.get_dilations())
    pixels = np.prod(list(convolution.shape)[2:])
    return (
        window == [3, 3]
        and kernel.get_node().get_type_name() == "Constant"
        and list(convolution.get_strides()) == [1, 1]
        and list(convolution.get_pads_begin()) == list(convolution.get_pads_end()) == dilations
        and min(inputs, outputs) >= LEAST_CHANNELS * (2 if pixels > CACHED_PIXELS else 1)
        and pixels >= LEAST_PIXELS
    )


def _is_map_or_bias(source: Output, node: Node) -> bool:
    return list(source.get_shape()) in (list(node.shape), [1, node.shape[1], 1, 1])


def _convolve(rows: Node, kernel: np.ndarray, size: list[int], dilations: list[int]) -> Node:
    outputs, inputs = kernel.shape[:2]
    patches, places = _tiling(size, dilations)
    weights = KERNEL_TRANSFORM @ kernel.transpose(2, 3, 1, 0).reshape(9, -1)
    # OpenVINO's Gather gives zeros for an index past the end, which is the padding.
    values = _reshape(op.gather(rows, _node(patches), 0), PATCH**2, -1)
    values = _reshape(_product(INPUT_TRANSFORM, values), PATCH**2, -1, inputs)
    values = _reshape(_product(values, weights.reshape(-1, inputs, outputs)), PATCH**2, -1)
    return op.gather(_reshape(_product(OUTPUT_TRANSFORM, values), -1, outputs), _node(places), 0)


def _tiling(size: list[int], dilations: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The pixels of all patches, (PATCH ** 2 * tiles,), and each pixel's place in the tiles."""

    def axis(length: int, dilation: int) -> np.ndarray:
        # A dilated convolution is a plain one on each of `dilation` interleaved grids.
        starts = np.flatnonzero(np.arange(length) % (TILE * dilation) < dilation)
        return starts + dilation * np.arange(-1, PATCH - 1)[:, None]

    height, width = size
    down, across = map(axis, size, dilations)
    down, across = down[:, None, :, None], across[None, :, None, :]
    inside = (down >= 0) & (down < height) & (across >= 0) & (across < width)
    patches = np.where(inside, down * width + across, height * width)
    tiles = patches[1:-1, 1:-1].ravel()
    places = np.zeros(height * width + 1, np.int32)
    places[tiles] = np.arange(len(tiles))
    return patches.ravel().astype(np.int32), places[:-1]


def _product(left: Node | np.ndarray, right: Node | np.ndarray) -> Node:
    return op.matmul(_node(left), _node(right), False, False)


def _node(values: Node | np.ndarray) -> Node:
    # Left to convert an array, the operations would go through a Python list.
    return Constant(np.ascontiguousarray(values)) if isinstance(values, np.ndarray) else values


def _reshape(values: Node, *shape: int) -> Node:
    return op.reshape(values, list(shape), False)
