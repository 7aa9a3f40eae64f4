"""A run as its job sees it. Every way out of it gives exactly one outcome."""

import contextlib
import itertools
import os
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextvars import ContextVar
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypedDict, TypeVar, Unpack

from ._attachment import File, upload
from ._cancellation import Cancellation, TaskCanceller
from ._errors import Cancelled, TracksideError
from ._events import Level
from ._failure import blame, failure_fields, traceback_of
from ._hooks import HookRunner
from ._limits import checked_name, checked_tags, label, number, text_of, wait_seconds
from ._producer import new_epoch
from ._reporter import Reporter, new_id, new_metadata_id
from ._step import Step
from ._stream import TEXT, Stream, Streams

if TYPE_CHECKING:
    from ._link import Link
    from ._worker import Worker

T = TypeVar("T")

_LEVELS = {level: level for level in ("trace", "debug", "info", "warn", "error")}
_LEVELS |= {"warning": "warn", "critical": "error"}

_FLUSH_BEFORE_UPLOAD = 2.0

CURRENT: ContextVar["Run | None"] = ContextVar("trackside_run", default=None)


class RunOptions(TypedDict, total=False):
    id: str | None
    """Random by default. An id that has been used gives that run another attempt."""
    tags: Mapping[str, object] | None
    input: object
    parent: "Run | str | None"
    """The current run by default. A `Run` hands down its tags and its cancellation."""
    attempt: int
    traceparent: str | None
    redeliver_seconds: float | None
    """The queue gives a lost job to another worker within this time."""


def current_run() -> "Run":
    """The run that this code is in. Outside one, a false stand-in that reports nothing."""
    return CURRENT.get() or Run(None, "(no run)")


class Run:
    """One execution of a train. Begin it with `with`, `async with`, `call` or `start`."""

    id: str
    tags: dict[str, str]
    _traceparent: str | None
    _link: "Link | None" = None
    _streams: Streams | None = None
    _epoch = 0

    def __init__(self, worker: "Worker | None", train: str, **options: Unpack[RunOptions]) -> None:
        if unknown := options.keys() - RunOptions.__optional_keys__:
            raise TypeError(f"a run has no option {min(unknown)!r}")
        parent = options.get("parent", CURRENT.get()) or None
        tags, traceparent = options.get("tags") or {}, options.get("traceparent")
        self._parent = parent if isinstance(parent, Run) else None
        if isinstance(parent, Run):
            tags, traceparent = {**parent.tags, **tags}, traceparent or parent._traceparent
            parent = parent.id
        given_id = options.get("id")
        self.id = new_id() if given_id is None else checked_name("the run's id", given_id)
        self.train = checked_name("the train's name", train)
        self.tags = checked_tags(tags) if tags else {}
        self.attempt = min(max(options.get("attempt", 1), 1), 1_000_000)
        self.output: Any = None
        """What the run completes with."""
        self._worker = worker
        self._traceparent = traceparent
        self._redeliver_seconds = wait_seconds(options.get("redeliver_seconds"))
        self._cancellation = Cancellation()
        self._metadata_id = new_metadata_id()
        self._positions = itertools.count()
        self._lease = 0
        self._has_ended = False
        self._outer: Run | None = None
        self._leave_parent: Callable[[], object] | None = None
        self._canceller: TaskCanceller | None = None
        self._hooks = worker._hooks_for(self.train) if worker else HookRunner(())
        if worker:
            parent = parent and checked_name("the parent's id", parent)
            self._reporter = Reporter(worker, self.id, self.train, self.tags, parent, traceparent)
            self._input = worker._rules.apply(self.train, options.get("input"))

    def __bool__(self) -> bool:
        return self._worker is not None

    def __repr__(self) -> str:
        return f"<Run {self.id} of {self.train}>"

    # What a job reports.

    def step(self, name: str) -> Step:
        """Reports a step's start and end. In a run that is asked to stop, raises `Cancelled`."""
        return Step(self, name)

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Never waits. Newer progress replaces what is still queued."""
        if self._link and not self._has_ended and (count := number(done)) is not None:
            text = None if message is None else text_of(message)
            progress = {"done": count, "total": number(total), "message": text}
            self._reporter.send("Progress", {"progress": progress})

    def log(self, message: object, level: Level = "info", *, target: str | None = None) -> None:
        """Adds a line to the run's log. `RunLogHandler` does so for `logging`."""
        if self._link:
            known = _LEVELS.get(str(level).lower(), "info")
            self._reporter.log(known, text_of(message), target and label(target))

    @contextlib.contextmanager
    def waiting(self, reason: str, seconds: float | None = None) -> Iterator[None]:
        """Shows the run as waiting, with its lease suspended, for up to `seconds` (a day)."""
        self._report("Waiting", {"reason": label(reason), "waitSeconds": wait_seconds(seconds)})
        try:
            yield
        finally:
            if not self._has_ended:
                self._report("Resumed", {})

    def child(self, train: str, **options: Unpack[RunOptions]) -> "Run":
        """A run that inherits the tags and the trace context, and is cancelled with this one."""
        options["parent"] = self
        return Run(self._worker, train, **options)

    def attach(self, file: File, repo: str, path: str) -> None:
        """Uploads a file, or bytes, and lists it with the run. Raises if the hub refuses it."""
        if self._worker:
            # The hub should know the run before it is given the run's file.
            link = self._worker._link
            link.wait_until_sent(link.next_serial(), _FLUSH_BEFORE_UPLOAD)
            upload(self._worker._hub, self.id, file, repo, path, self.sleep)
            link.note_hub_reached()

    async def attach_async(self, file: File, repo: str, path: str) -> None:
        import asyncio

        await asyncio.to_thread(self.attach, file, repo, path)

    def stream(self, name: str, content_type: str | None = None) -> Stream:
        """The stream with this name, which is text by default. It loses nothing, or raises."""
        if not self._worker:
            return Stream(self, name, content_type or TEXT)
        if not self._link or self._has_ended or not self._is_in_own_process():
            raise TracksideError(f"the run {self.id} is not open in this process")
        with self._link.lock:
            self._streams = self._streams or Streams()
            return self._streams.open(self, name, content_type)

    # Cancellation.

    @property
    def is_cancelled(self) -> bool:
        """Whether the run is asked to stop. If its job then raises, the outcome is `Cancelled`."""
        return self._cancellation.is_requested

    def check_cancelled(self) -> None:
        if self._cancellation.is_requested:
            raise Cancelled(f"the run {self.id} was cancelled")

    def sleep(self, seconds: float) -> None:
        """Like `time.sleep`, but raises `Cancelled` as soon as the run is asked to stop."""
        self._cancellation.wait(seconds)
        self.check_cancelled()

    def request_cancellation(self) -> None:
        """Asks the run to stop, as an operator would."""
        self._cancellation.request()

    # Running a job.

    def __enter__(self) -> Self:
        started = self._begin()
        self._enter_context()
        try:
            self._hooks.call(started)
        except BaseException as error:
            self.__exit__(None, error, None)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, at: TracebackType | None) -> None:
        self._leave_context()
        self._finish(error)

    async def __aenter__(self) -> Self:
        started = self._begin()
        self._enter_context()
        self._canceller = TaskCanceller(self._cancellation)
        try:
            await self._hooks.call_async(started)
        except BaseException as error:
            await self.__aexit__(None, error, None)
            raise
        return self

    async def __aexit__(
        self, kind: object, error: BaseException | None, at: TracebackType | None
    ) -> None:
        was_ours = self._canceller is not None and self._canceller.detach()
        self._leave_context()
        try:
            if _is_success(error):
                await self._flush_streams_async()
            await self._end_streams_async()
        except BaseException as late:
            error = late if _is_success(error) else error
            self._end_streams(0)
            raise
        finally:
            await self._hooks.call_async(self._end_after(error))
        if was_ours and _is_task_cancellation(error):
            self.check_cancelled()

    def call(self, job: Callable[[Self], T], *, retries: int = 0, pause: float = 1.0) -> T:
        """Runs the job, and completes with its value. The pause doubles with each retry."""
        with self:
            for seconds in _pauses(retries, pause):
                try:
                    output = job(self)
                    self._flush_streams()
                    return self._keep(output)
                except Exception as error:
                    if self._is_cancellation(error):
                        raise
                    self._hooks.call(self._fail_attempt(error, seconds))
                self.sleep(seconds)
                self._hooks.call(self._next_attempt())
            return self._keep(job(self))

    async def call_async(
        self, job: Callable[[Self], Awaitable[T]], *, retries: int = 0, pause: float = 1.0
    ) -> T:
        import asyncio

        async with self:
            for seconds in _pauses(retries, pause):
                try:
                    output = await job(self)
                    await self._flush_streams_async()
                    return self._keep(output)
                except Exception as error:
                    if self._is_cancellation(error):
                        raise
                    await self._end_streams_async()
                    await self._hooks.call_async(self._fail_attempt(error, seconds))
                await asyncio.sleep(seconds)
                await self._hooks.call_async(self._next_attempt())
            return self._keep(await job(self))

    # For a job framework, which owns the loop.

    def queue(self, wait_seconds: float | None = None) -> Self:
        """Reports that a queue has accepted the job. Any process may start it, by its id."""
        if self._worker and not self._link:
            fields = _waiting_for(wait_seconds)
            self._reporter.send("Queued", fields, is_numbered=True, input=self._input)
        return self

    def start(self) -> Self:
        """End it with `complete`, `fail`, `cancel` or `will_retry`. Dropping it fails the run."""
        self._hooks.call(self._begin())
        return self

    def complete(self, output: object = None) -> None:
        if output is not None:
            self.output = output
        self._finish(None)

    def fail(self, error: BaseException) -> None:
        """Ends the run as `Failed`, or as `Cancelled` if it had been asked to stop."""
        self._hooks.call(self._end_badly(error))

    def cancel(self) -> None:
        self._hooks.call(self._end("Cancelled", {}))

    def will_retry(self, error: BaseException, wait_seconds: float | None = None) -> None:
        """Ends this attempt. Start the next with the same id, here or elsewhere."""
        fields = self._failure(error) | _waiting_for(wait_seconds)
        self._hooks.call(self._end("Retrying", fields))

    def __del__(self) -> None:
        if self._link and not self._has_ended and not sys.is_finalizing():
            self._end_streams(0)
            self.fail(Dropped("The run was dropped before it ended."))

    # The rest is shared with `Step` and the adapters.

    def _enter_context(self) -> None:
        self._outer = CURRENT.get()
        CURRENT.set(self)

    def _leave_context(self) -> None:
        # Not `reset`, which raises when a generator is closed in another context.
        if CURRENT.get() is self:
            CURRENT.set(self._outer)
        self._outer = None

    def _keep(self, output: T) -> T:
        if output is not None:
            self.output = output
        return output

    def _begin(self) -> bytes | None:
        if not self._worker:
            return None
        if self._link:
            raise TracksideError(f"the run {self.id} has already begun; make a new one")
        self._link = self._worker._link
        self._lease = self._link.hold_lease(self.id, self._cancellation.request)
        if self._parent:
            self._leave_parent = self._parent._cancellation.subscribe(self._cancellation.request)
        return self._start_attempt()

    def _start_attempt(self) -> bytes | None:
        assert self._worker
        self._reporter.name_attempt(self.attempt, self._metadata_id)
        self._epoch = new_epoch(self.attempt)
        fields = {**self._worker._host, "leaseSeconds": self._worker._lease}
        if self._redeliver_seconds:
            fields["redeliverSeconds"] = self._redeliver_seconds
        return self._reporter.send("Started", fields, is_numbered=True, input=self._input)

    def _fail_attempt(self, error: BaseException, pause: float) -> bytes | None:
        if not self._worker or self._has_ended:
            return None
        self._end_streams()
        lease = {"leaseSeconds": self._worker._lease}
        return self._report("Retrying", self._failure(error) | _waiting_for(pause) | lease)

    def _next_attempt(self) -> bytes | None:
        self.attempt += 1
        self._metadata_id, self._positions = new_metadata_id(), itertools.count()
        return self._start_attempt() if self._link and not self._has_ended else None

    def _is_in_own_process(self) -> bool:
        """A forked child may report on its parent's run, but neither numbers nor ends it."""
        return self._worker is not None and self._link is self._worker._link

    def _report(self, kind: str, fields: dict[str, object]) -> bytes | None:
        if not self._link:
            return None
        return self._reporter.send(kind, fields, is_numbered=self._is_in_own_process())

    def _next_position(self) -> int:
        position = next(self._positions)
        # Two forked children must not take the same one.
        return position if self._is_in_own_process() else (os.getpid() << 9) % 2**31 + position

    def _blame(self, step: str, error: BaseException) -> None:
        blame(error, self._metadata_id, step)

    def _is_cancellation(self, error: BaseException) -> bool:
        return self.is_cancelled or _is_task_cancellation(error)

    def _failure(self, error: BaseException) -> dict[str, object]:
        if error.__traceback__ and self._is_in_own_process() and not self._has_ended:
            self.log(traceback_of(error), "error", target="traceback")
        return failure_fields(error, self._metadata_id)

    def _flush_streams(self) -> None:
        if self._streams and self._is_in_own_process():
            self._streams.flush()

    async def _flush_streams_async(self) -> None:
        if self._streams and self._is_in_own_process():
            await self._streams.flush_async()

    def _end_streams(self, seconds: float | None = None) -> None:
        if self._streams and self._worker and self._is_in_own_process():
            streams, self._streams = self._streams, None
            streams.end(self._worker._drain_timeout if seconds is None else seconds)

    async def _end_streams_async(self) -> None:
        if self._streams:
            import asyncio

            await asyncio.to_thread(self._end_streams)

    def _finish(self, error: BaseException | None) -> None:
        try:
            if _is_success(error):
                self._flush_streams()
        except BaseException as late:
            error = late
            raise
        finally:
            self._hooks.call(self._end_after(error))

    def _end_after(self, error: BaseException | None) -> bytes | None:
        if error is not None and not _is_success(error):
            return self._end_badly(error)
        output = self._worker._rules.apply(self.train, self.output) if self._worker else None
        return self._end("Completed", {}, output)

    def _end_badly(self, error: BaseException) -> bytes | None:
        if self._is_cancellation(error):
            return self._end("Cancelled", {})
        return self._end("Failed", self._failure(error))

    def _end(
        self, kind: str, fields: dict[str, object], output: bytes | None = None
    ) -> bytes | None:
        if not (self._worker and self._link and self._is_in_own_process()):
            return None
        self._end_streams()
        with self._link.lock:
            if self._has_ended:
                return None
            self._let_go()
            # Whoever else reports this attempt's end gives it the same id, and so it counts once.
            fields = {**fields, **self._worker._host, "eventId": ending_id(self._metadata_id)}
            return self._reporter.send(kind, fields, is_numbered=True, output=output)

    def _let_go(self) -> None:
        """Stops speaking for the run."""
        self._has_ended = True
        self._end_streams(0)
        if self._link:
            self._link.release_lease(self._lease)
        if self._leave_parent:
            self._leave_parent()


class Dropped(TracksideError):
    """The failure of a run that was collected as garbage while it was open."""


def ending_id(metadata_id: int) -> str:
    return f"end-{metadata_id:x}"


def _waiting_for(seconds: float | None) -> dict[str, object]:
    return {"waitSeconds": wait_seconds(seconds)}


def _pauses(retries: int, first: float) -> Iterator[float]:
    return (first * 2 ** min(retried, 6) for retried in range(retries))


def _is_success(error: BaseException | None) -> bool:
    return error is None or (isinstance(error, SystemExit) and error.code in (0, None))


def _is_task_cancellation(error: BaseException | None) -> bool:
    asyncio = sys.modules.get("asyncio")
    return asyncio is not None and isinstance(error, asyncio.CancelledError)
