"""Messages from a worker to its driver, through the store that every Ray cluster has.

Ray's own Queue is one more process, whose timers alone take 2% of a core from the training.
"""

import json
import uuid

from ray.experimental import internal_kv

from rgbx.training.job import Progress


class Mailbox:
    """For one sender, who has a copy of it, and one reader."""

    def __init__(self) -> None:
        self._prefix, self._count = f"rgbx-mailbox/{uuid.uuid4().hex}/", 0

    def put(self, news: Progress | str) -> None:
        internal_kv._internal_kv_put(f"{self._prefix}{self._count}", json.dumps(news))
        self._count += 1

    def take(self) -> Progress | str | None:
        """The next message, if there is one."""
        key = f"{self._prefix}{self._count}"
        content = internal_kv._internal_kv_get(key)
        if content is None:
            return None
        internal_kv._internal_kv_del(key)
        self._count += 1
        news = json.loads(content)
        return news if isinstance(news, str) else Progress(*news)
