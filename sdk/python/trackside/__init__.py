"""Report background jobs to a Trackside hub, and follow them."""

from ._async_client import AsyncClient, AsyncSubscription
from ._client import Client
from ._default import configure, run
from ._errors import Cancelled, HubRefused, HubUnreachable, StreamBroken, StreamFull, TracksideError
from ._events import Alert, Event, LogLine, Notice, Progress, RunInfo, StepInfo
from ._hooks import Hook
from ._logging import RunLogHandler
from ._manifest import Manifest
from ._run import Run, current_run
from ._sender import ShutdownReport
from ._stream import Stream
from ._stream_reader import Chunk
from ._subscription import Subscription
from ._tokens import mint_token
from ._worker import Worker

__all__ = [
    "Alert",
    "AsyncClient",
    "AsyncSubscription",
    "Cancelled",
    "Chunk",
    "Client",
    "Event",
    "Hook",
    "HubRefused",
    "HubUnreachable",
    "LogLine",
    "Manifest",
    "Notice",
    "Progress",
    "Run",
    "RunInfo",
    "RunLogHandler",
    "ShutdownReport",
    "StepInfo",
    "Stream",
    "StreamBroken",
    "StreamFull",
    "Subscription",
    "TracksideError",
    "Worker",
    "configure",
    "current_run",
    "mint_token",
    "run",
]
