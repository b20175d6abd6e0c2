import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import rgbx
from rgbx.data.shards import ShardReader
from rgbx.evaluation.evaluate import evaluate
from rgbx.inference.backends.eager import load_eager
from rgbx.training.loop import Training
from tests.raw import pixels, save, write_own
from tests.tiny import record_steps

SMALL = {
    "network": {"backbone": "test_resnet", "pretrained": False, "width": 8},
    "train.epochs": 2,
    "train.batch_size": 4,
}
NAMES = [f"{recording}_{number}" for recording in "abcd" for number in range(4)]


@pytest.fixture
def raw(tmp_path):
    return write_own(tmp_path / "raw", NAMES, "depth", np.uint16)


@pytest.mark.slow
def test_three_lines_need_neither_ray_nor_dvc_nor_mlflow(raw):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['ray', 'dvc', 'mlflow', 'pipeline']));"
        f"import rgbx; model = rgbx.train('raw', out='model', model='lrfnet', settings={SMALL});"
        "print(rgbx.evaluate(model, 'raw').miou)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=raw.parent)
    assert float(output.split()[-1]) == pytest.approx(
        rgbx.evaluate(raw.parent / "model", raw).miou, abs=0.1
    )


@pytest.mark.slow
def test_a_second_call_does_only_what_has_changed(raw, tmp_path):
    def steps_taken(**changes):
        steps = record_steps()
        rgbx.train(raw, tmp_path / "out", model="lrfnet", settings=SMALL | changes)
        return len(steps)

    state = torch.get_rng_state()
    assert [steps_taken(), steps_taken(), steps_taken(loss={"eta": 1})] == [12, 0, 6]
    assert torch.equal(state, torch.get_rng_state())
    save(raw / "labels/a_0.png", pixels("other")[2])
    assert steps_taken(loss={"eta": 1}) == 12


def test_an_interrupted_training_goes_on_to_the_same_weights(raw, tmp_path, monkeypatch):
    settings = SMALL | {"train.checkpoint_seconds": 0}
    rgbx.train(raw, tmp_path / "calm", settings=settings)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            Training, "_validate", lambda training, _: training._checkpoints.wait() or 1 / 0
        )
        rgbx.train(raw, tmp_path / "out", settings=settings)
    steps = record_steps()
    rgbx.train(raw, tmp_path / "out", settings=settings)
    assert 0 < len(steps) < 6
    assert (
        len({(tmp_path / name / "model.safetensors").read_bytes() for name in ("calm", "out")}) == 1
    )


def test_evaluate_finds_the_frames_that_training_held_out(raw, tmp_path):
    data = {"val_fraction": 0.3, "split_by": "frame", "seed": 5, "exclude": ["a_0"]}
    rgbx.train(raw, tmp_path / "out", settings=SMALL | {"data": data})
    frames = ShardReader(tmp_path / "out/.work/shards", "val")
    expected = evaluate(load_eager(tmp_path / "out"), frames).headline()["miou"]
    assert rgbx.evaluate(tmp_path / "out", raw).miou == pytest.approx(expected, abs=1e-3)

    write_own(raw, ["e_0"], "depth", np.uint16)
    assert rgbx.evaluate(tmp_path / "out", raw).miou == pytest.approx(expected, abs=1e-3)
    with pytest.raises(rgbx.RgbxError, match="held out cannot be found"):
        rgbx.evaluate(tmp_path / "out", write_own(tmp_path / "new", "xyz", "depth", np.uint16))

    (raw / "val.txt").write_text(
        "\n".join([*(frame.name for frame in frames), "a_1", "a_2", "a_3"])
    )
    assert rgbx.evaluate(tmp_path / "out", raw).miou == pytest.approx(expected, abs=1e-3)


def test_a_fine_tuning_keeps_the_splits_and_inherits_the_frames(raw, tmp_path):
    def names(out, split):
        return {frame.name for frame in ShardReader(tmp_path / out / ".work/shards", split)}

    first = rgbx.train(raw, tmp_path / "first", settings=SMALL).config.frames
    write_own(raw, [f"{r}_{n}" for r in "efghijklmnopq" for n in range(4)], "depth", np.uint16)
    for file in raw.glob(f"*/{min(names('first', 'train'))}.png"):
        file.unlink()
    start = {"network.pretrained": str(tmp_path / "first"), "train.epochs": 1}
    second = rgbx.train(raw, tmp_path / "second", settings=SMALL | start).config.frames
    assert names("first", "val") < names("second", "val")
    assert not names("first", "train") & names("second", "val")
    assert first.seen < second.seen
    assert len(second.seen) == len(names("second", "train")) + 1


def test_evaluate_takes_a_lone_test_split_and_other_units(folders, scene_shards, tmp_path):
    model = folders / "nyuv2"
    expected = evaluate(load_eager(model), ShardReader(scene_shards["nyuv2"], "test")).headline()
    shutil.copytree(scene_shards["nyuv2"].parent / "raw/nyuv2/test", tmp_path / "test")
    for file in list((tmp_path / "test/depth").iterdir()):
        np.save(file.with_suffix(".npy"), np.asarray(Image.open(file), np.float32) / 1000)
        file.unlink()
    for split in ("test", "all"):
        assert rgbx.evaluate(model, tmp_path, split=split).miou == pytest.approx(
            expected["miou"], abs=0.01
        )
    for keywords, message in (
        ({}, "no val split. Give one of: test, all"),
        ({"split": "tset"}, "Did you mean 'test'"),
        ({"dataset": "sunrgbd"}, "other classes than the model: 38 is unused there"),
        ({"settings": {"train.epochs": 1}}, "only settings under data"),
    ):
        with pytest.raises(rgbx.RgbxError, match=message):
            rgbx.evaluate(model, tmp_path, **keywords)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"data": "absent"}, "does not exist"),
        ({"out": "foreign"}, "holds a model that this training would replace"),
        ({"out": "exported"}, "holds the export of another model"),
        ({"settings": ["train.epochs=1"]}, "as a dictionary"),
        ({"settings": {"data.path": "other"}}, "the first argument"),
        ({"settings": {"network.backbone": "resnet18.tv_in1"}}, "Did you mean 'resnet18.tv_in1k'"),
        ({"model": "glpnett"}, "Did you mean 'glpnet'"),
        ({"recipe": "fast"}, "Choices: paper, quick, tuned"),
        ({"settings": {"train.epoch": 1}}, "Did you mean 'epochs'"),
        ({"settings": {"train.workers": 2}}, "runs in one process"),
        ({"settings": {"network.pretrained": "models:/a/1"}}, "reads no registry"),
        (
            {"model": "glpnet", "settings": SMALL | {"network.backbone": "test_vit"}},
            "no feature pyramid",
        ),
        ({"model": "vitfuse"}, "not a plain ViT"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(raw, monkeypatch, keywords, message):
    monkeypatch.chdir(raw.parent)
    Path("foreign/.work").mkdir(parents=True)  # as an interrupted training leaves it
    Path("exported").mkdir()
    Path("exported/model.onnx").write_text("mine")
    Path("foreign/model.safetensors").write_text("mine")
    before = set(Path().rglob("*"))
    with pytest.raises(rgbx.RgbxError, match=message):
        rgbx.train(**{"data": "raw", "out": "out", "settings": SMALL} | keywords)
    assert set(Path().rglob("*")) == before
