"""Following a run's stream by long polling, which keeps every byte as it was written."""

import codecs
import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from email.message import Message
from typing import Any
from urllib.parse import urlencode

from ._errors import HubRefused, StreamBroken, TracksideError, log
from ._events import RunInfo
from ._http import Connection, Hub, is_json, pause_after, stream_path, will_pass

_START = "-1"
_SILENCE = 75.0


@dataclass(frozen=True)
class Chunk:
    """The next part of a stream."""

    data: bytes
    text: str
    """`data` as UTF-8. A character that two chunks share comes with the second."""
    items: list[Any]
    """In a JSON stream, its values."""
    starts_over: bool
    """A later attempt has begun again, so drop the chunks before this one."""


class StreamReader:
    """The latest attempt's bytes, once each, over as many connections as it takes."""

    def __init__(self, hub: Hub, id: str, name: str, get_run: Callable[[], RunInfo | None]) -> None:
        self._name = name
        self._path = stream_path(id, name)
        self._get_run = get_run
        self._connection = Connection(hub, _SILENCE)
        self._closed = threading.Event()
        self._offset = _START
        self._cursor = ""
        self._attempt_offset: str | None = None
        self._ended_run: RunInfo | None = None

    def frames(self) -> Iterator[Chunk]:
        decoder, has_given = codecs.getincrementaldecoder("utf-8")("replace"), False
        while answer := self._next_answer():
            if (headers := answer[0]) is None:
                decoder.reset()
                if has_given:
                    yield Chunk(b"", "", [], starts_over=True)
                has_given = False
                continue
            data, is_closed = answer[1], headers["stream-closed"] == "true"
            items = json.loads(data or b"[]") if is_json(headers["content-type"] or "") else None
            data = b"" if items == [] else data
            if (text := decoder.decode(data, is_closed)) or data:
                has_given = True
                yield Chunk(data, text, items or [], starts_over=False)
            if is_closed:
                return self._check_ending(headers["trackside-stream-ending"] or "Finished")

    def interrupt(self) -> None:
        self._closed.set()
        self._connection.interrupt()

    def disconnect(self) -> None:
        self._connection.close()

    def _next_answer(self) -> tuple[Message | None, bytes] | None:
        failures = 0
        while not self._closed.is_set():
            try:
                if answer := self._poll():
                    return answer
                pause = pause_after(failures)
            except TracksideError as error:
                if not will_pass(error):
                    raise
                if not failures and not self._closed.is_set():
                    log.warning("a stream's reader is reconnecting: %s", error)
                pause = pause_after(failures, error)
            failures += 1
            self._closed.wait(pause)
        return None

    def _poll(self) -> tuple[Message | None, bytes] | None:
        """None while there is no such stream, and no headers where a later attempt begins."""
        query = {"cursor": self._cursor, "live": "long-poll", "offset": self._offset}
        mark = "&" if "?" in self._path else "?"
        address = self._path + mark + urlencode({key: it for key, it in query.items() if it})
        try:
            response = self._connection.open("GET", address)
        except HubRefused as refusal:
            if refusal.status == 410 and self._offset != _START:
                self._offset, self._attempt_offset = _START, None
                return None, b""
            if refusal.status == 404 and self._offset == _START and self._may_yet_exist():
                return None
            raise
        with self._connection.failing_as_unreachable():
            data, headers = response.read(), response.headers
            if headers["stream-next-offset"] is None:
                raise ValueError("it does not answer as a Trackside hub does")
        if (begins := headers["trackside-attempt-offset"]) and begins != self._attempt_offset:
            self._offset = self._attempt_offset = begins
            return None, b""
        self._offset, self._cursor = headers["stream-next-offset"], headers["stream-cursor"] or ""
        return headers, data

    def _may_yet_exist(self) -> bool:
        # The run may have made the stream just before its end, so it is asked for once more.
        if self._ended_run:
            self._check_ending(self._ended_run.state or "Failed")
            return False
        if (run := self._get_run()) and run.phase == "Ended":
            self._ended_run = run
        return True

    def _check_ending(self, ending: str) -> None:
        if ending not in ("Finished", "Completed"):
            raise StreamBroken(f"the stream {self._name} broke off: {ending}", ending)
