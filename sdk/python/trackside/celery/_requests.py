"""The side of a worker's main process, which sees what a task's own process cannot report."""

import functools
import threading
from typing import Any

from celery import signals
from celery.app.task import Context
from celery.concurrency import get_implementation
from celery.exceptions import NotRegistered, Terminated
from celery.worker import state
from kombu.utils.imports import symbol_by_name

from .._failure import failure_fields
from .._limits import label
from .._reporter import Reporter, new_metadata_id
from .._run import ending_id
from . import _parents, _starts
from ._adapter import QUEUE_SECONDS, Adapter, Job, contained
from ._attempts import DELIVERY, IGNORED_TASKS, WITHDRAWN, guard_body
from ._held import HeldTasks
from ._ticket import Scope, Ticket


@functools.cache
def report_requests() -> None:
    signals.worker_init.connect(_on_worker_init, weak=False)
    signals.task_received.connect(_on_received, weak=False)
    signals.task_unknown.connect(_on_unknown, weak=False)
    signals.worker_process_shutdown.connect(_on_process_shutdown, weak=False)


_adapters: list[Adapter] = []


@contained
def _on_worker_init(sender: Any, **_: Any) -> None:
    adapter = Adapter.of(sender.app)
    if not adapter:
        return
    adapter.pool = get_implementation(sender.pool_cls).__module__.rpartition(".")[2]
    if adapter in _adapters:
        return
    _adapters.append(adapter)
    # Before the pool forks, so that its processes share one.
    adapter.worker._link.start_standby()
    _parents.watch_chord_errors(adapter.app.backend.__class__)
    shared = {"adapter": adapter, "held": HeldTasks(adapter.worker._hub)}
    for name, task in adapter.app.tasks.items():
        if name not in IGNORED_TASKS:
            guard_body(task)
            task.Request = type("Request", (ReportedRequest, symbol_by_name(task.Request)), shared)


@contained
def _on_received(request: Any, **_: Any) -> None:
    if isinstance(request, ReportedRequest):
        request.hold()


@contained
def _on_unknown(sender: Any, message: Any, name: str, id: str, **_: Any) -> None:
    """Celery fails a task that this worker does not have, and makes no request of it."""
    adapter, ticket = Adapter.of(sender.app), Ticket.read(message.headers)
    if not adapter or not ticket:
        return
    reporter = ticket.reporter(adapter, id, message.headers.get("shadow") or name)
    reporter.send("Queued", ticket.queued())
    fields = failure_fields(NotRegistered(name))
    adapter.worker._hooks_for(label(name)).call(reporter.send("Failed", fields))
    _parents.task_ended(adapter, Context(message.headers), ticket, "Failed")


def _on_process_shutdown(**_: Any) -> None:
    """A pool's process leaves by `os._exit`."""
    for adapter in _adapters:
        adapter.worker.flush()


class ReportedRequest:
    """Mixed into each task's `Request`, which is one delivery of its message."""

    adapter: Adapter
    held: HeldTasks

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._turn = threading.RLock()
        self._is_held = False
        self._is_requeued = False
        self._is_reported = False
        self._attempt = 0
        self._name_delivery()

    @contained
    def _name_delivery(self: Any) -> None:
        fields = self.request_dict
        self._metadata_id = new_metadata_id()
        # A copy, since the broker may put the message's own back in the queue.
        fields["properties"] = {**fields["properties"], DELIVERY: self._metadata_id}
        self._ticket = Ticket.read(fields)
        if self._ticket is None:  # Its publisher is not instrumented.
            job = Job(self.id, self.type, tuple(self.args), self.kwargs)
            self._ticket = Ticket.issue(self.adapter, job, Scope())
            fields.update(self._ticket.header())

    def hold(self: Any) -> None:
        """From now until its turn, a cancellation withdraws the task."""
        self._is_held = True
        # Word of a run that was lost would tell the hub that its old attempt is alive.
        if not self.delivery_info.get("redelivered"):
            self.held.add(self)

    def queued_event(self: Any) -> bytes | None:
        """None once the task no longer waits."""
        if self._is_held:
            line: bytes = self._reporter().line("Queued", self._ticket.queued())
            return line
        return None

    def withdraw(self: Any) -> None:
        with self._turn:
            if self._is_held:
                self._is_held = False
                self.request_dict["properties"][WITHDRAWN] = True
                state.revoked.add(self.id)
                self.revoked()

    def revoked(self: Any) -> bool:
        """Celery asks this just before it hands the task to the pool."""
        with self._turn:
            # A pool of threads has a queue of its own, in which the task can still be withdrawn.
            self._is_held &= self.adapter.pool == "thread"
            return bool(super().revoked())  # type: ignore[misc]

    def on_accepted(self: Any, *args: Any, **kwargs: Any) -> None:
        with self._turn:
            self._is_held = False
        super().on_accepted(*args, **kwargs)  # type: ignore[misc]

    def reject(self: Any, requeue: bool = False) -> None:
        self._is_requeued = requeue and not self.acknowledged
        if self._is_requeued:
            self._number_attempt()  # Before the next delivery is counted.
        super().reject(requeue=requeue)  # type: ignore[misc]

    def _announce_revoked(self: Any, *args: Any, **kwargs: Any) -> None:
        self._is_held = False
        super()._announce_revoked(*args, **kwargs)  # type: ignore[misc]
        self._report("Cancelled", {})

    def _announce_cancelled(self: Any, *args: Any, **kwargs: Any) -> None:
        """The worker has lost its broker or is stopping, and has ended the task's process."""
        super()._announce_cancelled(*args, **kwargs)  # type: ignore[misc]
        error = Terminated("The worker stopped the task.")
        self._report_failure(error, comes_back=not self.acknowledged)

    def on_failure(
        self: Any, exc_info: Any, send_failed_event: bool = True, return_ok: bool = False
    ) -> None:
        try:
            super().on_failure(exc_info, send_failed_event, return_ok)  # type: ignore[misc]
        finally:
            # Otherwise the task's own process has returned, and has reported.
            if not return_ok:
                error = getattr(exc_info.exception, "exc", None) or exc_info.exception
                self._report_failure(error, comes_back=self._is_requeued)

    def _report_failure(self: Any, error: BaseException, *, comes_back: bool) -> None:
        fields = failure_fields(error) | {"failureReason": str(error)}
        if fields["failureException"] == "WorkerLostError":
            fields["failureException"] = "WorkerLost"
        if comes_back:
            self._report("Retrying", fields | {"waitSeconds": QUEUE_SECONDS})
        else:
            self._report("Failed", fields)

    @contained
    def _report(self: Any, kind: str, fields: dict[str, object]) -> None:
        if self._is_reported:
            return
        self._is_reported = True
        reporter = self._reporter()
        if self.time_start:
            reporter.name_attempt(self._number_attempt(), self._metadata_id)
        elif not self.request_dict.get("retries"):
            reporter.send("Queued", self._ticket.queued())
        line = reporter.send(kind, fields | {"eventId": ending_id(self._metadata_id)})
        self.adapter.worker._hooks_for(label(self.name)).call(line)
        if kind != "Retrying":
            _parents.task_ended(self.adapter, self._context, self._ticket, kind)

    def _number_attempt(self: Any) -> int:
        if not self._attempt:
            starts = _starts.so_far(self.adapter, self.task, self.id)
            self._attempt = max(self.request_dict.get("retries", 0) + 1, starts or 0)
        return int(self._attempt)

    def _reporter(self: Any) -> Reporter:
        reporter: Reporter = self._ticket.reporter(self.adapter, self.id, self.name)
        return reporter
