"""Report a Celery app's tasks, with no change to their code. A task's id is its run's id."""

from typing import Any

from .._default import default_worker
from .._http import Token
from .._worker import Worker
from ._adapter import Adapter, Job, TagsOf
from ._attempts import report_attempts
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
) -> None:
    """Call it where the app is made, so that both its publishers and its workers report.

    `tags` gives a job's tags. With `interrupt` false, a cancelled task stops only at its next step
    or `check_cancelled`. `redeliver_seconds` is how soon the broker redelivers a lost task that
    has `acks_late`; by default it follows from the broker's settings.
    """
    if worker and (hub or token):
        raise ValueError("give either `worker`, or `hub` and `token`")
    if Adapter.of(app):
        return
    adapter = Adapter(app, worker or default_worker(hub, token), tags, interrupt, redeliver_seconds)
    report_publishing(adapter)
    report_attempts()
    report_requests()
