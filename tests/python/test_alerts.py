"""Manifests, and the alerts that go by them."""

from datetime import timedelta

import pytest

import trackside


def test_a_declared_timeout_raises_an_alert_that_a_subscriber_reads(worker, client, id):
    worker.declare(id, schedule="0 3 * * *", time_zone="Europe/Berlin", timeout_seconds=1)
    with client.subscribe(train=id, type=["AlertRaised", "AlertResolved"], after="now") as frames:
        events = (frame for frame in frames if isinstance(frame, trackside.Event))
        with worker.run(id, id=id, tags={"tenant": "acme"}):
            raised = next(events)
        resolved = next(events)
    assert (raised.type, raised.train, raised.alert.kind) == ("AlertRaised", id, "Overdue")
    assert (raised.alert.runs, raised.alert.tags) == ([id], {"tenant": ["acme"]})
    assert (resolved.type, resolved.alert.id) == ("AlertResolved", raised.alert.id)


@pytest.mark.parametrize(
    "manifest", [{"timezone": "UTC"}, {"timeout_seconds": timedelta(hours=1)}, {"schedule": 60}]
)
def test_a_mistake_in_a_manifest_is_named(worker, manifest):
    with pytest.raises((TypeError, ValueError), match=next(iter(manifest))):
        worker.declare("Import", **manifest)
