"""Groups and chords, as runs that wait for their children.

A chord's run is its body's, which Celery starts or fails. Nothing in Celery ends a group, so its
members are ticked off in the result backend, and whoever ticks the last reports the outcome. Sets
of ids make that safe from redelivery, and from members that end before the group is known.
"""

import functools
import json
from collections.abc import Iterator
from typing import Any

from celery import chord, group, signature
from celery.backends.redis import RedisBackend
from celery.canvas import _chain
from celery.exceptions import TaskRevokedError
from celery.result import ResultSet

from .._failure import failure_fields
from .._limits import label
from .._reporter import Reporter, new_metadata_id
from .._run import ending_id
from ._adapter import Adapter, Job, contained
from ._ticket import Ancestor, Scope, Ticket

_GROUP_TRAIN = "celery.group"
_WAITING = {"reason": "children"}
_KEPT_SECONDS = 7 * 86_400


def can_count(adapter: Adapter) -> bool:
    return isinstance(adapter.app.backend, RedisBackend)


def final_signature(adapter: Adapter, work: Any) -> Any:
    """The task or group whose result is the result of this work."""
    work = signature(work, app=adapter.app)
    if isinstance(work, chord):
        return final_signature(adapter, work.body)
    if isinstance(work, _chain) and work.tasks:
        return final_signature(adapter, work.tasks[-1])
    return work


def _final_tasks(adapter: Adapter, work: Any) -> Iterator[Any]:
    last = final_signature(adapter, work)
    if isinstance(last, group):
        for member in last.tasks:
            yield from _final_tasks(adapter, member)
    else:
        yield last


def _train(last: Any) -> str:
    return label(last.options.get("shadow") or last.task)


@contained
def open_chord(
    adapter: Adapter, body: Any, run: Ancestor, scope: Scope, shared: dict[str, str], at: str
) -> None:
    last = final_signature(adapter, body)
    # The members' results will be its first argument.
    args = tuple(last.args) if last.immutable else ([], *last.args)
    job = Job(run.id, last.task, args, last.kwargs)
    own = None if isinstance(last, group) else adapter.tags(job, scope.tags)
    reporter = Reporter(adapter.worker, run.id, _train(last), own or shared, scope.parent)
    reporter.send("Queued", {"eventId": run.queued_id, "timestamp": at})
    reporter.send("Waiting", {**_WAITING, "timestamp": at})


@functools.cache
def watch_chord_errors(backend: Any) -> None:
    """When a member fails, Celery fails the body without running it, and sends no signal."""
    fail_chord = backend.chord_error_from_stack

    @functools.wraps(fail_chord)
    def fail_and_report(self: Any, callback: Any, exc: Any = None) -> Any:
        try:
            return fail_chord(self, callback, exc)
        finally:
            if adapter := Adapter.of(self.app):
                _fail_chord(adapter, callback, exc or RuntimeError("a member failed"))

    backend.chord_error_from_stack = fail_and_report


@contained
def _fail_chord(adapter: Adapter, body: Any, error: BaseException) -> None:
    last = final_signature(adapter, body)
    if isinstance(error.__cause__, TaskRevokedError):
        outcome, fields = "Cancelled", {}
    else:
        # Its cause is already in its text.
        outcome, fields = "Failed", failure_fields(error) | {"failureReason": str(error)}
    line = Reporter(adapter.worker, last.id, _train(last), {}).send(outcome, fields)
    adapter.worker._hooks_for(_train(last)).call(line)
    _abandon(adapter, [body], outcome)
    _break_chain(adapter, body.get("options", {}).get("chain"), last.id, outcome, Scope())


@contained
def open_group(
    adapter: Adapter, result: Any, run: Ancestor, scope: Scope, tags: dict[str, str], at: str
) -> None:
    members = list(_result_ids(result))
    info = {"tags": tags, "parent": scope.parent, "name": new_metadata_id(), "size": len(members)}
    reporter = _group_reporter(adapter, run.id, info)
    reporter.send("Started", {**adapter.worker._host, "timestamp": at})
    reporter.send("Waiting", {**_WAITING, "timestamp": at})
    state, pending, ended = _keys(adapter, run.id)
    with adapter.app.backend.client.pipeline() as pipe:
        pipe.hset(state, "info", json.dumps(info)).sadd(pending, *members)
        _settle(adapter, run.id, pipe.sdiffstore(pending, [pending, ended]))


@contained
def task_ended(adapter: Adapter, request: Any, ticket: Ticket, outcome: str) -> None:
    """Ticks a task off in its group, with the rest of its chain if that will now never run."""
    if request.group and not request.chord:
        _tick_off(adapter, request.group, request.id, outcome)
    if outcome != "Completed":
        scope = Scope(ticket.scope.lineage, ticket.scope.tags | ticket.tags)
        _break_chain(adapter, request.chain, request.id, outcome, scope)


def _break_chain(adapter: Adapter, rest: Any, cause: str, outcome: str, scope: Scope) -> None:
    """Ends the chain's last task, whose id its publisher holds. Celery lists that one first."""
    if not rest:
        return
    last = final_signature(adapter, rest[0])
    if last.id:
        if scope.find(last.id):  # It is waiting, with tags of its own.
            scope = Scope()
        elif not isinstance(last, group):
            job = Job(last.id, last.task, tuple(last.args), last.kwargs)
            scope = scope._replace(tags=adapter.tags(job, scope.tags) or scope.tags)
        fields: dict[str, object] = {}
        if outcome == "Failed":
            fields["failureException"] = "ChainBroken"
            fields["failureReason"] = f"The task {cause} failed."
        reporter = Reporter(adapter.worker, last.id, _train(last), scope.tags, scope.parent)
        adapter.worker._hooks_for(_train(last)).call(reporter.send(outcome, fields))
    _abandon(adapter, rest, outcome)


def _abandon(adapter: Adapter, works: Any, outcome: str) -> None:
    for work in works:
        for task in _final_tasks(adapter, work):
            if task.options.get("group_id") and not task.options.get("chord"):
                _tick_off(adapter, task.options["group_id"], task.id, outcome)


def _result_ids(result: Any) -> Iterator[str]:
    if isinstance(result, ResultSet):
        for member in result.results:
            yield from _result_ids(member)
    else:
        yield result.id


def _keys(adapter: Adapter, id: str) -> list[bytes]:
    key = adapter.app.backend.get_key_for_group
    return [key(id, f".trackside.{part}") for part in ("state", "pending", "ended")]


def _tick_off(adapter: Adapter, id: str, member: str, outcome: str) -> None:
    if can_count(adapter):
        state, pending, ended = _keys(adapter, id)
        with adapter.app.backend.client.pipeline() as pipe:
            pipe.sadd(ended, member).srem(pending, member).hsetnx(state, outcome, member)
            _settle(adapter, id, pipe)


def _settle(adapter: Adapter, id: str, pipe: Any) -> None:
    state, pending, _ = keys = _keys(adapter, id)
    for key in keys:
        pipe.expire(key, adapter.app.backend.expires or _KEPT_SECONDS)
    *_, left, stored = pipe.scard(pending).hgetall(state).execute()
    known = {_text(key): _text(value) for key, value in stored.items()}
    if "info" not in known:
        return
    info = json.loads(known["info"])
    reporter, size = _group_reporter(adapter, id, info), info["size"]
    if left < size:
        reporter.send("Progress", {"progress": {"done": size - left, "total": size}})
    if left:
        return
    outcome = next((kind for kind in ("Failed", "Cancelled") if kind in known), "Completed")
    fields: dict[str, object] = {"eventId": ending_id(info["name"])}
    if outcome == "Failed":
        fields["failureException"] = "ChildFailed"
        fields["failureReason"] = f"The task {known[outcome]} failed."
    adapter.worker._hooks_for(_GROUP_TRAIN).call(reporter.send(outcome, fields))


def _group_reporter(adapter: Adapter, id: str, info: dict[str, Any]) -> Reporter:
    reporter = Reporter(adapter.worker, id, _GROUP_TRAIN, info["tags"], info["parent"])
    reporter.name_attempt(1, info["name"])
    return reporter


def _text(value: bytes | str) -> str:
    return value.decode() if isinstance(value, bytes) else value
