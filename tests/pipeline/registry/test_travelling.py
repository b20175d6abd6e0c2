"""A registry with its project: copied, moved, cloned and lost."""

import shutil
from pathlib import Path

import mlflow

from rgbx.base.digests import file_digest

NAME = "demo_lrfnet"


def promote_a_blind_model(registry, blind_to):
    registry.shell.set("promotion", "miou_margin=100", "class_margin=100")
    registry.add(blind_to=blind_to)
    registry.run("promote", NAME)


def test_a_copy_stands_alone_and_can_be_moved(demo, registry, monkeypatch):
    def original():
        files = [demo.folder / "mlflow.db", *demo.folder.glob("mlartifacts/**/*")]
        return {path: file_digest(path) for path in files if path.is_file()}

    before = original()
    registry.run("promote", NAME)
    promote_a_blind_model(registry, 2)
    assert original() == before
    stored, overview = [registry.stored(f"/{n}") for n in (1, 2)], registry.run("versions", NAME)
    shutil.rmtree("registry")  # so that MLflow's own files must serve
    folder = registry.shell.folder
    registry.shell.folder = folder.rename(folder.with_name("moved to 100% else_where"))
    monkeypatch.chdir(registry.shell.folder)
    assert registry.shell(f"rgbx versions {NAME}") == overview
    assert [registry.stored(f"/{n}") for n in (1, 2)] == stored
    registry.run("rollback", NAME)
    assert mlflow.pyfunc.load_model(f"models:/{NAME}@champion").unwrap_python_model()


def test_versions_and_decisions_come_with_a_clone(registry, monkeypatch):
    shell, home = registry.shell, registry.shell.folder
    registry.run("promote", NAME)
    promote_a_blind_model(registry, 2)
    registry.add(blind_to=1)
    stored, overview = [registry.stored(f"/{n}") for n in (1, 2, 3)], registry.run("versions", NAME)
    shell("dvc remote add -d shelf ../shelf && dvc push")
    shell("git commit -am More && git clone . ../clone")

    shell.folder = home.with_name("clone")
    monkeypatch.chdir(shell.folder)
    assert registry.run("versions", NAME) == overview
    assert "Run `dvc pull`" in registry.run("rollback", NAME, status=1)
    assert "Run `dvc pull`" in registry.run("bench", f"models:/{NAME}@champion", status=1)
    shell("dvc pull")
    assert [registry.stored(version) for version in ("/1", "@champion", "/3")] == stored
    assert shell("git status --porcelain") == ""
    assert f"Already registered: {NAME} version 1" in registry.run("register", NAME)
    registry.run("rollback", NAME)
    shell("git commit -m 'Roll back'")

    shell.folder = home
    monkeypatch.chdir(home)
    shell("git pull ../clone")
    assert registry.stored("@champion") == stored[0]


def test_a_number_is_given_once_and_rollback_passes_over_a_deleted_version(registry):
    registry.run("promote", NAME)
    for blind_to in (1, 2):
        promote_a_blind_model(registry, blind_to)
    registry.mlflow.delete_model_version(NAME, "2")
    assert "rolled back to version 1" in registry.run("rollback", NAME)
    registry.mlflow.delete_model_version(NAME, "3")
    registry.mlflow.delete_registered_model_alias(NAME, "champion")
    registry.run("register", "demo_glpnet")
    first = registry.stored("/1")

    registry.shell("rm -r mlflow.db mlartifacts")
    assert f"Registered {NAME} version 4" in registry.shell(f"rgbx register {NAME}")
    overview = registry.shell(f"rgbx versions {NAME}").splitlines()
    assert [line.split("|")[1].strip() for line in overview if line[:2] == "| "] == [
        "Version",
        "1",
        "4",
    ]
    assert "found no champion (the champion was 1)" in overview[-1]
    registry.shell(
        f"rgbx init ../next --from models:/{NAME}/1 --data results/{NAME}/scenes --dataset mfnet"
    )
    assert file_digest(Path("../next/start/model.safetensors")) == first["model/model.safetensors"]


def test_a_database_that_gave_a_number_to_other_weights_is_refused(registry):
    record = f"registry/{NAME}/version-1.json"
    key = registry.mlflow.get_run(registry.mlflow.get_model_version(NAME, "1").run_id).data.tags[
        "rgbx.run"
    ]
    registry.shell.edit(record, key, "0" * 32)
    assert "to another model than" in registry.run("versions", NAME, status=1)
