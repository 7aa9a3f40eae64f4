"""A request to stop, and its way into a job."""

import contextlib
import time
from collections.abc import Callable


class Cancellation:
    """Any thread may request it. It has no lock, so it is safe in a signal handler and a fork."""

    def __init__(self) -> None:
        self.is_requested = False
        self._callbacks: dict[object, Callable[[], object]] = {}

    def request(self) -> None:
        self.is_requested = True
        for key in list(self._callbacks):
            self._call(key)

    def subscribe(self, callback: Callable[[], object]) -> Callable[[], object]:
        """Calls back once, at once if it is already requested. Returns what unsubscribes."""
        key = object()
        self._callbacks[key] = callback
        if self.is_requested:
            self._call(key)
        return lambda: self._callbacks.pop(key, None)

    def wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not self.is_requested and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, 0.05))
        return self.is_requested

    def _call(self, key: object) -> None:
        if callback := self._callbacks.pop(key, None):
            callback()


class TaskCanceller:
    """Cancels the current asyncio task on request, until it is detached."""

    def __init__(self, cancellation: Cancellation) -> None:
        import asyncio

        self._task = asyncio.current_task()
        self._loop = asyncio.get_running_loop()
        self._cancelling_before = self._task.cancelling() if self._task else 0
        self._has_cancelled = False
        self._unsubscribe = cancellation.subscribe(self._schedule)

    def detach(self) -> bool:
        """Says whether the task was cancelled by this alone, and not from outside too."""
        self._unsubscribe()
        task, self._task = self._task, None
        return bool(task and self._has_cancelled and task.uncancel() <= self._cancelling_before)

    def _schedule(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._cancel)

    def _cancel(self) -> None:
        if self._task:
            self._has_cancelled = self._task.cancel()
