import gc
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from rgbx.data.prepare import prepare
from rgbx.data.scenes import write_scenes
from rgbx.data.settings import DataSettings
from rgbx.models.folder import save_model
from rgbx.training.feature_cache import FOLDER_VARIABLE
from tests.tiny import job, train

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")
gc.set_threshold(100_000)  # each full collection walks all that PyTorch has imported


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def with_fp32_precision():
    convolutions = torch.backends.cudnn.conv
    before, convolutions.fp32_precision = convolutions.fp32_precision, "ieee"
    yield
    convolutions.fp32_precision = before


@pytest.fixture(scope="session", autouse=True)
def feature_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(FOLDER_VARIABLE, str(tmp_path_factory.mktemp("features")))
        yield


@pytest.fixture(scope="session")
def scene_shards(tmp_path_factory):
    """Shards of 16 generated training scenes, by data set."""
    root = tmp_path_factory.mktemp("scenes")
    for dataset in ("mfnet", "nyuv2"):
        write_scenes(root / "raw" / dataset, dataset, 16, seed=0)
        prepare(root / "raw" / dataset, root / dataset, DataSettings(dataset=dataset, scenes=16))
    return {dataset: root / dataset for dataset in ("mfnet", "nyuv2")}


@pytest.fixture(scope="session")
def folders(scene_shards, tmp_path_factory):
    """Holds a small trained model for each data set."""
    root = tmp_path_factory.mktemp("models")
    for model, dataset in (("lrfnet", "mfnet"), ("glpnet", "nyuv2")):
        config, network, _ = train(job(model, epochs=8, learning_rate=5e-3), scene_shards[dataset])
        save_model(root / dataset, config, network)
    return root


def pytest_collection_modifyitems(items):
    """One process builds the demo while the other tests the library. Long files come next."""
    order = ["cluster", "library", "upgrade", "sweeps", "repro", "tables", "faults"]

    def place(item):
        in_pipeline = item.path.is_relative_to(Path(__file__).parent / "pipeline")
        name = item.path.stem.removeprefix("test_") if in_pipeline else "library"
        return order.index(name) if name in order else len(order)

    items.sort(key=place)
