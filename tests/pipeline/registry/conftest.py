import json
import os
import shutil
import sys
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest
import torch

from pipeline.cli import main
from pipeline.registry.history import champion, decisions
from pipeline.registry.lookup import registered
from rgbx.base.digests import file_digest
from rgbx.models.folder import load_model, save_model
from tests.pipeline.shell import client

NAME = "demo_lrfnet"


class Registry:
    """Version 1 is the demo's model, and is not yet champion."""

    def __init__(self, shell, capsys):
        self.shell, self.capsys, self.results = shell, capsys, shell.folder / "results" / NAME
        self.original = shutil.copytree(self.results / "model", shell.folder / "original")

    @property
    def mlflow(self):
        return client(Path.cwd())

    def run(self, *arguments, status=0):
        found = main(arguments)
        output = "".join(self.capsys.readouterr())
        assert found == status, output
        return output

    def add(self, blind_to=None, rename=None, scores=lambda metrics: metrics, seen=()):
        """Register another model, as if it had been trained."""
        config, network = load_model(self.original)
        if blind_to is not None:
            with torch.no_grad():
                network.head[1].bias[blind_to] -= 1000
        config = config.model_copy(update={"frames": config.frames.followed_by({"train": seen})})
        save_model(self.results / "model", config, network)
        for file in ("model/model.json", "shards/manifest.json") if rename else ():
            self.shell.edit(f"results/{NAME}/{file}", *rename)
        key = json.loads((self.results / "run.json").read_text())["key"]
        self.shell.edit(f"results/{NAME}/run.json", key, uuid.uuid4().hex)
        self.run("stage", "evaluate", NAME)
        metrics = self.results / "metrics.json"
        metrics.write_text(json.dumps(scores(json.loads(metrics.read_text()))))
        self.run("stage", "register", NAME)

    def stored(self, version):
        """The digest of each of a version's files, as MLflow hands them out."""
        with registered(f"models:/{NAME}{version}") as found, TemporaryDirectory() as folder:
            found.download(Path(folder))
            files = (path for path in Path(folder).rglob("*") if path.is_file())
            return {str(path.relative_to(folder)): file_digest(path) for path in files}

    def refused(self, *options):
        """The gates that failed."""
        before = self.champion
        lines = self.run("promote", NAME, *options, status=1).splitlines()
        assert self.champion == before
        assert decisions(self.mlflow, NAME)[-1].action == "refused"
        return [line.split("|")[1].strip() for line in lines if "| FAIL" in line]

    @property
    def champion(self):
        return champion(self.mlflow, NAME)


@pytest.fixture
def registry(copy, monkeypatch, capsys):
    monkeypatch.chdir(copy.folder)
    monkeypatch.setattr(sys, "path", list(sys.path))  # MLflow puts each model's code in front
    with patch.dict(os.environ):  # and its addresses into the environment
        yield Registry(copy, capsys)
