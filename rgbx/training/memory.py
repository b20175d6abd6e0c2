"""Keeping freed memory in the process, from one training step to the next."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}
"""For a process that trains outside its main thread: other threads' heaps take no large blocks."""


def reuse_freed_memory() -> None:
    """By default glibc unmaps large tensors, and the kernel clears their pages at every step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, -1)
