"""What has been written to a stream and not yet acknowledged, and the thread that sends it.

- Nothing is dropped or reordered. A full buffer takes no write.
- One request is on its way at a time, and what is written meanwhile joins the next.
- The first failure is final, since a stream cannot go on after a hole.
"""

import threading
import time
from collections import deque
from collections.abc import Callable

from ._errors import HubRefused, HubUnreachable, StreamBroken, TracksideError
from ._http import pause_after, will_pass
from ._producer import Producer

_BATCH_BYTES = 256 << 10
# Lets a burst of small writes share a request.
_PAUSE_BETWEEN_REQUESTS = 0.01
_IDLE_THREAD = 5.0


class StreamBuffer:
    def __init__(
        self,
        name: str,
        producer: Producer,
        *,
        is_json: bool,
        capacity: int,
        patience: float,
        is_run_recorded: Callable[[], bool],
    ) -> None:
        self._name = name
        self._producer = producer
        self._is_json = is_json
        self._capacity = capacity
        self._patience = patience
        self._is_run_recorded = is_run_recorded
        self._changed = threading.Condition()
        self._pieces: deque[bytes] = deque()
        self._written = 0
        self._acknowledged = 0
        self._is_closing = False
        self._has_closed = False
        self._has_thread = False
        self.failure: StreamBroken | None = None
        self.is_shut_out = False
        """The hub has closed the stream, so its readers know how it ended."""
        with self._changed:
            self._wake()

    def offer(self, data: bytes) -> bool:
        """Takes all of it or none. An empty buffer takes any size."""
        with self._changed:
            self.check()
            if self._is_closing:
                raise TracksideError(f"the stream {self._name} is closed")
            held = self._written - self._acknowledged
            if held and held + len(data) > self._capacity:
                return False
            if data:
                self._pieces.extend([data] if self._is_json else _cut(data))
                self._written += len(data)
                self._wake()
            return True

    def mark(self, *, closes: bool = False) -> Callable[[], bool]:
        """Gives a test of whether the hub has all that was written before now."""
        with self._changed:
            written = self._written
            if closes and not self._is_closing:
                self._is_closing = True
                self._wake()
            closes = self._is_closing

        def has_arrived() -> bool:
            is_done = self._has_closed if closes else self._producer.has_created
            if is_done and self._acknowledged >= written:
                return True
            self.check()
            return False

        return has_arrived

    def wait_for(self, condition: Callable[[], bool], seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(condition, seconds)

    def check(self) -> None:
        if self.failure:
            raise StreamBroken(*self.failure.args) from self.failure.__cause__

    def give_up(self, why: str, cause: BaseException | None = None) -> None:
        with self._changed:
            if not self.failure:
                self.failure = StreamBroken(f"the stream {self._name} cannot be written: {why}")
                self.failure.__cause__ = cause
            self._pieces.clear()
            self._changed.notify_all()

    def _wake(self) -> None:
        if not self._has_thread:
            threading.Thread(target=self._run, name="trackside-stream", daemon=True).start()
            self._has_thread = True
        self._changed.notify_all()

    def _run(self) -> None:
        try:
            if not self._producer.has_created:
                self._insist(self._create)
            while self._send_next():
                if self._written - self._acknowledged < _BATCH_BYTES:
                    time.sleep(_PAUSE_BETWEEN_REQUESTS)
        except Exception as error:
            self.is_shut_out = isinstance(error, HubRefused) and error._is_closed_stream
            self.give_up(str(error), error)
            self._producer.disconnect()

    def _create(self) -> None:
        # A hub files the stream under the attempt that it knows of.
        if not self._is_run_recorded():
            raise HubUnreachable("the run's start has not reached the hub")
        self._producer.create()

    def _send_next(self) -> bool:
        def has_work() -> bool:
            return bool(self._pieces) or self._is_closing != self._has_closed

        with self._changed:
            self._changed.notify_all()
            self._changed.wait_for(lambda: has_work() or self.failure, _IDLE_THREAD)
            if self.failure or not has_work():
                self._producer.disconnect()
                self._has_thread = False
                return False
            batch: list[bytes] = []
            size = 0
            while self._pieces and (not batch or size + len(self._pieces[0]) <= _BATCH_BYTES):
                batch.append(self._pieces.popleft())
                size += len(batch[-1])
            closes = self._is_closing and not self._pieces
        body = b"[%b]" % b",".join(batch) if self._is_json and batch else b"".join(batch)
        self._insist(lambda: self._producer.append(body, closes=closes))
        with self._changed:
            self._acknowledged += size
            self._has_closed = closes
            self._changed.notify_all()
        return True

    def _insist(self, request: Callable[[], None]) -> None:
        deadline, failures = time.monotonic() + self._patience, 0
        while True:
            self.check()
            try:
                return request()
            except TracksideError as error:
                is_unknown_run = isinstance(error, HubRefused) and error.status == 404
                is_early = is_unknown_run and not self._producer.has_created
                if not (will_pass(error) or is_early) or time.monotonic() >= deadline:
                    raise
                time.sleep(pause_after(failures, error))
                failures += 1


def _cut(data: bytes) -> list[bytes]:
    """Pieces that each fit a request. No cut goes through a character of UTF-8."""
    pieces, start = [], 0
    while len(data) - start > _BATCH_BYTES:
        end = start + _BATCH_BYTES
        while data[end] & 0xC0 == 0x80 and end > start + _BATCH_BYTES - 3:
            end -= 1
        pieces.append(data[start:end])
        start = end
    return [*pieces, data[start:]]
