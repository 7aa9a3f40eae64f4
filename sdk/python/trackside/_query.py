"""Filters, as a hub's query string."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal, TypedDict
from urllib.parse import quote, urlencode

Names = str | Iterable[str]


class _Filter(TypedDict, total=False):
    """A list gives alternatives. Different keys, and different tags, must all match."""

    run: Names
    train: Names
    tags: Mapping[str, object]
    output: bool


class EventFilter(_Filter, total=False):
    type: Names
    repo: Names
    snapshot: bool
    after: str | None
    """`start`, `now` or a cursor: the record feed, which misses nothing."""


class RunFilter(_Filter, total=False):
    state: Names
    parent: Names
    search: str
    since: datetime | str
    until: datetime | str
    min_duration: str
    sort: Literal["duration"]


def query_string(filters: Mapping[str, object], known: Iterable[str]) -> str:
    """A filter that a hub would ignore is an error, since it would show more than was meant."""
    if unknown := filters.keys() - set(known):
        raise TypeError(f"there is no filter {min(unknown)!r}")
    pairs: list[tuple[str, str]] = []
    for key, value in filters.items():
        if isinstance(value, Mapping):
            for tag, wanted in value.items():
                pairs += _pairs(f"tag.{tag}", wanted)
        elif value is not None:
            pairs += _pairs(key, value)
    return urlencode(pairs, quote_via=quote)


def _pairs(key: str, value: object) -> list[tuple[str, str]]:
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not values or None in values:
        raise ValueError(f"the filter {key!r} has no value")
    return [(key, _text(key, each)) for each in values]


def _text(key: str, value: object) -> str:
    if isinstance(value, datetime):
        return value.astimezone().isoformat()
    return str(value).lower() if key in ("output", "snapshot") else str(value)
