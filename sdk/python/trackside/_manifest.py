"""What is declared of a train."""

from typing import TypedDict

from ._limits import SECONDS, checked_name
from ._values import to_json


class Manifest(TypedDict, total=False):
    description: str | None
    schedule: str | None
    """Cron, `@daily` or `@every 90s`. Join several with `;`."""
    time_zone: str | None
    """The schedule's zone, by its IANA name: UTC."""
    start_grace_seconds: float | None
    """A run that has not started this long after its time is missed: 60."""
    timeout_seconds: float | None
    """A run that lasts longer is overdue. Nothing stops it."""
    max_retries: int | None


_FIELDS = {
    "description": "description",
    "schedule": "schedule",
    "time_zone": "timeZone",
    "start_grace_seconds": "startGraceSeconds",
    "timeout_seconds": "timeoutSeconds",
    "max_retries": "maxRetries",
}


def manifest_line(train: str, manifest: Manifest) -> bytes:
    """Raises for a mistake that would otherwise leave the train unwatched, with no word."""
    fields: dict[str, object] = {}
    for name, value in manifest.items():
        if name not in _FIELDS:
            raise TypeError(f"a manifest has no field {name!r}")
        if value is None:
            continue
        if name.endswith("_seconds") or name == "max_retries":
            if not (isinstance(value, int | float) and 0 <= value <= SECONDS):
                raise ValueError(f"{name} must be a number from 0 to {SECONDS}; it is {value!r}")
        elif not isinstance(value, str):
            raise TypeError(f"{name} must be a str, not {type(value).__name__}")
        fields[_FIELDS[name]] = value
    name = checked_name("the train's name", train)
    return to_json({"eventType": "Manifest", "trainName": name, "manifest": fields})
