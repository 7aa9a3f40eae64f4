"""What a tour expects of a member."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PATIENCE_SECONDS = 30


def arrives(read: Callable[[], object], expected: object) -> None:
    """Reads until it gets the expected value. An error means "not yet"."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            actual = read()
            assert actual == expected, f"{actual!r} is not {expected!r}"
            return
        except Exception:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.02)


@contextmanager
def refused(error: type[Exception], cause: str = "") -> Iterator[None]:
    """The block must raise this error, and name the cause."""
    try:
        yield
    except error as raised:
        assert cause.lower() in str(raised).lower(), raised
    else:
        raise AssertionError(f"{error.__name__} was not raised")
