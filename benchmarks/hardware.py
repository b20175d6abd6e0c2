"""The line that says what a benchmark ran on."""

import platform
import re
from pathlib import Path

from rgbx.parallel import usable_cores


def processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{usable_cores()} cores of {named[1] if named else platform.machine()}"
