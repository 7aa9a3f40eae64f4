"""What a hub tells, with types. `raw` is always the hub's own JSON, with every field."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Self

EventType = Literal[
    "Queued",
    "Started",
    "Progress",
    "JunctionStarted",
    "JunctionCompleted",
    "JunctionFailed",
    "JunctionCancelled",
    "Waiting",
    "Resumed",
    "Retrying",
    "Completed",
    "Failed",
    "Cancelled",
    "ArtifactCreated",
    "ArtifactUpdated",
    "ArtifactPropertiesChanged",
    "ArtifactDeleted",
    "RepositoryCreated",
    "RepositoryUpdated",
    "RepositoryDeleted",
    "AlertRaised",
    "AlertResolved",
]
State = Literal["Pending", "InProgress", "Completed", "Failed", "Cancelled"]
Phase = Literal["Queued", "Running", "Waiting", "Retrying", "Ended"]
Level = Literal["trace", "debug", "info", "warn", "error"]
Json = dict[str, Any]


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


@dataclass(frozen=True)
class Progress:
    done: float
    total: float | None
    message: str | None


def _progress(raw: Json | None) -> Progress | None:
    return Progress(raw["done"], raw.get("total"), raw.get("message")) if raw else None


@dataclass(frozen=True)
class StepInfo:
    """A step of a run, which the hub's API calls a junction."""

    name: str
    position: int | None
    state: State | None
    duration_ms: float | None
    raw: Json = field(repr=False)

    @classmethod
    def read(cls, raw: Json) -> Self:
        return cls(raw["name"], raw.get("position"), raw.get("state"), raw.get("durationMs"), raw)


@dataclass(frozen=True)
class LogLine:
    timestamp: datetime
    level: Level
    target: str | None
    message: str

    @classmethod
    def read(cls, raw: Json) -> Self:
        at = datetime.fromisoformat(raw["timestamp"])
        return cls(at, raw["level"], raw.get("target"), raw["message"])


@dataclass(frozen=True)
class Alert:
    """One incident of a train, however many runs it has."""

    id: str
    kind: Literal["Missed", "Overdue", "Failing"]
    since: datetime
    summary: str
    runs: list[str]
    tags: dict[str, list[str]]
    """The values of each tag that are affected."""
    raw: Json = field(repr=False)

    @classmethod
    def read(cls, raw: Json) -> Self:
        since, summary = datetime.fromisoformat(raw["since"]), raw.get("summary", "")
        runs, tags = raw.get("runs", []), raw.get("tags", {})
        return cls(raw["id"], raw["kind"], since, summary, runs, tags, raw)


@dataclass(frozen=True)
class _AboutRun:
    train: str
    state: State | None
    attempt: int
    tags: dict[str, str]
    parent_id: str | None
    progress: Progress | None
    output: Any
    failure_step: str | None
    failure_exception: str | None
    failure_reason: str | None
    presumed: bool
    """A hub inferred this, and the worker's own word may still replace it."""
    raw: Json = field(repr=False)


def _about_run(raw: Json) -> Json:
    return {
        "train": raw.get("trainName", ""),
        "state": raw.get("trainState"),
        "attempt": raw.get("attempt", 1),
        "tags": raw.get("tags", {}),
        "parent_id": raw.get("parentId"),
        "progress": _progress(raw.get("progress")),
        "output": raw.get("output"),
        "failure_step": raw.get("failureJunction"),
        "failure_exception": raw.get("failureException"),
        "failure_reason": raw.get("failureReason"),
        "presumed": raw.get("presumed", False),
        "raw": raw,
    }


@dataclass(frozen=True)
class Event(_AboutRun):
    """One event. `run_id` is empty for an alert, a file or a repository."""

    type: EventType
    id: str
    run_id: str
    timestamp: datetime
    step: StepInfo | None
    cursor: str | None
    snapshot: bool
    alert: Alert | None = None

    @property
    def is_outcome(self) -> bool:
        return self.type in ("Completed", "Failed", "Cancelled")

    @classmethod
    def read(cls, raw: Json) -> Self:
        return cls(
            **_about_run(raw),
            type=raw["eventType"],
            id=raw["eventId"],
            run_id=raw.get("externalId", ""),
            timestamp=datetime.fromisoformat(raw["timestamp"]),
            step=StepInfo.read(raw["junction"]) if "junction" in raw else None,
            cursor=raw.get("cursor"),
            snapshot=raw.get("snapshot", False),
            alert=Alert.read(raw["alert"]) if "alert" in raw else None,
        )


@dataclass(frozen=True)
class Notice:
    """Word about the subscription itself. A `gap` or a `reset` means that events were missed."""

    type: Literal["subscribed", "cursor", "gap", "reset", "error"]
    reason: str | None
    cursor: str | None
    raw: Json = field(repr=False)

    @classmethod
    def read(cls, raw: Json) -> Self:
        return cls(raw["type"], raw.get("reason"), raw.get("cursor"), raw)


@dataclass(frozen=True)
class RunInfo(_AboutRun):
    """A run, as the record has it."""

    id: str
    phase: Phase | None
    started_at: datetime | None
    ended_at: datetime | None
    cancel_requested: bool

    @classmethod
    def read(cls, raw: Json) -> Self:
        return cls(
            **_about_run(raw),
            id=raw["externalId"],
            phase=raw.get("phase"),
            started_at=_time(raw.get("startedAt")),
            ended_at=_time(raw.get("endedAt")),
            cancel_requested=raw.get("cancelRequested", False),
        )
