"""Reading from a hub, for asyncio. Requests wait in threads, so the loop never does."""

import itertools
import os
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from queue import SimpleQueue
from typing import TYPE_CHECKING, Generic, Self, TypeVar, Unpack

from ._client import Client
from ._events import Event, LogLine, Notice, RunInfo, StepInfo
from ._http import Token
from ._query import EventFilter, RunFilter
from ._stream_reader import Chunk
from ._subscription import Subscription

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")


async def _in_thread(call: Callable[[], T]) -> T:
    # Imported late, so that a program without asyncio does not pay for it.
    import asyncio

    return await asyncio.to_thread(call)


async def _each(items: Iterator[T]) -> AsyncIterator[T]:
    while some := await _in_thread(lambda: list(itertools.islice(items, 100))):
        for item in some:
            yield item


def _read_in_turn(items: Iterator[T], turns: "SimpleQueue[Future[T | None] | None]") -> None:
    while turn := turns.get():
        if turn.set_running_or_notify_cancel():
            try:
                turn.set_result(next(items, None))
            except Exception as error:
                turn.set_exception(error)


class AsyncSubscription(Generic[T]):
    """Subscribed once `async with` has entered it, or the iteration has begun."""

    def __init__(self, subscribe: Callable[[], Subscription[T]]) -> None:
        self._subscribe = subscribe
        self._subscription: Subscription[T] | None = None
        self._turns: SimpleQueue[Future[T | None] | None] = SimpleQueue()
        self._pending: asyncio.Future[T | None] | None = None
        self._is_closed = False

    async def __aenter__(self) -> Self:
        if not self._subscription:
            self._subscription = await _in_thread(self._subscribe)
            # Not a pool's thread: a loop has few of those, and the program's exit waits for them.
            arguments = self._subscription, self._turns
            threading.Thread(target=_read_in_turn, args=arguments, daemon=True).start()
        return self

    async def __aexit__(self, *error: object) -> None:
        self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        import asyncio

        if not self._is_closed:
            await self.__aenter__()
        if self._is_closed:
            self.close()
            raise StopAsyncIteration
        # A wait that is cancelled, by a timeout say, leaves its event for the next.
        if self._pending is None:
            turn: Future[T | None] = Future()
            self._turns.put(turn)
            self._pending = asyncio.wrap_future(turn)
        pending = self._pending
        await asyncio.wait([pending])
        self._pending = None
        if (item := pending.result()) is None:
            self.close()
            raise StopAsyncIteration
        return item

    def close(self) -> None:
        self._is_closed = True
        if self._subscription:
            self._subscription.close()
        self._turns.put(None)

    def __del__(self) -> None:
        self.close()


class AsyncClient:
    """The same methods as `Client`."""

    def __init__(
        self, hub: str | None = None, token: Token | None = None, *, timeout: float = 30
    ) -> None:
        self._client = Client(hub, token, timeout=timeout)

    async def get(self, id: str) -> RunInfo | None:
        return await _in_thread(lambda: self._client.get(id))

    def runs(self, **filters: Unpack[RunFilter]) -> AsyncIterator[RunInfo]:
        return _each(self._client.runs(**filters))

    def steps(self, id: str) -> AsyncIterator[StepInfo]:
        return _each(self._client.steps(id))

    def logs(self, id: str) -> AsyncIterator[LogLine]:
        return _each(self._client.logs(id))

    def watch(self, id: str) -> AsyncSubscription[Event]:
        return AsyncSubscription(lambda: self._client.watch(id))

    def subscribe(self, **filters: Unpack[EventFilter]) -> AsyncSubscription[Event | Notice]:
        return AsyncSubscription(lambda: self._client.subscribe(**filters))

    def read_stream(self, id: str, name: str) -> AsyncSubscription[Chunk]:
        return AsyncSubscription(lambda: self._client.read_stream(id, name))

    async def cancel(self, id: str, *, children: bool = False) -> bool:
        return await _in_thread(lambda: self._client.cancel(id, children=children))

    async def download(self, id: str, path: str, to: str | os.PathLike[str]) -> None:
        await _in_thread(lambda: self._client.download(id, path, to))
