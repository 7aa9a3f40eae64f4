"""A run's streams, as its job sees them."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Self

from ._errors import Cancelled, StreamBroken, StreamFull, TracksideError
from ._http import is_json, stream_path
from ._producer import Producer
from ._stream_buffer import StreamBuffer

if TYPE_CHECKING:
    from ._run import Run

TEXT = "text/plain; charset=utf-8"

# How often a wait looks for a cancellation, and in asyncio for its own end.
_GLANCE = 0.05
_ASYNC_GLANCE = 0.005


class Stream:
    """Takes `str` or `bytes`, or in a JSON stream any value. It raises `StreamBroken`.

    `with` closes it, unless the block raises: a closed stream tells readers that it is whole.
    """

    def __init__(self, run: "Run", name: str, content_type: str) -> None:
        path = stream_path(run.id, name)
        if not (content_type.isascii() and content_type.isprintable() and "/" in content_type):
            raise ValueError(f"{content_type!r} is not a content type")
        self.name = name
        self.content_type = content_type
        # Not the run itself, which is failed when nothing refers to it.
        self._cancellation = run._cancellation
        self._is_json = is_json(content_type)
        self._buffer: StreamBuffer | None = None
        self._worker = worker = run._worker
        self._link = link = run._link
        if worker and link:
            started = link.next_serial()
            self._buffer = StreamBuffer(
                name,
                Producer(worker._hub, path, content_type, run._epoch),
                is_json=self._is_json,
                capacity=worker._stream_bytes,
                patience=worker._stream_timeout,
                is_run_recorded=lambda: link.wait_until_sent(started, 1),
            )

    def write(self, data: object) -> None:
        """Returns at once, unless the buffer is full. Then it waits for room."""
        self._wait(self._offering(data))

    async def write_async(self, data: object) -> None:
        await self._wait_async(self._offering(data))

    def try_write(self, data: object) -> None:
        """Raises `StreamFull` in place of waiting. None of the data is then written."""
        if not self._offering(data)():
            raise StreamFull(f"the buffer of the stream {self.name} is full")

    def flush(self) -> None:
        """Waits until the hub has all that was written."""
        self._wait(self._arrival())

    async def flush_async(self) -> None:
        await self._wait_async(self._arrival())

    def close(self) -> None:
        """Flushes, and tells readers that the stream is whole."""
        self._wait(self._arrival(closes=True))

    async def close_async(self) -> None:
        await self._wait_async(self._arrival(closes=True))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, at: object) -> None:
        if error is None:
            self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, at: object) -> None:
        if error is None:
            await self.close_async()

    def _own_buffer(self) -> StreamBuffer | None:
        if self._worker and self._worker._link is not self._link:
            raise TracksideError(f"a forked child cannot write its parent's stream {self.name}")
        return self._buffer

    def _offering(self, data: object) -> Callable[[], bool]:
        if not (self._worker and (buffer := self._own_buffer())):
            return lambda: True
        if self._is_json:
            encoded = self._worker._rules.encode(data)
        elif isinstance(data, str):
            encoded = data.encode(errors="replace")
        elif isinstance(data, bytes | bytearray | memoryview):
            encoded = bytes(data)
        else:
            raise TypeError(
                f"a stream takes str or bytes, not {type(data).__name__},"
                ' unless its content_type is "application/json"'
            )
        return lambda: buffer.offer(encoded)

    def _arrival(self, *, closes: bool = False) -> Callable[[], bool]:
        buffer = self._own_buffer()
        return buffer.mark(closes=closes) if buffer else lambda: True

    def _wait(self, is_done: Callable[[], bool]) -> None:
        while self._buffer and not self._buffer.wait_for(is_done, _GLANCE):
            self._check_cancelled()

    async def _wait_async(self, is_done: Callable[[], bool]) -> None:
        import asyncio

        while not is_done():
            self._check_cancelled()
            await asyncio.sleep(_ASYNC_GLANCE)

    def _check_cancelled(self) -> None:
        if self._cancellation.is_requested:
            raise Cancelled(f"the run was cancelled while it waited for the stream {self.name}")


class Streams:
    """The streams of one attempt, which reach the hub before its end does."""

    def __init__(self) -> None:
        self._by_name: dict[str, Stream] = {}

    def open(self, run: "Run", name: str, content_type: str | None) -> Stream:
        if name not in self._by_name:
            self._by_name[name] = Stream(run, name, content_type or TEXT)
        stream = self._by_name[name]
        if content_type not in (None, stream.content_type):
            raise ValueError(f"the stream {name} is open as {stream.content_type}")
        return stream

    def flush(self) -> None:
        """Raises if one has lost bytes, and a run that completed would pass it off as whole."""
        for stream in list(self._by_name.values()):
            with _unless_shut_out(stream):
                stream.flush()

    async def flush_async(self) -> None:
        for stream in list(self._by_name.values()):
            with _unless_shut_out(stream):
                await stream.flush_async()

    def end(self, seconds: float) -> None:
        """Sends what it can in this time, and takes no more writes."""
        deadline = time.monotonic() + seconds
        try:
            for buffer in self._buffers():
                with contextlib.suppress(StreamBroken):
                    buffer.wait_for(buffer.mark(), deadline - time.monotonic())
        finally:
            for buffer in self._buffers():
                buffer.give_up("its attempt has ended")
            self._by_name.clear()

    def _buffers(self) -> list[StreamBuffer]:
        return [stream._buffer for stream in list(self._by_name.values()) if stream._buffer]


@contextlib.contextmanager
def _unless_shut_out(stream: Stream) -> Iterator[None]:
    try:
        yield
    except StreamBroken:
        if not (stream._buffer and stream._buffer.is_shut_out):
            raise
