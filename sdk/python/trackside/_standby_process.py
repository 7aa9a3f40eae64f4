"""The standby itself. It is silent for as long as each worker's pulse comes.

| The worker is | Its starts and outcomes | Its leases |
|---|---|---|
| silent, and running | are sent | are renewed |
| stopped by a signal, or dead | are sent | lapse |

A hub drops an event that it gets twice, so it does no harm if the worker sends one too.
"""

import json
import os
import select
import sys
import threading
import time
from collections import deque
from pathlib import Path
from typing import Literal

from ._heartbeats import renew_leases
from ._http import Hub
from ._queue import LIFECYCLE, OUTCOME, Message, ShedQueue
from ._sender import Sender
from ._standby import FIRST, GOODBYE, LAST, PULSE, WHOLE, pulse_interval

_MESSAGES = 65_536
_BYTES = 16 << 20
# How long it goes on sending after the last worker has gone.
_LINGER = 60.0
_OUTCOMES = ("Completed", "Failed", "Cancelled")


class WatchedWorker:
    """What one process has said, and has not yet delivered."""

    def __init__(self) -> None:
        self.heard_at = time.monotonic()
        self.runs: set[str] = set()
        self._partial = b""
        self._copies: deque[tuple[int, bytes]] = deque()
        self._bytes = 0

    def assemble(self, mark: bytes, part: bytes) -> bytes | None:
        self._partial = part if mark in (WHOLE, FIRST) else self._partial + part
        return self._partial if mark in (WHOLE, LAST) else None

    def keep(self, serial: int, line: bytes) -> None:
        self._copies.append((serial, line))
        self._bytes += len(line)
        while self._bytes > _BYTES:
            self._bytes -= len(self._copies.popleft()[1])

    def pulse(self, runs: list[str], delivered: int) -> None:
        self.heard_at, self.runs = time.monotonic(), set(runs)
        while self._copies and self._copies[0][0] <= delivered:
            self._bytes -= len(self._copies.popleft()[1])

    def take(self) -> list[tuple[int, str, bytes]]:
        """Gives each copy's rank, run and line, and brings `runs` up to date with them."""
        taken = []
        for _, line in self._copies:
            event = json.loads(line)
            run, kind = event["externalId"], event["eventType"]
            if "leaseSeconds" in event:
                self.runs.add(run)
            elif kind in _OUTCOMES or kind == "Retrying":
                self.runs.discard(run)
            taken.append((OUTCOME if kind in _OUTCOMES else LIFECYCLE, run, line))
        self._copies.clear()
        self._bytes = 0
        return taken


def process_state(pid: int) -> Literal["running", "stopped", "dead"]:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return "dead"
    except PermissionError:
        pass  # It has changed its user.
    try:
        state = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0]
    except (OSError, IndexError):
        return "running"
    return "dead" if state in b"ZX" else "stopped" if state in b"Tt" else "running"


class StandbyProcess:
    def __init__(self, url: str, lease: float) -> None:
        self._token = ""
        self._hub = Hub(url, lambda: self._token)
        self._lease = lease
        self._interval = pulse_interval(lease)
        self._sender = Sender(self._hub, ShedQueue(_MESSAGES, _BYTES), cancel=lambda runs: None)
        self._workers: dict[int, WatchedWorker] = {}
        self._held_runs: list[str] = []
        self._serial = 0

    def serve(self, pipe: int) -> None:
        threading.Thread(target=self._sender.run, daemon=True).start()
        threading.Thread(target=self._renew_leases, daemon=True).start()
        rest = b""
        while True:
            if select.select([pipe], [], [], self._interval)[0]:
                if not (chunk := os.read(pipe, 1 << 20)):
                    break
                *frames, rest = (rest + chunk).split(b"\n")
                for frame in frames:
                    self._hear(frame)
            self._stand_in()
            # Reading in batches spares a busy worker the cost of waking this process.
            time.sleep(0.02)
        self._held_runs = []
        for worker in self._workers.values():
            self._send_copies(worker)
        deadline = time.monotonic() + _LINGER
        while (left := deadline - time.monotonic()) > 0 and self._sender.drain(left).unsent:
            pass

    def _hear(self, frame: bytes) -> None:
        number, mark, part = frame.split(b" ", 2)
        pid = int(number)
        worker = self._workers.get(pid) or self._workers.setdefault(pid, WatchedWorker())
        if (record := worker.assemble(mark, part)) is None:
            return
        head, _, body = record.partition(b" ")
        if head == GOODBYE:
            del self._workers[pid]
        elif head == PULSE:
            runs, delivered, token = json.loads(body)
            worker.pulse(runs, delivered)
            self._token = token or self._token
        else:
            worker.keep(int(head), body)

    def _stand_in(self) -> None:
        held_runs: list[str] = []
        for pid, worker in list(self._workers.items()):
            if time.monotonic() - worker.heard_at > 2 * self._interval:
                self._send_copies(worker)
                state = process_state(pid)
                if state == "running":
                    held_runs += worker.runs
                elif state == "dead":
                    del self._workers[pid]
        self._held_runs = held_runs

    def _send_copies(self, worker: WatchedWorker) -> None:
        for rank, run, line in worker.take():
            self._serial += 1
            self._sender.push(Message(self._serial, rank, run, line))

    def _renew_leases(self) -> None:
        renew_leases(
            self._hub,
            lease=self._lease,
            interval=self._lease / 8,
            runs=lambda: self._held_runs,
            # The worker hears of it with its own next heartbeat.
            cancel=lambda runs: None,
            stop=threading.Event(),
        )


def main() -> None:
    # As an orphan, it is not among the children that a job may wait for.
    if os.fork():
        os._exit(0)
    StandbyProcess(sys.argv[2], float(sys.argv[3])).serve(sys.stdin.fileno())
