"""The library's exceptions, and the logger for what it must not raise."""

import logging

log = logging.getLogger("trackside")


class TracksideError(Exception):
    """The base of the library's own errors."""


class Cancelled(TracksideError):
    """The run was asked to stop."""


class HubUnreachable(TracksideError):
    """The hub gave no answer."""


class HubRefused(TracksideError):
    """The hub answered with an error."""

    def __init__(self, status: int, detail: str, retry_after: float | None = None) -> None:
        super().__init__(status, detail, retry_after)
        self.status = status
        self.detail = detail
        self.retry_after = retry_after

    def __str__(self) -> str:
        return f"the hub answered {self.status}: {self.detail}"
