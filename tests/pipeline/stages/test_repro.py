import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import rgbx
from rgbx.data.shards import ShardReader
from rgbx.data.splits.frame_list import read_frame_list
from rgbx.evaluation.metrics import confusion, score
from tests.pipeline.shell import LOOPBACK, Shell, client, stages_in, train_in_python
from tests.raw import pixels, save, write_own

DEMOS = ("demo_lrfnet", "demo_glpnet", "demo_vitfuse")


def registry(folder):
    """For each demo: its number of versions, and what is known of its challenger."""
    found, mlflow = {}, client(folder)
    for name in DEMOS:
        run = mlflow.get_run(mlflow.get_model_version_by_alias(name, "challenger").run_id)
        found[name] = {
            "versions": len(mlflow.search_model_versions(f"name = '{name}'")),
            "losses": sorted(
                (m.step, m.value) for m in mlflow.get_metric_history(run.info.run_id, "loss")
            ),
            "status": run.info.status,
            **run.data.params,
            **run.data.metrics,
            **run.data.tags,
        }
    return found


def read(path):
    return json.loads(path.read_text())


@pytest.mark.parametrize("name", DEMOS)
def test_each_demo_beats_what_either_image_alone_allows(demo, name):
    results = demo.folder / "results" / name
    frames = list(ShardReader(results / "shards", "test"))
    labels = np.array([frame.label for frame in frames])
    miou = read(results / "metrics.json")["test"]["miou"]
    for unseen in ([1, 2], [3, 4]):
        # The best that one image allows: all that it shows is right, and the rest is backdrop.
        perfect = np.where(np.isin(labels, [*unseen, 255]), 0, labels)
        assert miou > score(confusion(labels, perfect, 5)).miou + 15
    segmenter = rgbx.load(results / "model")
    first_id = min(segmenter.classes)
    masks = np.array([segmenter.predict(frame.rgb, frame.x) - first_id for frame in frames])
    assert score(confusion(labels, masks, len(segmenter.classes))).miou == pytest.approx(
        miou, abs=0.01
    )


def test_a_second_run_does_nothing(demo, copy):
    assert copy.stages() == []
    assert [entry["versions"] for entry in registry(copy.folder).values()] == [1, 1, 1]
    assert [path for path in (demo.folder / ".rgbx/storage").rglob("*") if path.is_file()] == []
    assert copy("git status --porcelain") == ""


def test_mlflow_has_settings_curves_scores_and_origin(demo):
    commit = subprocess.check_output(
        ["git", "rev-parse", "HEAD~"], cwd=demo.folder, text=True
    ).strip()
    for (name, run), first_object in zip(
        registry(demo.folder).items(), ("car", "floor", "car"), strict=True
    ):
        results = demo.folder / "results" / name
        assert (run["status"], run["train.epochs"], run["git_commit"]) == ("FINISHED", "8", commit)
        assert [step for step, _ in run["losses"]] == list(range(1, 9))
        assert run["data_fingerprint"] == read(results / "shards/manifest.json")["fingerprint"]
        assert run["val/miou"] == read(results / "metrics.json")["val"]["miou"]
        assert run[f"test/iou/{first_object}"] == read(results / "classes.json")["test"]["iou"][1]
        assert run["generated_scenes"] == "true"
        assert "Training on {device}, in {precision}.".format(**run) in demo.output
        [logged] = (
            demo.folder / "mlartifacts" / client(demo.folder).get_model_version(name, "1").run_id
        ).rglob("report.html")
        assert logged.read_bytes() == (results / "report.html").read_bytes()


def test_the_console_shows_progress_and_little_else(demo):
    assert "demo_lrfnet pretrain: 100%" in demo.output
    dvcs = ("Running stage", "> rgbx", "Updating lock", "Generating lock", "To ", "Use `dvc", "\t")
    ours = (
        "demo_",
        "Prepared",
        "Training on",
        "val: ",
        "test: ",
        "evaluate",
        "prepare",
        "mean weights",
        "model.",
        "export",
        "Registered",
    )
    assert [
        line for line in demo.output.splitlines() if line and not line.startswith(dvcs + ours)
    ] == []


def test_nothing_reaches_or_listens_beyond_this_machine(demo):
    reached = set((demo.folder.parent / "addresses").read_text().split())
    for addresses in (reached, demo.listened):
        assert addresses
        assert addresses <= LOOPBACK


def test_a_registered_model_predicts_from_another_folder(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{demo.folder / 'mlflow.db'}")
    results = demo.folder / "results/demo_glpnet"
    frame = ShardReader(results / "shards", "test")[0]
    script = (
        "import mlflow, numpy;"
        "model = mlflow.pyfunc.load_model('models:/demo_glpnet@challenger');"
        "numpy.save('mask', model.predict(dict(numpy.load('pair.npz'))))"
    )
    np.savez("pair", rgb=frame.rgb, x=frame.x)
    subprocess.run([sys.executable, "-c", script], check=True)
    np.testing.assert_array_equal(
        np.load("mask.npy"), rgbx.load(results / "model").predict(frame.rgb, frame.x)
    )
    assert not list((demo.folder / "mlartifacts").rglob("*.pkl"))


@pytest.mark.parametrize("name", DEMOS)
def test_the_registry_has_each_export_with_its_own_figures(demo, name):
    folder, mlflow = demo.folder / "results" / name / "export", client(demo.folder)
    version, outcomes = (
        mlflow.get_model_version(name, "1"),
        read(folder / "export.json")["outcomes"],
    )
    files = {"float32": "model.onnx", "int8": "model.int8.onnx"}
    assert list(outcomes) == (["float32"] if name == "demo_vitfuse" else list(files))
    for precision, outcome in outcomes.items():
        file, tag = files[precision], f"export.{precision}."
        assert list(outcome["miou"]) == (["val", "test"] if "int8" in outcomes else ["val"])
        for split, miou in outcome["miou"].items():
            assert float(version.tags[f"{tag}{split}_miou"]) == round(miou, 3)
        assert float(version.tags[tag + "latency_ms"]) == round(outcome["latency_ms"], 3)
        stored = demo.folder / "mlartifacts" / version.run_id / "artifacts/export" / file
        assert stored.read_bytes() == (folder / file).read_bytes()


def test_a_lost_database_is_refilled_without_training(demo, copy):
    copy("rm -r mlflow.db mlartifacts && rgbx register")
    assert registry(copy.folder) == registry(demo.folder)
    assert copy("git status --porcelain") == ""


def test_another_clone_pulls_the_results_and_only_registers_them(demo, copy):
    copy("dvc remote add -d shelf ../shelf && dvc push")
    copy("git commit -am Remote && git clone . ../clone")
    copy.folder = copy.folder.parent / "clone"
    copy("dvc pull")
    assert copy.stages() == [
        "link",
        "configure",
        "lrfnet_register@demo_lrfnet",
        "glpnet_register@demo_glpnet",
        "vitfuse_register@demo_vitfuse",
    ]
    assert registry(copy.folder) == registry(demo.folder)


def test_an_experiment_on_two_workers_with_its_diff_and_plots(two_workers):
    copy, stages = two_workers.shell, stages_in(two_workers.output)
    assert stages == [
        "configure",
        *(f"glpnet_{s}@demo_glpnet" for s in ("train", "evaluate", "report", "export", "register")),
    ]
    difference = json.loads(copy("dvc metrics diff --json"))
    assert list(difference) == ["results/demo_glpnet/metrics.json"]
    assert difference["results/demo_glpnet/metrics.json"]["val.miou"]["diff"] < 0
    run = registry(copy.folder)["demo_glpnet"]
    assert (run["versions"], run["train.workers"], len(run["losses"])) == (2, "2", 5)
    assert two_workers.listened <= LOOPBACK
    copy("dvc plots show")
    assert "working_val_miou" in (copy.folder / "dvc_plots/index.html").read_text()


def test_changed_code_in_the_installed_wheel_reruns_its_stages(copy):
    site = shutil.copytree(copy.site, copy.folder.parent / "site")
    for package in ("rgbx", "pipeline"):
        (copy.folder / ".rgbx/code" / package).unlink()
        (copy.folder / ".rgbx/code" / package).symlink_to(site / package)
    for file in site.glob("[rp]*/**/*.py"):
        file.write_text(f"# A comment.\n{file.read_text()}")
    file = site / "rgbx/evaluation/cost.py"
    file.write_text(file.read_text().replace("flops() // 2", "flops() >> 1"))
    stages = Shell(copy.folder, site).stages()
    assert stages == ["configure", *(f"{name[5:]}_evaluate@{name}" for name in DEMOS)]


def test_a_removed_environment_is_linked_anew(copy):
    for link in ("code/rgbx", "code/pipeline"):
        (copy.folder / ".rgbx" / link).unlink()
        (copy.folder / ".rgbx" / link).symlink_to(copy.folder / "gone")
    assert copy.stages() == ["link"]


def test_a_bad_setting_stops_before_any_work(copy):
    copy.edit("params.yaml", "epochs: 8", "epocs: 9")
    output = copy("dvc repro", succeeds=False)
    assert "train.epocs: unknown key. Did you mean 'epochs'?" in output
    assert output.count("Running stage") == 1
    assert "Traceback" not in output
    copy.edit("params.yaml", "epocs: 9", "epochs: 8")
    assert copy.stages() == []


def test_a_damaged_shard_stops_training_with_its_name(copy):
    shard = copy.folder / "results/demo_glpnet/shards/train-000000.tar"
    shard.write_bytes(shard.read_bytes()[:-20_000])
    output = copy("rgbx stage train demo_glpnet", succeeds=False)
    assert output.startswith(f"error: The shard {shard} is missing or damaged")
    assert rgbx.load(copy.folder / "results/demo_glpnet/model").classes[1] == "wall"
    statuses = [run.info.status for run in client(copy.folder).search_runs(["1"])]
    assert sorted(statuses) == ["FAILED", *["FINISHED"] * 4]


@pytest.mark.parametrize("linked", [False, True])
def test_changed_raw_data_is_prepared_again_and_lost_data_costs_no_shards(copy, linked):
    raw = write_own(copy.folder.parent / "raw", "abcd")
    if linked:
        (raw / "labels").symlink_to((raw / "labels").rename(raw.parent / "labels"))
    copy("rgbx init ../own --data ../raw")
    copy.folder = raw.parent / "own"
    prepare, stage = "dvc repro vitfuse_prepare", "vitfuse_prepare@own_vitfuse"
    assert stage in copy.stages(prepare)
    assert stage not in copy.stages(prepare)
    save(raw / "labels/a.png", pixels("other")[2])
    assert stage in copy.stages(prepare)
    shutil.rmtree(raw)
    copy(prepare, succeeds=False)
    shutil.rmtree(copy.folder / ".rgbx")  # as in a clone that has pulled the shards
    assert "--allow-missing" in copy("dvc repro configure")
    assert stage not in copy.stages(f"{prepare} --allow-missing")
    assert len(ShardReader(copy.folder / "results/own_vitfuse/shards", "train")) == 3


def test_frames_keep_their_splits_in_a_clone_and_a_second_experiment(copy):
    def splits(name):
        copy(f"dvc repro vitfuse_prepare@{name}")
        return read_frame_list(copy.folder / "results" / name / "shards").splits

    raw = write_own(copy.folder.parent / "raw", [f"{r}_{n}" for r in "abcd" for n in range(3)])
    copy("rgbx init ../own --data ../raw")
    copy.folder = raw.parent / "own"
    first = splits("own_vitfuse")
    copy("git add dvc.lock && git commit -m Prepared && git clone . ../clone")
    copy.folder = raw.parent / "clone"
    write_own(raw, [f"{r}_{n}" for r in "efghijklmnopqrst" for n in range(3)])
    data = f"data={{path: {raw}, x_kind: thermal, classes: [w, x, y, z]}}"
    copy.set("experiments.second", data, "model=vitfuse")
    copy.set("selected", "vitfuse=[second]")
    second = splits("second")
    assert all(set(first[split]) < set(second[split]) for split in ("train", "val"))


@pytest.mark.parametrize("name", DEMOS)
def test_the_python_api_gives_the_weights_and_scores_of_dvc_repro(demo, tmp_path, name):
    scenes = train_in_python(demo.folder, name, tmp_path)
    assert (tmp_path / "model.safetensors").read_bytes() == demo.shell.weights(name)
    for split, scores in read(scenes.with_name("metrics.json")).items():
        assert round(rgbx.evaluate(tmp_path, scenes, split=split).miou, 3) == scores["miou"]
