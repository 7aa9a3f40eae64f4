"""From `logging` to the current run's log."""

import logging

from ._events import Level
from ._run import CURRENT

_LEVELS: list[tuple[int, Level]] = [
    (logging.ERROR, "error"),
    (logging.WARNING, "warn"),
    (logging.INFO, "info"),
    (logging.DEBUG, "debug"),
]


def _level(record: logging.LogRecord) -> Level:
    for least, level in _LEVELS:
        if record.levelno >= least:
            return level
    return "trace"


class RunLogHandler(logging.Handler):
    """Adds what is logged inside a run to that run's log, and ignores the rest."""

    def emit(self, record: logging.LogRecord) -> None:
        run = CURRENT.get()
        # A record meets every handler on its way to the root, and is wanted once.
        if not run or record.name == "trackside" or hasattr(record, "_trackside_seen"):
            return
        record._trackside_seen = True
        try:
            run.log(self.format(record), _level(record), target=record.name)
        except Exception:
            self.handleError(record)

    def handle(self, record: logging.LogRecord) -> bool:
        # Without the handler's lock: the library itself logs while it holds the queue's.
        if is_wanted := bool(self.filter(record)):
            self.emit(record)
        return is_wanted
