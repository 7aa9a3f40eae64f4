"""The making of one run's messages."""

import functools
import os
import time
from typing import TYPE_CHECKING

from ._queue import LIFECYCLE, OUTCOME, STEP, Message
from ._values import to_json

if TYPE_CHECKING:
    from ._worker import Worker

_RANKS = {
    **dict.fromkeys(("Queued", "Started", "Waiting", "Resumed", "Retrying"), LIFECYCLE),
    **dict.fromkeys(("Completed", "Failed", "Cancelled"), OUTCOME),
}


@functools.lru_cache(maxsize=1)
def _second(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def now() -> str:
    seconds, nanoseconds = divmod(time.time_ns(), 1_000_000_000)
    return f"{_second(seconds)}.{nanoseconds // 1000:06}Z"


def new_id() -> str:
    return os.urandom(16).hex()


def new_metadata_id() -> int:
    """Tells one attempt from every other with the run's id, in any process."""
    return int.from_bytes(os.urandom(7)) >> 3 or 1


class Reporter:
    """Adds what every event of a run carries, and queues the event."""

    def __init__(
        self,
        worker: "Worker",
        run: str,
        train: str,
        tags: dict[str, str],
        parent: str | None = None,
        traceparent: str | None = None,
    ) -> None:
        self._worker = worker
        self._run = run
        self._fields: dict[str, object] = {"externalId": run, "trainName": train}
        if tags:
            self._fields["tags"] = tags
        if parent:
            self._fields["parentId"] = parent
        if traceparent:
            self._fields["traceparent"] = traceparent
        if train in worker._unlisted:
            self._fields["unlisted"] = True
        self._seq = 0

    def name_attempt(self, attempt: int, metadata_id: int) -> None:
        self._fields["attempt"], self._fields["metadataId"] = attempt, metadata_id

    def line(self, kind: str, fields: dict[str, object]) -> bytes:
        return to_json({"eventType": kind, **self._fields, **fields})

    def send(
        self,
        kind: str,
        fields: dict[str, object],
        *,
        is_numbered: bool = False,
        input: bytes | None = None,
        output: bytes | None = None,
    ) -> bytes:
        """Returns the event as it is sent. `fields` may give its `eventId` and `timestamp`."""
        link = self._worker._link
        with link.lock:
            serial = link.next_serial()
            event = {"eventId": link.event_id(serial), "timestamp": now(), **fields}
            if is_numbered:
                self._seq = event["seq"] = self._seq + 1
            line, output_at = self.line(kind, event), 0
            if input:
                line = b'%b,"input":%b}' % (line[:-1], input)
            if output:
                line, output_at = b'%b,"output":%b}' % (line[:-1], output), len(line) - 1
            rank = _RANKS.get(kind, STEP)
            link.send(Message(serial, rank, self._run, line, kind == "Progress", output_at))
        return line

    def log(self, level: str, message: str, target: str | None) -> None:
        link = self._worker._link
        with link.lock:
            serial = link.next_serial()
            line = {
                "eventType": "Log",
                "eventId": link.event_id(serial),
                "externalId": self._run,
                "timestamp": now(),
                "level": level,
                "target": target,
                "message": message,
            }
            link.send(Message(serial, STEP, self._run, to_json(line)))
