"""The publisher's side: tasks are reported as queued, and groups and chords as their parents."""

import contextlib
import functools
import inspect
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from celery import group, uuid

from .._failure import failure_fields
from .._limits import label, wait_seconds
from .._reporter import Reporter, new_id, now
from .._run import CURRENT
from . import _parents
from ._adapter import QUEUE_SECONDS, Adapter, Job, contained, seconds_until
from ._attempts import ATTEMPT, IGNORED_TASKS
from ._ticket import SCOPE, Ancestor, Scope, Ticket, current_scope

_MEMBERS_TAGS: ContextVar[tuple[list[dict[str, str]], ...]] = ContextVar("members", default=())
"""For each group that is being published, the tags of its members so far."""


def report_publishing(adapter: Adapter) -> None:
    """Celery's own signal says neither which app publishes, nor that publishing failed."""
    send_task = adapter.app.send_task
    signature = inspect.signature(send_task)

    @functools.wraps(send_task)
    def send_and_report(*args: Any, **kwargs: Any) -> Any:
        options = dict(zip(signature.parameters, args, strict=False), **kwargs)
        reporter = _queue(adapter, options)
        try:
            return send_task(**options)
        except Exception as error:
            if reporter:
                reporter.send("Failed", failure_fields(error))
            raise

    adapter.app.send_task = send_and_report
    _watch_groups()


@contained
def _queue(adapter: Adapter, options: dict[str, Any]) -> Reporter | None:
    """Reports the task, and adds its ticket to the options."""
    if options["name"] in IGNORED_TASKS:
        return None
    options["task_id"] = options.get("task_id") or uuid()
    args, kwargs = tuple(options.get("args") or ()), options.get("kwargs") or {}
    job = Job(str(options["task_id"]), options["name"], args, kwargs)
    headers = options.get("headers") or {}
    attempt = ATTEMPT.get()
    nesting = options.get("replaced_task_nesting") or 0
    if attempt and attempt.is_in_body and nesting > (attempt.request.replaced_task_nesting or 0):
        attempt.is_replaced = True
    if attempt and attempt.run.id == job.id:
        # A retry, or a task that takes this one's place: the same run goes on.
        options["headers"] = headers | attempt.ticket.header()
        return None

    ticket = Ticket.issue(adapter, job, current_scope())
    ticket.hides_input = bool(options.get("argsrepr") or options.get("kwargsrepr"))
    if delay := seconds_until(adapter.app, options.get("eta") or options.get("countdown")):
        ticket.wait_seconds = wait_seconds(delay + QUEUE_SECONDS)
    options["headers"] = headers | ticket.header()
    for members_tags in _MEMBERS_TAGS.get():
        members_tags.append(ticket.tags)
    name = label(options.get("shadow") or job.name)
    reporter = ticket.reporter(adapter, job.id, name)
    reporter.send(
        "Queued", ticket.queued(), input=adapter.worker._rules.apply(name, ticket.input(job))
    )
    return reporter


@functools.cache
def _watch_groups() -> None:
    """Celery has no signal for a group. A chord's header is published as one."""
    apply_async = group.apply_async

    @functools.wraps(apply_async)
    def apply_and_report(self: Any, *args: Any, **options: Any) -> Any:
        adapter = Adapter.of(self.app)
        parent = _parent_of(adapter, self, options) if adapter else None
        if not adapter or not parent:
            return apply_async(self, *args, **options)
        scope, began = current_scope().above(parent.id), now()
        with _publishing_in(scope.inside(parent)) as members_tags:
            result = apply_async(self, *args, **options)
        if members_tags:
            # What one tenant's member has must not show the whole to that tenant.
            shared = dict(set.intersection(*(set(tags.items()) for tags in members_tags)))
            if parent.kind == "chord":
                _parents.open_chord(adapter, _body(self, options), parent, scope, shared, began)
            else:
                _parents.open_group(adapter, result, parent, scope, shared, began)
        return result

    group.apply_async = apply_and_report


def _body(header: Any, options: dict[str, Any]) -> Any:
    return options.get("chord") or header.options.get("chord")


@contained
def _parent_of(adapter: Adapter, members: Any, options: dict[str, Any]) -> Ancestor | None:
    """The run that is to wait for these members, unless one already does."""
    if adapter.app.conf.task_always_eager:
        return None
    if body := _body(members, options):
        id = _parents.final_signature(adapter, body).id
        parent = Ancestor(id, "chord", new_id())
    elif _parents.can_count(adapter):
        id = options["task_id"] = options.get("task_id") or members.options.get("task_id") or uuid()
        parent = Ancestor(id, "group")
    else:
        return None
    known = current_scope().find(id)
    return None if not id or (known and known.kind == parent.kind) else parent


@contextlib.contextmanager
def _publishing_in(scope: Scope) -> Iterator[list[dict[str, str]]]:
    members_tags: list[dict[str, str]] = []
    outer_scope = SCOPE.set((CURRENT.get(), scope))
    outer_groups = _MEMBERS_TAGS.set((*_MEMBERS_TAGS.get(), members_tags))
    try:
        yield members_tags
    finally:
        _MEMBERS_TAGS.reset(outer_groups)
        SCOPE.reset(outer_scope)
