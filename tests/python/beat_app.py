"""An app for `celery beat`. ENTRIES is its schedule, as a Python expression."""

import json
import os
from datetime import datetime, timedelta  # noqa: F401
from zoneinfo import ZoneInfo

import celery
from celery.schedules import crontab

import trackside.celery


def in_tokyo():
    return datetime.now(ZoneInfo("Asia/Tokyo"))


class WorkingDays(crontab):
    def is_due(self, last_run_at):
        return super().is_due(last_run_at)._replace(is_due=False)


app = celery.Celery("beat_app", broker=os.environ["REDIS_URL"], backend=os.environ.get("BACKEND"))
app.conf.timezone = os.environ.get("ZONE")
app.conf.beat_max_loop_interval = 0.2
app.conf.beat_schedule = {
    f"entry-{index:02}": {"task": task, "schedule": schedule, "options": dict(*options)}
    for index, (task, schedule, *options) in enumerate(eval(os.environ["ENTRIES"]))
}
trackside.celery.instrument(app, schedules=json.loads(os.environ.get("SCHEDULES", "true")))


@app.task(name="tick")
def tick():
    pass


def next_run(entry):
    schedule = entry["schedule"]
    last_run_at, delta, _ = schedule.remaining_delta(schedule.now())
    return (last_run_at + delta).timestamp() * 1000


if __name__ == "__main__":
    print(json.dumps({it["task"]: next_run(it) for it in app.conf.beat_schedule.values()}))
