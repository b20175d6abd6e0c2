"""Where a step's work is done. This runner does it in this process, and the pipeline's on Ray."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rgbx.base.atomic import replacing
from rgbx.base.digests import digest, file_digest
from rgbx.data.settings import DataSettings
from rgbx.data.splits.model_frames import ModelFrames
from rgbx.data.splits.record import SplitRecord
from rgbx.experiments.experiment import Experiment
from rgbx.experiments.pretrained import check_pretrained
from rgbx.experiments.results import SPLITS_FILE, Results
from rgbx.experiments.seen import STARTED_FROM_KEY, frames_of, shards_beside
from rgbx.experiments.step import Step, fingerprint
from rgbx.models.folder import WEIGHTS_FILE, read_config, save_model
from rgbx.training.job import History, Job
from rgbx.training.progress_bar import training_bar

if TYPE_CHECKING:
    from rgbx.data.shards import ShardReader
    from rgbx.inference.backends.eager import EagerSegmenter

Measure = Callable[["EagerSegmenter", "ShardReader", range], Any]
"""Given a model, a split, and one worker's positions in it."""


@dataclass
class Runner:
    experiment: Experiment
    results: Results

    def locate(self, path: str) -> Path:
        """A path that the user wrote."""
        return Path(path).expanduser()

    def named_weights(self) -> Path | None:
        """The file or model folder that `network.pretrained` names. None if it is a switch."""
        name = self.experiment.pretrained
        return (
            None if isinstance(name, bool) else check_pretrained(self.experiment, self.locate(name))
        )

    @cached_property
    def starting_weights(self) -> Path | None:
        """Fetched before any work, so that workers need no network and a failure comes at once."""
        network = self.experiment.network
        if network["pretrained"] is True and "backbone" in network:
            from rgbx.models.backbone_weights import weights_file

            return weights_file(network["backbone"], pretrained=True)
        return self.named_weights()

    def origin(self) -> dict[str, str]:
        """What a trained model records of its start."""
        weights = self.starting_weights
        if weights and weights.is_dir():
            return {STARTED_FROM_KEY: file_digest(weights / WEIGHTS_FILE)}
        return {}

    @property
    def splits_file(self) -> Path:
        return self.results.folder / SPLITS_FILE

    def prepared(self) -> list[tuple[Path, DataSettings]]:
        """The shards whose frames keep their splits, each with its settings. They may be absent."""
        return [(self.results.shards, self.experiment.data)]

    def start_frames(self) -> ModelFrames:
        """Those of the stored model that the training starts from, if any."""
        start = self.named_weights()
        if not start or not start.is_dir():
            return ModelFrames()
        places = [*shards_beside(start), *(shards for shards, _ in self.prepared())]
        frames = frames_of(read_config(start), places, self.splits_file)
        return frames or ModelFrames(complete=False)

    def split_record(self) -> SplitRecord:
        """With any shards that the file lacks, such as an earlier release's."""
        record = SplitRecord.at(self.splits_file)
        for shards, data in self.prepared():
            record.add_if_new(shards, data)
        return record

    def keep_splits(self, record: SplitRecord) -> None:
        if record != SplitRecord.at(self.splits_file):
            self.splits_file.parent.mkdir(parents=True, exist_ok=True)
            record.write(self.splits_file)

    def for_step(self, step: Step, key: str) -> "Runner":
        """The runner whose folder is to hold this step's results."""
        return self

    def checkpoint_key(self, step: Step) -> str:
        """Only the same libraries go on from a checkpoint as if nothing had happened."""
        return digest(fingerprint(step, self), version("torch"), version("timm"))

    def train(self, step: Step, job: Job) -> History:
        """Write the model of `results.of_training`, going on from a checkpoint if there is one."""
        from rgbx.base.hardware import choose_device
        from rgbx.training.checkpoints import FolderStore
        from rgbx.training.loop import Training

        checkpoints = self.results.folder / "checkpoints" / step.name
        store = FolderStore(checkpoints / self.checkpoint_key(step))
        start = str(self.starting_weights) if self.starting_weights else False
        job = job.model_copy(update={"pretrained": start, "origin": job.origin | self.origin()})
        with training_bar(f"{self.experiment.name} {step.name}") as show:
            training = Training(job, self.results.shards, choose_device(job.train.device))
            model = training.run(show, store)
        with replacing(self.results.of_training(step.name).model) as folder:
            save_model(folder, *model)
        shutil.rmtree(checkpoints)
        return training.history

    def measure(self, measure: Measure, model: Path, split: str, workers: int = 1) -> list[Any]:
        """One result for each worker. Together they have seen each frame of the split once."""
        from rgbx.data.shards import ShardReader
        from rgbx.inference.backends.eager import load_eager

        frames = ShardReader(self.results.shards, split)
        return [
            measure(load_eager(model, self.experiment.train.device), frames, range(len(frames)))
        ]
