"""Any Python value as JSON, under a worker's rules for inputs and outputs."""

import base64
import dataclasses
import datetime
import decimal
import enum
import json
import math
import numbers
import os
import sys
import uuid
from collections import deque
from collections.abc import Iterable, Mapping, Set, ValuesView
from typing import Any

# A hub takes 100 levels, and a marker needs one of them.
_DEPTH = 99

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def to_json(value: object) -> bytes:
    """Encodes plain data. A lone surrogate, which no hub reads, becomes a question mark."""
    return _encode(value).encode(errors="replace")


class OutputRules:
    """What may be kept of an input or an output. Applied before any hook or hub sees it."""

    def __init__(self, redact: Iterable[str], exclude: Iterable[str], max_bytes: int) -> None:
        self._redacted = frozenset(field.lower() for field in redact)
        self._excluded = frozenset(exclude)
        self._max_bytes = max_bytes

    def apply(self, train: str, value: object) -> bytes | None:
        if value is None or train in self._excluded:
            return None
        try:
            encoded = to_json(_Walk(self._redacted, self._max_bytes).plain(value))
            if len(encoded) <= self._max_bytes:
                return encoded
        except _TooLarge:
            pass
        except Exception:
            return to_json(_unserializable(type(value).__name__))
        return to_json({"_truncated": True, "_maxBytes": self._max_bytes})

    def encode(self, value: object) -> bytes:
        """A stream's value, which is redacted and never cut short."""
        return to_json(_Walk(self._redacted, sys.maxsize - 1).plain(value))


class _TooLarge(Exception):
    pass


def _unserializable(why: str) -> dict[str, object]:
    # Not the value's repr, which may show a field that is to be redacted.
    return {"_unserializable": True, "_error": why}


class _Walk:
    """One copy of a value. It stops at the size limit, so a huge value costs no more than that."""

    def __init__(self, redacted: frozenset[str], max_bytes: int) -> None:
        self._redacted = redacted
        self._bytes_left = max_bytes
        self._ancestors: set[int] = set()

    def plain(self, value: Any) -> object:
        kind = type(value)
        self._spend(len(value) + 1 if kind is str else 1)
        if value is None or kind is str or kind is int or kind is bool:
            return value
        if kind is float:
            return value if math.isfinite(value) else json.dumps(value)
        if id(value) in self._ancestors:
            return _unserializable("a cycle")
        if len(self._ancestors) >= _DEPTH:
            return _unserializable("nested too deeply")
        self._ancestors.add(id(value))
        try:
            return self._convert(value)
        except _TooLarge:
            raise
        except Exception:
            return _unserializable(kind.__name__)
        finally:
            self._ancestors.discard(id(value))

    def _spend(self, least_bytes: int) -> None:
        self._bytes_left -= least_bytes
        if self._bytes_left < 0:
            raise _TooLarge

    def _convert(self, value: Any) -> object:
        if isinstance(value, dict | Mapping):
            return self._members(value.items())
        if isinstance(value, tuple) and hasattr(value, "_asdict"):
            return self._members(value._asdict().items())
        if isinstance(value, list | tuple | Set | deque | range | ValuesView):
            return [self.plain(item) for item in value]
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = (field.name for field in dataclasses.fields(value))
            return self._members((name, getattr(value, name)) for name in names)
        return self.plain(self._simpler(value))

    def _simpler(self, value: Any) -> object:
        if isinstance(value, enum.Enum):
            return value.value
        if isinstance(value, datetime.date | datetime.time):
            return value.isoformat()
        if isinstance(value, datetime.timedelta):
            return value.total_seconds()
        if isinstance(value, numbers.Integral):
            return int(value)
        if isinstance(value, numbers.Real):
            return float(value)
        if isinstance(value, str | decimal.Decimal | complex | uuid.UUID):
            return "".join(str(value))
        if isinstance(value, os.PathLike):
            return os.fsdecode(value)
        if isinstance(value, bytes | bytearray | memoryview):
            return base64.b64encode(value[: self._bytes_left + 1]).decode()
        if hasattr(value, "model_dump"):  # Pydantic
            return value.model_dump()
        if hasattr(value, "tolist"):  # NumPy, pandas and array
            self._spend(getattr(value, "size", 0) // 2)
            return value.tolist()
        # An iterator is the job's to consume.
        return _unserializable(type(value).__name__)

    def _members(self, items: Iterable[tuple[object, object]]) -> dict[str, object]:
        members: dict[str, object] = {}
        for key, value in items:
            name = key if type(key) is str else self._key(key)
            self._spend(len(name))
            is_secret = self._redacted and name.lower() in self._redacted
            members[name] = {"_redacted": True} if is_secret else self.plain(value)
        return members

    def _key(self, key: object) -> str:
        plain = self.plain(key)
        return plain if isinstance(plain, str) else _encode(plain)
