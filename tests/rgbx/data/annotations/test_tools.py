import base64
import json

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco_mask

from rgbx import RgbxError
from tests.raw import prepared, problems, save, scene, write_scenes

ROWS, COLUMNS = np.indices((120, 160)) + 0.5
BOX = (abs(COLUMNS - 60) < 40) & (abs(ROWS - 50) < 30)
DISC = np.hypot(COLUMNS - 70, ROWS - 50) < 15
TRIANGLE = (COLUMNS > 110) & (ROWS > 60) & (COLUMNS - 110 + ROWS - 60 < 40.5)
CORNERS = [[110, 60], [150.5, 60], [110, 100.5]]
EXPECTED = np.select([DISC | TRIANGLE, BOX], [2, 1])


@pytest.fixture
def root(tmp_path):
    return write_scenes(tmp_path / "set", label=None)


def write(path, page):
    path.parent.mkdir(exist_ok=True)
    path.write_text(page if isinstance(page, str) else json.dumps(page))


def run_lengths(flat):
    return np.diff(
        np.flatnonzero(np.diff(flat, prepend=False)), prepend=0, append=flat.size
    ).tolist()


def labelme(*shapes):
    drawn = [
        dict(zip(("label", "shape_type", "points", "mask"), one, strict=False)) for one in shapes
    ]
    return {"shapes": drawn, "imagePath": "..\\old\\x.jpg", "imageHeight": 120, "imageWidth": 160}


def coco(*segmentations, image=1):
    marks = [{"image_id": image, "category_id": c, "segmentation": s} for c, s in segmentations]
    return {
        "images": [
            {"id": n, "file_name": f"{n}.jpg", "height": 120, "width": 160} for n in range(4)
        ],
        "annotations": marks,
        "categories": [
            {"id": 0, "name": "project", "supercategory": "none"},
            {"id": 7, "name": "person", "supercategory": "project"},
            {"id": 3, "name": "car", "supercategory": "project"},
        ],
    }


def assert_only_frame_1(root, **given):
    manifest, frames = prepared(root, **given)
    assert (manifest.labels.classes, list(frames["train"])) == (
        ["background", "car", "person"],
        ["1"],
    )
    assert np.count_nonzero(frames["train"]["1"].label != EXPECTED) < 25


@pytest.mark.parametrize("as_mask", [False, True])
def test_labelme(root, as_mask):
    patch = base64.b64encode(cv2.imencode(".png", DISC[30:70, 50:90] * np.uint8(255))[1]).decode()
    disc = ("mask", [[50, 30], [89, 69]], patch) if as_mask else ("circle", [[70, 50], [70, 65]])
    shapes = [("car", "rectangle", [[100, 80], [20, 20]]), ("person", *disc)]
    write(root / "rgb/1.json", labelme(*shapes, ("person", "polygon", CORNERS)))
    assert_only_frame_1(root)


@pytest.mark.parametrize("is_compressed", [False, True])
def test_coco_draws_small_objects_over_large_ones(root, is_compressed):
    counts = run_lengths(DISC.ravel("F"))
    if is_compressed:
        counts = coco_mask.encode(np.asfortranarray(DISC, np.uint8))["counts"].decode()
    disc, box = {"size": [120, 160], "counts": counts}, [[20, 20, 100, 20, 100, 80, 20, 80]]
    write(root / "annotations/a.json", coco((7, disc), (7, [np.ravel(CORNERS).tolist()]), (3, box)))
    assert_only_frame_1(root)
    assert len(prepared(root, empty_labels="background")[1]["train"]) == 4


def test_cvat_xml(root):
    runs = ", ".join(map(str, run_lengths(DISC[30:70, 50:90].ravel())))
    labels = "".join(f"<label><name>{name}</name></label>" for name in ("car", "person"))
    write(
        root / "annotations.xml",
        f"""<annotations><meta><job><labels>{labels}</labels></job></meta>
        <image name="rgb/0.png" width="160" height="120"/>
        <image name="rgb/1.png" width="160" height="120">
          <mask label="person" rle="{runs}" left="50" top="30" width="40" height="40" z_order="1"/>
          <box label="car" xtl="30" ytl="10" xbr="90" ybr="90" rotation="90" z_order="0"/>
          <polygon label="person" points="110,60;150.5,60;110,100.5" z_order="0"/>
        </image></annotations>""",
    )
    assert_only_frame_1(root)


def test_cvat_masks_and_the_frames_that_no_one_labelled(root):
    colours = np.array([[0, 0, 0], [51, 221, 255], [250, 50, 83]], np.uint8)
    for number in range(4):
        save(root / f"SegmentationClass/{number}.png", colours[EXPECTED * (number == 1)])
        save(root / f"SegmentationObject/{number}.png", colours[scene(number)[2] % 3])
    write(root / "labelmap.txt", "background:0,0,0::\ncar:51,221,255::\nperson:250,50,83::")
    assert "data.empty_labels" in problems(root)["labelmap.txt"]
    assert_only_frame_1(root, empty_labels="unlabelled")


def test_masks_and_drawings_side_by_side(root):
    write(root / "rgb/1.json", labelme(("person", "polygon", CORNERS)))
    save(root / "labels/2.png", EXPECTED.astype(np.uint8))
    with pytest.raises(RgbxError, match=r"classes\.txt"):
        prepared(root)
    write(root / "labels.txt", "__ignore__\n_background_\ncar\nperson")
    frames = prepared(root)[1]["train"]
    assert [frames[name].label[65, 115] for name in frames] == [2, 2]


def test_the_names_of_coco_files_give_the_splits(root):
    for split, image in (("train", 1), ("val", 2)):
        page = coco((3, [np.ravel(CORNERS).tolist()]), image=image)
        write(root / f"annotations/instances_{split}.json", page)
    assert {split: list(frames) for split, frames in prepared(root)[1].items()} == {
        "train": ["1"],
        "val": ["2"],
    }


def test_a_new_name_is_never_taken_for_another_class(root):
    write(root / "labels/1.json", labelme(("persn", "polygon", CORNERS)))
    given = {"classes": ["rest", "person"], "label_ids": [0, 1], "background": "rest"}
    assert "data.rename" in problems(root, **given)["labels/1.json"]
    for name, value in (("person", 1), (None, 255)):
        label = prepared(root, **given, rename={"persn": name})[1]["train"]["1"].label
        assert (label[0, 0], label[65, 115]) == (0, value)


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ("{", "cannot be parsed"),
        ({"shapes": [], "imagePath": "1.png"}, "lacks 'imageHeight'"),
        (labelme(("a", "polygon", [[0, 0]] * 100_001)), "the limit is 100,000"),
        (labelme(("a", "polygon", [[0, 0], [1e12, 0], [0, 9]])), "far beyond"),
        (labelme(("a", "polygon", CORNERS)) | {"imageWidth": 80}, "is 120x80"),
        (coco((3, [])), "only a box"),
        (coco((3, {"size": [120, 160], "counts": [5, 5]})), "cover 10 pixels"),
        (coco((3, {"size": [120, 160], "counts": "55"})), "cannot be drawn"),
        (coco((9, [[0, 0, 9, 9, 0, 9]])), "lacks 9"),
    ],
)
def test_a_faulty_file_is_named(root, page, cause):
    write(root / "labels/1.json", page)
    with pytest.raises(RgbxError, match=rf"1\.json.*{cause}"):
        prepared(root)
