"""Report background jobs to a Trackside hub, and follow them."""

from ._async_client import AsyncClient, AsyncSubscription
from ._client import Client
from ._default import configure, run
from ._errors import Cancelled, HubRefused, HubUnreachable, TracksideError
from ._events import Event, LogLine, Notice, Progress, RunInfo, StepInfo
from ._hooks import Hook
from ._logging import RunLogHandler
from ._run import Run, current_run
from ._sender import ShutdownReport
from ._subscription import Subscription
from ._tokens import mint_token
from ._worker import Worker

__all__ = [
    "AsyncClient",
    "AsyncSubscription",
    "Cancelled",
    "Client",
    "Event",
    "Hook",
    "HubRefused",
    "HubUnreachable",
    "LogLine",
    "Notice",
    "Progress",
    "Run",
    "RunInfo",
    "RunLogHandler",
    "ShutdownReport",
    "StepInfo",
    "Subscription",
    "TracksideError",
    "Worker",
    "configure",
    "current_run",
    "mint_token",
    "run",
]
