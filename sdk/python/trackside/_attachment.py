"""Uploading a run's file."""

import contextlib
import io
import os
import stat
from typing import IO

from ._http import Connection, Hub, file_path, segment

File = str | os.PathLike[str] | bytes

# An upload has no deadline, but must not stand still for longer than this.
_STALL = 30
# The hub may pass the whole file on to its store before it answers, at this many bytes a second.
_SLOWEST_STORE = 4 << 20


def upload(hub: Hub, run: str, file: File, repo: str, path: str) -> None:
    address = f"/artifactory/{segment(repo)}/{file_path(path)};trackside.run={segment(run)}"
    content: IO[bytes]
    with io.BytesIO(file) if isinstance(file, bytes) else open(file, "rb") as content:
        size = len(file) if isinstance(file, bytes) else _size(content)
        headers = {} if size is None else {"content_length": str(size)}
        connection = Connection(hub, _STALL + (size or 0) / _SLOWEST_STORE)
        with contextlib.closing(connection):
            connection.json("PUT", address, content, **headers)


def _size(content: IO[bytes]) -> int | None:
    status = os.fstat(content.fileno())
    return status.st_size if stat.S_ISREG(status.st_mode) else None
