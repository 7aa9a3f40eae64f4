"""Uploading a run's file."""

import contextlib
import io
import os
import stat
from collections.abc import Callable
from typing import IO

from ._errors import TracksideError
from ._http import Connection, Hub, file_path, pause_after, segment, will_pass

File = str | os.PathLike[str] | bytes

# An upload has no deadline, but must not stand still for longer than this.
_STALL = 30
# The hub may pass the whole file on to its store before it answers, at this many bytes a second.
_SLOWEST_STORE = 4 << 20
# The pauses between them add up to about 10 s, which outlasts a hub's restart.
_TRIES = 18


def upload(
    hub: Hub, run: str, file: File, repo: str, path: str, sleep: Callable[[float], None]
) -> None:
    address = f"/artifactory/{segment(repo)}/{file_path(path)};trackside.run={segment(run)}"
    content: IO[bytes]
    with io.BytesIO(file) if isinstance(file, bytes) else open(file, "rb") as content:
        size = len(file) if isinstance(file, bytes) else _size(content)
        headers = {} if size is None else {"content_length": str(size)}
        connection = Connection(hub, _STALL + (size or 0) / _SLOWEST_STORE)
        for tries in range(1, _TRIES + 1):
            try:
                with contextlib.closing(connection):
                    connection.json("PUT", address, content, **headers)
                return
            except TracksideError as error:
                # What has been read from a pipe cannot be sent again.
                if size is None or tries == _TRIES or not will_pass(error):
                    raise
                sleep(pause_after(tries, error))
                content.seek(0)


def _size(content: IO[bytes]) -> int | None:
    status = os.fstat(content.fileno())
    return status.st_size if stat.S_ISREG(status.st_mode) else None
