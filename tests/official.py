"""Small files in the documented layouts of NYU-Depth v2 and SUN RGB-D."""

import h5py
import numpy as np
from scipy.io import savemat

from tests.raw import pixels, save

MAP_CLASS = np.arange(894) % 40 + 1
SCENES = (
    "kv1/NYUdata/NYU0001",
    "kv2/kinect2data/000002_2014-05-26",
    "xtion/sun3ddata/a.b/c/0001-02",
)


def nyu_frame(number):
    rgb, metres, label = pixels(str(number), np.float32)
    return rgb, metres, label.astype(np.uint16) * 298


def write_nyuv2(root):
    root.mkdir(parents=True)
    rgb, metres, labels = map(np.array, zip(*(nyu_frame(n) for n in (1, 2, 3)), strict=True))
    with h5py.File(root / "nyu_depth_v2_labeled.mat", "w", userblock_size=512) as file:
        file.create_dataset("images", data=rgb.transpose(0, 3, 2, 1), compression="gzip")
        file["depths"] = metres.transpose(0, 2, 1)
        file["rawDepths"] = np.where(metres > 4, 0, metres).transpose(0, 2, 1)
        file["labels"] = labels.transpose(0, 2, 1)
    savemat(root / "splits.mat", {"trainNdxs": [[1], [3]], "testNdxs": [[2]]})
    savemat(root / "classMapping40.mat", {"mapClass": MAP_CLASS[None]})
    return root


def sun_frame(scene):
    """RGB, depth in mm, and the label. The scenes differ in size."""
    return pixels(scene, np.uint16, (18 + SCENES.index(scene), 24))


def write_sunrgbd(root):
    toolbox = root / "SUNRGBDtoolbox"
    (toolbox / "Metadata").mkdir(parents=True)
    (toolbox / "traintestSUNRGBD").mkdir()
    meta = np.zeros((1, 3), [(field, object) for field in ("rgbpath", "rgbname", "depthname")])
    with h5py.File(toolbox / "Metadata" / "SUNRGBD2Dseg.mat", "w", userblock_size=512) as file:
        references = file.create_dataset("SUNRGBD2Dseg/seglabel", (3, 1), h5py.ref_dtype)
        for index, scene in enumerate(reversed(SCENES)):
            rgb, mm, label = sun_frame(scene)
            save(root / "SUNRGBD" / scene / "image" / "7.png", rgb)
            save(root / "SUNRGBD" / scene / "depth_bfx" / "7_abs.png", (mm << 3) | (mm >> 13))
            save(root / "SUNRGBD" / scene / "depth" / "7_abs.png", 0 * mm)
            meta[0, index] = (
                f"/n/fs/sun3d/data/SUNRGBD/{scene}//image/7.png",
                "7.png",
                "7_abs.png",
            )
            references[index, 0] = file.create_dataset(
                f"#refs#/{index}", data=label.T.astype(float)
            ).ref
    savemat(toolbox / "Metadata" / "SUNRGBDMeta.mat", {"SUNRGBDMeta": meta})
    paths = np.array(
        [
            [
                f"/data1/SUNRGBD/{SCENES[0]}",
                f"/data1/SUNRGBD//{SCENES[1]}/",
                f"/data1/SUNRGBD/{SCENES[2]}",
            ]
        ],
        object,
    )
    savemat(
        toolbox / "traintestSUNRGBD" / "allsplit.mat",
        {"alltrain": paths[:, :2], "alltest": paths[:, 2:]},
    )
    return root
