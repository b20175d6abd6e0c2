"""MATLAB files: version 5 through SciPy, and version 7.3, which is HDF5."""

import io
import shutil
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from rgbx.base.errors import RgbxError
from rgbx.frames.decoding import check_size
from rgbx.frames.files import File, Files

MAX_UNPACKED_BYTES = 8 * 2**30
CHUNK_CACHE_BYTES = 128 * 2**20
"""For each array. It holds chunks that span many frames, which would be inflated for each."""


def find(files: Files, name: str) -> File | None:
    """The shallowest file of that name."""
    keys = [key for key in files if key.rpartition("/")[2].lower() == name.lower()]
    return files[min(keys, key=lambda key: key.count("/"))] if keys else None


@contextmanager
def expecting(file: File, content: str) -> Iterator[None]:
    """Turn whatever a damaged or foreign file causes into an error that names it."""
    from scipy.io.matlab import MatReadError

    damage = (OSError, EOFError, zlib.error, zipfile.BadZipFile, MatReadError, NotImplementedError)
    try:
        yield
    except (*damage, LookupError, TypeError, ValueError) as error:
        raise RgbxError(
            f"{file.name} does not hold {content} ({error}). Download it again."
        ) from None


def read_variables(file: File, *names: str) -> list[Any]:
    from scipy.io import loadmat

    variables = loadmat(io.BytesIO(file.read()), variable_names=names)
    return [variables[name] for name in names]


def open_hdf5(file: File) -> Any:
    import h5py

    cache = {"rdcc_nbytes": CHUNK_CACHE_BYTES, "rdcc_nslots": 100_003, "rdcc_w0": 1}
    if file.archive is None:
        return h5py.File(file.name, "r", locking=False, **cache)
    # HDF5 jumps about in its file, which a compressed member does not allow.
    if file.archive.size(file.member) > MAX_UNPACKED_BYTES:
        raise RgbxError(f"it unpacks to more than {MAX_UNPACKED_BYTES:,} bytes")
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    weakref.finalize(file, copy.close)
    with file.open() as member:
        shutil.copyfileobj(member, copy)
    return h5py.File(copy, "r", **cache)


def read_transposed(array: Any, index: Any = ()) -> Any:
    """One picture. MATLAB stores axes in reverse order; rotating instead would mirror it."""
    shape = array.shape if index == () else array.shape[1:]
    check_size(*shape[::-1][:2])
    try:
        return np.ascontiguousarray(array[index].T)
    except OSError as error:
        raise RgbxError(f"cannot be read ({error}). Download the file again.") from None
