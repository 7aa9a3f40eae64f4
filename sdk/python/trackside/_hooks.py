"""Users' hooks, and the runner that keeps their faults away from the run."""

import json
from collections.abc import Awaitable, Callable, Iterable, Iterator

from ._errors import log
from ._events import Event

_METHODS = {
    "Started": "on_started",
    "Retrying": "on_retrying",
    "Completed": "on_completed",
    "Failed": "on_failed",
    "Cancelled": "on_cancelled",
}

# An event loop keeps only a weak reference to a task.
_background: set[object] = set()


class Hook:
    """Code that a worker calls inside each run. Override what you need, with `def` or `async def`.

    A hook's error is logged, and harms neither the run nor later hooks.
    """

    def on_started(self, event: Event) -> Awaitable[None] | None:
        """An attempt has begun."""

    def on_step(self, event: Event) -> Awaitable[None] | None:
        """A step has begun or ended."""

    def on_retrying(self, event: Event) -> Awaitable[None] | None:
        """An attempt has failed, and another will follow."""

    def on_completed(self, event: Event) -> Awaitable[None] | None:
        """The run has ended well."""

    def on_failed(self, event: Event) -> Awaitable[None] | None:
        """The run has ended with an error."""

    def on_cancelled(self, event: Event) -> Awaitable[None] | None:
        """The run has ended because it was asked to."""


class HookRunner:
    """Each method takes an event as it was sent, or None if none was."""

    def __init__(self, hooks: Iterable[Hook]) -> None:
        self._hooks = tuple(hooks)

    def call(self, line: bytes | None) -> None:
        if line and self._hooks:
            for pending in self._begin(line):
                _finish_from_plain_code(pending)

    async def call_async(self, line: bytes | None) -> None:
        if line and self._hooks:
            for pending in self._begin(line):
                await _contained(pending)

    def _begin(self, line: bytes) -> Iterator[Awaitable[None]]:
        event = Event.read(json.loads(line))
        name = "on_step" if event.step else _METHODS.get(event.type, "")
        for hook in self._hooks:
            method: Callable[[Event], object] | None = getattr(hook, name, None)
            try:
                result = method(event) if method else None
            except Exception:
                log.exception("a hook failed")
            else:
                if isinstance(result, Awaitable):
                    yield result


async def _contained(pending: Awaitable[None]) -> None:
    try:
        await pending
    except Exception:
        log.exception("a hook failed")


def _finish_from_plain_code(pending: Awaitable[None]) -> None:
    import asyncio

    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        asyncio.run(_contained(pending))
    else:
        task = loop.create_task(_contained(pending))
        _background.add(task)
        task.add_done_callback(_background.discard)
