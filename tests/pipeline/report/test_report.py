import json
from html.parser import HTMLParser

import pytest

from pipeline.cli import main

HOSTILE = '<script>alert("x")</script>$\\frac{&'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text.strip())


@pytest.mark.parametrize(
    ("name", "published", "figure"),
    [
        ("demo_lrfnet", "55.1", "Context W, before"),
        ("demo_glpnet", "54.6", "G-CFM's pooling masks"),
    ],
)
def test_the_page_is_whole_and_needs_no_other_file(demo, name, published, figure):
    results = demo.folder / "results" / name
    page, metrics = (
        Page(results / "report.html"),
        json.loads((results / "metrics.json").read_text()),
    )
    assert len(page.addresses) > 30
    assert all(address.startswith("data:image/") for address in page.addresses)
    frames = json.loads((results / "frames.json").read_text())["val"]
    worst = min(frames, key=lambda frame: frame["miou"])
    scores = [metrics["test"]["miou"], metrics["val"]["robustness"]["x_dead"]["miou"]]
    wanted = [published, figure, worst["name"], f"{name}: mIoU {worst['miou']:.1f}"]
    assert set(wanted + [f"{score:.1f}" for score in scores]) <= set(page.texts)
    assert ("Its gain and offset are off by a tenth" in page.texts) == (name == "demo_lrfnet")
    assert any("generated scenes" in text for text in page.texts)


def test_names_stay_text(copy, monkeypatch):
    monkeypatch.chdir(copy.folder)
    results = copy.folder / "results/demo_lrfnet"
    for file in (results / "model/model.json", results / "classes.json"):
        file.write_text(file.read_text().replace('"car"', json.dumps(HOSTILE)))
    monkeypatch.setattr(
        "rgbx.data.shards.json.loads", lambda text, loads=json.loads: hostile_frame(loads(text))
    )
    assert main(["report", "demo_lrfnet"]) == 0
    page = Page(copy.folder / "results/comparison.html")
    assert "script" not in page.tags
    assert {HOSTILE, "frame" + HOSTILE} <= set(page.texts)


def hostile_frame(content):
    return {"name": "frame" + HOSTILE} if list(content) == ["name"] else content


def test_experiments_on_other_frames_are_not_set_side_by_side(copy, monkeypatch, capsys):
    monkeypatch.chdir(copy.folder)
    assert main(["report", "demo_lrfnet", "demo_glpnet"]) == 1
    assert "have different classes" in capsys.readouterr().err
    copy("cp -r results/demo_lrfnet results/other")
    copy.edit("results/other/frames.json", "00097", "x")
    copy.edit("results/other/frames.json", "00121", "x")
    assert main(["report", "demo_lrfnet", "other"]) == 1
    assert "not scored on the same frames" in capsys.readouterr().err
