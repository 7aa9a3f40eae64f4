"""The queue towards a hub, and the thread that empties it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from ._errors import HubRefused, TracksideError, log
from ._http import Connection, Hub, pause_after
from ._queue import OUTCOME, Message, ShedQueue

_BATCH_MESSAGES = 512
_BATCH_BYTES = 1 << 20
_PATIENCE = 10.0
# A hub records all that it acknowledges. In this pause, newer progress replaces what is queued.
_PAUSE_AFTER_PROGRESS = 0.1
# How long a drain waits for a hub that has never answered, once it has failed.
_NEVER_REACHED = 0.3


@dataclass(frozen=True)
class ShutdownReport:
    """What a worker could not deliver."""

    unsent: int
    """Messages that were still queued at the deadline."""
    shed: int
    """Messages that a full queue gave up, or that the hub refused."""


class Sender:
    """Sends each message until the hub acknowledges it. `push` never waits for the network."""

    def __init__(self, hub: Hub, queue: ShedQueue, cancel: Callable[[list[str]], None]) -> None:
        self._connection = Connection(hub, _PATIENCE)
        self._queue = queue
        self._cancel = cancel
        # Reentrant, because a signal handler or a finalizer may log in the middle of a push.
        self.lock = threading.RLock()
        self._filled = threading.Condition(self.lock)
        self._settled = threading.Condition(self.lock)
        self._batch: list[Message] = []
        self._is_idle = False
        self._is_stopped = False
        self._failures = 0
        self.has_reached_hub = False
        self.delivered = 0
        """Every message up to this serial has been acknowledged or given up."""

    def push(self, message: Message) -> None:
        with self.lock:
            self._queue.push(message)
            if self._is_idle:
                self._filled.notify()
                self._is_idle = False

    def ended_runs(self) -> list[str]:
        """The runs whose outcomes have yet to arrive."""
        with self.lock:
            in_flight = [message.run for message in self._batch if message.rank == OUTCOME]
            return in_flight + self._queue.ended_runs()

    def wait_until_sent(self, serial: int, timeout: float) -> bool:
        """Whether every message before this serial has left the queue, within the time."""

        def are_sent() -> bool:
            is_in_flight = self._batch and self._batch[0].serial < serial
            return not (is_in_flight or self._queue.holds_any_before(serial))

        with self.lock:
            return self._settled.wait_for(are_sent, timeout)

    def drain(self, timeout: float) -> ShutdownReport:
        began = time.monotonic()
        with self.lock:
            while (unsent := len(self._queue) + len(self._batch)) and not self._is_stopped:
                waited = time.monotonic() - began
                is_hopeless = self._failures and not self.has_reached_hub
                if waited >= timeout or (is_hopeless and waited >= _NEVER_REACHED):
                    break
                # Outcomes must not miss the deadline behind a long tail of steps and log lines.
                if waited >= timeout / 2 and not self._failures and unsent > 2 * _BATCH_MESSAGES:
                    self._queue.shed_steps()
                self._settled.wait(min(0.05, timeout - waited))
            return ShutdownReport(unsent, self._queue.shed)

    def stop(self) -> None:
        with self.lock:
            self._is_stopped = True
            self._filled.notify()

    def run(self) -> None:
        while batch := self._next_batch():
            try:
                self._deliver(batch)
            except TracksideError as error:
                if not self._failures:
                    log.warning("cannot send events; they are queued, and runs go on: %s", error)
                self._failures += 1
                time.sleep(pause_after(self._failures, error))
                continue
            if self._failures:
                log.info("sending events again")
            with self.lock:
                self._batch, self._failures = [], 0
                self.delivered, self.has_reached_hub = batch[-1].serial, True
                self._settled.notify_all()
                is_behind = len(self._queue) >= _BATCH_MESSAGES
            if not is_behind and any(message.is_progress for message in batch):
                time.sleep(_PAUSE_AFTER_PROGRESS)
        self._connection.close()

    def _next_batch(self) -> list[Message]:
        with self.lock:
            while not self._is_stopped:
                self._batch = self._batch or self._queue.take(_BATCH_MESSAGES, _BATCH_BYTES)
                if self._batch:
                    return self._batch
                self._is_idle = True
                self._filled.wait()
            return []

    def _deliver(self, batch: list[Message]) -> None:
        """A hub takes all of a request or nothing, so a refused one is halved to find the cause."""
        parts, refusals = [batch], []
        while parts:
            part = parts.pop()
            try:
                self._cancel(self._connection.publish([message.line for message in part]))
            except HubRefused as refusal:
                if refusal.status not in (400, 403, 413, 422):
                    raise
                if half := len(part) // 2:
                    parts += part[half:], part[:half]
                else:
                    refusals.append(refusal)
        if refusals:
            log.warning("%d refused messages are lost; %s", len(refusals), refusals[0])
            with self.lock:
                self._queue.shed += len(refusals)
