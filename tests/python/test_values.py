"""What JSON cannot hold reaches the hub as something that it can."""

import collections
import dataclasses
import datetime
import decimal
import enum
import math
import pathlib
import uuid

import pydantic
import pytest

import trackside

REDACTED = {"_redacted": True}


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass
class Account:
    name: str
    password: str


class Model(pydantic.BaseModel):
    password: str


class Broken(dict):
    def items(self):
        raise RuntimeError("no items")


def unserializable(why):
    return {"_unserializable": True, "_error": why}


def cycle():
    value = [1]
    value.append(value)
    return value


@pytest.fixture
def recorded(id, ended):
    def recorded(value):
        worker = trackside.Worker(redact="Password", max_output_bytes=5000, standby=False)
        with worker:
            worker.run("Values", id=id).call(lambda run: value)
        return ended(id).output

    return recorded


@pytest.mark.parametrize(
    "value, expected",
    [
        ([math.nan, math.inf, -math.inf], ["NaN", "Infinity", "-Infinity"]),
        (datetime.datetime(2026, 3, 1, 9, tzinfo=datetime.UTC), "2026-03-01T09:00:00+00:00"),
        ([datetime.date(2026, 3, 1), datetime.timedelta(minutes=1)], ["2026-03-01", 60]),
        (decimal.Decimal("0.10"), "0.10"),
        (2**80, 2**80),
        ([0, False, ""], [0, False, ""]),
        ((Colour.RED, {7}, b"\xff", pathlib.Path("a/b")), ["red", [7], "/w==", "a/b"]),
        (uuid.UUID(int=0), "00000000-0000-0000-0000-000000000000"),
        ({1: 1, None: 2, (1, 2): 3}, {"1": 1, "null": 2, "[1,2]": 3}),
        ("half \ud83d", "half ?"),
        (Account("ada", "hunter2"), {"name": "ada", "password": REDACTED}),
        (Model(password="hunter2"), {"password": REDACTED}),
        (collections.namedtuple("Row", "PASSWORD")("hunter2"), {"PASSWORD": REDACTED}),
        (cycle(), [1, unserializable("a cycle")]),
        ([[1]] * 2, [[1], [1]]),
        ([object(), Broken(), 1], [unserializable("object"), unserializable("Broken"), 1]),
        (range(10**12), {"_truncated": True, "_maxBytes": 5000}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_is_converted(recorded, value, expected):
    assert recorded(value) == expected


def test_an_iterator_is_left_for_the_job(recorded):
    rows = iter([1, 2])
    assert recorded(rows) == unserializable("list_iterator")
    assert list(rows) == [1, 2]


def test_a_value_is_cut_at_a_depth_that_the_hub_takes(recorded):
    value = []
    for _ in range(5000):
        value = [value]
    output = recorded(value)
    while isinstance(output, list):
        (output,) = output
    assert output == unserializable("nested too deeply")
