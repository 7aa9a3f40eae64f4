"""The side of `celery beat`, which declares its schedules and withdraws those that are gone."""

import contextlib
import functools
import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from celery import signals
from celery.backends.base import BaseKeyValueStoreBackend

from .._errors import log
from .._manifest import Manifest
from ._adapter import Adapter, contained
from ._schedules import manifests_of

# A manifest may have been shed in an outage, or the hub given a new record.
_REPEAT_EVERY = 600.0
_LOOK_EVERY_WHEN_BUSY = 5.0


@functools.cache
def report_schedules() -> None:
    signals.beat_init.connect(_on_beat_init, weak=False)


@contained
def _on_beat_init(sender: Any, **_: Any) -> None:
    adapter = Adapter.of(sender.app)
    if not adapter or adapter.manifests is None:
        return
    scheduler = sender.scheduler
    memory = _Memory(sender.app, str(sender.schedule_filename))
    declarer, tick = _Declarer(adapter, scheduler, memory), scheduler.tick

    # Some schedulers read their entries from a database, and so change while beat runs.
    @functools.wraps(tick)
    def tick_and_declare(*args: Any, **kwargs: Any) -> Any:
        pause = tick(*args, **kwargs)
        if pause or time.monotonic() - declarer.looked_at > _LOOK_EVERY_WHEN_BUSY:
            declarer.look()
        return pause

    scheduler.tick = tick_and_declare
    declarer.look()


class _Memory:
    """The trains that this beat has declared. A token that publishes cannot ask a hub for them."""

    def __init__(self, app: Any, schedule_file: str) -> None:
        # The result backend outlives a container, and the file outlives `result_expires`.
        has_keys = isinstance(app.backend, BaseKeyValueStoreBackend)
        self._backend = app.backend if has_keys else None
        self._file = Path(f"{schedule_file}.trackside")
        self._key = f"trackside-beat-{app.main}-{self._file.stem}"

    def read(self) -> set[str]:
        trains = set(json.loads((self._backend and self._backend.get(self._key)) or "[]"))
        with contextlib.suppress(OSError, ValueError):
            trains.update(json.loads(self._file.read_bytes()))
        return trains

    def write(self, trains: set[str]) -> None:
        text = json.dumps(sorted(trains))
        with contextlib.suppress(OSError):
            self._file.write_text(text)
        if self._backend:
            self._backend.set(self._key, text)


class _Declarer:
    def __init__(self, adapter: Adapter, scheduler: Any, memory: _Memory) -> None:
        self._adapter = adapter
        self._scheduler = scheduler
        self._memory = memory
        # What the program itself has declared here, which a schedule must not erase.
        self._own: Mapping[str, Manifest] = dict(adapter.worker._manifests)
        self._sent: dict[str, Manifest] = {}
        self._remembered = contained(memory.read)() or set()
        self._warned: set[str] = set()
        self._serial = 0
        self._repeated_at = self.looked_at = time.monotonic()

    @contained
    def look(self) -> None:
        self.looked_at = time.monotonic()
        scheduled, omissions = manifests_of(self._scheduler.schedule.values())
        for omission in sorted(omissions - self._warned):
            log.warning("%s", omission)
        self._warned = omissions
        if is_repeat := self.looked_at - self._repeated_at > _REPEAT_EVERY:
            self._repeated_at, self._sent = self.looked_at, {}
        # First, so that a beat which is killed has declared nothing that the next cannot withdraw.
        self._remember(scheduled.keys() | self._remembered, is_repeat)
        for train in self._remembered | scheduled.keys():
            self._declare(train, scheduled.get(train, {}))
        # A train is forgotten only once the hub has heard that its schedule is gone.
        if self._adapter.worker._link.wait_until_sent(self._serial, 0):
            self._remember(set(scheduled))

    @contained
    def _remember(self, trains: set[str], is_repeat: bool = False) -> None:
        if is_repeat or trains != self._remembered:
            self._remembered = trains
            self._memory.write(trains)

    def _declare(self, train: str, found: Manifest) -> None:
        given = (self._adapter.manifests or {}).get(train, {})
        manifest = found | self._own.get(train, {}) | given
        if self._sent.get(train) != manifest:
            self._sent[train] = manifest
            self._adapter.worker.declare(train, **manifest)
            self._serial = self._adapter.worker._link.next_serial()
