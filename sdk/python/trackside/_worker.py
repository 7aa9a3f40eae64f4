"""A worker: the settings that its runs share, and its life in a process that may fork."""

import atexit
import os
import socket
import sys
from collections.abc import Iterable, Mapping
from typing import Self, TypedDict, Unpack, cast

from ._errors import log
from ._hooks import Hook, HookRunner
from ._http import Hub, Token
from ._limits import checked_seconds, label
from ._link import Link
from ._manifest import Manifest, manifest_line
from ._queue import LIFECYCLE, Message, ShedQueue
from ._run import Run, RunOptions
from ._sender import ShutdownReport
from ._standby import Standby
from ._values import OutputRules

_open_workers: set["Worker"] = set()


class WorkerOptions(TypedDict, total=False):
    lease: float
    """How many seconds the worker may be silent before its runs fail as `WorkerLost`: 15."""
    queue_events: int
    queue_bytes: int
    drain_timeout: float
    stream_bytes: int
    """How much a stream holds that the hub has yet to acknowledge: 1 MiB."""
    stream_timeout: float
    """How many seconds a stream goes on trying a hub that is down: 60."""
    hooks: Iterable[Hook]
    train_hooks: Mapping[str, Iterable[Hook]]
    redact: Iterable[str]
    exclude_output: Iterable[str]
    max_output_bytes: int
    unlisted: Iterable[str]
    executor: str
    host_environment: str
    standby: bool
    """False starts no standby process."""


class Worker:
    """Reports runs to one hub. Make one for the program; any thread or forked child may use it."""

    def __init__(
        self, hub: str | None = None, token: Token | None = None, **options: Unpack[WorkerOptions]
    ) -> None:
        if unknown := options.keys() - WorkerOptions.__optional_keys__:
            raise TypeError(f"a worker has no option {min(unknown)!r}")
        self._hub = Hub(hub, token)
        self._lease = checked_seconds("the lease", options.get("lease", 15))
        self._drain_timeout = options.get("drain_timeout", 5.0)
        self._capacity = options.get("queue_events", 8192), options.get("queue_bytes", 16 << 20)
        if min(self._capacity) < 1:
            raise ValueError("queue_events and queue_bytes must be at least 1")
        self._stream_bytes = options.get("stream_bytes", 1 << 20)
        self._stream_timeout = checked_seconds("stream_timeout", options.get("stream_timeout", 60))
        self._manifests: dict[str, Manifest] = {}
        self._rules = OutputRules(
            _names(options.get("redact", ())),
            _names(options.get("exclude_output", ())),
            options.get("max_output_bytes", 1 << 20),
        )
        self._unlisted = _names(options.get("unlisted", ()))
        hooks = list(options.get("hooks", ()))
        self._hooks = HookRunner(hooks)
        self._train_hooks = {
            train: HookRunner([*hooks, *own])
            for train, own in options.get("train_hooks", {}).items()
        }
        program = os.path.basename(sys.argv[0]) if getattr(sys, "argv", None) else ""
        self._host: dict[str, object] = {
            "executor": label(options.get("executor") or program or "python"),
            "hostName": label(socket.gethostname()),
        }
        if environment := options.get("host_environment"):
            self._host["hostEnvironment"] = label(environment)
        self._standby = (
            Standby(self._hub.url, self._lease) if options.get("standby", True) else None
        )
        self._link = self._new_link()
        _open_workers.add(self)

    def run(self, train: str, **options: Unpack[RunOptions]) -> Run:
        """Prepares a run. Raises `ValueError` for an id, a train or a tag that no hub takes."""
        return Run(self, train, **options)

    def declare(self, train: str, **manifest: Unpack[Manifest]) -> None:
        """Sends a train's manifest, which replaces any other. Alerts go by it."""
        line = manifest_line(train, manifest)
        given = {name: value for name, value in manifest.items() if value is not None}
        self._manifests[train] = cast(Manifest, given)
        with self._link.lock:
            self._link.send(Message(self._link.next_serial(), LIFECYCLE, "", line))

    def flush(self, timeout: float | None = None) -> ShutdownReport:
        """Waits until the hub has all that was reported, for `drain_timeout` at most."""
        return self._link.drain(self._drain_timeout if timeout is None else timeout)

    def shutdown(self) -> ShutdownReport:
        """Flushes, and stops. It does not wait for open runs. The program's exit calls it."""
        was_open = self in _open_workers
        _open_workers.discard(self)
        report = self._link.close(self._drain_timeout)
        if was_open and (report.unsent or report.shed):
            log.warning("stopped with %d events unsent and %d shed", report.unsent, report.shed)
        return report

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()

    def _hooks_for(self, train: str) -> HookRunner:
        return self._train_hooks.get(train, self._hooks)

    def _new_link(self) -> Link:
        queue = ShedQueue(*self._capacity)
        return Link(self._hub, self._lease, queue, self._standby, self.shutdown)


def _names(names: Iterable[str]) -> frozenset[str]:
    """`redact="password"` must not mean the fields p, a, s and so on."""
    return frozenset([names] if isinstance(names, str) else names)


@atexit.register
def _shut_down_all() -> None:
    for worker in list(_open_workers):
        worker.shutdown()


def _relink_all() -> None:
    # What the parent has queued or leased stays the parent's.
    for worker in _open_workers:
        worker._link = worker._new_link()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_relink_all)
