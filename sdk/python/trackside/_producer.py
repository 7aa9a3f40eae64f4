"""The requests that write one stream, as an idempotent producer of Durable Streams."""

import time

from ._http import Connection, Hub

_PATIENCE = 10.0
_TIME_BITS = 42
_MOST_ATTEMPTS = 2047

_latest_ms = 0


def new_epoch(attempt: int) -> int:
    """Higher for each later writer, which shuts the earlier ones out.

    The attempt alone will not do. A redelivered job has the same number, and a hub would drop its
    chunks as repeats.
    """
    global _latest_ms
    _latest_ms = max(_latest_ms + 1, time.time_ns() // 1_000_000)
    return (min(attempt, _MOST_ATTEMPTS) << _TIME_BITS) + _latest_ms


class Producer:
    """A call that raises may be made again with the same bytes, and a hub takes them once."""

    def __init__(self, hub: Hub, path: str, content_type: str, epoch: int) -> None:
        self._connection = Connection(hub, _PATIENCE)
        self._path = path
        self._content_type = content_type
        self._epoch = epoch
        self._seq = 0
        self.has_created = False

    def create(self) -> None:
        self._request("PUT", b"", trackside_attempt=str(self._epoch >> _TIME_BITS))
        self.has_created = True

    def append(self, body: bytes, *, closes: bool) -> None:
        headers = {"stream_closed": "true"} if closes else {}
        numbers = {"producer_epoch": str(self._epoch), "producer_seq": str(self._seq)}
        self._request("POST", body, producer_id="run", **numbers, **headers)
        self._seq += 1

    def disconnect(self) -> None:
        self._connection.close()

    def _request(self, method: str, body: bytes, **headers: str) -> None:
        headers["content_type"] = self._content_type
        response = self._connection.open(method, self._path, body, **headers)
        with self._connection.failing_as_unreachable():
            response.read()
