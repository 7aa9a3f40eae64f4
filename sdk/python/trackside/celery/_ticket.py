"""What travels in a task's message, so that every process reports the same run."""

import json
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from .._limits import label
from .._reporter import Reporter, new_id, now
from .._run import CURRENT
from ._adapter import Adapter, Job

HEADER = "trackside"


class Ancestor(NamedTuple):
    id: str
    kind: Literal["run", "group", "chord"]
    queued_id: str = ""
    """A chord's body is reported as queued long before it is published, with this event id."""


class Scope(NamedTuple):
    """What a task inherits from the place where it is published."""

    lineage: tuple[Ancestor, ...] = ()
    tags: dict[str, str] = {}

    def above(self, id: str) -> "Scope":
        ids = [ancestor.id for ancestor in self.lineage]
        return self._replace(lineage=self.lineage[: ids.index(id)]) if id in ids else self

    def find(self, id: str) -> Ancestor | None:
        return next((ancestor for ancestor in self.lineage if ancestor.id == id), None)

    def inside(self, ancestor: Ancestor) -> "Scope":
        # Only the nearest matter, and a task that calls itself must not grow its header for ever.
        return self._replace(lineage=(*self.lineage[-15:], ancestor))

    @property
    def parent(self) -> str | None:
        return self.lineage[-1].id if self.lineage else None


SCOPE: ContextVar[tuple[object, Scope] | None] = ContextVar("trackside_scope", default=None)
"""The scope for publishing, and the current run at the time when it was set."""


def current_scope() -> Scope:
    run, known = CURRENT.get(), SCOPE.get()
    if known and known[0] is run:
        return known[1]
    return Scope((Ancestor(run.id, "run"),), run.tags) if run else Scope()


@dataclass
class Ticket:
    tags: dict[str, str]
    scope: Scope
    queued_id: str = field(default_factory=new_id)
    queued_at: str = field(default_factory=now)
    wait_seconds: float | None = None
    hides_input: bool = False

    @classmethod
    def issue(cls, adapter: Adapter, job: Job, scope: Scope) -> "Ticket":
        awaited, above = scope.find(job.id), scope.above(job.id)
        own = adapter.tags(job, above.tags)
        if awaited and awaited.queued_id:
            # Its run already has tags, which it keeps unless it brings others.
            return cls(own or {}, above, awaited.queued_id)
        return cls(own or above.tags, above)

    @classmethod
    def read(cls, headers: Mapping[str, Any] | None) -> "Ticket | None":
        try:
            fields = json.loads((headers or {})[HEADER])
            lineage, inherited = fields.pop("scope")
            scope = Scope(tuple(Ancestor(*ancestor) for ancestor in lineage), inherited)
            return cls(scope=scope, **fields)
        except (KeyError, TypeError, ValueError):
            return None

    def header(self) -> dict[str, str]:
        return {HEADER: json.dumps(vars(self), separators=(",", ":"))}

    def reporter(self, adapter: Adapter, id: str, name: str) -> Reporter:
        return Reporter(adapter.worker, id, label(name), self.tags, self.scope.parent)

    def queued(self) -> dict[str, object]:
        """The fields of the task's one `Queued`, whichever process sends it."""
        return {
            "eventId": self.queued_id,
            "timestamp": self.queued_at,
            "waitSeconds": self.wait_seconds,
        }

    def input(self, job: Job) -> object:
        return None if self.hides_input else {"args": job.args, "kwargs": job.kwargs}
