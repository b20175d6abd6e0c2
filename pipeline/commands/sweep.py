"""The sweep command."""

import argparse

from pipeline.commands import AddCommand, add_set_option
from pipeline.project.paths import Project
from rgbx.base.errors import RgbxError


def add_commands(command: AddCommand) -> None:
    sweep = command(_sweep)
    sweep.add_argument("sweep", nargs="?", metavar="SWEEP", help="without it, list the sweeps")
    sweep.add_argument("--experiment", metavar="NAME", help="vary this one, not the sweep's own")
    add_set_option(sweep, "train.samples=1000")
    sweep.add_argument(
        "--adopt", action="store_true", help="write the last run's winner into params.yaml"
    )


def _sweep(options: argparse.Namespace) -> None:
    """Search settings on validation, as params.yaml declares. Run it again to resume."""
    from pipeline.config.assignments import parse_assignments
    from pipeline.config.params import read_params

    project = Project.here()
    params = read_params(project.params)
    if not options.sweep:
        for name, sweep in params.sweeps.items():
            print(
                f"{name}: {sweep.trials} trials of {sweep.experiment} over {', '.join(sweep.space)}"
            )
        return
    settings = params.sweep(options.sweep)
    if options.adopt:
        from pipeline.sweeps.adopt import adopt
        from pipeline.sweeps.summary import as_text

        if options.set or options.experiment:
            raise RgbxError("--adopt runs nothing, so it takes no other option.")
        experiment, values = adopt(project, options.sweep)
        print(f"{experiment} now has {as_text(values)}. Run `dvc repro`.")
        return
    base = params.experiment(options.experiment or settings.experiment)
    base = base.varied(parse_assignments(options.set))

    from pipeline.sweeps.run import run_sweep

    run_sweep(project, params, options.sweep, base)
