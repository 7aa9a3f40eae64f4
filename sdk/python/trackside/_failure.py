"""An exception, as a run's failure."""

import contextlib
import traceback
from collections.abc import Iterator

from ._limits import TEXT_CHARACTERS, label, text_of

_STEPS = "_trackside_steps"


def _with_causes(error: BaseException) -> Iterator[BaseException]:
    cause: BaseException | None = error
    for _ in range(8):  # Causes can form a cycle.
        if cause is None:
            return
        yield cause
        cause = cause.__cause__


def blame(error: BaseException, attempt: int, step: str) -> None:
    """Notes on the error the innermost step of this attempt that it came out of."""
    with contextlib.suppress(Exception):
        vars(error).setdefault(_STEPS, {}).setdefault(attempt, step)


def failure_fields(error: BaseException, attempt: int = 0) -> dict[str, object]:
    causes = list(_with_causes(error))
    steps = [vars(cause).get(_STEPS, {}).get(attempt) for cause in causes]
    reasons = (text_of(cause) or type(cause).__name__ for cause in causes)
    return {
        "failureException": label(type(error).__name__),
        "failureReason": text_of(": ".join(reasons)),
        "failureJunction": next(filter(None, reversed(steps)), None),
    }


def traceback_of(error: BaseException) -> str:
    """Its end, if it is long, since the cause is there."""
    return "".join(traceback.format_exception(error)).rstrip()[-TEXT_CHARACTERS // 2 :]
