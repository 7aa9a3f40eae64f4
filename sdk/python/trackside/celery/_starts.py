"""Numbering the attempts of a task that may be redelivered.

Celery counts retries and not deliveries. After an outage, a dead worker's events can reach a hub
later than the redelivery's, and only a lower number tells it that they are the earlier attempt's.
The count needs Redis as the result backend.
"""

import math
from typing import Any

from ._adapter import Adapter, contained
from ._parents import can_count


@contained
def count(adapter: Adapter, task: Any, id: str) -> int:
    """Adds a start, and gives the number of them. It is 0 where they are not counted."""
    if not (seconds := adapter.redeliver_seconds(task)) or not can_count(adapter):
        return 0
    key = _key(adapter, id)
    with adapter.app.backend.client.pipeline() as pipe:
        return int(pipe.incr(key).expire(key, math.ceil(seconds)).execute()[0])


@contained
def so_far(adapter: Adapter, task: Any, id: str) -> int:
    if not task.acks_late or not can_count(adapter):
        return 0
    return int(adapter.app.backend.client.get(_key(adapter, id)) or 0)


def _key(adapter: Adapter, id: str) -> bytes:
    return bytes(adapter.app.backend.get_key_for_group(id, ".trackside.starts"))
