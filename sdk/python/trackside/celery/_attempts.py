"""The side of the process or thread that runs a task."""

import contextlib
import functools
import logging
import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from celery import signals, states
from celery.exceptions import Ignore, Reject, Retry, TaskPredicate

from .._limits import label
from .._logging import RunLogHandler
from . import _parents, _starts
from ._adapter import QUEUE_SECONDS, Adapter, Job, contained, seconds_until
from ._interruption import Interrupted, call_interruptibly
from ._ticket import SCOPE, Ancestor, Scope, Ticket, current_scope

# It polls for a chord's members, once a second, where the result backend cannot count them.
IGNORED_TASKS = frozenset({"celery.chord_unlock"})

DELIVERY = "trackside_delivery"
"""The message property in which the worker's main process names an attempt for its pool."""
WITHDRAWN = "trackside_withdrawn"
"""The message property that marks a task which was cancelled while it waited for a thread."""

ATTEMPT: ContextVar["Attempt | None"] = ContextVar("trackside_attempt", default=None)

_LOG_HANDLER = RunLogHandler()
# Celery's line about a task's end quotes its result, past the rules for outputs.
_LOG_HANDLER.addFilter(lambda record: record.name != "celery.app.trace")


class Attempt:
    """One delivery of a task, from `task_prerun` to `task_postrun`."""

    def __init__(self, adapter: Adapter, task: Any, ticket: Ticket, job: Job) -> None:
        self._adapter = adapter
        self._task = task
        self.request = request = task.request
        self.ticket = ticket
        starts = None if request.is_eager else _starts.count(adapter, task, job.id)
        self.run = adapter.worker.run(
            label(request.shadow or task.name),
            id=job.id,
            tags=ticket.tags,
            parent=ticket.scope.parent,
            input=ticket.input(job),
            attempt=max(request.retries + 1, starts or 0),
            redeliver_seconds=None if request.is_eager else adapter.redeliver_seconds(task),
        )
        self.run._metadata_id = (request.properties or {}).get(DELIVERY, self.run._metadata_id)
        self.is_in_body = False
        self.is_replaced = False
        self._was_revoked = False
        # An eager task may be called while its caller handles an exception.
        self._handled_before = sys.exception()
        self._outer = ATTEMPT.get(), SCOPE.get()

    def start(self) -> None:
        ATTEMPT.set(self)
        self.run._enter_context()
        if self.request.is_eager:
            self._publish_as_parent()
        else:
            self._publish_as_sibling()
        self.run.start()

    def call(self, body: Callable[[], Any]) -> Any:
        """Runs the task's own code, and turns a cancellation into Celery's `REVOKED`."""
        self.is_in_body = True
        self._publish_as_parent()
        try:
            if self._adapter.interrupts and self._adapter.pool in ("prefork", "thread", "solo"):
                result = call_interruptibly(body, self.run._cancellation)
            else:
                result = body()
            # Before Celery stores a success, so that a broken stream fails the task too.
            self.run._flush_streams()
            return result
        except (Exception, Interrupted) as error:
            if isinstance(error, TaskPredicate) or not self.run.is_cancelled:
                raise
        finally:
            self.is_in_body = False
            self._publish_as_sibling()
        self._was_revoked = True
        self._task.backend.mark_as_revoked(
            self.request.id,
            "cancelled",
            request=self.request,
            store_result=not self._task.ignore_result or self._task.store_errors_even_if_ignored,
        )
        raise Ignore

    def finish(self, state: str | None, value: Any) -> None:
        try:
            if outcome := self._report(state, value):
                _parents.task_ended(self._adapter, self.request, self.ticket, outcome)
        finally:
            self.run._let_go()
            self.run._leave_context()
            ATTEMPT.set(self._outer[0])
            SCOPE.set(self._outer[1])

    def _report(self, state: str | None, value: Any) -> str | None:
        run = self.run
        if self._was_revoked:
            run.cancel()
            return "Cancelled"
        if state == states.SUCCESS and sys.exception() is self._handled_before:
            run.complete(value)
            return "Completed"
        if isinstance(value, Retry):
            delay = seconds_until(self._adapter.app, value.when)
            run.will_retry(value.exc or value, (delay or 0) + QUEUE_SECONDS)
        elif isinstance(value, Reject) and value.requeue and self._task.acks_late:
            run.will_retry(value, QUEUE_SECONDS)
        elif isinstance(value, Ignore) and self.is_replaced:
            run._end_streams()
            run._report("Waiting", {"reason": "replacement"})
        elif isinstance(value, Ignore):
            return self._end_ignored()
        elif (error := self._error(state, value)) is not None:
            run._hooks.call(run._end("Failed", run._failure(error)))
            return "Failed"
        return None

    def _error(self, state: str | None, value: Any) -> BaseException | None:
        if state not in (None, states.SUCCESS):
            return value if isinstance(value, BaseException) else RuntimeError(state)
        # An exception is passing through Celery itself. If it ends a pool's process, only the main
        # process knows whether that was a revocation, and whether the task comes back.
        error = sys.exception()
        is_fatal = not isinstance(error, Exception)
        return None if is_fatal and self._adapter.pool == "prefork" else error

    def _end_ignored(self) -> str:
        """A task that raises `Ignore` has often stored a state of its own."""
        meta: dict[str, Any] = {}
        with contextlib.suppress(Exception):
            meta = self._task.backend.get_task_meta(self.request.id)
        if meta.get("status") == states.REVOKED:
            self.run.cancel()
            return "Cancelled"
        if meta.get("status") == states.FAILURE:
            error = meta["result"]
            self.run.fail(error if isinstance(error, BaseException) else Ignore(error))
            return "Failed"
        self.run.complete(meta["result"] if meta.get("status") == states.SUCCESS else None)
        return "Completed"

    def _publish_as_parent(self) -> None:
        scope = self.ticket.scope.inside(Ancestor(self.run.id, "run"))
        SCOPE.set((self.run, Scope(scope.lineage, scope.tags | self.run.tags)))

    def _publish_as_sibling(self) -> None:
        """After the task's code, Celery publishes its chain, its links or its chord's body."""
        scope = self.ticket.scope
        is_member = self.request.chord and not self.request.chain
        SCOPE.set(
            (self.run, scope if is_member else Scope(scope.lineage, scope.tags | self.run.tags))
        )


@functools.cache
def report_attempts() -> None:
    signals.task_prerun.connect(_on_prerun, weak=False)
    signals.task_postrun.connect(_on_postrun, weak=False)


def guard_body(task: Any) -> None:
    """Signals surround Celery's own work too, in which a task must not be interrupted."""
    body = task.run

    @functools.wraps(body)
    def run(*args: Any, **kwargs: Any) -> Any:
        attempt, request = ATTEMPT.get(), task.request
        if _is_withdrawn(request):
            raise Ignore
        if not attempt or attempt.request is not request or attempt.is_in_body:
            return body(*args, **kwargs)
        return attempt.call(lambda: body(*args, **kwargs))

    task.run = run


def _is_withdrawn(request: Any) -> bool:
    return WITHDRAWN in (request.properties or ())


@contained
def _on_prerun(task: Any, task_id: str, args: Any, kwargs: Any, **_: Any) -> None:
    adapter, request = Adapter.of(task.app), task.request
    if not adapter or task.name in IGNORED_TASKS or _is_withdrawn(request):
        return
    job = Job(str(task_id), task.name, tuple(args or ()), kwargs or {})
    ticket = Ticket.read(request.headers)
    if ticket is None:
        ticket = Ticket.issue(adapter, job, current_scope())
    elif not request.retries and not (request.delivery_info or {}).get("redelivered"):
        # The publisher's own copy may be slower than the broker, or have died with it.
        name = request.shadow or task.name
        ticket.reporter(adapter, job.id, name).send("Queued", ticket.queued())
    # Celery removes the handlers of these loggers as it starts, and may part them from the root.
    for name in (None, "celery.task"):
        logger = logging.getLogger(name)
        if logger.handlers and _LOG_HANDLER not in logger.handlers:
            logger.addHandler(_LOG_HANDLER)
    Attempt(adapter, task, ticket, job).start()


@contained
def _on_postrun(task: Any, state: str | None, retval: Any, **_: Any) -> None:
    attempt = ATTEMPT.get()
    if attempt and attempt.request is task.request:
        attempt.finish(state, retval)
