"""What a hub takes as a name, a tag or a text, under its default limits."""

import math
from collections.abc import Mapping

NAME_BYTES = 512
TAGS = 32
TEXT_CHARACTERS = 16 << 10
SECONDS = 366 * 86_400


def checked_name(what: str, name: object, *, may_be_empty: bool = False) -> str:
    text = str(name)
    if not text and not may_be_empty:
        raise ValueError(f"{what} is empty")
    if len(text) > NAME_BYTES // 4 and (size := len(text.encode(errors="replace"))) > NAME_BYTES:
        raise ValueError(f"{what} has {size} bytes, and the limit is {NAME_BYTES}")
    if "\0" in text:
        raise ValueError(f"{what} holds a NUL character")
    return text


def checked_tags(tags: Mapping[str, object]) -> dict[str, str]:
    """A tag whose value is None is left out, so that no tenant is named "None"."""
    checked = {
        checked_name("a tag's key", key): checked_name(f"the tag {key}", value, may_be_empty=True)
        for key, value in tags.items()
        if value is not None
    }
    if len(checked) > TAGS:
        raise ValueError(f"there are {len(checked)} tags, and the limit is {TAGS}")
    return checked


def checked_seconds(what: str, seconds: float) -> float:
    if not 0 < seconds <= SECONDS:
        raise ValueError(f"{what} must be above 0 seconds, and at most a year; it is {seconds}")
    return float(seconds)


def text_of(value: object) -> str:
    """Never raises, whatever the value's `__str__` does."""
    try:
        text = str(value)
    except Exception:
        return f"<{type(value).__name__}>"
    return text if len(text) <= TEXT_CHARACTERS else f"{text[:TEXT_CHARACTERS]}…"


def label(value: object) -> str:
    """A name that no hub refuses. A bad label must not cost a run its events."""
    name = text_of(value).partition("\0")[0]
    return name.encode(errors="replace")[:NAME_BYTES].decode(errors="ignore") or "(unnamed)"


def wait_seconds(seconds: float | None) -> float | None:
    """The nearest span that a hub takes, or None for its default."""
    return min(float(seconds), SECONDS) if seconds is not None and seconds > 0 else None


def number(value: object) -> float | None:
    """A count that JSON can hold, from an int, a Decimal or a NumPy scalar alike."""
    try:
        real = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    if not math.isfinite(real):
        return None
    return int(real) if real.is_integer() and abs(real) < 2**63 else real
