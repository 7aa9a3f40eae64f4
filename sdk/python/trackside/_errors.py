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
        self._is_closed_stream = False

    def __str__(self) -> str:
        return f"the hub answered {self.status}: {self.detail}"


class StreamBroken(TracksideError):
    """A stream cannot be written, or has ended before it was whole."""

    def __init__(self, message: str, ending: str | None = None) -> None:
        super().__init__(message, ending)
        self.ending = ending
        """For a reader: `Failed`, `Cancelled` or `Lost`."""

    def __str__(self) -> str:
        return str(self.args[0])


class StreamFull(TracksideError):
    """A stream's buffer has no room for a write that may not wait."""
