import shutil

import numpy as np
import pytest

from rgbx import RgbxError
from rgbx.frames.preprocessing import resize_label
from tests.raw import assert_frame, pixels, prepared, save, with_palette

SPLITS = {"train": ["00001D", "00002N"], "test": ["00003D"]}
U8, U16, F32 = np.uint8, np.uint16, np.float32


def grey_as_rgba(x):
    return np.dstack([x, x, x, np.full_like(x, 255)])


# name: data set, paths of RGB, second image and label, a list's line, the second image's type
LAYOUTS = {
    "mfnet": ("mfnet", "images/{n}.png", None, "labels/{n}.png", "{n}", U8),
    "esanet": (
        "nyuv2",
        "{s}/rgb/{n}.png",
        "{s}/depth/{n}.png",
        "{s}/labels_40/{n}.png",
        "{n}",
        U16,
    ),
    "cmx": ("mfnet", "RGB/{n}.png", "Modal/{n}.png", "Label/{n}.png", "{n}", U8),
    "sigma": ("mfnet", "RGB/{n}.png", "Thermal/{n}.png", "Label/{n}.png", "{n}", U8),
    "dformer": (
        "sunrgbd",
        "RGB/{n}.png",
        "Depth/{n}.png",
        "labels/{n}.png",
        "RGB/{n}.jpg labels/{n}.png",
        U8,
    ),
    "sa-gate": (
        "nyuv2",
        "RGB/{n}.png",
        "Depth/{n}.npy",
        "Label/{n}.png",
        "RGB/{n}.jpg\tLabel/{n}.png",
        F32,
    ),
    "egfnet": (
        "mfnet",
        "seperated_images/{n}_rgb.png",
        "seperated_images/{n}_th.png",
        "labels/{n}.png",
        "{n}",
        U8,
    ),
    "msrs": (
        "mfnet",
        "{s}/vi/{n}.png",
        "{s}/ir/{n}.png",
        "{s}/Segmentation_labels/{n}.png",
        None,
        U8,
    ),
    "fmb": (None, "{s}/Visible/{n}.png", "{s}/Infrared/{n}.png", "{s}/Label/{n}.png", None, U8),
    "own": (
        None,
        "color_images/{s}/{n}.png",
        "thermal_images/{s}/{n}.tiff",
        "masks/{s}/{n}.png",
        None,
        U16,
    ),
    "pst900": ("pst900", "{s}/rgb/{n}.png", "{s}/thermal/{n}.png", "{s}/labels/{n}.png", None, U8),
}


def write(root, layout):
    _, rgb_path, x_path, label_path, line, x_dtype = LAYOUTS[layout]
    for split, names in SPLITS.items():
        for name in names:
            rgb, x, label = pixels(name, x_dtype)
            files = {rgb_path: rgb, x_path: x} if x_path else {rgb_path: np.dstack([rgb, x])}
            files[label_path] = with_palette(label) if layout == "sa-gate" else label
            if layout == "dformer":
                files[x_path] = grey_as_rgba(x)
            if layout == "pst900":
                files["{s}/thermal_raw/{n}.png"] = files["{s}/depth/{n}.png"] = pixels(name, U16)[1]
            for path, array in files.items():
                save(root / path.format(s=split, n=name), array)
        if line:
            (root / f"{split}.txt").write_text("".join(line.format(n=n) + "\n" for n in names))
    return root


@pytest.mark.parametrize("packing", ["folder", "wrapped", "zip", "folder with zip"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_raw_files_come_back_pixel_for_pixel(tmp_path, layout, packing):
    dataset, *_, x_dtype = LAYOUTS[layout]
    root = write(tmp_path / "outer" / "set", layout)
    if "zip" in packing:
        root = tmp_path / "zips" / "set.zip"
        shutil.make_archive(root.with_suffix(""), "zip", tmp_path / "outer")
    if packing in ("wrapped", "folder with zip"):
        root = root.parent
    _, frames = prepared(root, dataset=dataset)
    assert {split: list(found) for split, found in frames.items()} == SPLITS
    for name, frame in (frames["train"] | frames["test"]).items():
        rgb, x, label = pixels(name, x_dtype)
        if dataset in ("nyuv2", "sunrgbd"):
            label = np.array([255, 0, 1, 2], np.uint8)[label]
        assert_frame(
            frame, rgb, x, resize_label(label, (640, 1280)) if dataset == "pst900" else label
        )


def test_pst900_is_resized_with_nearest_labels_and_offers_raw_thermal(tmp_path):
    manifest, frames = prepared(
        write(tmp_path / "set", "pst900"), dataset="pst900", x_folder="thermal_raw"
    )
    frame, (_, x, label) = frames["test"]["00003D"], pixels("00003D", U16)
    np.testing.assert_array_equal(frame.x, x, strict=True)
    rows, columns = (2 * np.arange(640) + 1) * 18 // 1280, (2 * np.arange(1280) + 1) * 24 // 2560
    np.testing.assert_array_equal(frame.label, label[rows][:, columns])
    resampled = manifest.inputs.resample(frame.rgb, frame.x, 1)
    assert [image.shape for image in resampled] == [(640, 1280, 3), (640, 1280, 1)]


def test_hha_keeps_its_three_channels(tmp_path):
    root = write(tmp_path / "set", "cmx")
    shutil.rmtree(root / "Modal")
    shutil.copytree(root / "RGB", root / "HHA")
    manifest, frames = prepared(root, dataset="nyuv2")
    assert manifest.inputs.sensor.channels == 3
    np.testing.assert_array_equal(frames["test"]["00003D"].x, pixels("00003D")[0])


@pytest.mark.parametrize("mirrors_exist", [False, True])
def test_mfnets_mirrored_names_are_the_same_frames(tmp_path, mirrors_exist):
    root = write(tmp_path / "set", "mfnet")
    (root / "train.txt").write_text("00001D\n00001D_flip\n00002N\n00002N_flip\n")
    for folder in ("images", "labels") if mirrors_exist else ():
        shutil.copy(root / folder / "00001D.png", root / folder / "00001D_flip.png")
    assert list(prepared(root, dataset="mfnet")[1]["train"]) == SPLITS["train"]


def test_colour_survives_where_mfnets_thermal_is_zero(tmp_path):
    root = write(tmp_path / "set", "mfnet")
    white = np.full((18, 24, 4), [255, 255, 255, 0], np.uint8)
    save(root / "images" / "00003D.png", white)
    manifest, frames = prepared(root, dataset="mfnet")
    rgb, x = manifest.inputs.resample(*frames["test"]["00003D"][1:3], 0.9)
    assert (rgb == 255).all()
    assert (x == 0).all()


def test_split_folders_may_repeat_a_name(tmp_path):
    root = write(tmp_path / "set", "esanet")
    for file in root.glob("test/*/00003D.png"):
        file.rename(file.with_stem("00001D"))
    (root / "test.txt").write_text("00001D\n")
    _, frames = prepared(root, dataset="nyuv2")
    np.testing.assert_array_equal(frames["test"]["00001D"].rgb, pixels("00003D", U16)[0])
    np.testing.assert_array_equal(frames["train"]["00001D"].rgb, pixels("00001D", U16)[0])


def test_an_official_split_is_never_replaced_or_trained_on(tmp_path):
    unlisted, test_only = write(tmp_path / "a", "mfnet"), write(tmp_path / "b", "pst900")
    (unlisted / "train.txt").unlink()
    shutil.rmtree(test_only / "train")
    with pytest.raises(RgbxError, match=r"has no train\.txt"):
        prepared(unlisted, dataset="mfnet")
    with pytest.raises(RgbxError, match="has no training frames"):
        prepared(test_only, dataset="pst900")


@pytest.mark.parametrize("dataset", ["mfnet", "pst900", "nyuv2", "sunrgbd"])
def test_missing_data_says_where_to_get_it_and_where_to_put_it(tmp_path, dataset):
    with pytest.raises(
        RgbxError, match=rf"(github\.com|rgbx download).*Put the download in {tmp_path}"
    ):
        prepared(tmp_path / "absent", dataset=dataset)


@pytest.mark.parametrize("wrapper", ["ir_seg_dataset", "mfnet_thermal", "depth"])
def test_a_wrapping_folder_has_no_role_whatever_its_name(tmp_path, wrapper):
    root = write(tmp_path / "downloads" / wrapper, "mfnet")
    save(root / "visual" / "00001D.jpg", pixels("preview")[0])
    assert list(prepared(root.parent, dataset="mfnet")[1]["train"]) == SPLITS["train"]
