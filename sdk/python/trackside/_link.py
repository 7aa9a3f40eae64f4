"""One process's link to its hub: the queue, the leases and the threads that serve them."""

import functools
import itertools
import os
import sys
import threading
from collections.abc import Callable

from ._errors import log
from ._heartbeats import renew_leases
from ._http import Hub
from ._queue import STEP, Message, ShedQueue
from ._sender import Sender, ShutdownReport
from ._standby import Standby, pulse_interval


class Link:
    """Threads and locks do not survive a fork, so the child's worker makes a new link."""

    def __init__(
        self,
        hub: Hub,
        lease: float,
        queue: ShedQueue,
        standby: Standby | None,
        shutdown: Callable[[], object],
    ) -> None:
        self._hub = hub
        self._lease = lease
        self._standby = standby
        self._shutdown = shutdown
        self._sender = Sender(hub, queue, self._cancel)
        self._leases: dict[int, tuple[str, Callable[[], None]]] = {}
        self._id_prefix = os.urandom(10).hex()
        self._has_threads = False
        self._has_pulsed = False
        self._stop = threading.Event()
        self.lock = self._sender.lock
        """Held while a message is numbered and queued, so that its number is its place."""
        self.next_serial = itertools.count(1).__next__
        self.wait_until_sent = self._sender.wait_until_sent

    def event_id(self, serial: int) -> str:
        return f"{self._id_prefix}{serial:012x}"

    def send(self, message: Message) -> None:
        with self.lock:
            if not self._has_threads:
                self._start_threads()
            if self._standby and message.rank != STEP and message.run:
                if not self._has_pulsed:
                    self._pulse()
                self._standby.copy(message.serial, message.line)
            self._sender.push(message)

    def hold_lease(self, run: str, cancel: Callable[[], None]) -> int:
        """Renews the run's lease until the key that this returns is released."""
        with self.lock:
            self.start_standby()
            key = self.next_serial()
            self._leases[key] = run, cancel
            return key

    def release_lease(self, key: int) -> None:
        self._leases.pop(key, None)

    def start_standby(self) -> None:
        with self.lock:
            if self._standby and self._standby.start():
                self._pulse()

    def drain(self, timeout: float) -> ShutdownReport:
        report = self._sender.drain(timeout)
        if self._has_threads:
            self._pulse()
        return report

    def close(self, timeout: float) -> ShutdownReport:
        report = self.drain(timeout)
        self._sender.stop()
        self._stop.set()
        with self.lock:
            if self._standby:
                # Where there is no hub at all, no process should stay behind to look for one.
                self._standby.close(forget=self._has_threads and not self._sender.has_reached_hub)
        return report

    def note_hub_reached(self) -> None:
        """Another request has had an answer, so a drain should wait out the sender's back-off."""
        with self.lock:
            self._sender.has_reached_hub = True

    def _start_threads(self) -> None:
        self._has_threads = True
        heartbeats = functools.partial(
            renew_leases,
            self._hub,
            lease=self._lease,
            interval=self._lease / 3,
            runs=self._leased_runs,
            cancel=self._cancel,
            stop=self._stop,
        )
        work: dict[str, Callable[[], None]] = {"sender": self._sender.run, "leases": heartbeats}
        if self._standby:
            work["pulse"] = self._keep_pulsing
        try:
            for name, target in work.items():
                threading.Thread(target=target, name=f"trackside-{name}", daemon=True).start()
        except RuntimeError as error:
            log.warning("events cannot be sent: %s", error)
            self._sender.stop()
        # A child of multiprocessing runs these, and no `atexit` function.
        if finalizers := sys.modules.get("multiprocessing.util"):
            finalizers.Finalize(None, self._shutdown, exitpriority=-100)

    def _leased_runs(self) -> list[str]:
        """A run is leased until its outcome has arrived, however long the queue before it."""
        with self.lock:
            return [run for run, _ in self._leases.copy().values()] + self._sender.ended_runs()

    def _cancel(self, runs: list[str]) -> None:
        if asked := set(runs):
            for run, cancel in self._leases.copy().values():
                if run in asked:
                    cancel()

    def _keep_pulsing(self) -> None:
        while not self._stop.wait(pulse_interval(self._lease)):
            self._pulse()

    def _pulse(self) -> None:
        with self.lock:
            if self._standby:
                self._has_pulsed = True
                runs = [run for run, _ in self._leases.copy().values()]
                self._standby.pulse(runs, self._sender.delivered, self._hub.latest_token)
