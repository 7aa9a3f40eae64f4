"""Report a Celery app's tasks, with no change to their code. A task's id is its run's id."""

from collections.abc import Mapping
from typing import Any

from .._default import default_worker
from .._http import Token
from .._manifest import Manifest, manifest_line
from .._worker import Worker
from ._adapter import Adapter, Job, TagsOf
from ._attempts import report_attempts
from ._beat import report_schedules
from ._publishing import report_publishing
from ._requests import report_requests

__all__ = ["Job", "instrument"]


def instrument(
    app: Any,
    *,
    tags: TagsOf | None = None,
    hub: str | None = None,
    token: Token | None = None,
    worker: Worker | None = None,
    interrupt: bool = True,
    redeliver_seconds: float | None = None,
    schedules: bool | Mapping[str, Manifest] = True,
) -> None:
    """Call it where the app is made, so that both its publishers and its workers report.

    `tags` gives a job's tags. With `interrupt` false, a cancelled task stops only at its next step
    or `check_cancelled`. `redeliver_seconds` is how soon the broker redelivers a lost task that
    has `acks_late`; by default it follows from the broker's settings.

    Beat declares its schedules, unless `schedules` is false. A mapping adds to their manifests, by
    the task's name.
    """
    if worker and (hub or token):
        raise ValueError("give either `worker`, or `hub` and `token`")
    if Adapter.of(app):
        return
    manifests = schedules if isinstance(schedules, Mapping) else {} if schedules else None
    for train, manifest in (manifests or {}).items():
        manifest_line(train, manifest)
    worker = worker or default_worker(hub, token)
    adapter = Adapter(app, worker, tags, interrupt, redeliver_seconds, manifests)
    report_publishing(adapter)
    report_attempts()
    report_requests()
    report_schedules()
