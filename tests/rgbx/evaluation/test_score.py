import json
import shutil

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, jaccard_score, recall_score

from pipeline.cli import main
from rgbx.data.datasets import DATASETS
from tests.raw import save, with_palette

NAMES = ("01D", "02N", "a.b é")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Labels of 0 to 5, and masks of 0 to 6 that are right two times in three."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    labels, guesses = (random.integers(n, size=(3, 20, 30), dtype=np.uint8) for n in (6, 7))
    masks = np.where(random.random(labels.shape) < 0.6, labels, guesses)
    for name, label, mask in zip(NAMES, labels, masks, strict=True):
        save(tmp_path / f"labels/{name}.png", label)
        save(tmp_path / f"masks/{name}.png", mask)
    return labels, masks


@pytest.fixture
def scores(capsys):
    def run(arguments, masks="masks"):
        assert main(["score", masks, "labels", "--json", *arguments.split()]) == 0
        found = json.loads(capsys.readouterr().out)
        return found["miou"], found["macc"], found["pixel_accuracy"]

    return run


def expected(labels, masks):
    present = {"labels": np.unique(labels), "average": "macro"}
    truth, guess = labels.ravel(), masks.ravel()
    measures = jaccard_score(truth, guess, **present), recall_score(truth, guess, **present)
    return pytest.approx([100 * m for m in (*measures, accuracy_score(truth, guess))], abs=6e-4)


def test_scores_match_scikit_learn_and_a_void_prediction_is_a_miss(files, scores):
    labels, masks = files
    assert scores("--dataset mfnet") == expected(labels, masks)
    assert scores("--set data.classes=[a,b,c,d,e,f,g]") == expected(labels, masks)
    assert scores("--dataset nyuv2") == expected(labels[labels > 0], masks[labels > 0])


@pytest.mark.parametrize("form", ["palette", "colour", "npy", "16 bits", "zip"])
def test_masks_as_people_save_them(tmp_path, files, scores, form):
    colours = np.array(DATASETS["mfnet"].labels.colours, np.uint8)
    for name, mask in zip(NAMES, files[1], strict=True):
        image = {
            "palette": with_palette(mask),
            "colour": colours[mask],
            "npy": mask.astype(np.int64),
            "16 bits": mask.astype(np.uint16),
        }.get(form, mask)
        save(tmp_path / "other/run" / f"{name}.{'npy' if form == 'npy' else 'PNG'}", image)
    (tmp_path / "other/log.txt").write_text("done")
    place = shutil.make_archive("other", "zip", "other") if form == "zip" else "other"
    assert scores("--dataset mfnet", place) == expected(*files)


def test_masks_that_count_from_zero_are_refused_until_declared(tmp_path, files, scores, capsys):
    labels, masks = files[0], np.maximum(files[1], 1)
    for name, mask in zip(NAMES, masks, strict=True):
        save(tmp_path / f"masks/{name}.png", mask - 1)
    assert main(["score", "masks", "labels", "--dataset", "nyuv2"]) == 1
    assert "--indices" in capsys.readouterr().err
    assert scores("--dataset nyuv2 --indices") == expected(labels[labels > 0], masks[labels > 0])


def test_labels_that_count_from_zero_too(tmp_path, files, scores, capsys):
    labels, masks = files[0], np.maximum(files[1], 1)
    for name, label, mask in zip(NAMES, labels, masks, strict=True):
        save(tmp_path / f"labels/{name}.png", label - 1)
        save(tmp_path / f"masks/{name}.png", mask - 1)
    for options in ("", "--set data.ignore=[0,255]", "--set data.ignore=[0,255] --indices"):
        assert main(["score", "masks", "labels", "--dataset", "nyuv2", *options.split()]) == 1
        assert "--label-indices" in capsys.readouterr().err
    found = scores("--dataset nyuv2 --indices --label-indices")
    assert found == expected(labels[labels > 0], masks[labels > 0])


@pytest.mark.parametrize("turns", [(1, 1, 1), (0, 0, 2)])
def test_palettes_that_an_optimiser_has_reordered_are_refused(tmp_path, files, capsys, turns):
    colours = np.array(DATASETS["mfnet"].labels.colours, np.uint8)
    for name, mask, turn in zip(NAMES, files[1], turns, strict=True):
        image = with_palette((mask + turn) % 9)
        image.putpalette(np.roll(colours, turn, 0).tobytes())
        save(tmp_path / f"masks/{name}.png", image)
    for folders in (["masks", "labels"], ["labels", "masks"]):
        assert main(["score", *folders, "--dataset", "mfnet"]) == 1
        assert "at palette index" in capsys.readouterr().err


def test_part_of_the_labels_is_scored_only_by_a_list(tmp_path, files, scores, capsys):
    (tmp_path / "masks/02N.png").unlink()
    assert main(["score", "masks", "labels", "--dataset", "mfnet"]) == 1
    assert "1 of 3 labels have no mask" in capsys.readouterr().err
    (tmp_path / "test.txt").write_text("\ufeff01D\r\n\r\nlabels/a.b é.png\r\n01D_flip\r\n")
    assert scores("--dataset mfnet --list test.txt") == expected(files[0][::2], files[1][::2])


def test_pst900_masks_may_have_the_papers_size(tmp_path, scores):
    label = np.random.default_rng(0).integers(5, size=(4, 8), dtype=np.uint8)
    shutil.rmtree("labels")
    save(tmp_path / "labels/a.png", label.repeat(180, 0).repeat(160, 1))
    save(tmp_path / "small/a.png", label.repeat(160, 0).repeat(160, 1))
    assert scores("--dataset pst900", "small") == (100, 100, 100)


@pytest.mark.parametrize(
    ("file", "image", "message"),
    [
        ("01D.png", np.zeros((10, 15), np.uint8), "01D.png: is 10x15 and its label 20x30"),
        ("01D.png", np.full((20, 30), 77, np.uint8), "01D.png: holds undeclared label values: 77"),
        ("01D.bmp", np.zeros((20, 30), np.uint8), "2 images called 01D"),
        ("03D.png", np.zeros((20, 30), np.uint8), "1 masks have no label"),
    ],
)
def test_a_bad_mask_is_named(tmp_path, capsys, file, image, message):
    save(tmp_path / "masks" / file, image)
    assert main(["score", "masks", "labels", "--dataset", "mfnet"]) == 1
    assert message in capsys.readouterr().err


def test_the_text_has_day_and_night_and_the_mean_as_papers_take_it(capsys):
    assert main(["score", "masks", "labels", "--dataset", "mfnet"]) == 0
    text = capsys.readouterr().out
    assert "| night | 1 " in text
    assert "day: with the absent classes (3) counted as 0" in text
