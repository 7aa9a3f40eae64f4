"""The pipe to the standby: a process that speaks for a worker that cannot.

A thread cannot renew leases while a C extension holds the interpreter, and a killed process takes
its queue with it. So a worker copies its starts and outcomes to the standby, and sends it a pulse.
A worker's forked children share one standby. The worker never waits for it, and works without it.

A record is cut into frames that the pipe writes atomically: `PID MARK BYTES\\n`. The mark says
whether the frame is a whole record, or its first, a middle or its last part.
"""

import contextlib
import os
import select
import subprocess
import sys
import threading
from pathlib import Path

from ._errors import log
from ._values import to_json

WHOLE, FIRST, MIDDLE, LAST = b"=", b"<", b"-", b">"
PULSE = b"pulse"
GOODBYE = b"goodbye"

_FRAME_BYTES = getattr(select, "PIPE_BUF", 512) - 16
_RECORD_BYTES = 512 << 10
_PROGRAM = """import sys
sys.path.append(sys.argv[1])
from trackside._standby_process import main
main()"""


def pulse_interval(lease: float) -> float:
    return min(lease / 8, 1.0)


class Standby:
    """Its caller holds a lock while it writes."""

    def __init__(self, hub_url: str, lease: float) -> None:
        self._arguments = [str(Path(__file__).parent.parent), hub_url, str(lease)]
        self._pipe: int | None = None
        self._is_unavailable = os.name != "posix"

    def start(self) -> bool:
        """Starts the process, unless this worker or its parent has one. Says whether it did."""
        if self._pipe is not None or self._is_unavailable:
            return False
        try:
            self._pipe = self._spawn()
        except (OSError, RuntimeError) as error:
            self._is_unavailable = True
            log.info("the worker has no standby process: %s", error)
        return self._pipe is not None

    def copy(self, serial: int, line: bytes) -> None:
        self._write(b"%d %b" % (serial, line))

    def pulse(self, runs: list[str], delivered: int, token: str) -> None:
        self._write(PULSE + b" " + to_json([runs, delivered, token]))

    def close(self, *, forget: bool) -> None:
        if forget:
            self._write(GOODBYE)
        pipe, self._pipe, self._is_unavailable = self._pipe, None, True
        if pipe is not None:
            with contextlib.suppress(OSError):
                os.close(pipe)

    def _write(self, record: bytes) -> None:
        if self._pipe is None or len(record) > _RECORD_BYTES:
            return
        pid, size = os.getpid(), len(record)
        try:
            if size <= _FRAME_BYTES:
                os.write(self._pipe, b"%d %b %b\n" % (pid, WHOLE, record))
                return
            for at in range(0, size, _FRAME_BYTES):
                mark = FIRST if at == 0 else MIDDLE if at + _FRAME_BYTES < size else LAST
                os.write(self._pipe, b"%d %b %b\n" % (pid, mark, record[at : at + _FRAME_BYTES]))
        except BlockingIOError:
            pass  # It is behind, and the next pulse puts it right.
        except OSError as error:
            log.warning("the worker's standby process has gone: %s", error)
            pipe, self._pipe = self._pipe, None
            if isinstance(error, BrokenPipeError):
                os.close(pipe)

    def _spawn(self) -> int:
        import fcntl

        command = [_interpreter(), "-I", "-S", "-c", _PROGRAM, *self._arguments]
        reader, writer = os.pipe()
        try:
            os.set_blocking(writer, False)
            with contextlib.suppress(AttributeError, OSError):
                fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1 << 20)
            # In a session of its own, it outlives a signal to the worker's process group.
            process = subprocess.Popen(
                command,
                stdin=reader,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )
            threading.Thread(target=process.wait, name="trackside-spawn", daemon=True).start()
        except BaseException:
            os.close(writer)
            raise
        finally:
            os.close(reader)
        return writer


def _interpreter() -> str:
    """In an embedded or frozen Python, `sys.executable` is the application itself."""
    if not getattr(sys, "frozen", False):
        for path in Path(sys.executable or ""), Path(sys.exec_prefix, "bin", "python3"):
            if path.name.lower().startswith(("python", "pypy")) and path.is_file():
                return str(path)
    raise FileNotFoundError("there is no Python interpreter to run it")
