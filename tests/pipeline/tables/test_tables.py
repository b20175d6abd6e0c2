import csv
import io
import json

import pytest
import torch

from pipeline.report.published import data_differences, setting_differences, tables
from pipeline.tables import render
from pipeline.tables.build import BuiltTable, RowScores
from rgbx.base.tables import as_csv, as_markdown
from rgbx.data.manifest import Manifest
from rgbx.experiments.experiment import resolve
from rgbx.experiments.steps import job_for
from rgbx.training.loop import Training
from tests.pipeline.shell import runs
from tests.tiny import CPU

SMALL = {
    "network": {"backbone": "test_resnet", "width": 16},
    "train": {"epochs": 1, "short_side": 48, "crop": None, "batch_size": 16, "passes_per_epoch": 1},
}


def paper(table):
    data = {"dataset": table.dataset, "path": "."}
    return resolve("x", {"data": data, "model": table.model, "recipe": "paper"})


@pytest.mark.parametrize("table", tables().values(), ids=tables())
def test_every_row_is_its_own_experiment_and_takes_a_training_step(scene_shards, table):
    experiments = [paper(table).varied(row.overrides) for row in table.rows]
    assert len({json.dumps(e.as_written()) for e in experiments}) == len(table.rows)
    for row, experiment in zip(table.rows, experiments, strict=True):
        assert row.published.keys() <= set(table.columns)
        assert setting_differences(experiment, table.dataset, row.overrides) == []
        small = experiment.varied(SMALL)
        means = dict.fromkeys(("spatial", "context", "fused"), [0.5] * 9)
        job = job_for(small, "train", {"mean_weights": means} if small.model_steps else {})
        training, reached = Training(job, scene_shards["mfnet"], CPU), set()
        before = [parameter.clone() for parameter in training.network.parameters()]
        for parameter in training.network.parameters():
            parameter.register_post_accumulate_grad_hook(reached.add)
        training.run(lambda _: None)
        # Several workers would wait for ever for a parameter without a gradient.
        assert len(reached) == len(before)
        assert not all(map(torch.equal, before, training.network.parameters()))


def test_the_last_rows_are_the_papers_networks():
    for name in ("lrfnet-1", "lrfnet-4", "glpnet-1", "glpnet-4", "glpnet-5"):
        table = tables()[name]
        assert paper(table).varied(table.rows[-1].overrides).network == paper(table).network


def test_differences_from_the_paper_are_named(scene_shards):
    changed = paper(tables()["lrfnet-1"]).varied({"train": {"epochs": 2, "workers": 1, "seed": 3}})
    assert setting_differences(changed, "mfnet") == ["train.epochs is 2 (paper: 300)"]
    manifest = Manifest.read(scene_shards["mfnet"] / "manifest.json")
    assert "generated" in data_differences("mfnet", manifest)[0]
    real = manifest.model_copy(update={"generated": False})
    assert (
        data_differences("mfnet", real)[0] == "The train split has 16 frames, and the paper's 784."
    )
    assert data_differences("pst900", real) == ["The data is mfnet, and the paper's is pst900."]


def test_mean_and_spread_stand_beside_the_published_figure():
    table = tables()["glpnet-4"]
    values = [{"miou": m, "macc": 1, "pixel_accuracy": 2} for m in (50, 52, 57)]
    outcome = RowScores(
        table.rows[0], "single scale", ["f"], values, [[1, None], [2, None], [6, None]]
    )
    built = BuiltTable(table, "x", "test", 654, [0, 1, 2], ["=1+1", 'a,"b"'], [outcome], [])
    assert "| 53.0 ± 3.6 | 54.6 " in render.markdown(built)
    [row] = csv.DictReader(io.StringIO(render.csv(built)))
    assert (row["miou"], row["miou std"], row["miou published"]) == ("53.0", "3.605551", "54.6")
    assert (row["iou =1+1"], row['iou a,"b"']) == ("3.0", "")


def test_text_stays_text():
    assert as_csv([["=A1", " @x", "-2", -2, "a\nb"]]) == "'=A1,' @x,'-2,-2,\"a\nb\"\n"
    assert as_markdown([["a|b\n<i>[x](y)"]]).split()[:4] == ["|", r"a\|b", r"\<i>[x\](y)", "|"]


def test_a_table_resumes_after_a_kill_and_tables_share_their_trainings(unlogged):
    options = "--experiment demo_glpnet --set train.epochs=1"
    first = unlogged.start(f"rgbx table glpnet-5 {options}")
    first.wait_for("test: mIoU")
    first.kill()
    output = unlogged(f"rgbx table glpnet-5 {options}")
    assert "Baseline, seed 0" not in output
    assert "GLPNet, seed 0" in output
    assert "Not comparable" in output
    assert "train.epochs is 1 (paper: 200)" in output
    with (unlogged.folder / "tables/glpnet-5-demo_glpnet.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    for row, scales in zip(rows, (1, 6), strict=True):
        scores = json.loads((unlogged.folder / row["results"] / "metrics.json").read_text())["test"]
        assert (float(row["miou"]), len(scores["scales"])) == (scores["miou"], scales)
    assert "seed 0]" not in unlogged(f"rgbx table glpnet-4 {options}")
    assert [status for _, status, _ in runs(unlogged.folder)] == ["FINISHED"] * 2
    unlogged(f"rgbx report {rows[0]['results']} {rows[1]['results']}")
    assert "Most disputed" in (unlogged.folder / "results/comparison.html").read_text()


def test_a_variant_without_attention_skips_the_first_steps(copy):
    copy.set("experiments.demo_lrfnet", "network.fusion=addition", "train.epochs=1")
    output = copy("dvc repro lrfnet_report")
    assert "pretrain changes nothing, and is skipped" in output
    assert "Attention" not in (copy.folder / "results/demo_lrfnet/report.html").read_text()
