import pytest
import torch
import torch.distributed as distributed
from safetensors.torch import load_file, save_file

import rgbx
from rgbx.data.shards import ShardReader
from tests.processes import in_processes
from tests.tiny import job, train

pytestmark = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")


def train_on_own_gpu(rank, workers, shards, folder):
    torch.cuda.set_device(rank)
    torch.backends.cudnn.allow_tf32 = False
    if workers > 1:
        place = (folder / "meet").as_uri()
        distributed.init_process_group("nccl", place, world_size=workers, rank=rank)
    settings = job("lrfnet", batch_size=5, optimizer="sgd", learning_rate=1e-3, compile=False)
    _, network, _ = train(settings, shards, torch.device("cuda", rank))
    weights = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    save_file(weights, folder / f"{workers}-{rank}")


def test_synchronised_bn_makes_two_gpus_train_as_one(scene_shards, tmp_path):
    in_processes(train_on_own_gpu, ("01", "02", "12"), scene_shards["mfnet"], tmp_path)
    torch.testing.assert_close(
        load_file(tmp_path / "2-0"), load_file(tmp_path / "1-0"), atol=1e-3, rtol=1e-2
    )


def test_each_gpu_of_one_process_replays_its_own_graph(folders, scene_shards):
    devices = ("cpu", "cuda:0", "cuda:1")
    plain, *on_gpus = (rgbx.load(folders / "mfnet", device) for device in devices)
    for frame in ShardReader(scene_shards["mfnet"], "test"):
        expected = plain.predict(frame.rgb, frame.x)
        for segmenter in on_gpus:
            assert (segmenter.predict(frame.rgb, frame.x) == expected).mean() > 0.995
