"""The two events of a step."""

import time
from types import TracebackType
from typing import TYPE_CHECKING

from ._limits import label
from ._reporter import now

if TYPE_CHECKING:
    from ._run import Run


class Step:
    """A step of a run, for `with` or `async with`."""

    def __init__(self, run: "Run", name: str) -> None:
        self._run = run
        self._name = label(name)
        self._junction: dict[str, object] = {}
        self._began = 0.0

    def __enter__(self) -> None:
        self._run._hooks.call(self._begin())

    def __exit__(self, kind: object, error: BaseException | None, at: TracebackType | None) -> None:
        self._run._hooks.call(self._end(error))

    async def __aenter__(self) -> None:
        try:
            await self._run._hooks.call_async(self._begin())
        except BaseException as error:
            self._run._hooks.call(self._end(error))
            raise

    async def __aexit__(
        self, kind: object, error: BaseException | None, at: TracebackType | None
    ) -> None:
        await self._run._hooks.call_async(self._end(error))

    def _begin(self) -> bytes | None:
        self._run.check_cancelled()
        self._began = time.perf_counter()
        position = self._run._next_position()
        self._junction = {"name": self._name, "position": position, "startedAt": now()}
        return self._run._report("JunctionStarted", {"junction": self._junction})

    def _end(self, error: BaseException | None) -> bytes | None:
        if not self._junction:
            return None
        milliseconds = round((time.perf_counter() - self._began) * 1000, 3)
        junction = {**self._junction, "durationMs": milliseconds}
        if error is None:
            kind = "JunctionCompleted"
        elif self._run._is_cancellation(error):
            kind = "JunctionCancelled"
        else:
            kind, junction["failureException"] = "JunctionFailed", label(type(error).__name__)
            self._run._blame(self._name, error)
        return self._run._report(kind, {"junction": junction})
