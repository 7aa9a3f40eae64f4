"""A Celery app for the tests. Run as a program, it evaluates each line of its input."""

import ctypes
import json
import os
import sys
import time

import celery
from celery.utils.log import get_task_logger

import trackside
import trackside.celery

app = celery.Celery("celery_app", broker=os.environ["REDIS_URL"], backend=os.environ["REDIS_URL"])
app.conf.update(json.loads(os.environ.get("CELERY_SETTINGS", "{}")))
trackside.configure(lease=float(os.environ.get("LEASE", 2)), redact=["password"])
if "PLAIN" not in os.environ:
    trackside.celery.instrument(app, tags=lambda job: {"tenant": job.kwargs.get("tenant")})

DURABLE = {"acks_late": True, "reject_on_worker_lost": True}


def count(name):
    return app.backend.client.incr(name)


@app.task(name="add")
def add(a, b, **_):
    return a + b


@app.task(name="total")
def total(numbers, **_):
    return sum(numbers)


@app.task(name="fail")
def fail(*_, **__):
    raise ValueError("no orders")


@app.task(name="report")
def report(**_):
    with trackside.current_run().step("Read"):
        trackside.current_run().progress(1, 2)
        get_task_logger("orders").info("reading %d orders", 2)
    return {"password": "hunter2"}


@app.task(name="flaky", bind=True, autoretry_for=[OSError], max_retries=2, default_retry_delay=0.1)
def flaky(self, failures, **_):
    if self.request.retries < failures:
        raise OSError("not yet")
    return self.request.retries


@app.task(name="postpone", bind=True)
def postpone(self):
    raise self.retry(countdown=600 if self.request.retries else 0.1)


@app.task(name="spawn")
def spawn(id, **_):
    add.apply_async((1, 2), task_id=id)


@app.task(name="replace", bind=True)
def replace(self):
    return self.replace(celery.chord([add.s(1, 1), add.s(2, 2)], total.s()))


@app.task(name="gated", autoretry_for=[Exception])
def gated(gate, **_):
    """Knows nothing of Trackside, and waits until the test opens its gate."""
    count(f"{gate}:entered")
    while not app.backend.client.exists(gate):
        time.sleep(0.05)
    return 1


@app.task(name="hold")
def hold(seconds):
    ctypes.PyDLL(None).sleep(seconds)


@app.task(name="die")
def die():
    os.kill(os.getpid(), 9)


@app.task(name="die_once", bind=True, **DURABLE)
def die_once(self):
    """Its second delivery asks for a retry, which Celery counts as the first."""
    match count(f"{self.request.id}:deliveries"):
        case 1:
            os.kill(os.getpid(), 9)
        case 2:
            raise self.retry(countdown=0.1)


@app.task(name="answer", bind=True, **DURABLE)
def answer(self, dies):
    delivery = count(f"{self.request.id}:deliveries")
    stream = trackside.current_run().stream("answer")
    stream.write(f"delivery {delivery};")
    if dies and delivery == 1:
        stream.flush()
        os.kill(os.getpid(), 9)


@app.task(name="durable", **DURABLE)
def durable(gate):
    return gated.run(gate)


@app.task(name="mixed", bind=True, max_retries=1, **DURABLE)
def mixed(self, n):
    time.sleep(0.02 + n % 7 * 0.02)
    if n % 10 == 3 or (n % 10 == 7 and not self.request.retries):
        raise self.retry(exc=OSError("not yet"), countdown=0.1)
    return n


def redeliver():
    """Does now what a worker does every 100 s, and says whether the broker is empty."""
    with app.connection() as connection:
        connection.default_channel.qos.restore_visible(num=1000, interval=1)
    return not app.backend.client.exists("celery", "unacked")


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps([eval(line)], default=str))
