"""Stopping a task that never asks whether it is cancelled."""

import ctypes
import signal
import threading
from collections.abc import Callable
from typing import Any

from .._cancellation import Cancellation

# Nothing else in a Celery worker uses it, and one that comes late is ignored.
_SIGNAL = getattr(signal, "SIGURG", None)


class Interrupted(BaseException):
    """Not an `Exception`, so that neither `except Exception` nor `autoretry_for` takes it."""


def call_interruptibly(body: Callable[[], Any], cancellation: Cancellation) -> Any:
    """A cancellation raises `Interrupted` in the body, once, and never after this has returned."""
    is_main = threading.current_thread() is threading.main_thread()
    target = _MainThread(_SIGNAL) if is_main and _SIGNAL else _OtherThread()
    try:
        try:
            cancellation.subscribe(target.interrupt)
            return body()
        finally:
            target.close()
    finally:
        # The interruption may have struck in the first call. One that is still pending strikes
        # as the second begins.
        target.close()


class _MainThread:
    """A signal also ends a sleep, or a wait for a socket."""

    def __init__(self, number: signal.Signals) -> None:
        self._number = number
        self._thread = threading.get_ident()
        self._is_open = True
        self._is_due = False
        self._previous = signal.signal(number, self._on_signal)

    def interrupt(self) -> None:
        if self._is_open:
            self._is_due = True
            signal.pthread_kill(self._thread, self._number)

    def close(self) -> None:
        self._is_open = False
        signal.signal(self._number, self._previous or signal.SIG_DFL)

    def _on_signal(self, *_: object) -> None:
        if self._is_open and self._is_due:
            self._is_due = False
            raise Interrupted


class _OtherThread:
    """The exception comes with the thread's next line of Python."""

    def __init__(self) -> None:
        self._thread = ctypes.c_ulong(threading.get_ident())
        self._lock = threading.Lock()
        self._is_open = True

    def interrupt(self) -> None:
        with self._lock:
            if self._is_open:
                exception = ctypes.py_object(Interrupted)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(self._thread, exception)

    def close(self) -> None:
        with self._lock:
            self._is_open = False
