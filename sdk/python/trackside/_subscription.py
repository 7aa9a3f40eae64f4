"""A subscription over Server-Sent Events, which reconnects by itself."""

import http.client
import json
import threading
from collections import OrderedDict
from collections.abc import Iterator
from typing import Generic, Protocol, Self, TypeVar

from ._errors import HubUnreachable, TracksideError, log
from ._events import Event, Json, Notice
from ._http import Connection, Hub, pause_after, will_pass
from ._query import EventFilter, query_string

T = TypeVar("T", covariant=True)

# A hub pings an idle connection every 15 s.
_SILENCE = 45.0
_REMEMBERED_EVENTS = 1024


class Feed:
    """The frames of one subscription, over as many connections as it takes."""

    def __init__(self, hub: Hub, filters: EventFilter) -> None:
        others = {key: value for key, value in filters.items() if key != "after"}
        self._query = query_string(others, EventFilter.__optional_keys__)
        self._after = filters.get("after")
        self._connection = Connection(hub, _SILENCE)
        self._closed = threading.Event()
        self._response: http.client.HTTPResponse | None = None
        self._first: Json | None = None

    def connect(self) -> None:
        """Returns once the hub has confirmed the subscription."""
        query = f"{self._query}&{query_string({'after': self._after}, ['after'])}".strip("&")
        self._response = self._connection.open("GET", f"/sse?{query}")
        self._first = self._read()

    def frames(self) -> Iterator[Event | Notice]:
        try:
            while not self._closed.is_set():
                try:
                    frame, self._first = self._first or self._read(), None
                except HubUnreachable:
                    if self._reconnect() and self._after is None:
                        yield Notice.read({"type": "gap", "reason": "reconnected"})
                    continue
                self._after = frame.get("cursor") or self._after
                yield Event.read(frame) if "eventType" in frame else Notice.read(frame)
        finally:
            self.disconnect()

    def interrupt(self) -> None:
        """Ends `frames`, from any thread."""
        self._closed.set()
        self._connection.interrupt()

    def disconnect(self) -> None:
        if self._response:
            self._response.close()
        self._connection.close()

    def _read(self) -> Json:
        assert self._response
        with self._connection.failing_as_unreachable():
            while (line := self._response.readline()).endswith(b"\n"):
                if line.startswith(b"data:"):
                    frame: Json = json.loads(line[5:])
                    return frame
            raise ConnectionError("the stream has ended")

    def _reconnect(self) -> bool:
        failures, error = 0, None
        while not self._closed.wait(pause_after(failures, error)):
            try:
                self.disconnect()
                self.connect()
                return not self._closed.is_set()
            except TracksideError as cause:
                if not will_pass(cause):
                    raise
                if not failures:
                    log.warning("a subscription is reconnecting: %s", cause)
                failures, error = failures + 1, cause
        return False


def to_the_outcome(frames: Iterator[Event | Notice]) -> Iterator[Event]:
    """One run's events, once each, though every reconnection brings its snapshot again."""
    seen: OrderedDict[str, None] = OrderedDict()
    for event in frames:
        if isinstance(event, Notice) or (event.snapshot and event.id in seen):
            continue
        seen[event.id] = None
        if len(seen) > _REMEMBERED_EVENTS:
            seen.popitem(last=False)
        yield event
        if event.is_outcome:
            return


class Source(Protocol):
    def interrupt(self) -> None: ...

    def disconnect(self) -> None: ...


class Subscription(Generic[T]):
    """An iterator that is subscribed from the moment it is made. Use it in `with`, or close it."""

    def __init__(self, feed: Source, items: Iterator[T]) -> None:
        self._feed = feed
        self._items = items
        self._reading = threading.Lock()
        self._is_closed = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        with self._reading:
            try:
                if self._is_closed:
                    raise StopIteration
                return next(self._items)
            except BaseException:
                self._feed.disconnect()
                raise

    def close(self) -> None:
        """Ends the iteration, from any thread."""
        self._is_closed = True
        self._feed.interrupt()
        # A thread that is reading disconnects as it leaves.
        if self._reading.acquire(blocking=False):
            self._feed.disconnect()
            self._reading.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
