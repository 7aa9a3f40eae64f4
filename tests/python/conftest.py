"""library.test.js starts the hub, and names it in the environment."""

import time
import uuid

import pytest

import trackside


@pytest.fixture
def id():
    return f"run-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def client():
    return trackside.Client()


@pytest.fixture
def worker():
    with trackside.Worker(lease=3, drain_timeout=30, standby=False) as worker:
        yield worker


@pytest.fixture
def until():
    def until(condition):
        deadline = time.monotonic() + 30
        while not (value := condition()):
            assert time.monotonic() < deadline, "gave up waiting"
            time.sleep(0.02)
        return value

    return until


@pytest.fixture
def ended(client, until):
    return lambda id: until(lambda: (run := client.get(id)) and run.phase == "Ended" and run)
