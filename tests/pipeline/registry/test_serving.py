import base64
import io

import numpy as np
import pytest
import requests
from PIL import Image

import rgbx
from pipeline.cli import main
from tests.pipeline.services import free_port
from tests.pipeline.shell import Shell

RESULTS = "results/demo_glpnet"


@pytest.fixture(scope="module")
def pair(demo):
    """The two files, and their mask."""
    files = [min((demo.folder / RESULTS / "scenes/test" / k).iterdir()) for k in ("rgb", "depth")]
    return *files, rgbx.load(demo.folder / RESULTS / "model", "cpu").predict(*files)


@pytest.fixture(scope="module")
def post(demo):
    port = free_port()
    server = Shell(demo.folder, demo.shell.site).start(
        "MLFLOW_TRACKING_URI=sqlite:///mlflow.db mlflow models serve "
        f"-m models:/demo_glpnet@challenger --env-manager local --port {port}"
    )
    try:
        server.wait_for("Uvicorn running")
        yield lambda **body: requests.post(f"http://127.0.0.1:{port}/invocations", json=body)
    finally:
        server.kill()


def text(file):
    return base64.b64encode(file.read_bytes()).decode()


def image(text):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(text))))


def test_every_form_of_request_gets_the_mask(post, pair):
    rgb, x, mask = pair
    record = {"rgb": text(rgb), "x": text(x)}
    answers = [
        *post(dataframe_records=[record, record | {"x_unit": "mm", "confidence": True}]).json()[
            "predictions"
        ],
        *post(instances=[record, record]).json()["predictions"],
        post(inputs=record).json()["predictions"],
    ]
    served = image(answers[0]["mask"])
    assert np.count_nonzero(served != mask) <= 2  # another process may break a tie the other way
    assert [np.array_equal(image(answer["mask"]), served) for answer in answers] == [True] * 5
    assert image(answers[1]["confidence"]).shape == mask.shape
    arrays = {name: image(content).tolist() for name, content in record.items()}
    assert post(inputs=arrays).json()["predictions"] == served.tolist()


def test_a_bad_request_gets_a_400_with_its_cause_alone(post, pair):
    rgb, x, _ = pair
    for record, cause in (
        ({"x": text(x)}, "rgb is missing"),
        ({"rgb": text(rgb)}, "rgb has no fourth channel"),
        ({"rgb": str(rgb), "x": str(x)}, "rgb is not base64"),
        ({"rgb": text(rgb), "x": text(x)[:400]}, "x cannot be decoded"),
        ({"rgb": text(x), "x": text(rgb)}, "Give RGB with 8 bits"),
        ({"rgb": text(rgb), "depth": text(x)}, "'depth' is not a field"),
        ({"rgb": text(rgb), "x": text(x), "x_unit": "feet"}, "mm, cm, m"),
    ):
        response = post(dataframe_records=[record])
        assert (response.status_code, cause in response.json()["message"]) == (400, True), cause
        assert len(response.text) < 500


def test_predict_finds_a_registered_model(demo, pair, tmp_path, monkeypatch, capsys):
    rgb, x, mask = pair
    monkeypatch.chdir(demo.folder)
    arguments = [str(rgb), str(x), "--out", str(tmp_path), "--device", "cpu"]
    assert main(["predict", "models:/demo_glpnet@champion", *arguments]) == 1
    assert "has no alias champion. It has: challenger" in capsys.readouterr().err
    assert main(["predict", "models:/demo_glpnet@challenger", *arguments]) == 0
    np.testing.assert_array_equal(Image.open(tmp_path / rgb.name), mask)
