"""Hearing of the cancellation of tasks that a worker holds and has not begun."""

import contextlib
import threading
import time
import weakref
from collections import deque
from typing import Protocol

from .._errors import TracksideError
from .._http import Connection, Hub
from ._adapter import contained

# Most tasks begin within this time, and cost nothing here.
_TICK = 0.25
_ASK_EVERY = 2.0
# A worker may hold very many tasks for a later time. They are asked about in turn.
_MOST_AT_ONCE = 64


class HeldTask(Protocol):
    id: str

    def queued_event(self) -> bytes | None: ...

    def withdraw(self) -> None: ...


class HeldTasks:
    """Sends each task's `Queued` again. The hub drops it, and names the runs that are to stop.

    That needs no scope but `publish`, and unlike a heartbeat it gives the run no lease.
    """

    def __init__(self, hub: Hub) -> None:
        self._connection = Connection(hub, timeout=5)
        # Weak, since a worker that loses its broker forgets its tasks without a word.
        self._new: deque[tuple[float, weakref.ref[HeldTask]]] = deque()
        self._asked: deque[tuple[float, weakref.ref[HeldTask]]] = deque()
        self._thread: threading.Thread | None = None

    def add(self, task: HeldTask) -> None:
        self._new.append((0, weakref.ref(task)))
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="trackside-held", daemon=True)
            self._thread.start()

    def _run(self) -> None:
        while True:
            time.sleep(_TICK)
            self._ask()

    @contained
    def _ask(self) -> None:
        if due := self._take_due():
            # The sender warns of a hub that is down.
            with contextlib.suppress(TracksideError):
                cancelled = set(self._connection.publish([line for _, line in due]))
                for task, _ in due:
                    if task.id in cancelled:
                        task.withdraw()

    def _take_due(self) -> list[tuple[HeldTask, bytes]]:
        now = time.monotonic()
        due: list[tuple[HeldTask, bytes]] = []
        for waiting in self._new, self._asked:
            while waiting and waiting[0][0] <= now and len(due) < _MOST_AT_ONCE:
                reference = waiting.popleft()[1]
                if (task := reference()) and (line := task.queued_event()):
                    due.append((task, line))
                    self._asked.append((now + _ASK_EVERY, reference))
        return due
