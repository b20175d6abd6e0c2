import av
import numpy as np
import pytest
from PIL import Image

import rgbx
from pipeline.cli import main
from rgbx.data.shards import ShardReader
from tests.raw import save


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rig(request, folders, scene_shards, capsys):
    """The command's exit status and output, four frames, and their masks."""
    dataset = getattr(request, "param", "nyuv2")
    frames = list(ShardReader(scene_shards[dataset], "test"))
    segmenter = rgbx.load(folders / dataset, "cpu", "torch")

    def predict(arguments):
        status = main(
            [
                "predict",
                str(folders / dataset),
                "--runtime",
                "torch",
                "--device",
                "cpu",
                *arguments.split(),
            ]
        )
        return status, "".join(capsys.readouterr())

    return predict, frames, [segmenter.predict_with_confidence(f.rgb, f.x) for f in frames]


def read(path):
    return np.asarray(Image.open(path))


def listing(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def film(path, images, codec="ffv1", stored=None, rate=10, ticks=None):
    given = "rgb24" if images[0].ndim == 3 else {1: "gray", 2: "gray16le"}[images[0].itemsize]
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate, {"crf": "8"} if codec == "libx264" else {})
        stream.height, stream.width = images[0].shape[:2]
        stream.pix_fmt = stored or {"rgb24": "bgr0"}.get(given, given)
        for image, tick in zip(images, ticks or range(len(images)), strict=True):
            frame = av.VideoFrame.from_ndarray(image, given)
            frame.pts = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def test_bad_frames_in_a_folder_cost_no_other(rig, tmp_path):
    predict, frames, expected = rig
    for name, frame in zip(("a.v1", "day/b", "broken", "twice"), frames, strict=True):
        save(tmp_path / f"rgb/{name}.png", frame.rgb)
        save(tmp_path / f"depth/{name}.png", frame.x)
    (tmp_path / "depth/broken.png").write_text("x")
    for extra in ("rgb/twice.bmp", "rgb/alone.png"):
        save(tmp_path / extra, frames[0].rgb)
    status, output = predict("rgb depth --out out --overlay --confidence")
    assert status == 1
    for cause in (
        "broken.png cannot be decoded",
        "alone.png has no partner",
        "twice.bmp has the name",
    ):
        assert cause in output
    assert "Wrote 2 masks to out; 3 failed." in output
    assert len(listing(tmp_path / "out")) == 6
    for name, (mask, confidence) in zip(("a.v1", "day/b"), expected, strict=False):
        np.testing.assert_array_equal(read(f"out/{name}.png"), mask)
        np.testing.assert_allclose(read(f"out/confidence/{name}.png") / 255, confidence, atol=0.002)
        assert read(f"out/overlays/{name}.jpg").shape == (*mask.shape, 3)


@pytest.mark.parametrize("rig", ["mfnet"], indirect=True)
def test_four_channel_files_and_earlier_results(rig, tmp_path):
    predict, frames, expected = rig
    (tmp_path / "images").mkdir()
    for frame in frames:
        Image.fromarray(np.dstack([frame.rgb, frame.x])).save(f"images/{frame.name}.png")
    first = tmp_path / f"images/masks/{frames[0].name}.png"
    assert predict(f"images/{first.name} --out images/masks")[0] == 0
    status, output = predict("images --out images/masks")
    assert (status, "--overwrite" in output, listing(first.parent)) == (1, True, [first.name])
    assert predict("images --out images/masks --overwrite") == (
        0,
        "Wrote 4 masks to images/masks.\n",
    )
    np.testing.assert_array_equal(read(first), expected[0][0])
    assert predict(f"images/{first.name} --out one --overlay --confidence")[0] == 0
    assert main(["score", "one", str(first), "--dataset", "mfnet"]) == 0


def test_only_untouched_results_are_overwritten(rig, tmp_path):
    predict, frames, _ = rig
    for name, frame in zip(("a", "day/a"), frames, strict=False):
        for folder, image in (("rgb", frame.rgb), ("depth", frame.x), ("labels", frame.label)):
            save(tmp_path / f"{folder}/{name}.png", image)
    for _ in range(2):
        assert predict("rgb depth --out out --overlay --confidence --overwrite")[0] == 0
    with Image.open("out/a.png") as mask:
        mask.verify()
    with Image.open("out/day/a.png") as mask:
        mask.putpixel((0, 0), 99)
        mask.save("out/day/a.png")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.png")}
    for out in ("labels", "rgb/day", "out"):
        status, output = predict(f"rgb depth --out {out} --overwrite")
        assert (status, "never overwritten" in output) == (1, True)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.png")} == before


def test_lossless_videos_give_the_masks_of_their_frames(rig, tmp_path):
    predict, frames, expected = rig
    film("rgb.mkv", [frame.rgb for frame in frames])
    film("depth.mkv", [frame.x for frame in frames])
    assert predict("rgb.mkv depth.mkv --out out --overlay")[0] == 0
    assert listing(tmp_path / "out") == [
        "overlays/rgb.mp4",
        *(f"rgb/00000{n}.png" for n in range(4)),
    ]
    for number, (mask, _) in enumerate(expected):
        np.testing.assert_array_equal(read(f"out/rgb/00000{number}.png"), mask)
    with av.open("out/overlays/rgb.mp4") as overlay:
        assert [frame.time for frame in overlay.decode(video=0)] == pytest.approx(
            [0, 0.1, 0.2, 0.3]
        )
    film("rgb.mkv", [frame.rgb for frame in frames[:2]])
    film("depth.mkv", [frame.x for frame in frames[:2]])
    (tmp_path / "out/rgb/mine.png").write_text("mine")
    assert predict("rgb.mkv depth.mkv --out out --overlay --overwrite")[0] == 0
    assert listing(tmp_path / "out/rgb") == ["000000.png", "000001.png", "mine.png"]


@pytest.mark.parametrize("rig", ["mfnet"], indirect=True)
def test_compressed_thermal_keeps_its_range(rig):
    predict, frames, expected = rig
    film("rgb.mkv", [frame.rgb for frame in frames])
    film("thermal.mp4", [np.dstack([frame.x] * 3) for frame in frames], "libx264", "yuv420p")
    assert predict("rgb.mkv thermal.mp4 --out out --confidence")[0] == 0
    assert np.abs(read("out/confidence/rgb/000003.png") / 255 - expected[3][1]).mean() < 0.01


def test_videos_that_cannot_be_paired_write_nothing(rig, tmp_path):
    predict, frames, _ = rig
    depth = [frame.x for frame in frames]
    film("rgb.mkv", [frame.rgb for frame in frames])
    film("short.mkv", depth[:1])
    film("slow.mkv", depth, rate=5)
    film("coloured.mkv", [frame.rgb for frame in frames])
    film("coarse.mkv", [(x >> 5).astype(np.uint8) for x in depth])
    film("rescaled.mkv", depth, stored="yuv420p10le")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile short.mkv\n")
    for name, cause in {
        "short.mkv": "--x-start",
        "slow.mkv": "may not have begun together",
        "coloured.mkv": "is in colour",
        "coarse.mkv": "is 8-bit",
        "rescaled.mkv": "gray16le",
        "list.mp4": "cannot be read as a video",
    }.items():
        status, output = predict(f"rgb.mkv {name} --out out --overlay")
        assert (status, output.count("error"), name in output, cause in output) == (
            1,
            1,
            True,
            True,
        )
    assert not (tmp_path / "out").exists()


def test_videos_pair_by_time_at_two_rates_and_past_dropped_frames(rig, tmp_path):
    predict, frames, expected = rig
    ticks = [tick for tick in range(12) if tick != 1]
    film("rgb.mkv", [frames[tick // 3].rgb for tick in ticks], rate=30, ticks=ticks)
    film("depth.mkv", [frames[tick].x for tick in (0, 1, 3)], ticks=(0, 1, 3))
    status, output = predict("rgb.mkv depth.mkv --out out")
    assert (status, "8 RGB and 0 second images" in output) == (0, True)
    assert listing(tmp_path / "out") == [f"rgb/00000{position}.png" for position in (0, 2, 8)]
    np.testing.assert_array_equal(read("out/rgb/000008.png"), expected[3][0])
    film("late.mkv", [frames[3].x])
    assert predict("rgb.mkv late.mkv --out late --x-start 0.3")[0] == 0
    np.testing.assert_array_equal(read("late/rgb/000008.png"), expected[3][0])


def test_videos_that_are_cut_short_give_their_masks_and_an_error(rig, tmp_path):
    predict, frames, _ = rig
    for name, image in (("rgb.mkv", frames[0].rgb), ("depth.mkv", frames[0].x)):
        film(name, [image] * 20)
        content = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(content[: len(content) * 21 // 40])
    status, output = predict("rgb.mkv depth.mkv --out out")
    assert (status, "cut short" in output, len(listing(tmp_path / "out"))) == (1, True, 10)


def test_folders_pair_by_time_and_one_folder_by_role(rig, tmp_path):
    predict, frames, expected = rig
    for number, frame in enumerate(frames[:2]):
        save(tmp_path / f"rgb/1500000000.{number}00.png", frame.rgb)
        save(tmp_path / f"depth/1500000000.{number}12.png", frame.x)
        save(tmp_path / f"card/{number}_rgb.png", frame.rgb)
        save(tmp_path / f"card/{number}_depth.png", frame.x)
    save(tmp_path / "rgb/1500000000.200.png", frames[2].rgb)
    assert predict("rgb depth --out out")[0] == predict("card --out out")[0] == 0
    for name in ("1500000000.100", "1_rgb"):
        np.testing.assert_array_equal(read(f"out/{name}.png"), expected[1][0])
    assert len(listing(tmp_path / "out")) == 4
