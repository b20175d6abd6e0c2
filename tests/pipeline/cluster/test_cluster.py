import json
import shutil
from types import SimpleNamespace

import pytest
from pyarrow import fs

from tests.pipeline.services import CREDENTIALS, Services, free_port
from tests.pipeline.shell import LOOPBACK, client, runs, until

STAGE = "rgbx stage configure && rgbx stage train demo_glpnet"


@pytest.fixture(scope="module")
def cluster(demo, root):
    """Two nodes of one CPU each."""
    with Services(demo.shell, root) as services:
        yield SimpleNamespace(
            services=services,
            head=services.head(),
            node=services.node(),
            endpoint=services.s3(),
            server=services.mlflow(),
        )
        assert set((services.home / "addresses").read_text().split()) <= LOOPBACK


@pytest.fixture
def shell(cluster, unlogged, request):
    unlogged.environment |= CREDENTIALS
    unlogged.set(
        "cluster",
        f"address='{cluster.services.address}'",
        f"storage=s3://bucket/{request.node.originalname}",
        f"storage_endpoint={cluster.endpoint}",
    )
    return unlogged


def stored(cluster, request):
    s3 = fs.S3FileSystem(endpoint_override=cluster.endpoint, anonymous=True, region="us-east-1")
    selector = fs.FileSelector(f"bucket/{request.node.originalname}", True, True)
    return [info.path for info in s3.get_file_info(selector) if info.is_file]


@pytest.fixture(autouse=True)
def no_metadata_address(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


def test_a_lost_node_and_an_absent_server_cost_nothing(cluster, shell, two_workers, request):
    services = cluster.services
    shell.set("mlflow", f"tracking_uri={services.mlflow_uri}")
    training = ("train.epochs=5", "train.workers=2", "train.checkpoint_seconds=0.2")
    shell.set("experiments.demo_glpnet", *training, "evaluate.workers=2", "export.precisions=[]")
    repro = shell.start("dvc repro glpnet_register")
    repro.wait_for(lambda: any("/step-" in path for path in stored(cluster, request)))
    assert [len(node.family("RayTrainWorker")) for node in (cluster.head, cluster.node)] == [1, 1]
    cluster.server.kill()
    cluster.node.kill()
    repro.wait_for("Waiting")
    cluster.node = services.node()
    repro.wait_for("glpnet_register@")
    cluster.server = services.mlflow()
    output = shell.finish(repro)
    assert "Resuming at step" in output
    assert "does not answer. Work goes on" in output
    assert shell.weights("demo_glpnet") == two_workers.shell.weights("demo_glpnet")
    scores = (
        place / "results/demo_glpnet/classes.json" for place in (shell.folder, two_workers.folder)
    )
    assert len({file.read_text() for file in scores}) == 1
    assert runs(services.mlflow_uri) == [("demo_glpnet train", "FINISHED", [1, 2, 3, 4, 5])]
    assert {path.split("/")[2] for path in stored(cluster, request)} == {"shards"}
    assert not (shell.folder / "mlflow.db").exists()
    assert "promoted version 1" in shell("rgbx promote demo_glpnet")


@pytest.mark.parametrize(
    ("section", "assignment", "message"),
    [
        ("experiments.demo_glpnet", "train.device=cuda", "1 GPU each can never be had"),
        ("experiments.demo_glpnet", "train.workers=3", "nodes have 1 CPU(s), 0 GPU(s); 1 CPU(s)"),
        ("cluster", f"address='127.0.0.1:{free_port()}'", "no Ray answers"),
        ("cluster", "storage=s3://absent", "s3://absent/shards/"),
    ],
    ids=["gpu", "workers", "address", "bucket"],
)
def test_what_cannot_work_is_refused_without_waiting(shell, section, assignment, message):
    shell.set(section, assignment)
    output = shell(STAGE, succeeds=False)
    assert message in output
    assert "Waiting" not in output


def test_the_wait_for_an_autoscaler_is_visible_and_bounded(shell):
    shell.set("cluster", "autoscaling=true", "wait_minutes=0.05")
    shell.set("experiments.demo_glpnet", "train.device=cuda")
    output = shell(STAGE, succeeds=False)
    assert "s of at most 5, for 1 worker(s) with 1 CPU(s) and 1 GPU each" in output
    assert "in vain" in output


def test_an_autoscaler_that_has_no_such_node_is_believed(demo, shell, root):
    with Services(demo.shell, root) as services:
        services.head(
            RAY_OVERRIDE_LABELS='{"ray.io/node-group": "head"}',
            RAY_enable_autoscaler_v2="1",
            AUTOSCALER_UPDATE_INTERVAL_S="1",
        )
        shell.set("cluster", f"address='{services.address}'", "wait_minutes=1")
        shell.set("experiments.demo_glpnet", "train.device=cuda")
        assert "autoscaler can never supply" in shell(STAGE, succeeds=False)


def test_a_sweep_runs_side_by_side_and_outlives_a_kill_and_a_failed_trial(cluster, shell, request):
    shutil.copytree(shell.folder / "results/demo_glpnet/model", shell.folder / "earlier")
    (shell.folder / "broken.safetensors").write_text("no weights")
    shell.set("experiments.demo_glpnet", "train.epochs=4", "train.checkpoint_seconds=0.2")
    shell.set("sweeps.mine", "experiment=demo_glpnet", "trials=9", "first_cut=1")
    shell.set("sweeps.mine.space", "network.pretrained=[earlier, false, broken.safetensors]")

    sweep = shell.start("rgbx sweep mine")
    sweep.wait_for(
        lambda: cluster.head.family("RayTrainWorker") and cluster.node.family("RayTrainWorker")
    )
    sweep.wait_for("after 25%")
    sweep.kill()
    until(
        lambda: not (cluster.head.family("RayTrainWorker") or cluster.node.family("RayTrainWorker"))
    )
    output = shell("rgbx sweep mine")
    assert "Resuming at step" in output
    trials = json.loads((shell.folder / "sweeps/mine/latest/trials.json").read_text())["trials"]
    by_weights = {trial["values"]["network.pretrained"]: trial for trial in trials}
    assert "not a safetensors file" in by_weights["broken.safetensors"]["error"]
    assert by_weights["earlier"]["miou"] > by_weights[False]["miou"]

    parent, *children = client(shell.folder).search_runs(["1"], order_by=["start_time"])
    assert {run.data.tags["mlflow.parentRunId"] for run in children} == {parent.info.run_id}
    assert sorted(run[1:] for run in runs(shell.folder)) == [
        ("FAILED", []),
        ("FINISHED", []),
        *[("FINISHED", [1, 2, 3, 4])] * 2,
    ]
    assert {path.split("/")[2] for path in stored(cluster, request)} == {"shards", "weights"}
