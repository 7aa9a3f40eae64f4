"""Beat's entries, as the schedules of trains. What cannot be said exactly is left out."""

import math
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from celery.schedules import crontab, schedule

from .._limits import label
from .._manifest import Manifest

_DEFAULT_GRACE = 60
# A task may have an entry for each customer. Any few of them show that the train is alive.
_MOST_PARTS = 20
# django-celery-beat's crontab overrides `is_due` only to apply its own zone.
_PLAIN_CRONTABS = ("crontab.is_due", "TzAwareCrontab.is_due")


def manifests_of(entries: Iterable[Any]) -> tuple[dict[str, Manifest], set[str]]:
    """Each train's schedule, and why some entries are in none."""
    manifests: dict[str, Manifest] = {}
    parts: dict[str, set[str]] = {}
    omissions = set()
    for entry in sorted(entries, key=lambda entry: str(entry.name)):
        options = entry.options or {}
        train = label(options.get("shadow") or entry.task)
        try:
            text, zone = _translate(entry)
            manifest = manifests.setdefault(train, {})
            if zone and manifest.setdefault("time_zone", zone) != zone:
                raise ValueError(f"{train} has entries in {manifest['time_zone']} too")
        except ValueError as error:
            omissions.add(f"the entry {entry.name} is not watched: {error}")
            continue
        parts.setdefault(train, set()).add(text)
        if isinstance(countdown := options.get("countdown"), int | float) and countdown > 0:
            grace = manifest.get("start_grace_seconds") or 0
            manifest["start_grace_seconds"] = max(grace, _DEFAULT_GRACE + countdown)
    for train, texts in parts.items():
        manifests[train]["schedule"] = "; ".join(sorted(texts)[:_MOST_PARTS])
    return manifests, omissions


def _translate(entry: Any) -> tuple[str, str | None]:
    when, row = entry.schedule, getattr(entry, "model", None)
    if getattr(row, "one_off", False) or getattr(row, "expires", None):
        raise ValueError("it does not go on for ever")
    if (start := getattr(row, "start_time", None)) and start > entry.default_now():
        raise ValueError("it has yet to begin")
    if isinstance(when, crontab) and type(when).is_due.__qualname__ in _PLAIN_CRONTABS:
        return _cron(when), _zone(when)
    if type(when).is_due is schedule.is_due:
        return f"@every {max(math.ceil(when.seconds), 1)}s", None
    raise ValueError(f"a hub cannot tell when a {type(when).__name__} is due")


def _cron(when: Any) -> str:
    """From the values, since Celery reads steps and ranges in its own way."""
    days, weekdays = _field(when.day_of_month, 1, 31), _field(when.day_of_week, 0, 6)
    # In cron either of the two will do. Celery wants both, which a hub writes as `+`.
    both = "+" if "*" not in (days, weekdays) else ""
    times = _field(when.minute, 0, 59), _field(when.hour, 0, 23)
    return " ".join((*times, days, _field(when.month_of_year, 1, 12), both + weekdays))


def _field(given: Iterable[int], least: int, most: int) -> str:
    values = sorted(given)
    if not values:
        raise ValueError("it is never due")
    if len(values) > most - least:
        return "*"
    if len(values) > 2:
        step = values[1] - values[0]
        if values == list(range(values[0], values[-1] + 1, step)):
            is_all = least == values[0] == 0 and values[-1] + step > most > 6
            span = "*" if is_all else f"{values[0]}-{values[-1]}"
            return span if step == 1 else f"{span}/{step}"
    return ",".join(map(str, values))


def _zone(when: Any) -> str:
    """An entry's `nowfun` may give it a zone of its own."""
    now = when.now()
    zone = now.tzinfo or when.tz
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if zone.utcoffset(None) == timedelta(0):
        return "UTC"
    if zone is when.app.timezone:
        from tzlocal import get_localzone_name

        if name := get_localzone_name():
            return str(name)
    raise ValueError(f"its time zone, {zone}, has no IANA name")
