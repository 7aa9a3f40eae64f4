"""An instrumented app's settings."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ParamSpec, TypeVar

from celery.utils.time import maybe_make_aware

from .._errors import log
from .._limits import checked_tags
from .._manifest import Manifest
from .._worker import Worker

P = ParamSpec("P")
T = TypeVar("T")

# How long a task that is due may wait for its turn. It is a hub's default for a queued run.
QUEUE_SECONDS = 86_400

# A worker looks for lost messages every 100 s, and the message must then wait its turn.
_REDELIVERY_SLACK = 300.0
_VISIBILITY_TIMEOUTS = {"redis": 3600, "rediss": 3600, "sentinel": 3600, "sqs": 1800}


@dataclass(frozen=True)
class Job:
    """A call of a task, as the function for tags sees it."""

    id: str
    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


TagsOf = Callable[[Job], Mapping[str, object] | None]


class Adapter:
    def __init__(
        self,
        app: Any,
        worker: Worker,
        tags: TagsOf | None,
        interrupts: bool,
        redeliver_seconds: float | None,
        manifests: Mapping[str, Manifest] | None,
    ) -> None:
        self.app = app
        self.worker = worker
        self.interrupts = interrupts
        self.manifests = manifests
        """What beat adds to its schedules, or None if it declares none."""
        self.pool = ""
        """In a Celery worker, the last part of its pool's module: `prefork`, `thread`, `solo`."""
        self._tags = tags
        self._redeliver_seconds = redeliver_seconds
        app._trackside = self

    @staticmethod
    def of(app: Any) -> "Adapter | None":
        """Celery's signals and classes are shared by every app in the process."""
        adapter: Adapter | None = getattr(app, "_trackside", None)
        return adapter

    def tags(self, job: Job, inherited: dict[str, str]) -> dict[str, str] | None:
        """The job's own tags over the inherited ones, or None if it has none of its own."""
        try:
            own = checked_tags((self._tags and self._tags(job)) or {})
            return checked_tags(inherited | own) if own else None
        except Exception as error:
            log.warning("the function for tags failed on %s: %r", job.name, error)
            return None

    def redeliver_seconds(self, task: Any) -> float | None:
        if not task.acks_late:
            return None
        conf = self.app.conf
        scheme = str(conf.broker_transport or conf.broker_url).partition(":")[0].partition("+")[0]
        default = _VISIBILITY_TIMEOUTS.get(scheme, 0)
        timeout = (conf.broker_transport_options or {}).get("visibility_timeout", default)
        return self._redeliver_seconds or timeout + _REDELIVERY_SLACK


def contained(report: Callable[P, T]) -> Callable[P, T | None]:
    """A task never fails, and is never left unpublished, because it could not be reported."""

    @functools.wraps(report)
    def call(*args: P.args, **kwargs: P.kwargs) -> T | None:
        try:
            return report(*args, **kwargs)
        except Exception:
            log.exception("cannot report a Celery task")
            return None

    return call


def seconds_until(app: Any, when: object) -> float | None:
    """Celery gives a delay as seconds, as a time, or as a time in text."""
    if isinstance(when, str):
        when = datetime.fromisoformat(when)
    if isinstance(when, datetime):
        when = (maybe_make_aware(when) - app.now()).total_seconds()
    return when if isinstance(when, int | float) and when > 0 else None
