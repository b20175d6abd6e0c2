"""The `cluster` section of params.yaml. None of it makes a finished stage run again."""

import re
from typing import Self

from pydantic import Field, field_validator, model_validator

from rgbx.base.errors import RgbxError
from rgbx.base.schema import Schema


class ClusterSettings(Schema):
    address: str | None = None
    """HOST:PORT of the head. Null: a private Ray on this machine."""
    storage: str | None = Field(None, min_length=1)
    """A folder that all nodes mount, or s3://BUCKET/PREFIX. Null: .rgbx/storage in the project."""
    storage_endpoint: str | None = Field(None, pattern="^https?://")
    """The address of an S3-compatible server other than Amazon's."""
    gpus_per_worker: float | None = Field(None, ge=0, le=1)
    """Null: one, or none, as train.device says. A fraction lets trials share a GPU."""
    cpus_per_worker: int | None = Field(None, ge=1)
    """Also its number of threads. Null: an even share."""
    autoscaling: bool | None = None
    """Whether missing nodes may yet come. Null: whether Ray's autoscaler started the nodes."""
    wait_minutes: float = Field(15, ge=0, le=7 * 24 * 60)
    """The longest wait for busy, lost or yet unstarted nodes."""
    retries: int = Field(3, ge=0)
    """How often in a row lost workers are replaced without the training getting any further."""

    @field_validator("address")
    @classmethod
    def _host_and_port(cls, address: str | None) -> str | None:
        found = re.fullmatch(r"[\w.\[\]:-]+:([0-9]{1,5})", address or "")
        if address is not None and not (found and int(found[1]) < 2**16):
            raise RgbxError(f"{address!r} is not HOST:PORT, as `ray start --head` prints it.")
        return address

    @field_validator("storage")
    @classmethod
    def _path_or_s3(cls, storage: str | None) -> str | None:
        if storage and "://" in storage and not re.fullmatch(r"s3://[\w.-]+(/[^?]*)?", storage):
            raise RgbxError("Give a folder's path, or s3://BUCKET/PREFIX without credentials.")
        return storage

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.address and not self.storage:
            raise RgbxError("A cluster needs storage: a folder that all nodes mount, or s3://.")
        return self
