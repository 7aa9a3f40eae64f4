"""Reading from a hub."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Unpack

from ._errors import HubRefused
from ._events import Event, LogLine, Notice, RunInfo, StepInfo
from ._http import Connection, Hub, Token, file_path, run_path, segment
from ._query import EventFilter, RunFilter, query_string
from ._reporter import new_id
from ._stream_reader import Chunk, StreamReader
from ._subscription import Feed, Subscription, to_the_outcome

_PAGE = 200


class Client:
    """Any thread may use it. It raises `HubUnreachable` and `HubRefused`."""

    def __init__(
        self, hub: str | None = None, token: Token | None = None, *, timeout: float = 30
    ) -> None:
        self._hub = Hub(hub, token)
        self._timeout = timeout

    def get(self, id: str) -> RunInfo | None:
        """None if there is no such run, or the token does not cover it."""
        try:
            return RunInfo.read(self._json("GET", run_path(id)))
        except HubRefused as refusal:
            if refusal.status == 404:
                return None
            raise

    def runs(self, **filters: Unpack[RunFilter]) -> Iterator[RunInfo]:
        """Every run that matches, newest first. Pages are fetched as they are needed."""
        query = query_string(filters, RunFilter.__optional_keys__)
        return map(RunInfo.read, self._pages("/v1/runs", "runs", query))

    def steps(self, id: str) -> Iterator[StepInfo]:
        return map(StepInfo.read, self._pages(run_path(id, "/junctions"), "junctions"))

    def logs(self, id: str) -> Iterator[LogLine]:
        """The lines so far. Needs `operate`."""
        return map(LogLine.read, self._pages(run_path(id, "/logs"), "logs"))

    def watch(self, id: str) -> Subscription[Event]:
        """A run's state and then its events, up to its outcome. It need not have begun."""
        feed = Feed(self._hub, {"run": id})
        feed.connect()
        return Subscription(feed, to_the_outcome(feed.frames()))

    def subscribe(self, **filters: Unpack[EventFilter]) -> Subscription[Event | Notice]:
        """Events and notices, for as long as you read. With `after`, no outage loses any."""
        feed = Feed(self._hub, filters)
        feed.connect()
        return Subscription(feed, feed.frames())

    def read_stream(self, id: str, name: str) -> Subscription[Chunk]:
        """A stream from its start, as it is written. It raises `StreamBroken` unless it ends whole.

        It waits for the stream to exist, and through any outage.
        """
        reader = StreamReader(self._hub, id, name, lambda: self.get(id))
        return Subscription(reader, reader.frames())

    def cancel(self, id: str, *, children: bool = False) -> bool:
        """Asks a run to stop. False if it has already ended."""
        query = "children=true" if children else ""
        try:
            self._json("POST", run_path(id, "/cancel", query))
        except HubRefused as refusal:
            if refusal.status == 409:
                return False
            raise
        return True

    def download(self, id: str, path: str, to: str | os.PathLike[str]) -> None:
        """Saves a file that the run attached. `to` appears only once it is whole."""
        partial = Path(to).with_name(f".{new_id()}.part")
        with contextlib.closing(Connection(self._hub, self._timeout)) as connection:
            response = connection.open("GET", run_path(id, f"/files/{file_path(path)}"))
            try:
                with response, partial.open("wb") as file:
                    while True:
                        with connection.failing_as_unreachable():
                            if not (chunk := response.read(1 << 18)) and response.length:
                                raise ConnectionError("the file was cut short")
                        if not file.write(chunk):
                            break
                partial.replace(to)
            finally:
                partial.unlink(missing_ok=True)

    def _json(self, method: str, path: str) -> Any:
        with contextlib.closing(Connection(self._hub, self._timeout)) as connection:
            return connection.json(method, path)

    def _pages(self, path: str, key: str, query: str = "") -> Iterator[Any]:
        mark = "&" if "?" in path else "?"
        first = address = f"{path}{mark}limit={_PAGE}&{query}".rstrip("&")
        while True:
            page = self._json("GET", address)
            yield from page[key]
            if not (after := page.get("next") or (page[key] and page.get("cursor"))):
                return
            address = f"{first}&after={segment(after)}"
