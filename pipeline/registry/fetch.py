"""A model as a user names it. MLflow, which takes seconds to import, loads only if needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rgbx.models.folder import REGISTERED


@contextmanager
def fetched_model(model: str) -> Iterator[Path]:
    """A path as it is, or a temporary copy of a registered model's folder."""
    if model.startswith(REGISTERED):
        from pipeline.registry.lookup import registered

        with registered(model) as version, version.model_folder() as folder:
            yield folder
    else:
        yield Path(model)
