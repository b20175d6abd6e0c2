"""Commands that measure and show: score, compare, table and report."""

import argparse
from pathlib import Path

from pipeline.commands import AddCommand, add_dataset_option, add_set_option, positive
from pipeline.project.paths import Project
from rgbx.base.errors import RgbxError, suggest


def add_commands(command: AddCommand) -> None:
    score = command(_score)
    score.add_argument("predictions", type=Path, metavar="PREDICTIONS", help="a folder or zip file")
    score.add_argument("labels", type=Path, metavar="LABELS", help="label files of the same names")
    add_dataset_option(score)
    score.add_argument("--experiment", metavar="NAME", help="take the classes from params.yaml")
    add_set_option(score, "'data.classes=[road, person]'")
    score.add_argument("--list", type=Path, metavar="FILE", help="score the frames that it names")
    for option, files in (("--indices", "masks"), ("--label-indices", "labels")):
        text = f"the {files} count the classes from 0, and 255 is ignored"
        score.add_argument(option, action="store_true", help=text)
    score.add_argument("--json", action="store_true", help="print JSON")

    compare = command(_compare)
    model = "an experiment, a model folder, an export or models:/NAME@ALIAS"
    compare.add_argument("a", metavar="A", help=f"the earlier: {model}")
    compare.add_argument("b", metavar="B", help="the later")
    compare.add_argument(
        "--data", type=Path, metavar="PATH", help="raw data or shards; default: the shards of B"
    )
    compare.add_argument("--split", choices=("val", "test", "all"), default="val")
    add_set_option(compare, "data.x_folder=ir")
    compare.add_argument(
        "--assume-unseen",
        action="store_true",
        help="if a model from before 0.5.0 cannot tell which frames it has seen",
    )
    compare.add_argument("--device", default="auto", help="auto, cpu or cuda")
    compare.add_argument(
        "--out", type=Path, metavar="FILE.html", help="default: results/changes.html"
    )
    compare.add_argument("--json", action="store_true", help="print JSON")

    table = command(_table)
    table.add_argument("table", nargs="?", metavar="TABLE", help="without it, list the tables")
    table.add_argument(
        "--experiment", metavar="NAME", help="the one that the rows vary; default: the paper's"
    )
    table.add_argument("--seeds", type=positive, default=1, metavar="N", help="runs for each row")
    table.add_argument("--split", choices=("val", "test"), help="default: test, if it is evaluated")
    add_set_option(table, "train.epochs=1")

    report = command(_report)
    report.add_argument(
        "experiments", nargs="+", metavar="EXPERIMENT", help="a name, or a folder of results"
    )
    report.add_argument(
        "--out", type=Path, metavar="FILE.html", help="default: results/comparison.html"
    )


def _score(options: argparse.Namespace) -> None:
    """Score anyone's masks against label files."""
    from pipeline.commands.score import run_score

    run_score(options)


def _compare(options: argparse.Namespace) -> None:
    """Score two models on the frames that neither has seen, and show what changed."""
    from pipeline.commands.compare import run_compare

    run_compare(options)


def _table(options: argparse.Namespace) -> None:
    """Train and score a table of either paper, and print it beside the published figures."""
    from pipeline.config.assignments import parse_assignments
    from pipeline.config.params import read_params
    from pipeline.report.published import paper_experiment, tables
    from pipeline.stages.variants import Variants
    from pipeline.tables import render
    from pipeline.tables.build import build_table
    from rgbx.experiments.network_check import check_networks
    from rgbx.models.catalogue import model_names

    known = tables(model_names())
    if not options.table:
        print("\n".join(f"{name:<17}{table.title}" for name, table in known.items()))
        return
    if options.table not in known:
        raise RgbxError(f"There is no table {options.table!r}. {suggest(options.table, known)}")
    table, project = known[options.table], Project.here()
    params = read_params(project.params)
    if options.experiment:
        base = params.experiment(options.experiment)
    else:
        paper = paper_experiment(table.model, table.dataset)
        base = params.experiments.get(paper.name, paper)
    absent = base.data.path and not project.locate(base.data.path).exists()
    if absent and not options.experiment and not project.results(base.name).shards.exists():
        raise RgbxError(
            f"{table.name} varies {base.name}, whose data is not at {base.data.path}. "
            f"Put it there, or name another experiment of {table.model} with --experiment."
        )
    base = base.varied(parse_assignments(options.set))
    check_networks([base])
    stem = project.root / "tables" / f"{table.name}-{base.name}"
    variants = Variants(project, params, f"table.{stem.name}")
    with variants.reserved():
        built = build_table(table, base, variants, options.seeds, options.split)
    stem.parent.mkdir(exist_ok=True)
    markdown = render.markdown(built)
    stem.with_suffix(".md").write_text(markdown, encoding="utf-8")
    stem.with_suffix(".csv").write_text(render.csv(built), encoding="utf-8-sig")
    print(f"\n{markdown}\nWritten to {stem.relative_to(project.root)}.md and .csv")


def _report(options: argparse.Namespace) -> None:
    """Show experiments side by side, on the same frames, in one HTML page."""
    from pipeline.report.page import write_report
    from pipeline.report.results import ExperimentResults
    from pipeline.report.templates import check_page_target

    project = Project.here()
    out = options.out or project.root / "results" / "comparison.html"
    check_page_target(out)
    compared = [
        ExperimentResults.find(project, name) for name in dict.fromkeys(options.experiments)
    ]
    write_report(compared, out)
    print(f"Written to {out}")
