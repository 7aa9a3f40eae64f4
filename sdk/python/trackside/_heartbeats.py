"""Renewing leases, on a connection that no backlog of events can hold up."""

import threading
import time
from collections.abc import Callable

from ._errors import TracksideError, log
from ._http import Connection, Hub, pause_after
from ._values import to_json


def renew_leases(
    hub: Hub,
    *,
    lease: float,
    interval: float,
    runs: Callable[[], list[str]],
    cancel: Callable[[list[str]], None],
    stop: threading.Event,
) -> None:
    """Goes on until `stop` is set."""
    connection = Connection(hub, timeout=min(max(lease / 3, 1), 10))
    failures, pause = 0, interval
    while not stop.wait(pause):
        began = time.monotonic()
        try:
            if leased := runs():
                heartbeat = {"eventType": "Heartbeat", "runs": leased, "leaseSeconds": lease}
                cancel(connection.publish([to_json(heartbeat)]))
            failures, pause = 0, interval - (time.monotonic() - began)
        except TracksideError as error:
            log.debug("cannot renew leases: %s", error)
            failures += 1
            pause = min(interval, pause_after(failures, error))
    connection.close()
