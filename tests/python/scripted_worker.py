"""A worker for the tests, which uses the package as any program does.

It speaks the protocol of tests/support/scripted_worker.rs, and reports only to a hub's URL.
"""

import contextlib
import json
import logging
import sys
import threading
import time
import uuid
from collections import defaultdict
from typing import Any

import trackside

Json = dict[str, Any]

log = logging.getLogger("scripted_worker")
log.setLevel(logging.INFO)
log.addHandler(trackside.RunLogHandler())
releases: defaultdict[str, threading.Event] = defaultdict(threading.Event)


def report(**fields: object) -> None:
    sys.stdout.write(json.dumps(fields) + "\n")
    sys.stdout.flush()


def build(settings: Json) -> trackside.Worker:
    worker = trackside.Worker(
        settings["hub"],
        settings.get("token"),
        lease=settings.get("leaseMs", 15_000) / 1000,
        drain_timeout=settings.get("drainMs", 5000) / 1000,
        queue_events=settings.get("queue", 8192),
        redact=settings.get("redact", ()),
        exclude_output=settings.get("excludeOutput", ()),
        unlisted=settings.get("unlisted", ()),
    )
    for manifest in settings.get("manifests", ()):
        worker.declare(
            manifest["trainName"],
            description=manifest.get("description"),
            schedule=manifest.get("schedule"),
            max_retries=manifest.get("maxRetries"),
        )
    return worker


def take(run: trackside.Run, steps: list[Json]) -> None:
    for step in steps:
        if "junction" in step:
            with run.step(step["junction"]):
                take(run, step.get("steps", []))
        if "progress" in step:
            run.progress(*step["progress"])
        if "log" in step:
            log.info("%s", step["log"])
        if "write" in step:
            run.stream("answer").write(step["write"])
        if step.get("closeStream"):
            run.stream("answer").close()
        if "sleepMs" in step:
            time.sleep(step["sleepMs"] / 1000)
        if "fail" in step:
            raise RuntimeError(step["fail"])
        if run.attempt < step.get("failUntilAttempt", 0):
            raise RuntimeError("not yet")
        if "panic" in step:
            sys.exit(step["panic"])
        if (wait := step.get("wait")) is True:
            while not releases[run.id].wait(0.02):
                run.check_cancelled()
        elif wait:
            with run.waiting(wait["reason"], wait.get("seconds")):
                run.sleep(wait.get("millis", 0) / 1000)
        if child := step.get("child"):
            perform(child, child.get("id"))
        if "attach" in step:
            run.attach(**step["attach"])


def perform(script: Json, id: str | None) -> None:
    def job(run: trackside.Run) -> object:
        take(run, script.get("steps", []))
        return script.get("output")

    run = worker.run(
        script.get("train", "Job"),
        id=id or str(uuid.uuid4()),
        tags=script.get("tags"),
        input=script.get("input"),
        traceparent=script.get("traceparent"),
        redeliver_seconds=script.get("redeliverSeconds"),
    )
    if script.get("queued"):
        run.queue()
    began, outcome = time.perf_counter(), "Completed"
    try:
        run.call(job, retries=script.get("retries", 0), pause=0.01)
    except BaseException:
        outcome = "Cancelled" if run.is_cancelled else "Failed"
        raise
    finally:
        report(ended=run.id, outcome=outcome, ms=(time.perf_counter() - began) * 1000)


def play(script: Json) -> None:
    id = script.get("id")
    for index in range(script.get("count", 1)):
        with contextlib.suppress(Exception, SystemExit):
            perform(script, f"{id}-{index}" if id and "count" in script else id)


worker = build(json.loads(sys.argv[1]))
report(ready=True)
playing: list[threading.Thread] = []
for script in map(json.loads, sys.stdin):
    if "release" in script:
        releases[script["release"]].set()
    else:
        playing = [thread for thread in playing if thread.is_alive()]
        playing.append(threading.Thread(target=play, args=[script]))
        playing[-1].start()
for thread in playing:
    thread.join()
report(shutdown={**vars(worker.shutdown()), "unrecorded": 0})
